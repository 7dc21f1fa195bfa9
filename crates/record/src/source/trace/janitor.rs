//! A process that removes prof's definitions from tracefs once prof is done with them, even if prof was killed.

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsRawFd, RawFd};

/// A definition is busy until the kernel has closed its events, which takes a while for each.
const MOST_ATTEMPTS: u32 = 1200;
const PAUSE_MICROSECONDS: u32 = 50_000;
const ROOM_FOR_LINES: usize = 32 << 10;

pub(super) struct Janitor(PipeWriter);

impl Janitor {
    pub(super) fn start(definitions: &File) -> io::Result<Self> {
        let (orders, writer) = io::pipe()?;
        // SAFETY: both children make only system calls, which neither allocate nor lock, and never return.
        unsafe {
            match libc::fork() {
                -1 => return Err(io::Error::last_os_error()),
                // The second fork leaves the caller no child to wait for.
                0 if libc::fork() == 0 => serve(orders.as_raw_fd(), writer.as_raw_fd(), definitions.as_raw_fd()),
                0 => libc::_exit(0),
                child => libc::waitpid(child, std::ptr::null_mut(), 0),
            };
        }
        Ok(Self(writer))
    }

    /// It will write this line when this handle is closed.
    pub(super) fn will_write(&mut self, line: &str) -> io::Result<()> {
        self.0.write_all(format!("{line}\n").as_bytes())
    }
}

/// # Safety
///
/// It closes every other descriptor, so it must have the process to itself.
unsafe fn serve(orders: RawFd, writer: RawFd, definitions: RawFd) -> ! {
    let (mut lines, mut size) = ([0_u8; ROOM_FOR_LINES], 0);
    // SAFETY: each pointer comes with the length of its slice, and the name ends in a zero.
    unsafe {
        libc::setsid();
        libc::prctl(libc::PR_SET_NAME, c"prof-janitor".as_ptr());
        libc::close(writer);
        libc::dup2(orders, 0);
        libc::dup2(definitions, 1);
        libc::close(2);
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
        while let count @ 1.. = libc::read(0, lines[size..].as_mut_ptr().cast(), ROOM_FOR_LINES - size) {
            size += count as usize;
        }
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
