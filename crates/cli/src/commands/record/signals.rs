//! Turns Ctrl-C, SIGTERM and SIGHUP into an orderly end.
//!
//! They are blocked and waited for, not handled, so that the command inherits their dispositions untouched.

use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{io, ptr};

use libc::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ, c_int, sigset_t};
use prof_record::Stopper;
use rustix::process::{Pid, Signal, kill_process};

/// `timeout` and `sudo` can deliver one interruption twice.
const ECHO: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub(super) struct Signals {
    awaited: sigset_t,
    /// The mask that prof was started with.
    original: sigset_t,
}

#[derive(Default)]
pub(super) struct Ending {
    pub was_signalled: AtomicBool,
    /// Nothing is left to lose, so any signal ends prof.
    pub all_is_written: AtomicBool,
}

impl Signals {
    /// Must come before any thread is started, since threads inherit the mask.
    pub(super) fn block() -> Self {
        // Under nohup a hang-up is meant to pass unnoticed.
        let awaited: &[c_int] = if is_ignored(SIGHUP) { &[SIGINT, SIGTERM] } else { &[SIGINT, SIGTERM, SIGHUP] };
        // With SIGXFSZ blocked, a limit on the size of files is an error like a full disk.
        let (blocked, mut original) = (set_of(&[awaited, &[SIGXFSZ]].concat()), set_of(&[]));
        // SAFETY: both sets are initialised and outlive the call. The default action is valid for SIGCHLD, which
        // if ignored would throw the command's status away.
        unsafe {
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut original);
            libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        }
        Self { awaited: set_of(awaited), original }
    }

    /// Safe between fork and exec.
    pub(super) fn restore(&self) {
        // SAFETY: the set is initialised, and a null pointer asks for no old mask.
        unsafe { libc::sigprocmask(libc::SIG_SETMASK, &self.original, ptr::null_mut()) };
    }

    /// The first signal stops the recording and is passed on to the command. A second Ctrl-C ends prof at once.
    pub(super) fn watch(self, stopper: Stopper, command: Option<Pid>) -> io::Result<Arc<Ending>> {
        let ending = Arc::<Ending>::default();
        let shared = ending.clone();
        let mut first: Option<Instant> = None;
        std::thread::Builder::new().name("prof-signals".to_owned()).spawn(move || {
            loop {
                let (signal, is_from_terminal) = self.next();
                let is_repeat = first.get_or_insert_with(Instant::now).elapsed() > ECHO;
                let is_first = !shared.was_signalled.swap(true, Ordering::SeqCst);
                // The terminal has sent Ctrl-C to the command too. A background job ignores it, and needs another.
                let passed_on = if is_ignored(signal) { Some(Signal::TERM) } else { Signal::from_named_raw(signal) };
                if let Some((command, passed_on)) = command.zip(passed_on)
                    && (is_first || is_repeat)
                    && !(signal == SIGINT && is_from_terminal)
                {
                    let _ = kill_process(command, passed_on);
                }
                stopper.stop();
                if (is_repeat && signal == SIGINT)
                    || (is_repeat || is_first) && shared.all_is_written.load(Ordering::SeqCst)
                {
                    // SAFETY: `_exit` takes no pointer and runs nothing of ours. What has been appended stays readable.
                    unsafe { libc::_exit(128 + signal) };
                }
            }
        })?;
        Ok(ending)
    }

    fn next(&self) -> (c_int, bool) {
        loop {
            let mut details = MaybeUninit::<libc::siginfo_t>::zeroed();
            // SAFETY: the set is initialised, and `details` is writable. All zeros is a valid `siginfo_t`.
            let (signal, details) =
                unsafe { (libc::sigwaitinfo(&self.awaited, details.as_mut_ptr()), details.assume_init()) };
            if signal > 0 {
                return (signal, details.si_code == libc::SI_KERNEL);
            }
        }
    }
}

fn set_of(signals: &[c_int]) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: `set` is writable, and initialised by `sigemptyset` before it is read.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}

fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: a null action only reads the disposition into `action`, for which all zeros is valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
