//! The CPU quotas of the cgroups of sampled processes, and the time for which they throttled them.

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::cgroup::Hierarchy;
use crate::records::Starvation;

/// Of one round. A process that is throttled for long comes up again.
const MOST_PROCESSES: usize = 32;
/// After so many rounds a process is looked up again, since it may have been moved or given a quota.
const REMEMBERED_ROUNDS: usize = 8;

pub(crate) struct Quotas {
    hierarchy: Option<Hierarchy>,
    round: usize,
    lookups_in_round: usize,
    met: HashSet<u32>,
    /// By cgroup with a quota, the time throttled at the last look.
    throttled: HashMap<PathBuf, u64>,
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
        let mut news = Vec::new();
        (self.round, self.lookups_in_round) = (self.round + 1, 0);
        if self.round.is_multiple_of(REMEMBERED_ROUNDS) {
            self.met.clear();
        }
        self.throttled.retain(|cgroup, before| {
            let Some((cpus, total)) = self.hierarchy.as_ref().and_then(|it| read(it, cgroup)) else { return false };
            let time = total.saturating_sub(std::mem::replace(before, total));
            news.extend((time > 0).then(|| Starvation::Throttled { cgroup: cgroup.display().to_string(), cpus, time }));
            true
        });
        news
    }

    /// For a process that may have moved.
    pub(crate) fn meet_again(&mut self, pid: u32) {
        let Some(hierarchy) = self.hierarchy.as_ref().filter(|_| self.lookups_in_round < MOST_PROCESSES) else {
            return;
        };
        self.lookups_in_round += 1;
        self.met.insert(pid);
        for cgroup in hierarchy.cgroup_of(pid, "cpu").iter().flat_map(|own| own.ancestors()) {
            if !self.throttled.contains_key(cgroup) {
                self.throttled.extend(read(hierarchy, cgroup).map(|(_, total)| (cgroup.into(), total)));
            }
        }
    }
}

/// The quota in CPUs, if there is one, and all the time throttled.
fn read(hierarchy: &Hierarchy, cgroup: &Path) -> Option<(f64, u64)> {
    let folder = hierarchy.root.join(cgroup.strip_prefix("/").ok()?);
    let file = |name: &str| fs::read_to_string(folder.join(name)).ok();
    let (limit, label, unit) = match hierarchy.is_first_version {
        true => (file("cpu.cfs_quota_us")? + &file("cpu.cfs_period_us")?, "throttled_time ", 1),
        false => (file("cpu.max")?, "throttled_usec ", 1000),
    };
    // No quota is spelled `max` or -1.
    let mut numbers = limit.split_whitespace().map(|word| word.parse::<u64>().ok());
    let cpus = numbers.next()?? as f64 / numbers.next()?? as f64;
    let total: u64 = file("cpu.stat")?.lines().find_map(|line| line.strip_prefix(label))?.parse().ok()?;
    Some((cpus, total.saturating_mul(unit)))
}
