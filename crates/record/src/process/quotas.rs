//! The CPU quotas of the cgroups of sampled processes, and how often they throttled them.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use prof_pipeline::records::{Starvation, Throttling};

use super::cgroup::Hierarchy;

/// Of one round. A process that is throttled for long comes up again.
const MOST_PROCESSES: usize = 32;
/// After so many rounds a process is looked up again, since it may have been moved or given a quota.
const REMEMBERED_ROUNDS: usize = 8;

pub(crate) struct Quotas {
    hierarchy: Option<Hierarchy>,
    round: usize,
    lookups_in_round: usize,
    met: HashSet<u32>,
    /// By cgroup with a quota: its folder, and its sums at the last look.
    throttled: HashMap<PathBuf, (PathBuf, Throttling)>,
}

impl Quotas {
    pub(crate) fn new() -> Self {
        let (round, lookups_in_round, met, throttled) = Default::default();
        Self { hierarchy: Hierarchy::with("cpu"), round, lookups_in_round, met, throttled }
    }

    /// The cgroups of this process count from now on.
    pub(crate) fn meet(&mut self, pid: u32) {
        if !self.met.contains(&pid) {
            self.meet_again(pid);
        }
    }

    /// What was throttled since the last look.
    pub(crate) fn look(&mut self) -> Vec<Starvation> {
        let mut throttled = Vec::new();
        (self.round, self.lookups_in_round) = (self.round + 1, 0);
        if self.round.is_multiple_of(REMEMBERED_ROUNDS) {
            self.met.clear();
        }
        self.throttled.retain(|cgroup, (folder, before)| {
            let Some((cpus, sums)) = self.hierarchy.as_ref().and_then(|it| read(it, folder)) else { return false };
            let throttling = sums.since(std::mem::replace(before, sums));
            if throttling != Throttling::default() {
                throttled.push(Starvation::Throttled { cgroup: cgroup.display().to_string(), cpus, throttling });
            }
            true
        });
        throttled
    }

    /// For a process that may have moved.
    pub(crate) fn meet_again(&mut self, pid: u32) {
        let Some(hierarchy) = self.hierarchy.as_ref().filter(|_| self.lookups_in_round < MOST_PROCESSES) else {
            return;
        };
        self.lookups_in_round += 1;
        self.met.insert(pid);
        for (cgroup, folder) in hierarchy.cgroup_of(pid, "cpu").iter().flat_map(|own| hierarchy.lineage(own)) {
            if !self.throttled.contains_key(&cgroup) {
                self.throttled.extend(read(hierarchy, &folder).map(|(_, sums)| (cgroup, (folder, sums))));
            }
        }
    }
}

/// The quota in CPUs, if there is one, and the sums since the cgroup was made.
fn read(hierarchy: &Hierarchy, folder: &Path) -> Option<(f64, Throttling)> {
    let file = |name: &str| fs::read_to_string(folder.join(name)).ok();
    let (limit, label, unit) = match hierarchy.is_first_version {
        true => (file("cpu.cfs_quota_us")? + &file("cpu.cfs_period_us")?, "throttled_time ", 1),
        false => (file("cpu.max")?, "throttled_usec ", 1000),
    };
    // No quota is spelled `max` or -1.
    let mut numbers = limit.split_whitespace().map(|word| word.parse::<u64>().ok());
    let cpus = numbers.next()?? as f64 / numbers.next()?? as f64;
    let statistics = file("cpu.stat")?;
    let sum = |label: &str| statistics.lines().find_map(|line| line.strip_prefix(label))?.parse::<u64>().ok();
    let (periods, throttled_periods) = (sum("nr_periods ")?, sum("nr_throttled ")?);
    Some((cpus, Throttling { periods, throttled_periods, time: sum(label)?.saturating_mul(unit) }))
}
