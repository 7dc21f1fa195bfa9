//! The events of a profile that has several.

use std::mem::swap;

use crate::{Profile, Run, Sample, event_matches};

/// The runs and samples of one event. All tracks of a profile share its tables.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Track {
    pub runs: Vec<Run>,
    pub samples: Vec<Sample>,
}

impl Track {
    /// The most that a reader takes from one input.
    pub const MOST: usize = 4096;

    pub fn new(runs: Vec<Run>, samples: Vec<Sample>) -> Self {
        Self { runs, samples }
    }

    /// What was sampled, if any run says.
    pub fn event(&self) -> Option<&str> {
        event_of(&self.runs)
    }
}

pub(crate) fn event_of(runs: &[Run]) -> Option<&str> {
    runs.iter().map(|run| run.event.as_str()).find(|event| !event.is_empty())
}

impl Profile {
    /// The selected event, then the others.
    pub fn events(&self) -> impl Iterator<Item = &str> {
        self.event().into_iter().chain(self.other_tracks.iter().filter_map(Track::event))
    }

    /// Selects the first event that [matches](event_matches), and says whether there is one.
    pub fn select_event(&mut self, wanted: &str) -> bool {
        let matches = |event: Option<&str>| event.is_some_and(|event| event_matches(event, wanted));
        if matches(self.event()) {
            return true;
        }
        let found = self.other_tracks.iter().position(|track| matches(track.event()));
        found.inspect(|&index| self.swap_track(index)).is_some()
    }

    /// Calls `visit` once for each of the other events, with that one selected.
    pub fn with_each_other_track(&mut self, mut visit: impl FnMut(&mut Self)) {
        let mut waiting = std::mem::take(&mut self.other_tracks);
        for track in &mut waiting {
            self.swap_with(track);
            visit(self);
            self.swap_with(track);
        }
        self.other_tracks = waiting;
    }

    /// The runs and samples of every event, the selected one first.
    pub fn tracks(&self) -> impl Iterator<Item = (&[Run], &[Sample])> + Clone {
        let others = self.other_tracks.iter().map(|track| (&*track.runs, &*track.samples));
        std::iter::once((&*self.runs, &*self.samples)).chain(others)
    }

    fn swap_track(&mut self, index: usize) {
        let mut track = self.other_tracks.remove(index);
        self.swap_with(&mut track);
        self.other_tracks.insert(0, track);
    }

    fn swap_with(&mut self, track: &mut Track) {
        swap(&mut self.runs, &mut track.runs);
        swap(&mut self.samples, &mut track.samples);
    }
}
