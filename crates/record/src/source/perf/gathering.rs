//! Tells when changes may gather for a moment, which spares most of the wake-ups for each process that starts.
//!
//! Only a file that prof has yet to open must be looked at while its process lives. So changes gather only while many
//! come and none has brought such a file, and then for no longer than the time between two samples.

use super::plan::Plan;
use crate::{Rate, SECOND};

/// About as long as a busy machine may keep the drain waiting for a CPU anyway.
const LONGEST_PAUSE: u64 = SECOND / 100;
/// Since the last new file, there must have been so much time and so many wake-ups.
const ROUTINE: u64 = SECOND;
const LEAST_WAKEUPS: u64 = 100;

pub(super) struct Gathering {
    pause: u64,
    last_opening: u64,
    wakeups_since: u64,
}

impl Gathering {
    pub(super) fn new(plan: &Plan) -> Self {
        let periods = plan.events.iter().map(|sampling| match sampling.rate {
            Rate::Frequency(frequency) => SECOND / frequency.max(1),
            Rate::Period(period) => period,
        });
        Self { pause: periods.fold(LONGEST_PAUSE, u64::min), last_opening: 0, wakeups_since: 0 }
    }

    /// Changes have just been read. Gives the time before which no more need be.
    pub(super) fn after_reading(&mut self, now: u64, last_opening: u64) -> u64 {
        let is_same = std::mem::replace(&mut self.last_opening, last_opening) == last_opening;
        self.wakeups_since = if is_same { self.wakeups_since + 1 } else { 0 };
        let is_routine = self.wakeups_since >= LEAST_WAKEUPS && now.saturating_sub(last_opening) >= ROUTINE;
        if is_routine { now + self.pause } else { now }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_gather_only_after_many_that_brought_no_new_file() {
        let mut gathering = Gathering::new(&Plan::default());
        let mut pause = |now, last_opening| gathering.after_reading(now, last_opening) - now;
        assert!((0..LEAST_WAKEUPS).all(|_| pause(2 * SECOND, SECOND) == 0));
        assert_eq!(pause(2 * SECOND, SECOND), LONGEST_PAUSE);
        assert!((0..2 * LEAST_WAKEUPS).all(|_| pause(3 * SECOND - 1, 2 * SECOND) == 0));
        assert_eq!(pause(3 * SECOND, 2 * SECOND), LONGEST_PAUSE);
    }
}
