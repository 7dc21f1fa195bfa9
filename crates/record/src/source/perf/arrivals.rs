//! Finds the processes that a name or a user comes to stand for during a recording.
//!
//! What a sampled process starts inherits its events. Any other is noticed when it takes its name, if this user may
//! watch the whole machine, and else by a search of `/proc`.

use foldhash::{HashMap, HashSet};
use prof_pipeline::records::Change;

use crate::duty_cycle::DutyCycle;
use crate::process::listing;
use crate::process::selection::{Candidate, with_descendants};
use crate::{SECOND, Selector, machine};

const SHORTEST_PAUSE: u64 = SECOND / 5;
/// A child inherits events when its fork begins, and is reported when that ends.
const LONGEST_FORK: u64 = SECOND / 50;

pub(super) struct Arrivals {
    selector: Selector,
    /// With the time from which each passes its events on. That is 0 for one that had them from the start.
    sampled: HashMap<u32, u64>,
    /// Those that have a new name, or were started by one that was not attached yet.
    suspects: Vec<u32>,
    searches: DutyCycle,
}

impl Arrivals {
    pub(super) fn new(selector: Selector, sampled: Vec<u32>) -> Self {
        let sampled = sampled.into_iter().map(|pid| (pid, 0)).collect();
        let searches = DutyCycle::one_part_in(100).with_pauses(SHORTEST_PAUSE..=u64::MAX);
        Self { selector, sampled, suspects: Vec::new(), searches }
    }

    /// `is_of_target` says that only sampled processes report such changes.
    pub(super) fn observe(&mut self, time: u64, change: &Change, is_of_target: bool) {
        match *change {
            Change::Fork { child, parent } if child.pid == child.tid => match self.sampled.get(&parent.pid) {
                // Events are attached one by one, so a child may have inherited some and still lack others.
                Some(&attached) if attached > 0 && time < attached + LONGEST_FORK => self.suspects.push(child.pid),
                None if !is_of_target => {}
                _ => drop(self.sampled.entry(child.pid).or_insert(0)),
            },
            Change::Exec { task, .. } | Change::Rename { task, .. } if !is_of_target && task.pid == task.tid => {
                self.suspects.push(task.pid);
            }
            _ => {}
        }
    }

    pub(super) fn note_attached(&mut self, pid: u32, time: u64) {
        self.sampled.insert(pid, time);
    }

    /// The processes to ask about, which must be listed before the latest changes are read.
    pub(super) fn candidates(&mut self, now: u64) -> Option<Vec<u32>> {
        if !self.searches.is_due(now) {
            return (!self.suspects.is_empty()).then(|| std::mem::take(&mut self.suspects));
        }
        let all = listing::all();
        self.sampled = all.iter().filter_map(|&pid| Some((pid, *self.sampled.get(&pid)?))).collect();
        self.suspects.clear();
        Some(all)
    }

    /// Those of them that are to be sampled from now on.
    pub(super) fn admit(&mut self, pids: Vec<u32>, since: u64) -> Vec<u32> {
        let others = pids.into_iter().collect::<HashSet<_>>().into_iter().filter(|pid| !self.sampled.contains_key(pid));
        let others: Vec<Candidate> = others.filter_map(Candidate::read).collect();
        let was_too_early = |it: &Candidate| self.sampled.get(&it.parent).is_some_and(|&attached| attached > 0);
        let wanted = others.iter().filter(|it| was_too_early(it) || self.selector.matches(it));
        let new = with_descendants(wanted.map(|it| it.pid).collect(), &others);
        if self.searches.is_due(since) {
            self.searches.ran(since, machine::now());
        }
        new
    }
}

#[cfg(test)]
mod tests {
    use prof_pipeline::records::Task;

    use super::*;

    #[test]
    fn a_child_that_is_forked_while_its_parent_is_attached_is_attached_too() {
        let mut arrivals = Arrivals::new(Selector::default(), Vec::new());
        arrivals.note_attached(10, 1000);
        for (time, pid) in [(1001, 11), (1000 + LONGEST_FORK, 12)] {
            let fork = Change::Fork { child: Task { pid, tid: pid }, parent: Task { pid: 10, tid: 10 } };
            arrivals.observe(time, &fork, true);
        }
        assert_eq!(arrivals.suspects, [11]);
        assert_eq!([11, 12].map(|pid| arrivals.sampled.contains_key(&pid)), [false, true]);
    }
}
