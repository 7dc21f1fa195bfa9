//! What the JVM did between a sample and the moment at which prof reads its memory.
//!
//! Classes are unloaded and code is freed, and their addresses are given out again at once. So the JVM's counts are
//! read many times a second. What is read late holds for a sample only if they say that it cannot differ.

use std::collections::VecDeque;

use super::counters::Counts;

/// More than a minute's, for a pipeline that has fallen behind.
const MOST_READINGS: usize = 1 << 14;

#[derive(Clone, Copy, Default)]
pub(super) struct Reading {
    pub began: u64,
    pub ended: u64,
    pub counts: Counts,
}

/// What is known about the time of one sample.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub time: u64,
    /// Without an earlier reading, those of the JVM's start.
    pub before: Counts,
    /// Absent if the process has gone.
    pub after: Option<Counts>,
    pub latest: Reading,
}

impl Moment {
    /// How many classes had been unloaded, if that is certain.
    pub(super) fn unloaded(&self) -> Option<u64> {
        Some(self.after?.unloaded).filter(|&after| after == self.before.unloaded)
    }

    pub(super) fn is_last(&self) -> bool {
        self.after.is_none()
    }
}

#[derive(Default)]
pub(super) struct History {
    readings: VecDeque<Reading>,
    /// When methods may last have changed hands.
    pub last_turnover: Option<u64>,
}

impl History {
    pub(super) fn add(&mut self, reading: Reading) {
        let is_turnover = |last: &Reading| {
            last.counts.unloaded != reading.counts.unloaded || last.counts.allow_redefinition(reading.counts)
        };
        if self.readings.back().is_some_and(is_turnover) {
            self.last_turnover = Some(reading.began);
        }
        if self.readings.len() == MOST_READINGS {
            self.readings.pop_front();
        }
        self.readings.push_back(reading);
    }

    pub(super) fn reaches(&self, time: u64) -> bool {
        self.readings.back().is_some_and(|last| last.began >= time)
    }

    pub(super) fn moment(&self, time: u64) -> Moment {
        let before = self.readings.partition_point(|reading| reading.ended <= time).checked_sub(1);
        let after = self.readings.get(self.readings.partition_point(|reading| reading.began < time));
        Moment {
            time,
            before: before.map(|index| self.readings[index].counts).unwrap_or_default(),
            after: after.map(|after| after.counts),
            latest: self.readings.back().copied().unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_of_unloaded_classes_is_certain_only_between_equal_readings() {
        let reading =
            |(began, unloaded)| Reading { began, ended: began + 2, counts: Counts { unloaded, ..Counts::default() } };
        let history =
            History { readings: [(10, 3), (20, 3), (30, 4), (40, 4)].map(reading).into(), ..History::default() };
        let certain = [5, 15, 21, 25, 31, 35, 45].map(|time| history.moment(time).unloaded());
        assert_eq!(certain, [None, Some(3), None, None, None, Some(4), None]);
    }
}
