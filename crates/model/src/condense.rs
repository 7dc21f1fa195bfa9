//! Sums samples that differ only in when and where they were taken, so that memory follows the distinct stacks.

use std::collections::hash_map::Entry;
use std::num::NonZeroU64;
use std::ops::Range;

use foldhash::HashMap;

use crate::{Sample, Track};

/// Which samples may become one. Each sum has the time of its first sample.
#[derive(Clone, Debug)]
pub struct Condensing {
    /// Those outside it stay as they are.
    pub window: Range<u64>,
    /// No sum reaches across a multiple of this many nanoseconds.
    pub resolution: NonZeroU64,
    /// Without this, a sum has no CPU.
    pub keeps_cpus: bool,
}

pub(crate) fn condense(track: &mut Track, Condensing { window, resolution, keeps_cpus }: &Condensing) {
    let (samples, mut rows, mut kept) = (&mut track.samples, HashMap::default(), 0);
    let mut has_uneven_periods = false;
    for index in 0..samples.len() {
        let mut sample = samples[index];
        let Sample { thread, stack, walk, state, attributes, .. } = sample;
        // A wait has attributes, and its time joins it to its other pieces.
        if let Some(time) = sample.time.filter(|time| attributes.is_none() && window.contains(time)) {
            sample.cpu = sample.cpu.filter(|_| *keeps_cpus);
            match rows.entry((time / *resolution, thread, stack, sample.cpu, walk, state, sample.period > 0)) {
                Entry::Vacant(row) => _ = row.insert(kept as u32),
                Entry::Occupied(row) => {
                    let sum = &mut samples[*row.get() as usize];
                    has_uneven_periods |= sum.period as f64 / sum.count != sample.period as f64 / sample.count;
                    (sum.count, sum.period) = (sum.count + sample.count, sum.period.saturating_add(sample.period));
                    continue;
                }
            }
        }
        samples[kept] = sample;
        kept += 1;
    }
    samples.truncate(kept);
    track.runs.iter_mut().for_each(|run| run.uneven_periods |= has_uneven_periods);
}
