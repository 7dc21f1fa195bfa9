//! Decides whether a stretch is one call, or may be several that followed each other unseen.

use std::ops::Range;

use foldhash::HashMap;
use prof_model::{Marker, StackId, State};

use super::Calls;

/// A run of samples is no accident if chance would give one so long in only this share of recordings.
const CHANCE: f64 = 0.01;
/// A path is rare if at most this share of the stretches take it.
const RARE: f64 = 0.25;
/// A wait marks a call if this share of the stretches have it exactly once.
const REGULAR: f64 = 0.9;
/// Fewer stretches do not show what is regular.
const FEWEST_STRETCHES: usize = 8;
/// The samples that fit into the margin of a length.
const NEGLIGIBLE_SAMPLES: u64 = 2;

/// What all stretches together show.
#[derive(Default)]
pub(super) struct Evidence {
    /// By path: the share of the stretches that take it.
    shares: Vec<f64>,
    /// By path: the first rare one on the way to it.
    rare_roots: Vec<Option<usize>>,
    /// The stacks of the waits that mark a call.
    marks: Vec<Option<StackId>>,
    /// The share of its callers' running time that the function has.
    share_of_callers: f64,
}

/// What a moment adds to those before it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Observation {
    Tick,
    Blocked(u64),
    Preempted(u64),
    /// A later piece of a wait, or the time on the run queue that ends it.
    Continuation,
}

impl Evidence {
    pub(super) fn of(calls: &Calls<'_>) -> Self {
        let (paths, stretches) = (&calls.paths.all, calls.stretches.len());
        let (mut counts, mut latest) = (vec![0_usize; paths.len()], vec![usize::MAX; paths.len()]);
        let mut once: HashMap<Option<StackId>, usize> = HashMap::default();
        for (index, stretch) in calls.stretches.iter().enumerate() {
            for at in stretch.moments.clone() {
                let mut next = calls.path(at);
                while let Some(path) = next.filter(|&path| latest[path] != index) {
                    (counts[path], latest[path], next) = (counts[path] + 1, index, paths[path].parent);
                }
            }
            for (stack, count) in calls.blocked(stretch.moments.clone()) {
                *once.entry(stack).or_default() += usize::from(count == 1);
            }
        }
        let shares: Vec<f64> = counts.iter().map(|&count| count as f64 / stretches as f64).collect();
        let mut rare_roots: Vec<Option<usize>> = Vec::with_capacity(paths.len());
        for (index, path) in paths.iter().enumerate() {
            let own = (stretches >= FEWEST_STRETCHES && shares[index] <= RARE).then_some(index);
            rare_roots.push(path.parent.and_then(|parent| rare_roots[parent]).or(own));
        }
        once.retain(|_, count| stretches >= FEWEST_STRETCHES && *count as f64 >= REGULAR * stretches as f64);
        let ticks = || calls.profile.samples.iter().filter(|sample| sample.state == State::Running);
        let inside = ticks().filter(|sample| calls.paths.inside(sample).is_some()).count();
        let under_callers = ticks().filter(|sample| calls.paths.is_under_caller(sample)).count().max(inside);
        let share_of_callers = (inside + 1) as f64 / (under_callers + 1) as f64;
        Self { shares, rare_roots, marks: once.into_keys().collect(), share_of_callers }
    }
}

