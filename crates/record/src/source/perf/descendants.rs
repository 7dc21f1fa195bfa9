//! The tasks that descend from a command, so that timers which belong to CPUs can stand in for their own.

use std::path::Path;

use foldhash::HashMap;
use prof_pipeline::records::{Change, Sample, Stamp};

use crate::SECOND;

/// The kernel reports an exit before it has taken the task apart.
const EXIT_GRACE: u64 = SECOND;

#[derive(Default)]
pub(super) struct Descendants {
    /// By thread id, with the time of its exit.
    members: HashMap<u32, Option<u64>>,
    /// The timers sample every task.
    pub is_among_strangers: bool,
}

impl Descendants {
    /// Only members report changes.
    pub(super) fn observe(&mut self, time: u64, change: &Change) {
        match *change {
            // Each CPU has a ring of its own, so a task's exit can be read before its fork.
            Change::Fork { child: task, .. } | Change::Exec { task, .. } | Change::Map { task, .. } => {
                self.members.entry(task.tid).or_default().take_if(|exit| *exit < time);
            }
            Change::Exit(task) => drop(self.members.insert(task.tid, Some(time))),
            _ => {}
        }
    }

    pub(super) fn owns<B: AsRef<[u8]>>(&self, stamp: Stamp, sample: &Sample<B>) -> bool {
        let is_leaving = |exit: u64| stamp.time < exit + EXIT_GRACE && !sample.kernel_chain.as_ref().is_empty();
        let member = self.members.get(&stamp.task.tid);
        !self.is_among_strangers || member.is_some_and(|exit| exit.is_none_or(|at| stamp.time <= at || is_leaving(at)))
    }

    pub(super) fn sweep(&mut self, now: u64) {
        self.members.retain(|_, exit| exit.is_none_or(|exit| now < exit + 2 * EXIT_GRACE));
    }

    /// After a loss of changes. An id whose exit was lost would otherwise pass to a stranger.
    pub(super) fn check_alive(&mut self, now: u64) {
        for (tid, exit) in self.members.iter_mut().filter(|(_, exit)| exit.is_none()) {
            *exit = (!Path::new(&format!("/proc/{tid}")).exists()).then_some(now);
        }
    }
}
