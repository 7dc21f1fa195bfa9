//! What a box's colour and its details say: nothing, its threads' states, or how it changed.

use std::collections::BTreeSet;

use prof_model::{Language, Sample, State};

use super::color::{Color, Family, seed_of};
use super::layout::{Cell, Layout};
use super::{Colors, Options};
use crate::analysis::diff::{Change, Diff};
use crate::analysis::tree::Label;
use crate::{Amount, Weight};

pub(super) trait Painter<const N: usize> {
    fn fill(&mut self, label: &Label<'_>, cell: &Cell<N>) -> Color;

    /// The fill that the reader can switch to.
    fn other_fill(&self, _cell: &Cell<N>) -> Option<Color> {
        None
    }

    /// What follows the name, in parentheses.
    fn details(&self, cell: &Cell<N>) -> String;

    fn has_same_details(&self, one: &Cell<N>, other: &Cell<N>) -> bool {
        one.total == other.total
    }

    fn legend(&self) -> Vec<(String, Color)>;

    /// What a box's width is.
    fn width_meaning(&self) -> &'static str {
        "the share of the profile"
    }
}

fn amount_and_share(weight: f64, whole: f64, unit: &str) -> String {
    let hundredths = (1e4 * (weight / whole)).round() as u32;
    format!("{}, {}.{:02}%", Amount(weight, unit), hundredths / 100, hundredths % 100)
}

pub(super) struct ByName<'a> {
    pub colors: &'a mut Colors,
    pub unit: &'a str,
    pub whole: f64,
    pub languages: BTreeSet<Language>,
}

impl Painter<1> for ByName<'_> {
    fn fill(&mut self, label: &Label<'_>, _: &Cell<1>) -> Color {
        self.colors.of(label)
    }

    fn details(&self, cell: &Cell<1>) -> String {
        amount_and_share(cell.width, self.whole, self.unit)
    }

    fn legend(&self) -> Vec<(String, Color)> {
        self.colors.legend(&self.languages)
    }
}

const STATES: [(State, Family); 3] =
    [(State::Running, Family::ORANGE), (State::Blocked, Family::BLUE), (State::Preempted, Family::YELLOW)];

pub(super) fn by_state(sample: &Sample, weight: Weight) -> [f64; 3] {
    STATES.map(|(state, _)| if sample.state == state { weight.of(sample) } else { 0.0 })
}

/// A box has the colour of its main state, and is paler the more it has of the others.
pub(super) struct ByState<'a> {
    unit: &'a str,
    totals: [f64; 3],
    whole: f64,
}

impl<'a> ByState<'a> {
    pub(super) fn new(layout: &Layout<'_, 3>, unit: &'a str) -> Self {
        Self { unit, totals: layout.cells.first().map_or([0.0; 3], |root| root.total), whole: layout.whole() }
    }
}

impl Painter<3> for ByState<'_> {
    fn fill(&mut self, label: &Label<'_>, cell: &Cell<3>) -> Color {
        let main = (0..3).max_by(|&a, &b| cell.total[a].total_cmp(&cell.total[b])).unwrap_or_default();
        let others = 1.0 - cell.total[main] / cell.width;
        STATES[main].1.pick(seed_of(&label.name)).towards(Color([0xe8, 0xe6, 0xe3]), (2.0 * others).min(0.9))
    }

    fn details(&self, cell: &Cell<3>) -> String {
        let present = STATES.iter().zip(cell.total).filter(|&(_, weight)| weight > 0.0);
        let states: Vec<_> =
            present.map(|((state, _), weight)| format!("{} {}", state.name(), Amount(weight, self.unit))).collect();
        format!("{}; {}", amount_and_share(cell.width, self.whole, self.unit), states.join(", "))
    }

    fn legend(&self) -> Vec<(String, Color)> {
        let entry = |(&(state, family), weight): (&(State, Family), f64)| {
            (format!("{} {:.1}%", state.name(), 100.0 * weight / self.whole), family.pick(Family::TYPICAL))
        };
        let mixed = ("paler: a mix of states".to_owned(), Color([0xd5, 0xdd, 0xe8]));
        STATES.iter().zip(self.totals).map(entry).chain([mixed]).collect()
    }
}

