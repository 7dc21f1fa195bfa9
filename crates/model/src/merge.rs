//! One profile out of many.

use std::borrow::Cow;

use foldhash::HashSet;

use crate::condense::{Condensing, condense};
use crate::copier::{Copier, Known};
use crate::event::bare;
use crate::join::join_rotated;
use crate::scripts::{Certainty, Scripts, move_scripts};
use crate::{Allowance, Profile, Run, Sample, Track};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum MergeError {
    #[error("it samples {added} and the inputs before it {present}, which do not add up: read them one at a time")]
    DifferentEvents { present: String, added: String },
}

/// Adds profiles up, event by event. Equal modules, frames and stacks are stored once. Processes stay apart, unless
/// they have one host, id and name in runs that follow each other without a pause. A script that an earlier
/// profile has in another folder keeps that path.
#[derive(Debug, Default)]
pub struct Merger {
    /// Its samples are in `tracks` until the end.
    merged: Profile,
    tracks: Vec<Track>,
    selected: Option<usize>,
    known: Known,
    scripts: Scripts,
    allowance: Option<Allowance>,
}

impl Merger {
    /// The event that the first profile has selected stays selected, so every other must have it too.
    pub fn add(&mut self, other: &Profile) -> Result<(), MergeError> {
        let places = self.places_of(other);
        let selected = *self.selected.get_or_insert(other.selected());
        if let (Some(present), Some(added)) = (self.tracks.get(selected).and_then(Track::event), other.event())
            && !places.contains(&Some(selected))
        {
            return Err(MergeError::DifferentEvents { present: present.to_owned(), added: added.to_owned() });
        }
        let moved = self.scripts.absorb(Scripts::of(other), Certainty::Evident);
        let mut other = Cow::Borrowed(other);
        if !moved.is_empty() {
            move_scripts(other.to_mut(), &moved);
        }
        let mut copier = Copier::new(&other);
        copier.known = std::mem::take(&mut self.known);
        copier.tables(&mut self.merged);
        for (Track { runs, samples }, place) in other.tracks().zip(places) {
            let place = place.unwrap_or_else(|| {
                self.tracks.push(Track::default());
                self.tracks.len() - 1
            });
            self.tracks[place].runs.extend_from_slice(runs);
            self.tracks[place].samples.extend(samples.iter().map(|sample| copier.sample(sample, &mut self.merged)));
        }
        self.known = copier.known;
        self.allowance = Some(self.allowance.map_or(other.allowance, |sum| sum.plus(other.allowance)));
        Ok(())
    }

    /// Whether some sample of `other` has been added already, as when it was merged into an earlier input.
    pub fn has_samples_of(&self, other: &Profile) -> bool {
        let overlap = |a: &Run, b: &Run| {
            a.span.as_ref().zip(b.span.as_ref()).is_some_and(|(a, b)| a.start < b.end && b.start < a.end)
                && a.host == b.host
        };
        other.tracks().zip(self.places_of(other)).any(|(Track { runs, samples }, place)| {
            let track = place.map(|place| &self.tracks[place]);
            let track = track.filter(|track| runs.iter().any(|run| track.runs.iter().any(|own| overlap(own, run))));
            track.is_some_and(|track| {
                let added: HashSet<_> = samples.iter().filter_map(|sample| identity(other, sample)).collect();
                track.samples.iter().filter_map(|sample| identity(&self.merged, sample)).any(|own| added.contains(&own))
            })
        })
    }

    /// The rows that it holds.
    pub fn sample_count(&self) -> usize {
        self.tracks.iter().map(|track| track.samples.len()).sum()
    }

    /// Sums samples, but none of elapsed time. [`Self::has_samples_of`] can miss what has been summed.
    pub fn condense(&mut self, condensing: &Condensing) {
        self.join();
        self.tracks = self.merged.tracks_mut().map(std::mem::take).collect();
        let tracks = self.tracks.iter_mut().filter(|track| !track.is_wall_clock());
        tracks.for_each(|track| condense(track, condensing));
    }

    pub fn finish(mut self) -> Profile {
        self.join();
        self.merged.allowance = self.allowance.unwrap_or_default();
        self.merged
    }

    /// It leaves the tracks in `merged`.
    fn join(&mut self) {
        self.merged.set_tracks(std::mem::take(&mut self.tracks));
        self.merged.select(self.selected.unwrap_or_default());
        join_rotated(&mut self.merged);
    }

    /// The track that each of `other`'s adds to. Equal names pair off first, so `cycles:u` does not take `cycles:k`.
    fn places_of(&self, other: &Profile) -> Vec<Option<usize>> {
        let events: Vec<Option<&str>> = other.tracks().map(Track::event).collect();
        let mut free: Vec<(usize, Option<&str>)> = self.tracks.iter().map(Track::event).enumerate().collect();
        let mut places = vec![None; events.len()];
        for is_exact in [true, false] {
            let goes_with = |a: Option<&str>, b: Option<&str>| {
                if is_exact { a == b } else { a.zip(b).is_none_or(|(a, b)| bare(a) == bare(b)) }
            };
            for (&event, place) in events.iter().zip(&mut places).filter(|(_, place)| place.is_none()) {
                *place = free.iter().position(|&(_, present)| goes_with(present, event)).map(|at| free.remove(at).0);
            }
        }
        places
    }
}

/// No two recordings sample one thread of one host in the same nanosecond.
fn identity<'a>(profile: &'a Profile, sample: &Sample) -> Option<(&'a str, u32, u64)> {
    let thread = profile[sample.thread?];
    Some((&profile[profile[thread.process].host?], thread.tid?, sample.time?))
}
