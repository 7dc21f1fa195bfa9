//! Notices that the terminal has gone away. A SIGHUP may never come: it goes only to a session's leader and its jobs.

use std::io::{IsTerminal, stderr, stdout};
use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, fstat};

/// What leads from prof to its user.
#[derive(Clone, Copy)]
pub(crate) enum Connection {
    Stdout,
    Stderr,
    /// One for stdout and another for stderr, which is what SSH gives a command without a terminal. A reader such as
    /// `head` closes only one.
    Pipes,
}

impl Connection {
    /// `None` if the output goes where nobody has to be present, as to a file.
    pub(crate) fn find() -> Option<Self> {
        let pipe = |stream: BorrowedFd<'_>| {
            fstat(stream).ok().filter(|it| FileType::from_raw_mode(it.st_mode) == FileType::Fifo)
        };
        match pipe(stdout().as_fd()).zip(pipe(stderr().as_fd())) {
            Some((out, error)) if out.st_ino != error.st_ino => Some(Self::Pipes),
            _ if stderr().is_terminal() => Some(Self::Stderr),
            _ => stdout().is_terminal().then_some(Self::Stdout),
        }
    }

    /// Waits until it is lost. Returns false if that cannot be watched for.
    pub(crate) fn await_loss(self) -> bool {
        self.is_lost_within(None)
    }

    pub(crate) fn is_lost(self) -> bool {
        self.is_lost_within(Some(&Timespec::default()))
    }

    fn is_lost_within(self, timeout: Option<&Timespec>) -> bool {
        // Hang-ups and errors are reported unasked.
        let is_closed = |stream: BorrowedFd<'_>| {
            rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&stream, PollFlags::empty())], timeout)) == Ok(1)
        };
        match self {
            Self::Stdout => is_closed(stdout().as_fd()),
            Self::Stderr => is_closed(stderr().as_fd()),
            Self::Pipes => is_closed(stdout().as_fd()) && is_closed(stderr().as_fd()),
        }
    }
}