/// Red grew and blue shrank, the more the stronger. Noise is grey.
pub(super) struct ByChange<'a> {
    diff: &'a Diff,
    unit: &'a str,
    options: &'a Options,
    /// The points that get the strongest colour.
    largest: f64,
}

impl<'a> ByChange<'a> {
    pub(super) fn new(diff: &'a Diff, layout: &Layout<'_, 2>, unit: &'a str, options: &'a Options) -> Self {
        let changes = layout.cells.iter().flat_map(|cell| [cell.total, cell.own]).map(|weights| diff.change(weights));
        let largest = changes.filter(|change| !change.is_noise()).map(|change| change.points.abs()).fold(1.0, f64::max);
        Self { diff, unit, options, largest }
    }

    /// The weight of the samples taken in a box's function itself. Merged from the leaves, those are the first row.
    fn own(&self, cell: &Cell<2>) -> [f64; 2] {
        match (self.options.reverse, cell.depth) {
            (false, _) => cell.own,
            (true, 1) => cell.total,
            (true, _) => [0.0; 2],
        }
    }

    fn shade(&self, points: f64) -> Color {
        let is_red = (points > 0.0) != self.options.negate;
        let strongest = if is_red { Color([0xf4, 0x5f, 0x55]) } else { Color([0x55, 0x9b, 0xf0]) };
        Color([0xff; 3]).towards(strongest, 0.25 + 0.75 * (points.abs() / self.largest).sqrt())
    }

    fn color(&self, cell: &Cell<2>, by_self: bool) -> Color {
        let change = self.diff.change(if by_self { self.own(cell) } else { cell.total });
        if change.is_noise() || change.points.abs() < 1e-9 { Color::GREY } else { self.shade(change.points) }
    }
}

impl Painter<2> for ByChange<'_> {
    fn fill(&mut self, _: &Label<'_>, cell: &Cell<2>) -> Color {
        self.color(cell, self.options.by_self)
    }

    fn other_fill(&self, cell: &Cell<2>) -> Option<Color> {
        Some(self.color(cell, !self.options.by_self))
    }

    fn details(&self, cell: &Cell<2>) -> String {
        let words = |change: Change| {
            let noise = if change.is_noise() && change.points != 0.0 { ", within noise" } else { "" };
            format!("{:.2}% → {:.2}%, {:+.2} points{noise}", change.before, change.after, change.points)
        };
        let amounts = match cell.total.map(|weight| (weight, Amount(weight, self.unit))) {
            [(0.0, _), (_, after)] => format!("new, {after}"),
            [(_, before), (0.0, _)] => format!("gone, was {before}"),
            [(_, before), (_, after)] => format!("{before} → {after}"),
        };
        let own = if self.own(cell) == [0.0; 2] {
            String::new()
        } else {
            format!("; self {}", words(self.diff.change(self.own(cell))))
        };
        format!("{amounts}; total {}{own}", words(self.diff.change(cell.total)))
    }

    fn has_same_details(&self, one: &Cell<2>, other: &Cell<2>) -> bool {
        (one.total, self.own(one)) == (other.total, self.own(other))
    }

    fn legend(&self) -> Vec<(String, Color)> {
        let grey = if self.diff.whole.is_some() {
            "unchanged (of amounts, only the table judges noise)"
        } else if self.diff.noise_judged() {
            "unchanged, or within sampling noise (99% confidence)"
        } else {
            "unchanged (the weights are not sample counts, so noise is not judged)"
        };
        let entries = [("grew", self.shade(self.largest)), ("shrank", self.shade(-self.largest)), (grey, Color::GREY)];
        entries.map(|(meaning, color)| (meaning.to_owned(), color)).to_vec()
    }

    fn width_meaning(&self) -> &'static str {
        if self.diff.whole.is_some() {
            "the mean of the amounts before and after"
        } else {
            "the mean of the shares before and after"
        }
    }
}
