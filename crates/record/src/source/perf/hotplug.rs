//! Notices when the machine changes under the events: CPUs that come and go, and a cgroup that is made anew.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use foldhash::HashMap;
use prof_model::Notice;

use super::Events;
use super::scope::Tasks;
use crate::{Options, machine};

/// The events no longer cover their target.
pub(super) struct Shortfall {
    /// Since when changes may have been missed.
    pub blind_since: Option<u64>,
    pub notice: Notice,
    /// New events would cover it.
    pub can_reopen: bool,
}

pub(super) struct Hotplug {
    /// How long the events of each CPU had been enabled at the last look, and a time just after that.
    uptimes: HashMap<u32, (u64, u64)>,
    last_looks: [u64; 2],
    /// The CPUs that have been told of as not sampled.
    unsampled: BTreeSet<u32>,
}

impl Hotplug {
    pub(super) fn new(now: u64) -> Self {
        Self { uptimes: HashMap::default(), last_looks: [now; 2], unsampled: BTreeSet::new() }
    }

    pub(super) fn look(&mut self, events: &Events, options: &Options, now: u64) -> Option<Shortfall> {
        let [since, last] = self.last_looks;
        self.last_looks = [last, now];
        let mut missed = machine::online_cpus().unwrap_or_default();
        let follows_tasks = matches!(events.scope.tasks, Tasks::Children | Tasks::Listed { .. });
        // The events of a task outlive the CPU that they are bound to. Those of a CPU end with it, unannounced.
        missed.retain(|cpu| {
            !events.scope.online_cpus.contains(cpu) || (!follows_tasks && self.has_stopped(events, *cpu))
        });
        if follows_tasks {
            missed.retain(|cpu| options.mode.cpus().is_none_or(|wanted| wanted.contains(cpu)));
            self.unsampled.extend(missed);
            let notice = came_online(&Vec::from_iter(self.unsampled.iter().copied()), false)?;
            return Some(Shortfall { blind_since: None, notice, can_reopen: false });
        }
        if let Some(notice) = came_online(&missed, true) {
            return Some(Shortfall { blind_since: Some(since), notice, can_reopen: true });
        }
        let Tasks::Cgroup(held, path) = &events.scope.tasks else { return None };
        let (notice, can_reopen) = match fs::metadata(path) {
            Ok(named) if held.metadata().is_ok_and(|held| held.ino() == named.ino()) => return None,
            Ok(_) => (Notice::CgroupMadeAnew { path: path.display().to_string() }, true),
            Err(_) => (Notice::CgroupGone { path: path.display().to_string() }, false),
        };
        Some(Shortfall { blind_since: None, notice, can_reopen })
    }

    /// Whether its events have fallen behind the clock.
    fn has_stopped(&mut self, events: &Events, cpu: u32) -> bool {
        let counter = events.channels.first().and_then(|channel| channel.counters.get(channel.rings.get(&cpu)?.owner));
        let now = machine::now();
        let Some(uptime) = counter.and_then(|counter| counter.stat().ok()?.time_enabled) else { return false };
        let last = self.uptimes.insert(cpu, (uptime, machine::now()));
        last.is_some_and(|(before, then)| uptime.saturating_sub(before) < now.saturating_sub(then) / 4 * 3)
    }
}

fn came_online(cpus: &[u32], are_sampled: bool) -> Option<Notice> {
    cpus.first().map(|&cpu| Notice::CpusCameOnline { count: cpus.len() as u64, cpu: cpu.into(), are_sampled })
}
