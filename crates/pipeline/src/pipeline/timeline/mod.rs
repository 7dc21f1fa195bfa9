//! Splits a thread's elapsed time into running and waiting, by its context switches and wake-ups.

mod rivals;
#[cfg(test)]
mod tests;
mod wait;

use prof_model::{Marker, StackId, State};
use rivals::Rivals;
pub(super) use wait::{Awaited, Cause, Wait, WalkedStack};

use crate::SECOND;
use crate::records::{BriefWaits, Occupant, Switch};

/// A longer wait is written in pieces, so that a time range or a killed recorder gets its part.
const LONGEST_PIECE: u64 = SECOND * 9 / 10;
/// Two events that report one switch do so within this time.
const SAME_SWITCH: u64 = SECOND / 10_000;
/// A smaller sum of brief waits is a remainder, which comes without a stack.
const BRIEF_SUM: u64 = SECOND / 1000;
const ALREADY_WAITING: Cause = Cause::Unseen(Marker::AlreadyWaiting);
const UNSAMPLED: Cause = Cause::Unseen(Marker::RunningNotSampled);
const BRIEF: Cause = Cause::Unseen(Marker::BriefWaits);

#[derive(Default)]
pub(super) struct Timeline {
    presence: Presence,
    /// Time on a CPU that no sample stands for yet. Brief waits are told late, so it may be less than none.
    ran: i64,
    /// A thread's stack is sampled just before its switch is reported.
    pub leaving_on: Option<WalkedStack>,
    /// So is the file that it will wait for.
    pub leaving_for: Option<Awaited>,
    rivals: Rivals,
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
    /// `rest` is what has not been written of the wait.
    OffCpu {
        began: u64,
        rest: Wait,
    },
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
        let was_running = self.run_until(time);
        self.presence = Presence::Running { since: time, cpu };
        was_running.then(|| self.take_running_time(1))
    }

    /// Gives the wait that ends as the thread gets a CPU.
    pub(super) fn arrive(&mut self, time: u64, cpu: Option<u32>, sampling_began: u64) -> Option<Wait> {
        self.assume_waiting(sampling_began);
        let wait = self.piece(time, true);
        // An arrival that the kernel left out is told late.
        let since = if let Presence::Running { since, .. } = self.presence { time.max(since) } else { time };
        (self.presence, self.leaving_on, self.leaving_for) = (Presence::Running { since, cpu }, None, None);
        wait
    }

    /// Gives the wait on a run queue that ends now, and who had the CPU meanwhile by its `history`.
    pub(super) fn arrive_after(&mut self, history: &[u8], time: u64) -> Option<(Wait, Option<Occupant>)> {
        let Presence::OffCpu { rest: Wait { state: State::Preempted, .. }, .. } = self.presence else { return None };
        let wait = self.arrive(time, None, 0)?;
        let shares = Occupant::shares(history, wait.start.saturating_sub(wait.earlier)..time);
        Some((wait, self.rivals.choose(&shares, wait.earlier.saturating_add(wait.length()?))))
    }

    /// A tick shows that the thread runs. If its arrival was not reported, gives the wait up to a `period` ago.
    pub(super) fn arrive_unseen(&mut self, time: u64, period: u64) -> Option<Wait> {
        let Presence::OffCpu { rest, .. } = self.presence else { return None };
        let needed = period.saturating_sub(self.ran.max(0) as u64);
        self.arrive(time.saturating_sub(needed).max(rest.start), None, 0)
    }

    /// Gives the time before, if a loss left it unknown. Any other wait that has no end is dropped, not stretched.
    pub(super) fn leave(&mut self, switch: Switch, time: u64) -> Option<Wait> {
        let (unknown, stack) = (self.unknown_until(time), self.leaving_on.take().map(Cause::Stack));
        let awaited = self.leaving_for.take().filter(|_| switch == Switch::Blocked);
        let start = match &mut self.presence {
            Presence::OffCpu { rest, .. } if rest.cause == Cause::LostSwitches => rest.start,
            Presence::OffCpu { began, rest } if time.saturating_sub(*began) < SAME_SWITCH => {
                rest.cause = stack.filter(|_| rest.cause == Cause::LostStack).unwrap_or(rest.cause);
                rest.awaited = rest.awaited.or(awaited.filter(|_| rest.state == State::Blocked));
                return None;
            }
            Presence::Running { since, .. } => time.max(*since),
            _ => time,
        };
        self.run_until(start);
        let state = if switch == Switch::Preempted { State::Preempted } else { State::Blocked };
        let rest = Wait { awaited, ..Wait::from(start, state, stack.unwrap_or(Cause::LostStack)) };
        self.presence = Presence::OffCpu { began: time, rest };
        unknown
    }

    /// Gives the wait that ends as the thread is put on a run queue.
    pub(super) fn wake(&mut self, time: u64, sampling_began: u64) -> Option<Wait> {
        if let Presence::Unknown = self.presence {
            self.begin(Wait::from(time, State::Preempted, Cause::Unseen(Marker::RunQueue)));
        }
        self.blocked_until(time, sampling_began)?;
        let wait = self.piece(time, true);
        if let Presence::OffCpu { rest, .. } = &mut self.presence {
            *rest = rest.queued_from(rest.start);
        }
        wait
    }

    /// All of the wait that the thread is blocked in, as far as it lies in the current run.
    pub(super) fn blocked_until(&mut self, time: u64, sampling_began: u64) -> Option<Wait> {
        self.assume_waiting(sampling_began);
        let Presence::OffCpu { began, rest } = self.presence else { return None };
        let is_blocked = rest.state == State::Blocked && rest.cause != Cause::LostSwitches;
        is_blocked.then_some(Wait { start: began.max(sampling_began), end: time, earlier: 0, ..rest })
    }

    /// The thread was found on no CPU, on this stack. Gives the time before, if a loss left it unknown.
    pub(super) fn find(&mut self, stack: WalkedStack, state: State, time: u64, sampling_began: u64) -> Option<Wait> {
        let (unknown, cause) = (self.unknown_until(time), Cause::Stack(stack));
        match &mut self.presence {
            Presence::Unseen => self.begin(Wait::from(sampling_began, state, cause)),
            Presence::OffCpu { rest, .. } if rest.cause == Cause::LostSwitches => {
                *rest = Wait::from(rest.start, state, cause)
            }
            Presence::OffCpu { rest, .. } if matches!(rest.cause, Cause::LostStack | ALREADY_WAITING) => {
                rest.cause = cause
            }
            _ => {}
        }
        unknown
    }

    /// Gives their time before and after their wake-ups.
    pub(super) fn waited_briefly(&mut self, brief: BriefWaits, time: u64) -> [Option<Wait>; 2] {
        let lacking = if brief.waited < BRIEF_SUM { BRIEF } else { Cause::LostStack };
        let cause = self.leaving_on.take().map_or(lacking, Cause::Stack);
        let awaited = self.leaving_for.take().filter(|_| !brief.were_preempted);
        let Presence::Running { .. } = self.presence else { return [None; 2] };
        self.ran = self.ran.saturating_sub_unsigned(brief.waited);
        let state = if brief.were_preempted { State::Preempted } else { State::Blocked };
        let all = Wait { count: brief.count, awaited, ..Wait::from(time.saturating_sub(brief.waited), state, cause) };
        let woken_at = time.saturating_sub(brief.queued);
        [Some(all.until(woken_at)), Some(all.queued_from(woken_at).until(time))]
    }

    /// Switches on `lossy_cpu`, or on any, are missing from `time` on. Gives the wait that is known up to then.
    pub(super) fn lose_track(&mut self, time: u64, lossy_cpu: Option<u32>, sampling_began: u64) -> Option<Wait> {
        let known_until = match self.presence {
            Presence::Unknown => return None,
            Presence::Running { cpu, .. } if lossy_cpu.is_some() && cpu != lossy_cpu => return None,
            Presence::Running { since, .. } | Presence::OffCpu { rest: Wait { start: since, .. }, .. } => {
                since.max(time)
            }
            Presence::Unseen => sampling_began.max(time),
        };
        self.run_until(known_until);
        let wait = self.arrive(known_until, None, sampling_began);
        self.begin(Wait::from(known_until, State::Blocked, Cause::LostSwitches));
        wait
    }

    /// Takes the time that a loss has left unknown.
    pub(super) fn unknown_until(&mut self, time: u64) -> Option<Wait> {
        let is_unknown = matches!(self.presence, Presence::OffCpu { rest, .. } if rest.cause == Cause::LostSwitches);
        is_unknown.then(|| self.piece(time, true))?
    }

    /// Takes the running time since the last tick, for when no other will follow.
    pub(super) fn unsampled(&mut self, now: u64) -> Wait {
        self.run_until(now);
        Wait::from(now.saturating_sub(self.take_running_time(0)), State::Running, UNSAMPLED).until(now)
    }

    /// Takes the past of an open wait, if it is long or `whatever_its_length`.
    pub(super) fn piece(&mut self, now: u64, whatever_its_length: bool) -> Option<Wait> {
        let Presence::OffCpu { rest, .. } = &mut self.presence else { return None };
        let is_due = now.saturating_sub(rest.start) > if whatever_its_length { 0 } else { LONGEST_PIECE };
        is_due.then(|| {
            let piece = rest.until(now);
            (rest.start, rest.earlier) = (now, piece.earlier.saturating_add(now - piece.start));
            piece
        })
    }

    /// The stacks that it holds, which must move when the profile is replaced.
    pub(super) fn stacks(&mut self) -> impl Iterator<Item = &mut Option<StackId>> {
        let waiting_on = match &mut self.presence {
            Presence::OffCpu { rest: Wait { cause: Cause::Stack(stack), .. }, .. } => Some(stack),
            _ => None,
        };
        waiting_on.into_iter().chain(&mut self.leaving_on).map(|(stack, _)| stack)
    }

    /// So must the names of the files that it holds.
    pub(super) fn files(&mut self) -> impl Iterator<Item = &mut Awaited> {
        let waiting_for = match &mut self.presence {
            Presence::OffCpu { rest, .. } => rest.awaited.as_mut(),
            _ => None,
        };
        waiting_for.into_iter().chain(&mut self.leaving_for)
    }

    fn begin(&mut self, rest: Wait) {
        self.presence = Presence::OffCpu { began: rest.start, rest };
    }

    fn assume_waiting(&mut self, sampling_began: u64) {
        if self.is_unseen() {
            self.begin(Wait::from(sampling_began, State::Blocked, ALREADY_WAITING));
        }
    }

    /// Says whether the thread runs.
    fn run_until(&mut self, time: u64) -> bool {
        let Presence::Running { since, .. } = &mut self.presence else { return false };
        self.ran = self.ran.saturating_add_unsigned(time.saturating_sub(*since));
        *since = time.max(*since);
        true
    }

    fn take_running_time(&mut self, least: i64) -> u64 {
        let taken = self.ran.max(least);
        self.ran = self.ran.saturating_sub(taken);
        taken as u64
    }
}
