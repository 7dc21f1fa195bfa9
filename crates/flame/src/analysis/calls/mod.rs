//! Cuts the elapsed time of threads into the calls of one function, without a probe.
//!
//! A *stretch* is a run of one thread's samples that are all in the function, under the same callers. Calls with no
//! sample between them make one stretch, so a stretch counts as a call only where `evidence` finds a reason.

mod broken;
mod caller;
mod difference;
mod evidence;
mod histogram;
mod paths;

use std::cmp::Reverse;
use std::ops::Range;

use foldhash::HashMap;
use prof_model::{FrameKind, Profile, Sample, State};
use serde::Serialize;

use super::lengths::Waits;
use super::threads::{Threads, Who};
use crate::Lengths;
pub use broken::BrokenStacks;
pub use difference::Difference;
use evidence::Evidence;
pub use histogram::Bin;
use paths::Paths;

/// For a recording that names no frequency.
const USUAL_PERIOD: u64 = 10_000_000;
/// How far two rows of several waits each may be misplaced against each other.
const SLACK: u64 = 4_000_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Call {
    /// When it was first seen.
    pub start: u64,
    pub length: u64,
    /// The call may have begun earlier, or ended later.
    pub is_lower_bound: bool,
    pub thread: String,
    pub tid: Option<u32>,
    /// Among the moments.
    #[serde(skip)]
    moments: Range<usize>,
}

/// A sample, in the order of threads and times.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Moment {
    who: Who,
    start: u64,
    /// A timer sample ends where it starts.
    end: u64,
    row: usize,
}

struct Stretch {
    moments: Range<usize>,
    length: u64,
    /// The recording does not show the thread before it, or after it.
    is_open: bool,
    is_one_call: bool,
}

pub struct Calls<'a> {
    profile: &'a Profile,
    paths: Paths<'a>,
    waits: Waits,
    moments: Vec<Moment>,
    /// One for each moment. In the profile, those of a thread lie far apart, which makes each pass several times slower.
    samples: Vec<Sample>,
    stretches: Vec<Stretch>,
    evidence: Evidence,
    /// The time between two samples of a thread that runs.
    pub period: u64,
    /// Whether each source line of a function is a [`Difference`] of its own.
    pub compares_lines: bool,
}

/// Whether a profile has both running time and measured waits, as one of `--wall` has unless a state was selected.
pub fn can_cut(profile: &Profile) -> bool {
    let has = |is_wanted: fn(&Sample) -> bool| profile.samples.iter().any(is_wanted);
    profile.is_wall_clock()
        && profile.has_threads()
        && has(|sample| sample.state == State::Running)
        && has(|sample| sample.state != State::Running && sample.attributes.is_some())
}

impl<'a> Calls<'a> {
    /// `function` is a whole name. Under recursion, only its outermost call counts.
    pub fn of(profile: &'a Profile, function: &str) -> Self {
        let threads = Threads::of(profile);
        let moment = |(row, sample): (usize, &Sample)| {
            let (start, length) = (sample.time?, if sample.state == State::Running { 0 } else { sample.period });
            Some(Moment { who: threads.who(sample), start, end: start.saturating_add(length), row })
        };
        let mut moments: Vec<Moment> = profile.samples.iter().enumerate().filter_map(moment).collect();
        moments.sort_unstable();
        let periods = profile.runs.iter().filter_map(|run| 1_000_000_000_u64.checked_div(run.frequency?));
        let mut calls = Self {
            profile,
            paths: Paths::default(),
            waits: Waits::of(profile, &threads),
            samples: moments.iter().map(|moment| profile.samples[moment.row]).collect(),
            moments,
            stretches: Vec::new(),
            evidence: Evidence::default(),
            period: periods.max().unwrap_or(USUAL_PERIOD),
            compares_lines: false,
        };
        calls.cut_for(function);
        calls
    }

    fn cut_for(&mut self, function: &str) {
        self.paths = Paths::of(self.profile, function);
        self.stretches = self.cut();
        self.evidence = Evidence::of(self);
        for index in 0..self.stretches.len() {
            self.stretches[index].is_one_call = self.is_one_call(self.stretches[index].moments.clone());
        }
    }

    /// Whether the function is machine code in a file, and not inlined, so that a uprobe can see its calls.
    pub fn can_be_probed(&self) -> bool {
        self.paths.all.first().is_some_and(|path| path.call.kind == FrameKind::User && path.call.language.is_none())
    }

    /// An earlier prof let waits share a row whatever lay between them, so its recordings cannot be cut.
    pub fn are_recorded(&self) -> bool {
        !self.waits.all.is_empty() || self.profile.samples.iter().all(|sample| sample.state == State::Running)
    }

    /// How far a length may be from the truth.
    pub fn margin(&self) -> u64 {
        self.period.saturating_mul(2)
    }

    pub fn lengths(&self) -> Option<Lengths> {
        Lengths::of(self.stretches.iter().filter(|it| it.is_one_call).map(|it| (it.length, 1)))
    }

    /// Of the stretches that may each be several calls, as far as they are longer than this.
    pub fn unclear(&self, longer_than: u64) -> Option<Lengths> {
        Lengths::of(self.unclear_over(longer_than).map(|it| (it.length, 1)))
    }

    /// The same stretches, each as if it were one call. The longest comes first.
    pub fn unclear_stretches(&self, longer_than: u64) -> Vec<Call> {
        let whole = |stretch: &Stretch| self.call(stretch.length, stretch.is_open, stretch.moments.clone());
        let mut stretches = Vec::from_iter(self.unclear_over(longer_than).map(whole));
        stretches.sort_by_key(|stretch| (Reverse(stretch.length), stretch.start));
        stretches
    }

