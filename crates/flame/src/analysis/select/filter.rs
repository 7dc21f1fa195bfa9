//! Chooses samples.

use std::collections::BTreeSet;
use std::ops::Range;

use prof_model::{FrameId, FrameKind, Profile, Sample, State, Thread, Walk};
use regex::Regex;

/// The kernel keeps this many bytes of a thread's name.
const KEPT_NAME_LENGTH: usize = 15;

/// What a sample must be like to stay. An empty list lets every sample through.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub hosts: Vec<String>,
    /// Names or ids. Where the input has thread ids only, a process id finds the main thread.
    pub processes: Vec<String>,
    /// Names or ids.
    pub threads: Vec<String>,
    pub cpus: BTreeSet<u32>,
    /// On the profile's clock. A wait that crosses an end is cut there.
    pub time: Option<Range<u64>>,
    pub states: Vec<State>,
    pub space: Option<Space>,
    /// One of these matches the name of some frame.
    pub focus: Vec<Regex>,
    /// None of these matches the name of any frame.
    pub ignore: Vec<Regex>,
    /// Each a path, which takes in all below it; one part of a path; or a unit, a container or a pod.
    pub cgroups: Vec<String>,
    /// Each the name or the end of the path of the leaf's module, or of the innermost interpreted function's file.
    pub modules: Vec<String>,
    /// Nanoseconds. Only waits stay, and one that `time` cuts is judged by all of it.
    pub longer_than: Option<u64>,
}

/// Where a sample's leaf is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    User,
    Kernel,
}

/// A field of a [`Filter`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Criterion {
    Host,
    Process,
    Thread,
    Cpu,
    Time,
    State,
    Space,
    Focus,
    Ignore,
    Cgroup,
    Module,
    Length,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FilterError {
    #[error("the input does not record what the {0:?} criterion asks about")]
    NotRecorded(Criterion),
    #[error("the {0:?} criterion leaves no samples")]
    NothingLeft(Criterion),
    #[error("a waiting thread is on no CPU")]
    WaitsHaveNoCpu,
}

impl Filter {
    /// Removes samples, and says whether any went or changed. After an error the profile holds the samples that the
    /// criterion was tried on. A profile that is empty to begin with is no error.
    ///
    /// The other events are filtered alike, and may be left empty.
    pub fn apply(&self, profile: &mut Profile) -> Result<bool, FilterError> {
        let (mut changed, selected) = (self.apply_to_selected(profile)?, profile.selected());
        for other in (0..profile.track_count()).filter(|&position| position != selected) {
            profile.select(other);
            changed |= self.apply_to_selected(profile).inspect_err(|_| profile.samples.clear()).unwrap_or(true);
        }
        profile.select(selected);
        Ok(changed)
    }

    fn apply_to_selected(&self, profile: &mut Profile) -> Result<bool, FilterError> {
        let count = profile.samples.len();
        if count == 0 {
            return Ok(false);
        }
        // Text has no field for the state, so its waits read as running.
        let is_text = |sample: &Sample| sample.walk == Walk::Imported && sample.state == State::Running;
        if !self.states.is_empty() && profile.is_wall_clock() && profile.samples.iter().all(is_text) {
            return Err(FilterError::NotRecorded(Criterion::State));
        }
        self.by_thread(profile)?;
        self.by_length(profile)?;
        if !self.cpus.is_empty() {
            let wants_waits = self.states.is_empty() || self.states.iter().any(|&state| state != State::Running);
            if wants_waits && profile.is_wall_clock() && profile.samples.iter().any(|sample| sample.cpu.is_none()) {
                return Err(FilterError::WaitsHaveNoCpu);
            }
            keep(profile, Criterion::Cpu, |sample| sample.cpu.map(|cpu| self.cpus.contains(&cpu)))?;
        }
        if let Some(window) = &self.time {
            keep(profile, Criterion::Time, |sample| Some(overlap(&extent(sample)?, window).is_some()))?;
            cut_to(profile, window);
        }
        if !self.states.is_empty() {
            keep(profile, Criterion::State, |sample| Some(self.states.contains(&sample.state)))?;
        }
        self.by_stack(profile)?;
        self.by_place(profile)?;
        Ok(profile.samples.len() < count || self.time.is_some() || self.longer_than.is_some())
    }

