//! When the samples were taken.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use foldhash::HashMap;
use prof_model::{Profile, Sample, State};
use serde::Serialize;

use super::cpu::{self, Meter};
use super::waits::place;
use crate::Weight;
use crate::analysis::innermost;
use crate::analysis::select::part_within;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Interval {
    /// Nanoseconds on the profile's clock.
    pub start: u64,
    pub end: u64,
    pub total: f64,
    /// In percent of one core, for as much of the interval as was recorded. Absent where waits count.
    pub cpu: Option<f64>,
    /// The one with the most own weight. Under an interpreter, the innermost interpreted function has that.
    /// A wait belongs to the program's own function that waits.
    pub function: Option<Leader>,
    pub command: Option<Leader>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Leader {
    pub name: String,
    pub weight: f64,
}

/// Cuts time into pieces of `length` from `origin` on, and gives those in which anything was recorded, in order.
///
/// Waits count only `with_waits`, each in all the pieces that it lasts through. Without, a spike is one of work.
pub fn intervals(
    profile: &Profile,
    weight: Weight,
    origin: u64,
    length: NonZeroU64,
    with_waits: bool,
) -> Vec<Interval> {
    let number_of = |time: u64| time.saturating_sub(origin) / length;
    let mut pieces: BTreeMap<u64, Vec<&Sample>> = BTreeMap::new();
    for span in cpu::recorded(profile).into_iter().filter(|span| !span.is_empty()) {
        pieces.extend((number_of(span.start)..=number_of(span.end - 1)).map(|number| (number, Vec::new())));
    }
    let mut places = HashMap::default();
    for sample in profile.samples.iter().filter(|sample| with_waits || sample.state == State::Running) {
        sample.time.inspect(|&time| pieces.entry(number_of(time)).or_default().push(sample));
        if sample.state != State::Running {
            places.entry(sample.stack).or_insert_with(|| place::of(profile, sample.stack, sample.state).function);
        }
    }
    let meter = Meter::of(profile).filter(|_| !with_waits);
    let scripts = innermost::frames(profile, |frame| profile.frame_kind(frame).is_interpreted());
    let function = |sample: &Sample| {
        if sample.state != State::Running {
            return places.get(&sample.stack).copied();
        }
        let stack = sample.stack?;
        Some(profile.calls(scripts[stack.index()].unwrap_or(profile[stack].frame)).next_back()?.function)
    };
    let command = |sample: &Sample| Some(&profile[profile[profile[sample.thread?].process].name]);
    let mut open_waits: Vec<&Sample> = Vec::new();
    let interval = |(number, begun): (u64, Vec<_>)| {
        let start = origin + number * length.get();
        let end = start.saturating_add(length.get());
        let (running, waits): (Vec<&Sample>, Vec<_>) =
            begun.into_iter().partition(|it: &&Sample| it.state == State::Running);
        open_waits.extend(waits);
        let parts: Vec<Sample> = open_waits.iter().filter_map(|wait| part_within(wait, &(start..end))).collect();
        open_waits.retain(|wait| part_within(wait, &(end..u64::MAX)).is_some());
        let samples: Vec<&Sample> = running.into_iter().chain(&parts).collect();
        let cpu = meter.as_ref().and_then(|meter| {
            meter.percent(samples.iter().fold(0.0, |sum, sample| sum + meter.time_of(sample)), &(start..end))
        });
        let total = samples.iter().fold(0.0, |sum, sample| sum + weight.of(sample));
        let (function, command) = (leader(&samples, weight, function), leader(&samples, weight, command));
        Interval { start, end, total, cpu, function, command }
    };
    pieces.into_iter().map(interval).collect()
}

fn leader<'a>(samples: &[&Sample], weight: Weight, name_of: impl Fn(&Sample) -> Option<&'a str>) -> Option<Leader> {
    let mut weights: HashMap<&str, f64> = HashMap::default();
    for (name, sample) in samples.iter().filter_map(|sample| Some((name_of(sample)?, sample))) {
        *weights.entry(name).or_default() += weight.of(sample);
    }
    let (name, weight) = weights.into_iter().min_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(b.0)))?;
    Some(Leader { name: name.to_owned(), weight })
}
