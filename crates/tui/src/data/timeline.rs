//! How busy the target was, over time.

use std::ops::Range;

use prof_model::{Profile, Sample, State, Unit};

use super::{History, ProcessKey, SECOND};

const MOST_STEPS: u64 = 4000;
/// A shorter step holds too few samples to say anything.
const LEAST_STEP: u64 = SECOND / 10;

pub(crate) struct Timeline {
    pub span: Range<u64>,
    /// Whether a rate is of CPU time, and so a number of cores. Else it is of samples a second.
    pub is_cpu: bool,
    is_live: bool,
    step: u64,
    /// From the start of the span on, the amount in each step.
    amounts: Vec<f64>,
}

/// The seconds of CPU time that a sample stands for, in a profile that [`measures_cpu`].
pub(super) fn cpu_time(sample: &Sample) -> f64 {
    if sample.state == State::Running { sample.period as f64 / SECOND as f64 } else { 0.0 }
}

pub(super) fn measures_cpu(profile: &Profile) -> bool {
    !profile.runs.is_empty() && profile.runs.iter().all(|run| run.unit == Unit::Nanoseconds)
}

impl Timeline {
    pub(super) fn of(history: &History, process: Option<&ProcessKey>) -> Option<Self> {
        let (span, is_live) = (history.span()?, history.window.is_some());
        let length = span.end - span.start;
        let step = if is_live { SECOND } else { length.div_ceil(MOST_STEPS).max(LEAST_STEP.min(length.div_ceil(10))) };
        let is_cpu = history.parts.iter().all(|part| measures_cpu(part));
        let mut amounts = vec![0.0; length.div_ceil(step) as usize];
        let last = amounts.len() - 1;
        for part in &history.parts {
            let is_wanted = |(_, thread)| process.is_none_or(|wanted| wanted.selects(part, thread));
            let threads: Vec<bool> = part.threads().map(is_wanted).collect();
            for sample in
                part.samples.iter().filter(|sample| sample.thread.is_none_or(|thread| threads[thread.index()]))
            {
                let place =
                    sample.time.and_then(|time| Some(last.min((time.checked_sub(span.start)? / step) as usize)));
                place.iter().for_each(|&place| amounts[place] += if is_cpu { cpu_time(sample) } else { sample.count });
            }
        }
        Some(Self { span, is_cpu, is_live, step, amounts })
    }

    /// The time that a column of the strip stands for. A live strip has a second in each, and the present at its right.
    pub(crate) fn column(&self, column: u16, columns: u16) -> Option<Range<u64>> {
        let Range { start, end } = self.span;
        if !self.is_live {
            let edge =
                |column: u16| start + (u128::from(end - start) * u128::from(column) / u128::from(columns)) as u64;
            return Some(edge(column)..edge(column + 1)).filter(|time| !time.is_empty());
        }
        // A step that has only just begun belongs to the one before.
        let steps = ((end - start + self.step / 2) / self.step).max(1);
        let place = steps.checked_sub(u64::from(columns - column))?;
        Some(start + place * self.step..if place + 1 == steps { end } else { start + (place + 1) * self.step })
    }

    /// The mean amount a second.
    pub(crate) fn rate(&self, time: &Range<u64>) -> f64 {
        let [from, to] =
            [time.start, time.end].map(|time| time.clamp(self.span.start, self.span.end) - self.span.start);
        let inside = |place: u64| {
            let (start, end) = (place * self.step, ((place + 1) * self.step).min(self.span.end - self.span.start));
            self.amounts[place as usize] * (end.min(to) - start.max(from)) as f64 / (end - start) as f64
        };
        let amount: f64 = (from / self.step..to.div_ceil(self.step)).map(inside).sum();
        if to > from { amount * SECOND as f64 / (to - from) as f64 } else { 0.0 }
    }
}
