//! All samples that can be chosen from: one recording, or the last minutes of a live one.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use prof_flame::Weight;
use prof_flame::select::Filter;
use prof_model::{Merger, Profile};

use super::size_of_part;
use crate::{HISTORY, Host, Selection, Source};

const KEPT: u64 = HISTORY.as_nanos() as u64;
/// Past this, less time is kept.
const MOST_BYTES: usize = 64 << 20;

/// It is cheap to copy, so a job or a pause can hold it still.
#[derive(Clone)]
pub(crate) struct History {
    /// In order of time.
    pub parts: VecDeque<Arc<Profile>>,
    /// The last part will be replaced by a longer one.
    is_growing: bool,
    /// Of a recording.
    pub whole: Option<Selection>,
    /// Of a live one: how much is shown unless a range is chosen.
    pub window: Option<u64>,
    /// Changes with the samples.
    pub version: u64,
}

impl History {
    pub(crate) fn new(source: Source) -> Self {
        let (whole, window) = match source {
            Source::Recorded(whole) => (Some(whole), None),
            Source::Live { window } => (None, Some(window.as_nanos().min(KEPT.into()) as u64)),
        };
        let parts = whole.iter().map(|whole| whole.profile.clone()).collect();
        Self { parts, is_growing: false, whole, window, version: 0 }
    }

    pub(crate) fn add(&mut self, part: Profile, is_complete: bool) {
        if std::mem::replace(&mut self.is_growing, !is_complete) {
            self.parts.pop_back();
        }
        // What lies in the future was there before the clock was set back.
        let now = part.span().map_or(0, |span| span.end);
        self.parts
            .retain(|part| part.span().is_some_and(|span| now.saturating_sub(KEPT) < span.end && span.end <= now));
        self.parts.push_back(Arc::new(part));
        let mut bytes: usize = self.parts.iter().map(|part| size_of_part(part)).sum();
        while bytes > MOST_BYTES && self.parts.len() > 1 {
            bytes -= self.parts.pop_front().map_or(0, |oldest| size_of_part(&oldest));
        }
        self.version += 1;
    }

    pub(crate) fn events(&self) -> Vec<&str> {
        self.parts.back().map(|part| part.events().collect()).unwrap_or_default()
    }

    pub(crate) fn of_event(&self, event: &str, host: &dyn Host) -> Self {
        let switched = |part: &Profile| {
            let mut part = part.clone();
            part.select_event(event).then_some(part)
        };
        let whole = self.whole.as_ref().and_then(|whole| switched(&whole.profile)).map(|profile| {
            let (profile, verdict) = host.select(profile, &Filter::default());
            Selection { weight: Weight::default_for(&profile), profile: Arc::new(profile), verdict }
        });
        let parts = match &whole {
            Some(whole) => [whole.profile.clone()].into(),
            None => self.parts.iter().filter_map(|part| switched(part)).map(Arc::new).collect(),
        };
        Self { parts, whole, ..*self }
    }

    /// Nothing for samples without times.
    pub(crate) fn span(&self) -> Option<Range<u64>> {
        let (first, last) = (self.parts.front()?, self.parts.back()?);
        let has_times = first.samples.first().is_none_or(|sample| sample.time.is_some());
        let (start, end) = (first.span()?.start, last.span()?.end);
        // A part in which the clock was set can seem to last for years.
        let start = if self.window.is_some() { start.max(end.saturating_sub(2 * KEPT)) } else { start };
        Some(start..end).filter(|span| has_times && !span.is_empty())
    }

    /// What is shown unless a range is chosen.
    pub(crate) fn latest(&self) -> Option<Range<u64>> {
        let span = self.span()?;
        Some(self.window.map_or(span.start, |window| span.start.max(span.end.saturating_sub(window)))..span.end)
    }

    /// One profile that has at least the samples of this time.
    pub(crate) fn around(&self, time: Option<&Range<u64>>) -> Profile {
        if let Some(whole) = &self.whole {
            return Profile::clone(&whole.profile);
        }
        let touches = |span: Range<u64>| time.is_none_or(|time| span.start < time.end && time.start < span.end);
        let mut merger = Merger::default();
        for part in self.parts.iter().filter(|part| part.span().is_some_and(touches)) {
            // The parts of one recording are of one event.
            let _ = merger.add(part);
        }
        merger.finish()
    }
}
