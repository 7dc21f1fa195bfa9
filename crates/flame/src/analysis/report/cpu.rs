//! How busy the CPUs were.

use std::ops::Range;

use prof_model::{Measure, Profile, Sample, State, event_matches};

use crate::Weight;

/// Turns samples into CPU time, and that into a share of one core.
pub(super) struct Meter {
    /// The nanoseconds of a sample, where its period is no time.
    tick: Option<f64>,
    /// When anything was recorded: sorted, and apart.
    recorded: Vec<Range<u64>>,
}

impl Meter {
    /// `None` if the event does not tell CPU time.
    pub(super) fn of(profile: &Profile) -> Option<Self> {
        let tick = match profile.measure()? {
            Measure::CpuTime | Measure::WallTime if Weight::Period.is_known_for(profile) => None,
            // Cycles pass only while a thread runs, so at a frequency each sample stands for the same time.
            _ if ["cycles", "cpu-cycles"]
                .iter()
                .any(|cycles| profile.event().is_some_and(|event| event_matches(event, cycles))) =>
            {
                let hertz = profile.runs.first()?.frequency.filter(|&hertz| hertz > 0)?;
                Some(profile.runs.iter().all(|run| run.frequency == Some(hertz)).then(|| 1e9 / hertz as f64)?)
            }
            _ => return None,
        };
        Some(Self { tick, recorded: recorded(profile) })
    }

    pub(super) fn time_of(&self, sample: &Sample) -> f64 {
        match sample.state {
            State::Running => self.tick.map_or(sample.period as f64, |tick| tick * sample.count),
            _ => 0.0,
        }
    }

    /// In percent, for CPU time that was spent within `window`.
    pub(super) fn percent(&self, time: f64, window: &Range<u64>) -> Option<f64> {
        let length = overlap(&self.recorded, window);
        (length > 0).then(|| 100.0 * time / length as f64)
    }
}

/// When anything was recorded: sorted, and apart.
pub(super) fn recorded(profile: &Profile) -> Vec<Range<u64>> {
    let mut spans: Vec<Range<u64>> =
        profile.runs.iter().filter(|run| !run.is_gap).filter_map(|run| run.span.clone()).collect();
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, kept| {
        let joins = next.start <= kept.end;
        kept.end = if joins { kept.end.max(next.end) } else { kept.end };
        joins
    });
    spans
}

/// How much of `window` was recorded.
pub(super) fn overlap(recorded: &[Range<u64>], window: &Range<u64>) -> u64 {
    let from_window = &recorded[recorded.partition_point(|span| span.end <= window.start)..];
    let touched = from_window.iter().take_while(|span| span.start < window.end);
    touched.map(|span| span.end.min(window.end).saturating_sub(span.start.max(window.start))).sum()
}
