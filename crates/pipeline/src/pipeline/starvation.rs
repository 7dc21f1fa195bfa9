//! Tells of time in which the target wanted a CPU, where no stack shows that.

use std::collections::BTreeMap;

use prof_model::{Notice, Profile, State};

use crate::SECOND;
use crate::records::{Starvation, Throttling};

const MOST_CGROUPS: usize = 3;
const NOTABLE_PERCENT: u64 = 3;
const LEAST_TIME: u64 = SECOND / 100;

/// The sums of the current profile.
#[derive(Default)]
pub(super) struct StarvedTime {
    queued: u64,
    /// By cgroup, with its quota.
    throttled: BTreeMap<String, (Throttling, f64)>,
}

impl StarvedTime {
    pub(super) fn add(&mut self, starvation: Starvation) {
        match starvation {
            Starvation::Queued(time) => self.queued = self.queued.saturating_add(time),
            Starvation::Throttled { cgroup, cpus, throttling } => {
                let sum = self.throttled.entry(cgroup).or_default();
                *sum = (sum.0.plus(throttling), cpus);
            }
        }
    }

    pub(super) fn notices(self, profile: &Profile) -> Vec<Notice> {
        let mut throttled = Vec::from_iter(self.throttled);
        throttled.retain(|(_, (sums, _))| sums.time >= LEAST_TIME && sums.throttled_periods > 0);
        throttled.sort_by_key(|&(_, (sums, _))| std::cmp::Reverse(sums.time));
        let tell = |(cgroup, (sums, cpus)): (String, (Throttling, f64))| {
            let Throttling { throttled_periods, periods, time } = sums;
            Notice::CgroupThrottled { cgroup, quota: (100.0 * cpus).round() as u64, throttled_periods, periods, time }
        };
        let mut notices: Vec<Notice> = throttled.into_iter().take(MOST_CGROUPS).map(tell).collect();

        let total = |state| profile.samples.iter().filter(|it| it.state == state).map(|it| it.period).sum::<u64>();
        let hidden = if self.queued == 0 { 0 } else { self.queued.saturating_sub(total(State::Preempted)) };
        if hidden >= LEAST_TIME && hidden >= total(State::Running) / 100 * NOTABLE_PERCENT {
            notices.push(Notice::HiddenRunQueue { queued: self.queued, hidden });
        }
        notices
    }
}