impl Calls<'_> {
    /// Whether most stretches are a lone sample, as those of a function are that takes less than a sampling period.
    pub fn are_mostly_missed(&self) -> bool {
        let is_lone = |moments: &Range<usize>| {
            moments.len() == 1 && !matches!(self.observation(moments.start), Observation::Blocked(_))
        };
        2 * self.stretches.iter().filter(|stretch| is_lone(&stretch.moments)).count() > self.stretches.len()
    }

    pub(super) fn is_one_call(&self, moments: Range<usize>) -> bool {
        let marks = &self.evidence.marks;
        if !marks.is_empty() {
            let blocked = self.blocked(moments.clone());
            let counts = marks.iter().filter_map(|mark| blocked.get(mark));
            if let Some(&most) = counts.max() {
                return most == 1;
            }
        }
        let stay = self.rare_stays(moments.clone()).into_iter().max_by_key(|stay| self.seen_for(stay));
        let rest = moments.filter(|at| stay.as_ref().is_none_or(|stay| !stay.contains(at)));
        if self.blocked(rest.clone()).values().any(|&count| count > 1) {
            return false;
        }
        let (mut ticks, mut preemptions) = (0, 0_u64);
        for at in rest {
            match self.observation(at) {
                Observation::Tick => ticks += 1,
                Observation::Preempted(count) => preemptions = preemptions.saturating_add(count),
                Observation::Blocked(_) | Observation::Continuation => {}
            }
        }
        (ticks <= NEGLIGIBLE_SAMPLES && preemptions <= 1) || self.is_no_accident(self.evidence.share_of_callers, ticks)
    }

    /// The parts of a stretch that no return lies in: each stay on a rare path, and each single wait.
    pub(super) fn undivided_parts(&self, moments: Range<usize>) -> Vec<Range<usize>> {
        let mut stays = self.rare_stays(moments.clone()).into_iter().peekable();
        let (mut parts, mut at) = (Vec::new(), moments.start);
        while at < moments.end {
            let is_one_wait = matches!(self.observation(at), Observation::Blocked(1) | Observation::Preempted(1));
            let end = || {
                (at + 1..moments.end)
                    .find(|&next| self.observation(next) != Observation::Continuation)
                    .unwrap_or(moments.end)
            };
            let part = stays.next_if(|stay| stay.start <= at).or_else(|| is_one_wait.then(|| at..end()));
            let part = part.map(|part| at..part.end).filter(|part| !part.is_empty());
            at = part.as_ref().map_or(at + 1, |part| part.end);
            parts.extend(part);
        }
        parts
    }

    /// The first function on the way to a moment's leaf that few stretches enter.
    pub(super) fn rare_root(&self, at: usize) -> Option<usize> {
        self.evidence.rare_roots[self.path(at)?]
    }

    /// Unbroken runs below one rare function that are too long to be a coincidence of several calls.
    fn rare_stays(&self, moments: Range<usize>) -> Vec<Range<usize>> {
        let (mut stays, mut start) = (Vec::new(), moments.start);
        for end in moments.start + 1..=moments.end {
            let root = self.rare_root(start);
            if end < moments.end && self.rare_root(end) == root {
                continue;
            }
            let observations =
                || (start..end).filter(|&at| self.observation(at) != Observation::Continuation).count() as u64;
            if root.is_some_and(|root| self.is_no_accident(self.evidence.shares[root], observations())) {
                stays.push(start..end);
            }
            start = end;
        }
        stays
    }

    /// Whether so many samples in a row would be unlikely, if each were of another call and had this chance.
    fn is_no_accident(&self, chance: f64, samples: u64) -> bool {
        self.stretches.len() as f64 * chance.powf(samples.saturating_sub(1) as f64) < CHANCE
    }

    /// How often the thread blocked on each stack.
    fn blocked(&self, moments: impl Iterator<Item = usize>) -> HashMap<Option<StackId>, u64> {
        let mut counts: HashMap<Option<StackId>, u64> = HashMap::default();
        for at in moments {
            if let Observation::Blocked(count) = self.observation(at) {
                let sum = counts.entry(self.sample(at).stack).or_default();
                *sum = sum.saturating_add(count);
            }
        }
        counts
    }

    fn path(&self, at: usize) -> Option<usize> {
        self.paths.inside(self.sample(at)).map(|inside| inside.path)
    }

    fn observation(&self, at: usize) -> Observation {
        let sample = self.sample(at);
        let count = sample.attributes.map_or(sample.count as u64, |id| self.profile[id].wait_count.into());
        let is_queued = || self.path(at).is_some_and(|it| self.paths.all[it].call.marker == Some(Marker::RunQueue));
        match sample.state {
            State::Running => Observation::Tick,
            _ if count == 0 || (count == 1 && is_queued()) => Observation::Continuation,
            State::Blocked => Observation::Blocked(count),
            State::Preempted => Observation::Preempted(count),
        }
    }
}
