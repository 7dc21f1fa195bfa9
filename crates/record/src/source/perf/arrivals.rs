//! Finds the processes that a name or a user comes to stand for during a recording.
//!
//! What a sampled process starts inherits its events. Any other is noticed when it takes its name, if this user may
//! watch the whole machine, and else by a search of `/proc`.

use foldhash::{HashMap, HashSet};
use prof_pipeline::records::{Change, Task};

use crate::duty_cycle::DutyCycle;
use crate::process::listing;
use crate::process::selection::{Candidate, with_descendants};
use crate::{SECOND, Selector, machine};

const SHORTEST_PAUSE: u64 = SECOND / 5;

pub(super) struct Arrivals {
    selector: Selector,
    /// With the time at which each was attached, unless it had its events from the start.
    sampled: HashMap<u32, Option<u64>>,
    /// By thread of an attached process: the time and the child of its earliest fork that is known to have ended since.
    first_forks: HashMap<Task, (u64, u32)>,
    /// Those that have a new name, or were started by one that was not attached yet.
    suspects: Vec<u32>,
    searches: DutyCycle,
}

impl Arrivals {
    pub(super) fn new(selector: Selector, sampled: Vec<u32>) -> Self {
        let sampled = sampled.into_iter().map(|pid| (pid, None)).collect();
        let searches = DutyCycle::one_part_in(100).with_pauses(SHORTEST_PAUSE..=u64::MAX);
        Self { selector, sampled, first_forks: HashMap::default(), suspects: Vec::new(), searches }
    }

    /// `is_of_target` says that only sampled processes report such changes.
    pub(super) fn observe(&mut self, time: u64, change: &Change, is_of_target: bool) {
        match *change {
            Change::Fork { child, parent } if child.pid == child.tid => match self.sampled.get(&parent.pid).copied() {
                Some(Some(attached)) if self.may_have_begun_before(attached, parent, (time, child.pid)) => {
                    self.suspects.push(child.pid);
                }
                None if self.suspects.contains(&parent.pid) => self.suspects.push(child.pid),
                None if !is_of_target => {}
                _ => drop(self.sampled.entry(child.pid).or_insert(None)),
            },
            Change::Exec { task, .. } | Change::Rename { task, .. } if !is_of_target && task.pid == task.tid => {
                self.suspects.push(task.pid);
            }
            _ => {}
        }
    }

    /// A child inherits events when its fork begins, and is reported when that ends, however much later. Events are
    /// attached one by one, so it may have inherited some and still lack others.
    fn may_have_begun_before(&mut self, attached: u64, parent: Task, fork @ (ended, child): (u64, u32)) -> bool {
        if ended <= attached {
            return true;
        }
        let first = self.first_forks.entry(parent).or_insert(fork);
        *first = fork.min(*first);
        // Two rings may report it, each with a time of its own.
        first.1 == child
    }

    /// `children` are listed afterwards. No record tells of one that was forked just before.
    pub(super) fn note_attached(&mut self, pid: u32, time: u64, children: Vec<u32>) {
        self.sampled.insert(pid, Some(time));
        self.suspects.extend(children);
    }

    pub(super) fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    /// The processes to ask about, which must be listed before the latest changes are read.
    pub(super) fn candidates(&mut self, now: u64) -> Option<Vec<u32>> {
        if !self.searches.is_due(now) {
            return (!self.suspects.is_empty()).then(|| std::mem::take(&mut self.suspects));
        }
        let all = listing::all();
        self.sampled = all.iter().filter_map(|&pid| Some((pid, *self.sampled.get(&pid)?))).collect();
        self.first_forks.retain(|task, _| self.sampled.contains_key(&task.pid));
        self.suspects.clear();
        Some(all)
    }

    /// Those of them that are to be sampled from now on.
    pub(super) fn admit(&mut self, pids: Vec<u32>, since: u64) -> Vec<u32> {
        let others = pids.into_iter().collect::<HashSet<_>>().into_iter().filter(|pid| !self.sampled.contains_key(pid));
        let others: Vec<Candidate> = others.filter_map(Candidate::read).collect();
        let was_too_early = |it: &Candidate| self.sampled.get(&it.parent).is_some_and(Option::is_some);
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
    use super::*;

    #[test]
    fn a_child_that_may_have_been_forked_while_its_parent_was_attached_is_attached_too() {
        let mut arrivals = Arrivals::new(Selector::default(), Vec::new());
        arrivals.note_attached(10, 1000, vec![11]);
        let task = |pid| Task { pid, tid: pid };
        for (time, parent, child) in
            [(999, 10, 12), (SECOND, 10, 13), (SECOND + 1, 10, 13), (SECOND + 2, 10, 14), (SECOND + 3, 13, 15)]
        {
            arrivals.observe(time, &Change::Fork { child: task(child), parent: task(parent) }, true);
        }
        assert_eq!(arrivals.suspects, [11, 12, 13, 13, 15]);
        assert_eq!([13, 14, 15].map(|pid| arrivals.sampled.contains_key(&pid)), [false, true, false]);
    }
}