    fn unclear_over(&self, limit: u64) -> impl Iterator<Item = &Stretch> {
        self.stretches.iter().filter(move |it| !it.is_one_call && it.length > limit)
    }

    /// The length above which a call is slow, unless the user says.
    pub fn usual_limit(&self) -> u64 {
        let waits = || {
            let samples = self.stretches.iter().flat_map(|it| &self.moments[it.moments.clone()]);
            let blocked = samples.filter(|moment| self.profile.samples[moment.row].state == State::Blocked);
            Lengths::of(blocked.filter_map(|moment| self.waits.of_row(moment.row)).flat_map(|wait| wait.lengths()))
        };
        let median = self.lengths().or_else(waits).map_or(0, |lengths| lengths.median);
        median.saturating_add(median.max(self.margin()))
    }

    /// The longest comes first. Of a stretch that may be several calls, it gives the parts that lie within one.
    pub fn longer_than(&self, limit: u64) -> Vec<Call> {
        let mut calls = Vec::new();
        for stretch in self.stretches.iter().filter(|stretch| stretch.length > limit) {
            if !stretch.is_one_call {
                let parts = self.undivided_parts(stretch.moments.clone()).into_iter();
                let parts = parts.filter(|part| self.seen_for(part) > limit);
                calls.extend(parts.map(|part| self.call(self.seen_for(&part), true, part)));
            } else if self.seen_for(&stretch.moments) >= limit / 2 {
                // One sample alone says nothing of a length.
                calls.push(self.call(stretch.length, stretch.is_open, stretch.moments.clone()));
            }
        }
        calls.sort_by_key(|call| (Reverse(call.length), call.start));
        calls
    }

    /// Keeps the samples of every event that lie in these calls, or without any given, in all stretches.
    ///
    /// `profile` must have the threads of the one that was cut.
    pub fn keep(&self, calls: Option<&[Call]>, profile: &mut Profile) {
        let all = || self.stretches.iter().map(|stretch| &stretch.moments).collect();
        let chosen: Vec<&Range<usize>> = calls.map_or_else(all, |calls| calls.iter().map(|it| &it.moments).collect());
        let mut times: HashMap<Who, Vec<(u64, u64)>> = HashMap::default();
        for moments in chosen {
            let (first, last) = (self.moments[moments.start], self.moments[moments.end - 1]);
            times.entry(first.who).or_default().push((first.start, last.start));
        }
        times.values_mut().for_each(|times| times.sort_unstable());
        let threads = Threads::of(profile);
        let is_kept = |sample: &Sample| {
            let (times, time) = (times.get(&threads.who(sample))?, sample.time?);
            Some(times.get(times.partition_point(|&(_, last)| last < time))?.0 <= time)
        };
        profile.tracks_mut().for_each(|track| track.samples.retain(|sample| is_kept(sample) == Some(true)));
    }

    fn cut(&self) -> Vec<Stretch> {
        let ticks = || self.profile.samples.iter().filter(|sample| sample.state == State::Running);
        let share = ticks().filter(|it| self.paths.inside(it).is_some()).count() as f64 / ticks().count().max(1) as f64;
        let site = |at: usize| self.paths.inside(self.sample(at)).map(|inside| inside.site);
        // The unsampled running time beside a stretch is shared out as the samples are.
        let beside = |at: usize, gap: Option<u64>| {
            let share = if self.sample(at).state == State::Running { share.max(0.5) } else { share };
            (gap.unwrap_or(0).min(self.period) as f64 * share) as u64
        };
        let (mut stretches, mut start) = (Vec::new(), 0);
        for end in 1..=self.moments.len() {
            let after = self.gap_before(end);
            if after.is_some() && site(end) == site(start) {
                continue;
            }
            if site(start).is_some() {
                let (moments, before) = (start..end, self.gap_before(start));
                let length = self.seen_for(&moments).saturating_add(beside(start, before) + beside(end - 1, after));
                let is_open = before.is_none() || after.is_none();
                stretches.push(Stretch { moments, length, is_open, is_one_call: false });
            }
            start = end;
        }
        stretches
    }

    /// The time since the moment before, if the same thread was recorded all the while.
    fn gap_before(&self, at: usize) -> Option<u64> {
        let (earlier, later) = (self.moments.get(at.checked_sub(1)?)?, self.moments.get(at)?);
        let gap = later.start.saturating_sub(earlier.end);
        // A timer sample stands for all running time since the last one, even if some were lost.
        let ran = if later.start == later.end { self.sample(at).period } else { 0 };
        (earlier.who == later.who && gap <= self.margin().max(ran).saturating_add(SLACK)).then_some(gap)
    }

    fn seen_for(&self, moments: &Range<usize>) -> u64 {
        self.moments[moments.end - 1].end.saturating_sub(self.moments[moments.start].start)
    }

    fn sample(&self, at: usize) -> &Sample {
        &self.samples[at]
    }

    fn call(&self, length: u64, is_lower_bound: bool, moments: Range<usize>) -> Call {
        let row = self.sample(moments.start).thread.map(|thread| self.profile[thread]);
        let (thread, tid) = row.map_or(("", None), |row| (&self.profile[row.name], row.tid));
        Call { start: self.moments[moments.start].start, length, is_lower_bound, thread: thread.into(), tid, moments }
    }
}
