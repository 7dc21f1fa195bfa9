//! Finds the processes that a name or a user comes to stand for during a recording.
//!
//! What a sampled process starts inherits its events. Any other is noticed when it takes its name, if this user may
//! watch the whole machine, and else by a search of `/proc`.

use foldhash::HashSet;
use prof_pipeline::records::Change;

use crate::process::listing;
use crate::process::selection::{Candidate, with_descendants};
use crate::{SECOND, Selector, machine};

/// A search takes a hundredth of a CPU at most.
const PAUSE_FOR_EACH_NANOSECOND: u64 = 100;
const SHORTEST_PAUSE: u64 = SECOND / 5;

pub(super) struct Arrivals {
    selector: Selector,
    sampled: HashSet<u32>,
    renamed: Vec<u32>,
    next_search: u64,
}

impl Arrivals {
    pub(super) fn new(selector: Selector, sampled: Vec<u32>) -> Self {
        Self { selector, sampled: sampled.into_iter().collect(), renamed: Vec::new(), next_search: 0 }
    }

    /// `is_of_target` says that only sampled processes report such changes.
    pub(super) fn observe(&mut self, change: &Change, is_of_target: bool) {
        match *change {
            Change::Fork { child, parent } if is_of_target || self.sampled.contains(&parent.pid) => {
                self.sampled.insert(child.pid);
            }
            Change::Exec { task, .. } | Change::Rename { task, .. } if !is_of_target && task.pid == task.tid => {
                self.renamed.push(task.pid);
            }
            _ => {}
        }
    }

    /// The processes to ask about, which must be listed before the latest changes are read.
    pub(super) fn candidates(&mut self, now: u64) -> Option<Vec<u32>> {
        if now < self.next_search {
            return (!self.renamed.is_empty()).then(|| std::mem::take(&mut self.renamed));
        }
        let all = listing::all();
        self.sampled = all.iter().copied().filter(|pid| self.sampled.contains(pid)).collect();
        self.renamed.clear();
        Some(all)
    }

    /// Those of them that are to be sampled from now on.
    pub(super) fn admit(&mut self, pids: Vec<u32>, since: u64) -> Vec<u32> {
        let others = pids.into_iter().collect::<HashSet<_>>().into_iter().filter(|pid| !self.sampled.contains(pid));
        let others: Vec<Candidate> = others.filter_map(Candidate::read).collect();
        let new =
            with_descendants(others.iter().filter(|it| self.selector.matches(it)).map(|it| it.pid).collect(), &others);
        self.sampled.extend(&new);
        if since >= self.next_search {
            self.next_search = since + (PAUSE_FOR_EACH_NANOSECOND * (machine::now() - since)).max(SHORTEST_PAUSE);
        }
        new
    }
}
