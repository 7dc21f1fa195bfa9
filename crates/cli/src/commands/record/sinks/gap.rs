//! What could not be written of a recording, and the small recording that stands in its place.

use prof_model::{Profile, Run, Track};

/// How much of a growing profile has been written.
#[derive(Default)]
pub(super) struct Extent {
    end: Option<u64>,
    tracks: Vec<TrackExtent>,
}

#[derive(Clone, Copy, Default)]
struct TrackExtent {
    rows: usize,
    lost: u64,
    idle: u64,
}

impl TrackExtent {
    fn of(Track { runs, samples }: &Track) -> Self {
        let (lost, idle) = runs.iter().fold((0, 0), |(lost, idle), run| (lost + run.lost, idle + run.idle));
        Self { rows: samples.len(), lost, idle }
    }
}

impl Extent {
    pub(super) fn of(profile: &Profile) -> Self {
        Self { end: profile.span().map(|span| span.end), tracks: profile.tracks().map(TrackExtent::of).collect() }
    }

    pub(super) fn has_samples(&self) -> bool {
        self.tracks.iter().any(|track| track.rows > 0)
    }
}

pub(super) struct Gap {
    /// One for each event.
    runs: Vec<Run>,
    /// Without those that were lost before they could be written.
    pub samples: f64,
}

impl Gap {
    /// The rest of `profile`.
    pub(super) fn after(written: &Extent, profile: &Profile) -> Self {
        let span = profile.span().map(|span| written.end.unwrap_or(span.start).min(span.end)..span.end);
        let mut gap = Self { runs: Vec::new(), samples: 0.0 };
        for (index, track @ Track { runs, samples }) in profile.tracks().enumerate() {
            let (whole, written) = (TrackExtent::of(track), written.tracks.get(index).copied());
            let written = written.unwrap_or_default();
            let unwritten: f64 = samples.iter().skip(written.rows).map(|sample| sample.count).sum();
            gap.samples += unwritten;
            gap.runs.push(Run {
                span: span.clone(),
                lost: unwritten.round() as u64 + whole.lost.saturating_sub(written.lost),
                idle: whole.idle.saturating_sub(written.idle),
                throttled: 0,
                notices: Vec::new(),
                is_gap: true,
                ..runs.last().cloned().unwrap_or_default()
            });
        }
        gap
    }

    pub(super) fn start(&self) -> u64 {
        self.runs.first().and_then(|run| run.span.as_ref()).map_or(0, |span| span.start)
    }

    /// Takes in a gap that starts where this one ends, and says whether it does.
    pub(super) fn extend(&mut self, next: &Self) -> bool {
        let is_adjacent = self.runs.first().and_then(|run| run.span.as_ref()).is_some_and(|it| it.end == next.start());
        if is_adjacent {
            self.samples += next.samples;
            for (run, next) in self.runs.iter_mut().zip(&next.runs) {
                (run.lost, run.idle) = (run.lost + next.lost, run.idle + next.idle);
                run.span = run.span.take().zip(next.span.as_ref()).map(|(own, next)| own.start..next.end);
            }
        }
        is_adjacent
    }

    pub(super) fn to_profile(&self) -> Profile {
        let mut profile = Profile::default();
        profile.set_tracks(self.runs.iter().map(|run| Track::new(vec![run.clone()], Vec::new())));
        profile
    }
}
