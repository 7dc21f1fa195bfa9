//! Splits a thread's elapsed time into running and waiting, by its context switches.

use prof_model::{StackId, State, Walk};

use crate::SECOND;
use crate::records::Switch;

/// A longer wait is written in pieces, so that a time range or a killed recorder gets its part.
const LONGEST_PIECE: u64 = SECOND * 9 / 10;
/// Two events that report one switch do so within this time.
const SAME_SWITCH: u64 = SECOND / 10_000;
const ALREADY_WAITING: &str = "[waiting when sampling began]";
const UNSAMPLED: &str = "[running, not sampled]";

pub(super) type WalkedStack = (Option<StackId>, Walk);

#[derive(Default)]
pub(super) struct Timeline {
    presence: Presence,
    /// Time on a CPU that no sample stands for yet.
    ran: u64,
    /// The kernel samples a thread's stack just before it reports the switch.
    pub leaving_on: Option<WalkedStack>,
}

#[derive(Clone, Copy, Default)]
enum Presence {
    #[default]
    Unknown,
    /// It was there when sampling began, and nothing has been seen of it since.
    Unseen,
    Running {
        since: u64,
        cpu: Option<u32>,
    },
    Away {
        since: u64,
        state: State,
        cause: Cause,
    },
}

/// Time that no tick stands for, which is nearly always time off the CPU.
pub(super) struct Wait {
    pub start: u64,
    pub end: u64,
    pub state: State,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Stack(WalkedStack),
    LostStack,
    /// It may have run, or waited anywhere.
    LostSwitches,
    /// It has no stack, for the reason that this name gives.
    Unseen(&'static str),
}

impl Wait {
    pub(super) fn length(&self) -> Option<u64> {
        self.end.checked_sub(self.start).filter(|&length| length > 0)
    }
}

impl Presence {
    fn lost(since: u64) -> Self {
        Self::Away { since, state: State::Blocked, cause: Cause::LostSwitches }
    }
}

impl Timeline {
    pub(super) fn unseen() -> Self {
        Self { presence: Presence::Unseen, ..Self::default() }
    }

    pub(super) fn is_unseen(&self) -> bool {
        matches!(self.presence, Presence::Unseen)
    }

    /// The running time that a tick stands for: all of it since the tick before, so lost ticks lose no time.
    pub(super) fn tick(&mut self, time: u64, cpu: Option<u32>) -> Option<u64> {
        let before = std::mem::replace(&mut self.presence, Presence::Running { since: time, cpu });
        let ran = std::mem::take(&mut self.ran);
        let Presence::Running { since, .. } = before else { return None };
        Some(ran.saturating_add(time.saturating_sub(since)).max(1))
    }

    /// Gives the wait that ends as the thread gets a CPU.
    pub(super) fn arrive(&mut self, time: u64, cpu: Option<u32>, sampling_began: u64) -> Option<Wait> {
        let cause = Cause::Unseen(ALREADY_WAITING);
        let first = Wait { start: sampling_began, end: time, state: State::Blocked, cause };
        let wait = if self.is_unseen() { Some(first) } else { self.piece(time, true) };
        (self.presence, self.leaving_on) = (Presence::Running { since: time, cpu }, None);
        wait
    }

    /// Gives the time before, if a loss left it unknown. Any other wait that has no end is dropped, not stretched.
    pub(super) fn leave(&mut self, switch: Switch, time: u64) -> Option<Wait> {
        let (unknown, stack) = (self.unknown_until(time), self.leaving_on.take());
        let stack = match self.presence {
            Presence::Running { since, .. } => {
                self.ran = self.ran.saturating_add(time.saturating_sub(since));
                stack
            }
            Presence::Away { cause: Cause::Stack(earlier), since, .. } if time.saturating_sub(since) < SAME_SWITCH => {
                stack.or(Some(earlier))
            }
            _ => stack,
        };
        let state = if switch == Switch::Preempted { State::Preempted } else { State::Blocked };
        self.presence = Presence::Away { since: time, state, cause: stack.map_or(Cause::LostStack, Cause::Stack) };
        unknown
    }

