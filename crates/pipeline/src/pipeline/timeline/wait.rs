//! A stretch of a thread's time that no tick stands for, which is nearly always time off the CPU.

use prof_model::{Counterpart, Marker, StackId, State, StrId, Walk};

pub(crate) type WalkedStack = (Option<StackId>, Walk);

#[derive(Clone, Copy)]
pub(crate) struct Wait {
    pub start: u64,
    pub end: u64,
    pub state: State,
    pub cause: Cause,
    /// The thread was on a run queue, on the stack on which it had slept.
    pub is_after_wake_up: bool,
    /// How many waits it stands for.
    pub count: u32,
    /// How long it had lasted before this piece.
    pub earlier: u64,
    /// It goes on after this piece.
    pub is_open: bool,
    pub awaited: Option<Awaited>,
    /// Only a wait that has ended has one.
    pub counterpart: Option<Counterpart>,
}

/// The name of the file or socket that a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Awaited {
    pub name: StrId,
    pub is_socket: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    Stack(WalkedStack),
    LostStack,
    /// It may have run, or waited anywhere.
    LostSwitches,
    /// It has no stack, for the reason that this gives.
    Unseen(Marker),
}

impl Wait {
    pub(super) fn from(start: u64, state: State, cause: Cause) -> Self {
        Self {
            start,
            end: start,
            state,
            cause,
            is_after_wake_up: false,
            count: 1,
            earlier: 0,
            is_open: false,
            awaited: None,
            counterpart: None,
        }
    }

    pub(crate) fn length(&self) -> Option<u64> {
        self.end.checked_sub(self.start).filter(|&length| length > 0)
    }

    pub(crate) fn still_open(self) -> Self {
        Self { is_open: true, ..self }
    }

    pub(super) fn until(self, end: u64) -> Self {
        Self { end, ..self }
    }

    /// What follows it when the thread is woken.
    pub(super) fn queued_from(self, start: u64) -> Self {
        Self { start, state: State::Preempted, is_after_wake_up: true, earlier: 0, awaited: None, ..self }
    }
}