    fn by_thread(&self, profile: &mut Profile) -> Result<(), FilterError> {
        type Identity = for<'a> fn(&'a Profile, &Thread) -> Option<(&'a str, Option<u32>)>;
        let criteria: [(Criterion, &[String], Identity); 3] = [
            (Criterion::Host, &self.hosts, |profile, thread| Some((&profile[profile[thread.process].host?], None))),
            (Criterion::Process, &self.processes, |profile, thread| {
                let process = &profile[thread.process];
                Some((&profile[process.name], process.pid.or(thread.tid)))
            }),
            (Criterion::Thread, &self.threads, |profile, thread| Some((&profile[thread.name], thread.tid))),
        ];
        for (criterion, wanted, identity) in criteria.into_iter().filter(|(_, wanted, _)| !wanted.is_empty()) {
            let is_wanted = |(name, id): (&str, Option<u32>)| {
                wanted.iter().any(|wanted| {
                    wanted == name
                        || (criterion != Criterion::Host && is_cut_to(wanted, name))
                        || wanted.parse().is_ok_and(|n| Some(n) == id)
                })
            };
            let chosen: Vec<_> =
                profile.threads().map(|(_, thread)| identity(profile, thread).map(is_wanted)).collect();
            keep(profile, criterion, |sample| chosen[sample.thread?.index()])?;
        }
        Ok(())
    }

    fn by_stack(&self, profile: &mut Profile) -> Result<(), FilterError> {
        if let Some(space) = self.space {
            let in_kernel = |frame: FrameId| profile.calls(frame).any(|call| call.kind == FrameKind::Kernel);
            let frames: Vec<bool> = profile.frames().map(|(frame, _)| in_kernel(frame)).collect();
            let leaves: Vec<bool> = profile.stacks().map(|(_, stack)| frames[stack.frame.index()]).collect();
            keep(profile, Criterion::Space, |sample| Some(is_marked(&leaves, sample) == (space == Space::Kernel)))?;
        }
        for (criterion, patterns) in [(Criterion::Focus, &self.focus), (Criterion::Ignore, &self.ignore)] {
            if !patterns.is_empty() {
                let stacks = stacks_matching(profile, patterns);
                keep(profile, criterion, |sample| Some(is_marked(&stacks, sample) == (criterion == Criterion::Focus)))?;
            }
        }
        Ok(())
    }
}

/// The kernel cuts a name even inside a character, and text loses a space at its end.
fn is_cut_to(whole: &str, name: &str) -> bool {
    let kept = whole.as_bytes().get(..KEPT_NAME_LENGTH).map(String::from_utf8_lossy);
    kept.is_some_and(|kept| kept.trim_end() == name.trim_end())
}

/// `passes` gives `None` for a sample that does not say.
pub(super) fn keep(
    profile: &mut Profile,
    criterion: Criterion,
    passes: impl Fn(&Sample) -> Option<bool>,
) -> Result<(), FilterError> {
    match profile.samples.iter().filter_map(&passes).max() {
        None => return Err(FilterError::NotRecorded(criterion)),
        Some(false) => return Err(FilterError::NothingLeft(criterion)),
        Some(true) => profile.samples.retain(|sample| passes(sample) == Some(true)),
    }
    Ok(())
}

fn is_marked(stacks: &[bool], sample: &Sample) -> bool {
    sample.stack.is_some_and(|stack| stacks[stack.index()])
}

pub(super) fn matches(patterns: &[Regex], name: &str) -> bool {
    patterns.iter().any(|pattern| pattern.is_match(name))
}

fn stacks_matching(profile: &Profile, patterns: &[Regex]) -> Vec<bool> {
    let frame_matches = |frame| profile.calls(frame).any(|call| matches(patterns, call.function));
    let frames: Vec<bool> = profile.frames().map(|(frame, _)| frame_matches(frame)).collect();
    let mut stacks: Vec<bool> = Vec::with_capacity(profile.stacks().len());
    for (_, stack) in profile.stacks() {
        stacks.push(frames[stack.frame.index()] || stack.parent.is_some_and(|parent| stacks[parent.index()]));
    }
    stacks
}

/// A wait lasts for its period. Any other sample is an instant.
fn extent(sample: &Sample) -> Option<Range<u64>> {
    let length = if sample.state == State::Running { 1 } else { sample.period.max(1) };
    sample.time.map(|time| time..time.saturating_add(length))
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Option<Range<u64>> {
    Some(a.start.max(b.start)..a.end.min(b.end)).filter(|common| !common.is_empty())
}

/// The sample if it was taken in this time, or as much of a wait as lies in it.
pub(crate) fn part_within(sample: &Sample, window: &Range<u64>) -> Option<Sample> {
    let common = overlap(&extent(sample)?, window)?;
    let period =
        if sample.state == State::Running { sample.period } else { sample.period.min(common.end - common.start) };
    Some(Sample { time: Some(common.start), period, ..*sample })
}

fn cut_to(profile: &mut Profile, window: &Range<u64>) {
    for wait in profile.samples.iter_mut().filter(|sample| sample.state != State::Running) {
        *wait = part_within(wait, window).unwrap_or(*wait);
    }
    let touched = |span: &Range<u64>| span.start < window.end && window.start <= span.end;
    if profile.runs.iter().any(|run| run.span.as_ref().is_none_or(touched)) {
        profile.runs.retain(|run| run.span.as_ref().is_none_or(touched));
    }
    for span in profile.runs.iter_mut().filter_map(|run| run.span.as_mut()).filter(|span| touched(span)) {
        *span = span.start.max(window.start)..span.end.min(window.end);
    }
}