    /// Switches on `lossy_cpu`, or on any, are missing from `time` on. Gives the wait that is known up to then.
    pub(super) fn lose_track(&mut self, time: u64, lossy_cpu: Option<u32>, sampling_began: u64) -> Option<Wait> {
        match self.presence {
            Presence::Unknown => return None,
            Presence::Running { cpu, .. } if lossy_cpu.is_some() && cpu != lossy_cpu => return None,
            Presence::Running { since, .. } => self.ran = self.ran.saturating_add(time.saturating_sub(since)),
            Presence::Unseen | Presence::Away { .. } => {}
        }
        let known_until = if let Presence::Away { since, .. } = self.presence { since.max(time) } else { time };
        let wait = self.arrive(known_until, None, sampling_began);
        self.presence = Presence::lost(known_until);
        wait
    }

    /// Takes the time that a loss has left unknown.
    pub(super) fn unknown_until(&mut self, time: u64) -> Option<Wait> {
        matches!(self.presence, Presence::Away { cause: Cause::LostSwitches, .. }).then(|| self.piece(time, true))?
    }

    /// Takes the running time since the last tick, for when no other will follow.
    pub(super) fn unsampled(&mut self, now: u64) -> Wait {
        let mut ran = std::mem::take(&mut self.ran);
        if let Presence::Running { since, .. } = &mut self.presence {
            ran = ran.saturating_add(now.saturating_sub(*since));
            *since = now.max(*since);
        }
        Wait { start: now.saturating_sub(ran), end: now, state: State::Running, cause: Cause::Unseen(UNSAMPLED) }
    }

    /// Takes the past of an open wait, if it is long or `whatever_its_length`.
    pub(super) fn piece(&mut self, now: u64, whatever_its_length: bool) -> Option<Wait> {
        let Presence::Away { since, state, cause } = &mut self.presence else { return None };
        (now.saturating_sub(*since) > if whatever_its_length { 0 } else { LONGEST_PIECE }).then(|| Wait {
            start: std::mem::replace(since, now),
            end: now,
            state: *state,
            cause: *cause,
        })
    }

    /// The stacks that it holds, which must move when the profile is replaced.
    pub(super) fn stacks(&mut self) -> impl Iterator<Item = &mut Option<StackId>> {
        let waiting_on =
            if let Presence::Away { cause: Cause::Stack(stack), .. } = &mut self.presence { Some(stack) } else { None };
        waiting_on.into_iter().chain(&mut self.leaving_on).map(|(stack, _)| stack)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn length(wait: Option<Wait>) -> Option<(u64, State)> {
        wait.map(|wait| (wait.end - wait.start, wait.state))
    }

    #[test]
    fn a_tick_stands_for_the_running_time_since_the_last_one() {
        let mut timeline = Timeline::default();
        assert_eq!(timeline.tick(100, None), None);
        timeline.leave(Switch::Preempted, 130);
        assert_eq!(length(timeline.arrive(1000, None, 0)), Some((870, State::Preempted)));
        assert_eq!(timeline.tick(1020, None), Some(50));
    }

    #[test]
    fn a_long_wait_comes_in_pieces_that_add_up() {
        let mut timeline = Timeline::default();
        timeline.leave(Switch::Blocked, 0);
        assert_eq!(length(timeline.piece(SECOND / 2, false)), None);
        assert_eq!(length(timeline.piece(SECOND, false)), Some((SECOND, State::Blocked)));
        assert_eq!(length(timeline.arrive(SECOND + 7, None, 0)), Some((7, State::Blocked)));
    }

    #[test]
    fn a_wait_whose_end_was_lost_is_not_stretched() {
        let mut timeline = Timeline::default();
        timeline.leave(Switch::Blocked, 0);
        timeline.leave(Switch::Blocked, SECOND / 2);
        assert_eq!(length(timeline.arrive(SECOND / 2 + 5, None, 0)), Some((5, State::Blocked)));
    }
}
