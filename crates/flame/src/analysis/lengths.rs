//! How long waits took. A row may hold several waits, and a long wait lies in several rows.

use foldhash::HashMap;
use prof_model::{Profile, Sample, State};
use serde::Serialize;

use super::threads::{Threads, Who};

/// A distribution of nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Lengths {
    pub count: u64,
    pub median: u64,
    pub p90: u64,
    pub p99: u64,
    pub max: u64,
}

impl Lengths {
    /// Of lengths, each with how often it occurred.
    pub(crate) fn of(lengths: impl IntoIterator<Item = (u64, u64)>) -> Option<Self> {
        let mut lengths: Vec<(u64, u64)> = lengths.into_iter().filter(|&(_, count)| count > 0).collect();
        lengths.sort_unstable();
        let mut count = 0_u64;
        for (_, rank) in &mut lengths {
            count = count.saturating_add(*rank);
            *rank = count;
        }
        let percentile = |percent: u128| {
            let below = lengths.partition_point(|&(_, rank)| u128::from(rank) * 100 < u128::from(count) * percent);
            lengths.get(below).map(|&(length, _)| length)
        };
        Some(Self { count, median: percentile(50)?, p90: percentile(90)?, p99: percentile(99)?, max: percentile(100)? })
    }
}

/// One wait with all its pieces, or the similar waits of one row.
#[derive(Clone, Copy)]
pub(crate) struct Wait {
    /// The index of its last sample.
    pub row: usize,
    pub start: u64,
    /// The sum of its periods.
    pub time: u64,
    count: u64,
    pub longest: u64,
}

impl Wait {
    /// The longest, and the mean of the others, each with its count.
    pub(crate) fn lengths(&self) -> [(u64, u64); 2] {
        let others = self.count - 1;
        let mean = self.time.saturating_sub(self.longest).checked_div(others).unwrap_or(0);
        [(self.longest, 1), (mean.min(self.longest), others)]
    }
}

pub(crate) struct Waits {
    pub all: Vec<Wait>,
    /// For each sample that has a length, the index of its wait.
    by_row: Vec<Option<u32>>,
}

impl Waits {
    pub(crate) fn of(profile: &Profile, threads: &Threads) -> Self {
        let measured = profile.samples.iter().enumerate().filter_map(|(row, sample)| {
            let attributes = profile[sample.attributes?];
            let is_measured = sample.state != State::Running && attributes.wait_length > 0;
            is_measured.then_some((row, sample, sample.time?, attributes))
        });
        let mut later: Vec<_> = measured.clone().filter(|(.., attributes)| attributes.wait_count == 0).collect();
        later.sort_by_key(|&(_, _, start, _)| start);
        let joint = |sample: &Sample, time: u64| (threads.who(sample), sample.state, time);
        // Where a later piece begins, the wait that ends there.
        let mut joints: HashMap<(Who, State, u64), Option<u32>> =
            later.iter().map(|&(_, sample, start, _)| (joint(sample, start), None)).collect();

        let mut waits = Self { all: Vec::new(), by_row: vec![None; profile.samples.len()] };
        for (row, sample, start, attributes) in measured.filter(|(.., it)| it.wait_count > 0).chain(later) {
            let earlier = (attributes.wait_count == 0).then(|| *joints.get(&joint(sample, start))?).flatten();
            let index = earlier.unwrap_or_else(|| {
                waits.all.push(Wait { row, start, time: 0, count: attributes.wait_count.max(1).into(), longest: 0 });
                waits.all.len() as u32 - 1
            });
            let wait = &mut waits.all[index as usize];
            (wait.row, wait.time) = (row, wait.time.saturating_add(sample.period));
            // The stored length is rounded down, and the periods may have been cut.
            wait.longest = wait.longest.max(attributes.wait_length).max(wait.time / wait.count);
            waits.by_row[row] = Some(index);
            joints.entry(joint(sample, start.saturating_add(sample.period))).and_modify(|it| *it = Some(index));
        }
        waits
    }

    pub(crate) fn of_row(&self, row: usize) -> Option<&Wait> {
        Some(&self.all[self.by_row[row]? as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_counts() {
        let lengths = Lengths::of([(80, 2), (4, 97), (9, 1), (1000, 0)]);
        assert_eq!(lengths, Some(Lengths { count: 100, median: 4, p90: 4, p99: 80, max: 80 }));
        assert_eq!(Lengths::of([]), None);
    }
}
