//! What changed between two profiles, as shares or as amounts, and whether noise explains it.

mod absolute;
mod align;
mod blame;
mod inlining;
pub(crate) mod noise;
mod spread;

use prof_model::{Profile, State};
use serde::Serialize;

use crate::Weight;
use crate::analysis::tree::{Functions, Naming, Order, Tree};
pub use align::align;
pub use blame::Blame;
pub use inlining::differ_in_inlining;

/// The chance that noise alone marks any function's change as real: 99% confidence.
const FALSE_ALARM_CHANCE: f64 = 0.01;
/// Other tools write periods where folded text has its count. No sampler sees the average stack this often.
const MOST_SAMPLES_A_STACK: f64 = 100_000.0;
/// Ten milliseconds, in nanoseconds.
const LEAST_SUM_OF_PERIODS: f64 = 1e7;

#[derive(Clone, Debug)]
pub struct Diff {
    /// The greatest change in self share comes first, then the greatest in total share.
    pub rows: Vec<Row>,
    /// Of the total, where amounts are compared.
    pub whole: Option<Change>,
    /// How many runs of each side the figures are the means of.
    pub runs: [usize; 2],
    /// The weight that is 100% on each side.
    pub(crate) totals: [f64; 2],
    /// A change is real if it is less likely than this.
    rarity: Option<f64>,
}

/// One function.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub name: String,
    pub total: Change,
    #[serde(rename = "self")]
    pub own: Change,
    /// The total without the self share.
    #[serde(skip)]
    callees: Change,
}

/// Percentages: each of its own profile, or where amounts are compared both of the earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    /// `after - before`
    pub points: f64,
    /// `None` where the weights are not counts of samples.
    beyond_noise: Option<bool>,
    #[serde(skip)]
    spread: Option<Spread>,
}

/// What a change of an amount was judged by.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Spread {
    /// Of one run, in points.
    deviation: f64,
    rarity: f64,
}

impl Diff {
    pub fn new(before: &Profile, after: &Profile, weight: Weight) -> Self {
        let tree = tree([before, after], weight, &Functions, Order::CallersFirst);
        let sums: Vec<_> = tree.sums().collect();
        let counted = weight == Weight::Samples && counts_samples(before) && counts_samples(after);
        // Half of the chance for each direction, shared out among the functions (Bonferroni).
        let rarity = counted.then(|| FALSE_ALARM_CHANCE / 2.0 / sums.len().max(1) as f64);
        let mut diff = Self {
            rows: Vec::new(),
            whole: None,
            runs: [1; 2],
            totals: [weight.total(before), weight.total(after)],
            rarity,
        };
        diff.rows = (sums.into_iter())
            .map(|sum| Row {
                name: sum.name.to_owned(),
                total: diff.change(sum.total),
                own: diff.change(sum.own),
                callees: diff.change([0, 1].map(|side| (sum.total[side] - sum.own[side]).max(0.0))),
            })
            .collect();
        diff.sorted()
    }

    fn sorted(mut self) -> Self {
        let larger = |a: &Change, b: &Change| b.points.abs().total_cmp(&a.points.abs());
        self.rows.sort_by(|a, b| larger(&a.own, &b.own).then(larger(&a.total, &b.total)).then(a.name.cmp(&b.name)));
        self
    }

    /// Withdraws every claim about noise, for counts that are known to be no samples.
    pub fn without_noise_test(mut self) -> Self {
        self.rarity = None;
        self.whole.iter_mut().for_each(|whole| whole.beyond_noise = None);
        let changes = self.rows.iter_mut().flat_map(|row| [&mut row.total, &mut row.own, &mut row.callees]);
        changes.for_each(|change| change.beyond_noise = None);
        self
    }

    /// Whether the weights are counts of samples, so that changes can be told from noise.
    pub fn noise_judged(&self) -> bool {
        self.rarity.is_some() || self.whole.is_some_and(|whole| whole.beyond_noise.is_some())
    }

    /// The functions whose total or self share grew by more than `points`, and not by noise as far as can be told.
    pub fn grown_above(&self, points: f64) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(move |row| row.total.is_real_above(points) || row.self_grew_above(points))
    }

    pub(crate) fn change(&self, weights: [f64; 2]) -> Change {
        let share = |side: usize| if weights[side] > 0.0 { 100.0 * weights[side] / self.totals[side] } else { 0.0 };
        let (before, after) = (share(0), share(1));
        let beyond_noise = self.rarity.map(|rarity| noise::is_rarer_than(rarity, weights, self.totals));
        Change { before, after, points: after - before, beyond_noise, spread: None }
    }
}

impl Row {
    /// Work that has only moved here from its callees, as by inlining, is no growth.
    fn self_grew_above(&self, points: f64) -> bool {
        let has_moved = self.callees.points < 0.0 && !self.callees.is_noise() && !self.total.is_above(points);
        self.own.is_real_above(points) && !has_moved
    }
}

impl Change {
    /// Whether it grew by more than `points`, and not by noise as far as can be told.
    pub fn is_real_above(&self, points: f64) -> bool {
        self.is_above(points) && !self.is_noise()
    }

    /// From 20% to 30% is not above 10 points, whatever the rounding of the two shares.
    pub fn is_above(&self, points: f64) -> bool {
        self.points > points + 1e-9
    }

    /// Whether sampling noise is known to explain it.
    pub fn is_noise(&self) -> bool {
        self.beyond_noise == Some(false)
    }
}

pub(crate) fn tree<'a>(sides: [&'a Profile; 2], weight: Weight, naming: &dyn Naming, order: Order) -> Tree<'a, 2> {
    let mut tree = Tree::new();
    tree.add(sides[0], naming, order, |sample| [weight.of(sample), 0.0]);
    tree.add(sides[1], naming, order, |sample| [0.0, weight.of(sample)]);
    tree
}

pub(crate) fn counts_samples(profile: &Profile) -> bool {
    let samples = &profile.samples;
    let most = (MOST_SAMPLES_A_STACK * samples.len() as f64).max(LEAST_SUM_OF_PERIODS);
    let plausible = Weight::Period.is_known_for(profile) || Weight::Samples.total(profile) <= most;
    // Such a row of pprof is the sum for a stack, of however many samples.
    let are_sums = profile.runs.iter().any(|run| run.uneven_periods)
        && samples.iter().all(|sample| sample.count == 1.0 && sample.time.is_none());
    plausible && !are_sums && samples.iter().all(|sample| sample.count.fract() == 0.0 && sample.state == State::Running)
}
