//! A process that removes prof's definitions from tracefs once prof has exited, even if it was killed.
//!
//! It must not try sooner. The kernel refuses to remove a definition that is in use only if that has a single site.
//! With several, it frees them while their breakpoints are set, and crashes when the file is next mapped.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsRawFd, RawFd};

use rustix::process::{PidfdFlags, getpid, pidfd_open};

/// prof's exit closes its events, but a target that exits at that moment may be the one to free the last.
const GRACE_SECONDS: u32 = 1;
/// Another tracer may keep a definition busy.
const MOST_ATTEMPTS: u32 = 1200;
const PAUSE_MICROSECONDS: u32 = 50_000;
const ROOM_FOR_LINES: usize = 32 << 10;

pub(super) struct Janitor(PipeWriter);

impl Janitor {
    pub(super) fn start(definitions: &File) -> io::Result<Self> {
        let (orders, writer) = io::pipe()?;
        let prof = pidfd_open(getpid(), PidfdFlags::empty())?;
        let kept = [orders.as_raw_fd(), definitions.as_raw_fd(), prof.as_raw_fd()];
        // SAFETY: both children make only system calls, which neither allocate nor lock, and never return.
        unsafe {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                // The second fork leaves the caller no child to wait for.
                0 if libc::fork() == 0 => serve(kept, writer.as_raw_fd()),
                0 => libc::_exit(0),
                child => libc::waitpid(child, std::ptr::null_mut(), 0),
            };
        }
        Ok(Self(writer))
    }

    /// It will write this line after this process has exited.
    pub(super) fn will_write(&mut self, line: &str) -> io::Result<()> {
        self.0.write_all(format!("{line}\n").as_bytes())
    }
}

/// # Safety
///
/// It closes every other descriptor, so it must have the process to itself.
unsafe fn serve([orders, definitions, prof]: [RawFd; 3], writer: RawFd) -> ! {
    let (mut lines, mut size) = ([0_u8; ROOM_FOR_LINES], 0);
    // SAFETY: each pointer comes with the length of what it points to, and the name ends in a zero.
    unsafe {
        libc::setsid();
        libc::prctl(libc::PR_SET_NAME, c"prof-janitor".as_ptr());
        libc::close(writer);
        libc::dup2(orders, 0);
        libc::dup2(definitions, 1);
        libc::dup2(prof, 2);
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        while let count @ 1.. = libc::read(0, lines[size..].as_mut_ptr().cast(), ROOM_FOR_LINES - size) {
            size += count as usize;
        }
        while libc::poll(&mut libc::pollfd { fd: 2, events: libc::POLLIN, revents: 0 }, 1, -1) != 1 {}
        libc::sleep(GRACE_SECONDS);
        for line in lines[..size].split_inclusive(|&byte| byte == b'\n') {
            for _ in 0..MOST_ATTEMPTS {
                if libc::write(1, line.as_ptr().cast(), line.len()) >= 0 || *libc::__errno_location() != libc::EBUSY {
                    break;
                }
                libc::usleep(PAUSE_MICROSECONDS);
            }
        }
        libc::_exit(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_removed_while_the_process_that_may_hold_events_lives() {
        let definitions = tempfile::tempfile().unwrap();
        Janitor::start(&definitions).unwrap().will_write("-:group/event").unwrap();
        std::thread::sleep(std::time::Duration::from_secs((GRACE_SECONDS + 1).into()));
        assert_eq!(definitions.metadata().unwrap().len(), 0);
    }
}
