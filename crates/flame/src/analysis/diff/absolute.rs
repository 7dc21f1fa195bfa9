//! Compares amounts, not shares, so that a program which does more of everything shows as slower.

use std::ops::Range;

use foldhash::HashMap;
use prof_model::{Profile, Run, Sample, Unit};

use super::spread::{self, Runs};
use super::{Change, Diff, FALSE_ALARM_CHANCE, Row, Spread, counts_samples};
use crate::Weight;
use crate::analysis::tree::{Functions, Order, Tree};

/// Nanoseconds. The intervals of one recording follow each other more closely than two recordings can.
const SEAM: u64 = 1_000_000;
/// Of the earlier total. Smaller functions are too many to be held to the same limit, and matter less.
const SIZEABLE_SHARE: f64 = 0.01;
/// How many times one run's time may be that of another run of the same program, on a shared machine.
const USUAL_RATIO_OF_TIMES: f64 = 1.75;
/// The same for bytes and for counts of calls or faults, which do not follow the machine's speed.
const USUAL_RATIO_OF_COUNTS: f64 = 1.25;
/// Of all bytes, about the most that one sample of the heap stands for by chance. A heavier one is a large block, which
/// is always seen.
const COARSEST_HEAP_STEP: f64 = 0.01;

impl Diff {
    /// The most runs a side that are worth the pass over the stacks which each costs.
    pub const MOST_RUNS: usize = 200;

    /// How many [`Self::absolute`] finds in a profile.
    pub fn runs_in(profile: &Profile) -> usize {
        run_starts(profile).len()
    }

    /// How many times one run's amount may be that of another without any change to the program.
    pub fn usual_ratio(profile: &Profile) -> f64 {
        // Folded text names no event, and is mostly of time.
        let is_time = |run: &Run| match run.unit {
            Unit::Events => run.event.is_empty() || run.event == "samples" || run.event.contains("cycles"),
            unit => unit == Unit::Nanoseconds,
        };
        if profile.runs.is_empty() || profile.runs.iter().any(is_time) {
            USUAL_RATIO_OF_TIMES
        } else {
            USUAL_RATIO_OF_COUNTS
        }
    }

    /// How many runs a side would probably tell this change of an amount from noise, if [`Self::MOST_RUNS`] would.
    pub fn runs_to_settle(&self, change: &Change) -> Option<usize> {
        let Spread { deviation, rarity } = change.spread?;
        let runs = spread::runs_to_settle(change.points.abs(), deviation, rarity, Self::MOST_RUNS)?;
        Some(runs.max(self.runs[0].min(self.runs[1]) + 1))
    }

    /// Every figure is the mean of a side's runs, in percent of the earlier side's mean total.
    ///
    /// A run is a recording, with all its intervals. Where there are several, their spread decides what is noise.
    pub fn absolute(before: &Profile, after: &Profile, weight: Weight) -> Self {
        let sides = [before, after].map(|profile| Side::of(profile, weight));
        let usual_ratio = Self::usual_ratio(before);
        let runs = sides.each_ref().map(|side| side.totals.len());
        let base = weight.total(before) / runs[0] as f64;
        let mut names: Vec<&String> = sides.iter().flat_map(|side| side.functions.keys()).collect();
        names.sort_unstable();
        names.dedup();
        let values = |name: &str, share: usize| {
            sides
                .each_ref()
                .map(|side| side.functions.get(name).map_or(&side.zeros, |shares| &shares[share]).as_slice())
        };
        let is_sizeable = |name: &str| values(name, TOTAL).into_iter().any(|side| mean(side) >= SIZEABLE_SHARE * base);
        let sizeable = names.iter().filter(|name| is_sizeable(name)).count();
        let change = |values: [&[f64]; 2], rivals: usize| {
            let [before, after] = values.map(|side| 100.0 * mean(side) / base);
            let difference = spread::difference([0, 1].map(|side| sides[side].runs(values[side])), usual_ratio);
            let rarity = FALSE_ALARM_CHANCE / (rivals + 1) as f64;
            let spread = Some(Spread { deviation: 100.0 * difference.deviation / base, rarity });
            Change { before, after, points: after - before, beyond_noise: Some(difference.chance < rarity), spread }
        };
        let row = |name: &&String| {
            let rivals = if is_sizeable(name) { sizeable } else { names.len() };
            Row {
                name: name.to_string(),
                total: change(values(name, TOTAL), rivals),
                own: change(values(name, OWN), rivals),
                callees: change(values(name, CALLEES), rivals),
            }
        };
        let whole = change(sides.each_ref().map(|side| side.totals.as_slice()), sizeable);
        let (rows, totals) = (names.iter().map(row).collect(), runs.map(|runs| base * runs as f64));
        Self { rows, whole: Some(whole), runs, totals, rarity: None }.sorted()
    }
}

