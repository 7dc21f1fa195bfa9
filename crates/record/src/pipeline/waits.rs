//! Splits a thread's elapsed time into running and waiting, by its context switches.

use foldhash::HashMap;
use prof_model::{Marker, Profile, Sample, StackId, State, ThreadId, Walk};

use crate::SECOND;
use crate::records::Switch;

/// Equal waits that end this close together become one row, so that the rate of switches cannot flood a recording.
const WINDOW: u64 = SECOND / 5;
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
    },
    Away {
        since: u64,
        state: State,
        stack: Option<WalkedStack>,
    },
}

/// Time that no tick stands for, which is nearly always time off the CPU.
pub(super) struct Wait {
    start: u64,
    end: u64,
    state: State,
    cause: Cause,
}

enum Cause {
    Stack(WalkedStack),
    Lost,
    /// It has no stack, for the reason that this name gives.
    Unseen(&'static str),
}

impl Wait {
    pub(super) fn length(&self) -> Option<u64> {
        self.end.checked_sub(self.start).filter(|&length| length > 0)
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
    pub(super) fn tick(&mut self, time: u64) -> Option<u64> {
        let before = std::mem::replace(&mut self.presence, Presence::Running { since: time });
        let ran = std::mem::take(&mut self.ran);
        let Presence::Running { since } = before else { return None };
        Some(ran.saturating_add(time.saturating_sub(since)).max(1))
    }

    /// Gives the wait that this switch ends. One whose end was lost is dropped, not stretched.
    pub(super) fn switch(&mut self, switch: Switch, time: u64, sampling_began: u64) -> Option<Wait> {
        let (before, stack) = (self.presence, self.leaving_on.take());
        if switch == Switch::In {
            let wait = self.cut(time, 0);
            self.presence = Presence::Running { since: time };
            let first =
                Wait { start: sampling_began, end: time, state: State::Blocked, cause: Cause::Unseen(ALREADY_WAITING) };
            return if matches!(before, Presence::Unseen) { Some(first) } else { wait };
        }
        let stack = match before {
            Presence::Running { since } => {
                self.ran = self.ran.saturating_add(time.saturating_sub(since));
                stack
            }
            Presence::Away { stack: earlier, since, .. } if time.saturating_sub(since) < SAME_SWITCH => {
                stack.or(earlier)
            }
            _ => stack,
        };
        let state = if switch == Switch::Preempted { State::Preempted } else { State::Blocked };
        self.presence = Presence::Away { since: time, state, stack };
        None
    }

    /// Takes the running time since the last tick, for when no other will follow.
    pub(super) fn unsampled(&mut self, now: u64) -> Wait {
        let mut ran = std::mem::take(&mut self.ran);
        if let Presence::Running { since } = &mut self.presence {
            ran = ran.saturating_add(now.saturating_sub(*since));
            *since = now.max(*since);
        }
        Wait { start: now.saturating_sub(ran), end: now, state: State::Running, cause: Cause::Unseen(UNSAMPLED) }
    }

    /// Takes the past of an open wait, if it is long or `whatever_its_length`.
    pub(super) fn piece(&mut self, now: u64, whatever_its_length: bool) -> Option<Wait> {
        self.cut(now, if whatever_its_length { 0 } else { LONGEST_PIECE })
    }

    fn cut(&mut self, now: u64, least: u64) -> Option<Wait> {
        let Presence::Away { since, state, stack } = &mut self.presence else { return None };
        (now.saturating_sub(*since) > least).then(|| {
            let cause = stack.map_or(Cause::Lost, Cause::Stack);
            Wait { start: std::mem::replace(since, now), end: now, state: *state, cause }
        })
    }

    /// The stacks that it holds, which must move when the profile is replaced.
    pub(super) fn stacks(&mut self) -> impl Iterator<Item = &mut Option<StackId>> {
        let waiting_on = if let Presence::Away { stack, .. } = &mut self.presence { stack.as_mut() } else { None };
        waiting_on.into_iter().chain(&mut self.leaving_on).map(|(stack, _)| stack)
    }
}

/// The waits of the current window.
#[derive(Default)]
pub(super) struct Waits {
    rows: Vec<Sample>,
    positions: HashMap<(ThreadId, WalkedStack, State), usize>,
    window_start: u64,
    stand_ins: HashMap<&'static str, StackId>,
}

impl Waits {
    pub(super) fn add(&mut self, wait: Wait, thread: ThreadId, clock_offset: u64, profile: &mut Profile) {
        let Some(period) = wait.length() else { return };
        let (stack, walk) = match wait.cause {
            Cause::Stack(stack) => stack,
            Cause::Lost => {
                let marker = profile.marker(Marker::Truncated);
                (Some(profile.stack(None, marker)), Walk::Lost)
            }
            Cause::Unseen(reason) => {
                let stack = self.stand_ins.entry(reason).or_insert_with(|| {
                    let frame = profile.add_named_frame(None, reason);
                    profile.stack(None, frame)
                });
                (Some(*stack), Walk::Imported)
            }
        };
        let position = *self.positions.entry((thread, (stack, walk), wait.state)).or_insert(self.rows.len());
        match self.rows.get_mut(position) {
            Some(row) => (row.count, row.period) = (row.count + 1.0, row.period.saturating_add(period)),
            None => {
                let (time, thread) = (Some(wait.start.wrapping_add(clock_offset)), Some(thread));
                self.rows.push(Sample { time, thread, cpu: None, stack, count: 1.0, period, walk, state: wait.state });
            }
        }
    }

    pub(super) fn window_is_over(&self, now: u64) -> bool {
        now.saturating_sub(self.window_start) >= WINDOW
    }

    pub(super) fn close_window(&mut self, now: u64, profile: &mut Profile) {
        profile.samples.append(&mut self.rows);
        self.positions.clear();
        self.window_start = now;
    }

    pub(super) fn forget_profile(&mut self) {
        self.stand_ins.clear();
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
        assert_eq!(timeline.tick(100), None);
        timeline.switch(Switch::Preempted, 130, 0);
        assert_eq!(length(timeline.switch(Switch::In, 1000, 0)), Some((870, State::Preempted)));
        assert_eq!(timeline.tick(1020), Some(50));
    }

    #[test]
    fn a_long_wait_comes_in_pieces_that_add_up() {
        let mut timeline = Timeline::default();
        timeline.switch(Switch::Blocked, 0, 0);
        assert_eq!(length(timeline.piece(SECOND / 2, false)), None);
        assert_eq!(length(timeline.piece(SECOND, false)), Some((SECOND, State::Blocked)));
        assert_eq!(length(timeline.switch(Switch::In, SECOND + 7, 0)), Some((7, State::Blocked)));
    }

    #[test]
    fn a_wait_whose_end_was_lost_is_not_stretched() {
        let mut timeline = Timeline::default();
        timeline.switch(Switch::Blocked, 0, 0);
        timeline.switch(Switch::Blocked, SECOND / 2, 0);
        assert_eq!(length(timeline.switch(Switch::In, SECOND / 2 + 5, 0)), Some((5, State::Blocked)));
    }
}
