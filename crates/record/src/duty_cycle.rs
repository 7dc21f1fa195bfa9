//! Spaces out a chore by how long it takes, so that it gets a bounded share of the time on any machine.

use std::ops::RangeInclusive;

/// All times are nanoseconds of one clock.
pub(crate) struct DutyCycle {
    one_part_in: u64,
    pauses: RangeInclusive<u64>,
    due: u64,
}

impl DutyCycle {
    pub(crate) fn one_part_in(parts: u64) -> Self {
        Self { one_part_in: parts, pauses: 0..=u64::MAX, due: 0 }
    }

    pub(crate) fn with_pauses(self, pauses: RangeInclusive<u64>) -> Self {
        Self { pauses, ..self }
    }

    pub(crate) fn is_due(&self, now: u64) -> bool {
        now >= self.due
    }

    pub(crate) fn ran(&mut self, began: u64, ended: u64) {
        let pause = ended.saturating_sub(began).saturating_mul(self.one_part_in.saturating_sub(1));
        self.due = ended.saturating_add(pause.max(*self.pauses.start()).min(*self.pauses.end()));
    }
}

#[cfg(test)]
mod tests {
    use super::DutyCycle;

    #[test]
    fn the_pause_follows_the_chore_within_its_bounds() {
        for (took, due) in [(0, 1050), (10, 1100), (100, 1600)] {
            let mut cycle = DutyCycle::one_part_in(10).with_pauses(50..=500);
            cycle.ran(1000, 1000 + took);
            assert!(cycle.is_due(due) && !cycle.is_due(due - 1), "{took}");
        }
    }
}