const TOTAL: usize = 0;
const OWN: usize = 1;
const CALLEES: usize = 2;

/// Each list has a weight for each run.
struct Side {
    totals: Vec<f64>,
    functions: HashMap<String, [Vec<f64>; 3]>,
    zeros: Vec<f64>,
    /// The mean weight of a sample, where samples are counted.
    step: Option<f64>,
}

impl Side {
    fn of(profile: &Profile, weight: Weight) -> Self {
        let starts = run_starts(profile);
        let run_of = |sample: &Sample| starts[1..].partition_point(|&start| Some(start) <= sample.time);
        let zeros = vec![0.0; starts.len()];
        let mut by_run: Vec<Vec<&Sample>> = vec![Vec::new(); starts.len()];
        profile.samples.iter().for_each(|sample| by_run[run_of(sample)].push(sample));
        let mut functions: HashMap<String, [Vec<f64>; 3]> = HashMap::default();
        let mut totals = Vec::new();
        for (run, samples) in by_run.into_iter().enumerate() {
            totals.push(samples.iter().map(|sample| weight.of(sample)).sum());
            let mut tree = Tree::new();
            tree.add_some(profile, samples, &Functions, Order::CallersFirst, |sample| [weight.of(sample)]);
            for sum in tree.sums() {
                let shares =
                    functions.entry(sum.name.to_owned()).or_insert_with(|| std::array::from_fn(|_| zeros.clone()));
                (shares[TOTAL][run], shares[OWN][run]) = (sum.total[0], sum.own[0]);
                shares[CALLEES][run] = (sum.total[0] - sum.own[0]).max(0.0);
            }
        }
        let step = counts_samples(profile).then(|| weight.total(profile) / Weight::Samples.total(profile));
        let is_of_heap = weight == Weight::Period && profile.runs.iter().any(|run| run.unit == Unit::Bytes);
        let step = step.map(|step| if is_of_heap { step.min(COARSEST_HEAP_STEP * mean(&totals)) } else { step });
        Self { totals, functions, zeros, step }
    }

    /// Each sample falls in a function or not, so its count is binomial. The total is right to one sample.
    fn runs<'a>(&self, values: &'a [f64]) -> Runs<'a> {
        let (part, whole) = (mean(values), mean(&self.totals));
        Runs { values, sampling_variance: self.step.map(|step| step * part * (1.0 - part / whole) + step * step) }
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Never empty. Samples are told apart by their times alone, so recordings that overlap are one run.
fn run_starts(profile: &Profile) -> Vec<u64> {
    let spans: Option<Vec<Range<u64>>> = profile.runs.iter().map(|run| run.span.clone()).collect();
    let mut spans = spans.filter(|_| profile.samples.iter().all(|sample| sample.time.is_some())).unwrap_or_default();
    spans.sort_by_key(|span| span.start);
    let (mut starts, mut end) = (vec![0], spans.first().map_or(0, |span| span.end));
    for span in spans {
        // Half way, since a sample can lie a little outside its run.
        starts.extend((span.start > end.saturating_add(SEAM)).then(|| end.midpoint(span.start)));
        end = end.max(span.end);
    }
    starts
}
