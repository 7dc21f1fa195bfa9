//! A process that takes prof's probes down once prof is done with them, even if it was killed.
//!
//! The kernel takes tens of milliseconds to close the last event of a probe, and none to close any other. So the janitor
//! holds one event of each: prof's own then close at once, and their breakpoints go with them.

use std::fs::File;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;

use crate::machine;

pub(super) const DIGITS: usize = 6;
/// A target that is exiting, or another tracer, may keep a definition busy.
const MOST_RETRIES: u32 = 200;
const PAUSE_MICROSECONDS: u32 = 50_000;

pub(super) struct Janitor(UnixStream);

impl Janitor {
    /// The definitions are named by `prefix` and a number of [`DIGITS`] digits, from 0 on.
    pub(super) fn start(definitions: &File, prefix: &str) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut removal = format!("-:{prefix}{:0DIGITS$}\n", 0).into_bytes();
        // SAFETY: both children make only system calls, which neither allocate nor lock, and never return.
        unsafe {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                // The second fork leaves the caller no child to wait for.
                0 if libc::fork() == 0 => serve(&theirs, definitions, &mut removal),
                0 => libc::_exit(0),
                child => libc::waitpid(child, std::ptr::null_mut(), 0),
            };
        }
        Ok(Self(ours))
    }

    /// Hands over something that belongs to the latest definition.
    pub(super) fn hold(&self, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        // SAFETY: the message and all that it points to live through the call.
        let send = |message: &mut _| unsafe { libc::sendmsg(self.0.as_raw_fd(), message, libc::MSG_NOSIGNAL) };
        if with_descriptor_message(descriptor.as_raw_fd(), send) < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    /// A container ends with its first process, which may be prof, and takes the janitor along. So there it is awaited.
    pub(super) fn dismiss(&self) {
        if self.0.shutdown(Shutdown::Write).is_ok() && !machine::is_in_first_pid_namespace() {
            let _ = (&self.0).read_exact(&mut [0]);
        }
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.dismiss();
    }
}

/// # Safety
///
/// It closes every other descriptor, so it must have the process to itself.
unsafe fn serve(prof: &UnixStream, definitions: &File, removal: &mut [u8]) -> ! {
    // SAFETY: each pointer comes with the length of what it points to, and the name ends in a zero. Descriptor 0 stays
    // open until the exit.
    unsafe {
        libc::setsid();
        libc::prctl(libc::PR_SET_NAME, c"prof-janitor".as_ptr());
        libc::dup2(prof.as_raw_fd(), 0);
        libc::dup2(definitions.as_raw_fd(), 1);
        libc::syscall(libc::SYS_close_range, 2, u32::MAX, 0);
        let mut count = 0;
        // The descriptor that comes with each byte stays open.
        while with_descriptor_message(-1, |message| libc::recvmsg(0, message, 0)) > 0 {
            count += 1;
        }
        libc::syscall(libc::SYS_close_range, 2, u32::MAX, 0);
        let mut retries = 0..MOST_RETRIES;
        // Each definition has sent a descriptor or more, unless prof was killed before it could.
        for number in 0..=count {
            let digits = removal.iter_mut().rev().skip(1).take(DIGITS);
            digits.zip(0..).for_each(|(digit, power)| *digit = b'0' + (number / 10_u32.pow(power) % 10) as u8);
            while libc::write(1, removal.as_ptr().cast(), removal.len()) < 0
                && *libc::__errno_location() == libc::EBUSY
                && retries.next().is_some()
            {
                libc::usleep(PAUSE_MICROSECONDS);
            }
        }
        libc::_exit(0)
    }
}

/// Lends a message of one byte and one descriptor.
fn with_descriptor_message(descriptor: RawFd, transfer: impl FnOnce(&mut libc::msghdr) -> isize) -> isize {
    #[repr(C)]
    struct Rights(libc::cmsghdr, RawFd);
    let mut byte = 0_u8;
    let mut data = libc::iovec { iov_base: (&raw mut byte).cast(), iov_len: 1 };
    // SAFETY: both hold only numbers and pointers, for which zero is valid.
    let (mut message, mut header): (libc::msghdr, libc::cmsghdr) = unsafe { std::mem::zeroed() };
    (header.cmsg_level, header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
    header.cmsg_len = (size_of::<libc::cmsghdr>() + size_of::<RawFd>()) as _;
    let mut rights = Rights(header, descriptor);
    (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
    (message.msg_control, message.msg_controllen) = ((&raw mut rights).cast(), size_of::<Rights>() as _);
    transfer(&mut message)
}

#[cfg(test)]
mod tests {
    use std::io::Seek;
    use std::os::fd::AsFd;

    use super::*;

    #[test]
    fn holds_what_it_is_given_until_prof_is_done_and_then_removes_each_definition() {
        let (mut definitions, (mut watched, held)) = (tempfile::tempfile().unwrap(), UnixStream::pair().unwrap());
        let mut janitor = Janitor::start(&definitions, "group/site").unwrap();
        (0..11).for_each(|_| janitor.hold(held.as_fd()).unwrap());
        drop(held);
        watched.set_read_timeout(Some(std::time::Duration::from_millis(200))).unwrap();
        assert_eq!(watched.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
        assert_eq!(definitions.metadata().unwrap().len(), 0);

        janitor.0.shutdown(Shutdown::Write).unwrap();
        assert_eq!(janitor.0.read(&mut [0]).unwrap(), 0);
        assert_eq!(watched.read(&mut [0]).unwrap(), 0);
        definitions.rewind().unwrap();
        let expected: String = (0..12).map(|number| format!("-:group/site{number:06}\n")).collect();
        assert_eq!(io::read_to_string(definitions).unwrap(), expected);
    }
}
