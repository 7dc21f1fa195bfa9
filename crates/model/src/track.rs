//! The events of a profile.

use std::ops::{Deref, DerefMut, Range};
use std::sync::Arc;

use crate::{Clock, Measure, Profile, Run, Sample, event_matches, union_of_spans};

/// The runs and samples of one event, whose weights add up. All tracks of a profile share its tables.
#[derive(Clone, Debug, Default)]
pub struct Track {
    pub runs: Vec<Run>,
    /// In no promised order.
    pub samples: Vec<Sample>,
}

impl Track {
    /// The most that a reader takes from one input.
    pub const MOST: usize = 4096;

    pub fn new(runs: Vec<Run>, samples: Vec<Sample>) -> Self {
        Self { runs, samples }
    }

    /// What was sampled, if any run says. Runs of different events never share a track.
    pub fn event(&self) -> Option<&str> {
        self.runs.iter().map(|run| run.event.as_str()).find(|event| !event.is_empty())
    }

    pub fn measure(&self) -> Option<Measure> {
        self.runs.iter().find_map(Run::measure)
    }

    /// Whether it holds waiting time as well as running time.
    pub fn is_wall_clock(&self) -> bool {
        self.measure() == Some(Measure::WallTime)
    }

    /// Whether its times say what time of day it was: all runs count from the Unix epoch.
    pub fn has_dates(&self) -> bool {
        !self.runs.is_empty() && self.runs.iter().all(|run| run.clock == Clock::Unix)
    }

    /// When the first run began and the last one ended.
    pub fn span(&self) -> Option<Range<u64>> {
        union_of_spans(self.runs.iter().filter_map(|run| run.span.clone()))
    }
}

impl Deref for Profile {
    type Target = Track;

    fn deref(&self) -> &Track {
        &self.tracks[self.selected]
    }
}

impl DerefMut for Profile {
    fn deref_mut(&mut self) -> &mut Track {
        self.track_mut(self.selected)
    }
}

impl Profile {
    /// There is at least one. They keep their order, whichever is selected.
    pub fn tracks(&self) -> impl ExactSizeIterator<Item = &Track> + Clone {
        self.tracks.iter().map(|track| &**track)
    }

    pub fn tracks_mut(&mut self) -> impl Iterator<Item = &mut Track> {
        self.tracks.iter_mut().map(Arc::make_mut)
    }

    /// Adds empty tracks until there is one at this position.
    pub fn track_mut(&mut self, position: usize) -> &mut Track {
        self.tracks.resize_with(self.tracks.len().max(position + 1), Arc::default);
        Arc::make_mut(&mut self.tracks[position])
    }

    pub fn add_track(&mut self, track: Track) {
        self.tracks.push(Arc::new(track));
    }

    /// Replaces all tracks, and selects the first.
    pub fn set_tracks(&mut self, tracks: impl IntoIterator<Item = Track>) {
        (self.tracks, self.selected) = (tracks.into_iter().map(Arc::new).collect(), 0);
        self.track_mut(0);
    }

    pub fn events(&self) -> impl Iterator<Item = &str> {
        self.tracks().filter_map(Track::event)
    }

    pub fn track_count(&self) -> usize {
        self.tracks.len()
    }

    pub fn has_several_events(&self) -> bool {
        self.track_count() > 1
    }

    /// The position of the track that `runs` and `samples` are of.
    pub fn selected(&self) -> usize {
        self.selected
    }

    /// Past the last position, it selects the last.
    pub fn select(&mut self, position: usize) {
        self.selected = position.min(self.tracks.len() - 1);
    }

    /// Selects the first event that [matches](event_matches), and says whether there is one.
    pub fn select_event(&mut self, wanted: &str) -> bool {
        let found = self.tracks().position(|track| track.event().is_some_and(|event| event_matches(event, wanted)));
        found.inspect(|&position| self.select(position)).is_some()
    }

    /// A profile for each event, with only that track. It shares this one's rows, so nothing is copied.
    pub fn by_event(&self) -> impl Iterator<Item = Self> {
        self.tracks.iter().map(|track| Self {
            allowance: self.allowance,
            tables: self.tables.clone(),
            tracks: vec![track.clone()],
            selected: 0,
        })
    }

    /// As [`Self::by_event`], without the selected one.
    pub fn unselected(&self) -> impl Iterator<Item = Self> {
        self.by_event().enumerate().filter(|&(position, _)| position != self.selected).map(|(_, event)| event)
    }

    /// Drops the tracks that are not selected.
    pub fn keep_selected(&mut self) {
        (self.tracks, self.selected) = (vec![self.tracks.swap_remove(self.selected)], 0);
    }
}
