//! Keeps the memory of a live profile from following the rate of its event.

use std::collections::HashMap;

use prof_model::{Profile, Sample, Track};

use super::SECOND;

/// Up to this rate, every sample keeps its own time.
const MOST_ROWS_A_SECOND: u64 = 2000;
/// Well below a column of the strip.
const STEP: u64 = SECOND / 10;

/// Sums the equal samples of each step, in the events that have many. No total changes.
pub(crate) fn condense(profile: &mut Profile) {
    profile.tracks_mut().for_each(condense_event);
}

fn condense_event(track: &mut Track) {
    let length = track.span().map_or(0, |span| span.end.saturating_sub(span.start));
    if track.samples.len() as u64 <= length / (SECOND / MOST_ROWS_A_SECOND) {
        return;
    }
    let (mut rows, mut places, mut are_uneven) = (Vec::<Sample>::new(), HashMap::new(), false);
    for sample in &track.samples {
        let step = sample.time.map(|time| time / STEP);
        let key = (step, sample.thread, sample.cpu, sample.stack, sample.walk, sample.state, sample.attributes);
        let &mut (place, period) = places.entry(key).or_insert((rows.len(), sample.period));
        are_uneven |= period != sample.period;
        match rows.get_mut(place) {
            Some(row) => (row.count, row.period) = (row.count + sample.count, row.period.saturating_add(sample.period)),
            None => rows.push(*sample),
        }
    }
    rows.shrink_to_fit();
    track.samples = rows;
    track.runs.iter_mut().for_each(|run| run.uneven_periods |= are_uneven);
}

/// About how many bytes a profile takes.
pub fn size_of_part(profile: &Profile) -> usize {
    // With their names, and their entries in hash tables.
    const STACK: usize = 32;
    const FRAME: usize = 160;
    const THREAD: usize = 64;
    let samples: usize = profile.tracks().map(|track| size_of_val(&*track.samples)).sum();
    samples + profile.stacks().len() * STACK + profile.frames().len() * FRAME + profile.threads().len() * THREAD
}
