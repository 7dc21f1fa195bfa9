//! Notices when the machine changes under the events: CPUs that come and go, and a cgroup that is made anew.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;

use foldhash::HashMap;

use super::Events;
use super::scope::Tasks;
use crate::{Options, machine};

/// The events no longer cover their target.
pub(super) struct Shortfall {
    /// Since when changes may have been missed.
    pub blind_since: Option<u64>,
    pub note: String,
    /// New events would cover it.
    pub can_reopen: bool,
}

pub(super) struct Hotplug {
    /// How long the events of each CPU had been enabled at the last look.
    uptimes: HashMap<u32, u64>,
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
            let cpus = listed(self.unsampled.iter().copied())?;
            let note =
                format!("{cpus} came online after the start: what the target ran there is missing. Use -a or -G.");
            return Some(Shortfall { blind_since: None, note, can_reopen: false });
        }
        if let Some(cpus) = listed(missed) {
            let note = format!("{cpus} came online during the recording, and up to a second of work there is missing.");
            return Some(Shortfall { blind_since: Some(since), note, can_reopen: true });
        }
        let Tasks::Cgroup(held, path) = &events.scope.tasks else { return None };
        let (note, can_reopen) = match fs::metadata(path) {
            Ok(named) if held.metadata().is_ok_and(|held| held.ino() == named.ino()) => return None,
            Ok(_) => ("was made anew, as when its service restarts; up to its first half second is missing", true),
            Err(_) => ("did not exist for part of the time, as when its service is stopped", false),
        };
        Some(Shortfall { blind_since: None, note: format!("The cgroup {} {note}.", path.display()), can_reopen })
    }

    fn has_stopped(&mut self, events: &Events, cpu: u32) -> bool {
        let counter = events.channels.first().and_then(|channel| channel.counters.get(channel.rings.get(&cpu)?.owner));
        let uptime = counter.and_then(|counter| counter.stat().ok()?.time_enabled);
        uptime.is_some_and(|uptime| self.uptimes.insert(cpu, uptime) == Some(uptime))
    }
}

fn listed(cpus: impl IntoIterator<Item = u32>) -> Option<String> {
    match cpus.into_iter().collect::<Vec<_>>()[..] {
        [] => None,
        [cpu] => Some(format!("CPU {cpu}")),
        ref many => Some(format!("{} CPUs", many.len())),
    }
}
