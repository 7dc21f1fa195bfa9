//! The command that `prof top` runs. It gets no terminal, so nothing that it does can tear the screen.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{ExitCode, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use prof_record::Stopper;
use rustix::process::{Pid, Rlimit, Signal, WaitId, WaitIdOptions, WaitIdStatus, kill_process_group, setsid, waitid};

use crate::launch::{Launched, Programs};
use crate::messages;
use crate::signals::Signals;

const KEPT_BYTES: usize = 64 << 10;
const TIME_TO_EXIT: Duration = Duration::from_secs(1);

/// It is never reaped, so its id stays its own.
#[derive(Clone)]
pub(super) struct Command {
    pid: Pid,
    output: Tail,
    /// A second SIGTERM makes many a program give up its orderly end.
    terminated: Arc<Once>,
}

impl Command {
    /// The inner error is the status for a command that cannot be run.
    pub(super) fn start(
        words: (&OsString, &[OsString]),
        output: Tail,
        signals: Signals,
        descriptors: Rlimit,
        stopper: Stopper,
    ) -> io::Result<Result<Self, ExitCode>> {
        let ((mut reader, stdout), mut tail) = (io::pipe()?, output.clone());
        let stderr = stdout.try_clone()?;
        std::thread::Builder::new().name("prof-output".to_owned()).spawn(move || io::copy(&mut reader, &mut tail))?;
        let mut programs = Programs::one(words);
        programs.first.stdin(Stdio::null()).stdout(stdout).stderr(stderr);
        // SAFETY: the closure makes one system call, and neither allocates nor locks.
        unsafe { programs.first.pre_exec(|| Ok(setsid().map(drop)?)) };
        Ok(Launched::start(programs, signals, descriptors, stopper).map(|launched| Self {
            pid: launched.last(),
            output,
            terminated: Arc::new(Once::new()),
        }))
    }

    /// Ends it if it still runs, and says in a word or two how it ended.
    pub(super) fn end(&self) -> String {
        match self.status().map(|status| (status.exit_status(), status.terminating_signal())) {
            Some((Some(status @ 1..), _)) => return format!("Ended with status {status}"),
            Some((_, Some(signal))) => return format!("Ended by signal {signal}"),
            Some(_) => {}
            None => self.terminate(),
        }
        "Ended".to_owned()
    }

    /// Sends SIGTERM to its process group, which may have outlasted it.
    pub(super) fn terminate(&self) {
        self.terminated.call_once(|| _ = kill_process_group(self.pid, Signal::TERM));
    }

    /// For when the screen is gone: ends it, and prints the last of its output.
    pub(super) fn leave(&self) {
        self.terminate();
        let start = Instant::now();
        while self.status().is_none() && start.elapsed() < TIME_TO_EXIT {
            std::thread::sleep(TIME_TO_EXIT / 100);
        }
        let _ = io::stdout().write_all(self.output.text().as_bytes()).and_then(|()| io::stdout().flush());
        if self.status().is_none() {
            messages::note(format_args!("the command, process {}, was sent SIGTERM and still runs", self.pid));
        }
    }

    fn status(&self) -> Option<WaitIdStatus> {
        waitid(WaitId::Pid(self.pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG).ok()?
    }
}

/// The end of what was written.
#[derive(Clone, Default)]
pub(super) struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Tail {
    /// Without escape sequences.
    pub(super) fn text(&self) -> String {
        let bytes = Vec::from(self.bytes().clone());
        anstream::adapter::strip_str(&String::from_utf8_lossy(&bytes)).to_string()
    }

    fn bytes(&self) -> MutexGuard<'_, VecDeque<u8>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Write for Tail {
    fn write(&mut self, new: &[u8]) -> io::Result<usize> {
        let mut bytes = self.bytes();
        bytes.extend(new);
        let excess = bytes.len().saturating_sub(KEPT_BYTES);
        bytes.drain(..excess);
        Ok(new.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
