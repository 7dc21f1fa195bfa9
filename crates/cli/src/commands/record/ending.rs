//! Turns Ctrl-C, SIGTERM, SIGHUP and the loss of the terminal into an orderly end.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use libc::{SIGHUP, SIGINT, SIGTERM};
use prof_record::Stopper;
use rustix::process::{Signal, kill_process};

use crate::hangup::Connection;
use crate::launch::{self, Launched};
use crate::signals::{Signals, is_ignored};

/// `timeout` and `sudo` can deliver one interruption twice.
const DUPLICATE_WITHIN: Duration = Duration::from_millis(50);
/// A script may send SIGTERM to a group and then to its members. One that comes this much later is meant.
const MEANT_AFTER: Duration = Duration::from_secs(1);
/// How long prof waits for a command once the terminal is gone, since nobody is left to press Ctrl-C.
const PATIENCE: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

#[derive(Default)]
pub(super) struct Ending {
    pub was_signalled: AtomicBool,
    /// Nothing is left to lose, so any signal ends prof.
    pub all_is_written: AtomicBool,
}

impl Ending {
    /// The first signal stops the recording and is passed on to the command. A second Ctrl-C or SIGTERM ends prof at
    /// once, whatever it is waiting for.
    pub(super) fn watch(
        self: Arc<Self>,
        signals: Signals,
        stopper: Stopper,
        command: Option<Launched>,
    ) -> io::Result<()> {
        let mut first: Option<Instant> = None;
        let watch = move || {
            loop {
                let (signal, is_from_terminal) = signals.next();
                let since_first = first.get_or_insert_with(Instant::now).elapsed();
                let (is_first, is_repeat) =
                    (!self.was_signalled.swap(true, Ordering::SeqCst), since_first > DUPLICATE_WITHIN);
                // The terminal has sent Ctrl-C to the command too. A background job ignores it, and needs another.
                let passed_on = if is_ignored(signal) { Some(Signal::TERM) } else { Signal::from_named_raw(signal) };
                if let Some((command, passed_on)) = command.as_ref().map(Launched::last).zip(passed_on)
                    && (is_first || is_repeat)
                    && !(signal == SIGINT && is_from_terminal)
                {
                    let _ = kill_process(command, passed_on);
                }
                stopper.stop();
                let insists = (signal == SIGINT && is_repeat) || (signal == SIGTERM && since_first > MEANT_AFTER);
                if insists || (is_repeat || is_first) && self.all_is_written.load(Ordering::SeqCst) {
                    // SAFETY: `_exit` takes no pointer and runs nothing of ours. What has been appended stays readable.
                    unsafe { libc::_exit(128 + signal) };
                }
            }
        };
        std::thread::Builder::new().name("prof-signals".to_owned()).spawn(watch).map(drop)
    }

    /// When the terminal goes away, stops the recording and ends the command, unless prof runs under nohup.
    pub(super) fn watch_terminal(
        self: Arc<Self>,
        connection: Option<Connection>,
        stopper: Stopper,
        command: Option<Launched>,
    ) -> io::Result<()> {
        let Some(connection) = connection.filter(|_| !is_ignored(SIGHUP)) else { return Ok(()) };
        let watch = move || {
            if !connection.await_loss() {
                return;
            }
            self.was_signalled.store(true, Ordering::SeqCst);
            // Many a server ignores SIGHUP, or takes it as a request to read its settings again.
            command.iter().for_each(|command| launch::signal_family(command.last(), &[Signal::HUP, Signal::TERM]));
            stopper.stop();
            while !self.all_is_written.load(Ordering::SeqCst) {
                std::thread::sleep(POLL_INTERVAL);
            }
            std::thread::sleep(PATIENCE);
            // SAFETY: `_exit` takes no pointer and runs nothing of ours.
            unsafe { libc::_exit(128 + SIGHUP) };
        };
        std::thread::Builder::new().name("prof-terminal".to_owned()).spawn(watch).map(drop)
    }
}
