//! The events of a recording after its first, and the rows that stand for time which no sample does.

use prof_model::{Marker, Process, Profile, Run, State, Thread, ThreadId, Walk};

use super::runs::Runs;
use super::{Pipeline, Walking};

/// What differs from one event to the next.
#[derive(Clone)]
pub struct TrackSettings {
    pub run: Run,
    pub keeps_idle: bool,
    /// For samples that do not carry one.
    pub period: u64,
}

pub(super) struct Further(Vec<(TrackSettings, Runs)>);

impl Further {
    pub(super) fn new(tracks: Vec<TrackSettings>, start: u64, clock_offset: u64) -> Self {
        Self(tracks.into_iter().map(|track| (track.clone(), Runs::new(track.run, start, clock_offset))).collect())
    }

    pub(super) fn settings(&self, track: usize) -> Option<&TrackSettings> {
        self.0.get(track.checked_sub(1)?).map(|(settings, _)| settings)
    }

    pub(super) fn runs(&mut self) -> impl Iterator<Item = &mut Runs> {
        self.0.iter_mut().map(|(_, runs)| runs)
    }

    pub(super) fn publish(&mut self, now: u64, profile: &mut Profile) {
        (1..).zip(self.runs()).for_each(|(track, runs)| profile.track_mut(track).runs = runs.until(now));
    }
}

impl Pipeline {
    /// For the samples that follow. Each event of a `perf.data` may have its own kind of call graph.
    pub fn walk_as(&mut self, walking: Walking) {
        self.stacks.walking = walking;
    }

    pub(super) fn runs_of(&mut self, track: usize) -> &mut Runs {
        track.checked_sub(1).and_then(|index| self.further.runs().nth(index)).unwrap_or(&mut self.runs)
    }

    pub(super) fn add_row(&mut self, track: usize, row: prof_model::Sample) {
        self.profile.track_mut(track).samples.push(row);
    }

    /// Left out, this time would make all that was sampled look larger than it is.
    pub(super) fn add_unsampled(&mut self, time: u64, periods: u64, period: u64, includes_kernel: bool) {
        let frame = self.profile.marker(if includes_kernel { Marker::ShortTasksOrKernel } else { Marker::ShortTasks });
        let row = prof_model::Sample {
            time: Some(time.wrapping_add(self.runs.clock_offset)),
            thread: Some(unsampled_thread(&mut self.profile)),
            cpu: None,
            stack: Some(self.profile.stack(None, frame)),
            count: periods as f64,
            period: periods.saturating_mul(period),
            walk: Walk::Imported,
            state: State::Running,
            attributes: None,
        };
        self.profile.samples.push(row);
    }
}

/// The time is the sum of all tasks, live or not, so it is none of theirs.
fn unsampled_thread(profile: &mut Profile) -> ThreadId {
    let name = profile.intern("[not sampled]");
    let known = profile.threads().find(|(_, thread)| thread.name == name && thread.tid.is_none()).map(|(id, _)| id);
    known.unwrap_or_else(|| {
        let host = profile.runs.first().map(|run| run.host.clone()).map(|host| profile.intern(&host));
        let process = profile.add_process(Process { pid: None, name, host });
        profile.add_thread(Thread::new(process, None, name))
    })
}
