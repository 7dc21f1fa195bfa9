//! Holds back the signals that end a program, and waits for them.
//!
//! They are blocked, not handled, so that a command inherits their dispositions untouched.

use std::mem::MaybeUninit;
use std::ptr;

use libc::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ, c_int, sigset_t};
use prof_record::Options;

#[derive(Clone, Copy)]
pub(crate) struct Signals {
    awaited: sigset_t,
    /// The mask from before.
    original: sigset_t,
}

impl Signals {
    /// Blocks Ctrl-C, SIGTERM and SIGHUP in this thread, and in those that it starts from now on.
    pub(crate) fn block() -> Self {
        // Under nohup a hang-up is meant to pass unnoticed.
        let awaited: &[c_int] = if is_ignored(SIGHUP) { &[SIGINT, SIGTERM] } else { &[SIGINT, SIGTERM, SIGHUP] };
        // With SIGXFSZ blocked, a limit on the size of files is an error like a full disk.
        let (blocked, mut original) = (set_of(&[awaited, &[SIGXFSZ]].concat()), set_of(&[]));
        // SAFETY: both sets are initialised and outlive the call.
        unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut original) };
        Self { awaited: set_of(awaited), original }
    }

    /// Blocks SIGQUIT too, for a program that must restore the terminal before it ends.
    pub(crate) fn with_quit(mut self) -> Self {
        // SAFETY: the set is initialised, and a null pointer asks for no old mask.
        unsafe {
            libc::sigaddset(&mut self.awaited, libc::SIGQUIT);
            libc::pthread_sigmask(libc::SIG_BLOCK, &self.awaited, ptr::null_mut());
        }
        self
    }

    /// A prof that is stopped cannot take out probes that go over their budget, so with those it does not stop.
    pub(crate) fn for_recording(self, options: &Options) -> Self {
        if options.budget().is_some() {
            let stops = set_of(&[libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU]);
            // SAFETY: the set is initialised, and a null pointer asks for no old mask.
            unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &stops, ptr::null_mut()) };
        }
        self
    }

    /// Safe between fork and exec.
    pub(crate) fn restore(&self) {
        // SAFETY: the set is initialised, and a null pointer asks for no old mask.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.original, ptr::null_mut()) };
    }

    /// Waits for a signal, and says whether it came from the terminal.
    pub(crate) fn next(&self) -> (c_int, bool) {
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

/// If SIGCHLD is ignored, the kernel throws a command's status away.
pub(crate) fn keep_statuses_of_children() {
    // SAFETY: the default action is valid for SIGCHLD.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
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

pub(crate) fn is_ignored(signal: c_int) -> bool {
    let mut action = MaybeUninit::<libc::sigaction>::zeroed();
    // SAFETY: a null action only reads the disposition into `action`, for which all zeros is valid too.
    unsafe {
        libc::sigaction(signal, ptr::null(), action.as_mut_ptr()) == 0
            && action.assume_init().sa_sigaction == libc::SIG_IGN
    }
}
