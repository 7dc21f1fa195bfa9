//! The profile as one SVG file that stands alone.
//!
//! `layout` places the boxes, a `Painter` colours and describes them, and `document` writes them.

mod color;
mod document;
mod layout;
mod notes;
mod paint;
mod palette;
mod text;

use std::io::{self, Write};

use prof_model::{Call, Frame, FrameKind, Profile, Thread};

use crate::analysis::diff::{self, Diff};
use crate::analysis::tree::{Label, Naming, Order};
use crate::{Verdict, Weight};
pub use color::Color;
use layout::Layout;
use paint::{ByChange, ByName, ByState};
pub use palette::{Colors, Palette};

/// What a graph shows.
#[derive(Clone, Copy, Debug)]
pub struct Graph<'a> {
    pub profile: &'a Profile,
    /// With a profile and its comparison with this one, the graph shows what changed since it.
    pub baseline: Option<(&'a Profile, &'a Diff)>,
    pub weight: Weight,
    pub verdict: &'a Verdict,
}

/// How a graph looks. Lengths are in pixels.
#[derive(Clone, Debug)]
pub struct Options {
    pub title: Option<String>,
    /// One line or several.
    pub subtitle: Option<String>,
    /// Kept in the file, and not shown.
    pub notes: Option<String>,
    /// Without one, the graph is 1200 wide until its script fits it to the window.
    pub width: Option<u32>,
    pub row_height: u32,
    /// Narrower boxes are left out.
    pub min_width: MinWidth,
    pub font: String,
    pub font_size: f64,
    /// In place of the weight's own unit.
    pub unit: Option<String>,
    /// Stands before the name in the line of details.
    pub name_type: String,
    pub background: Color,
    /// Merge from the leaves.
    pub reverse: bool,
    /// The root is at the top.
    pub inverted: bool,
    /// Keep the samples in time order, and merge only neighbours. A comparison has no such order.
    pub chart: bool,
    /// In a comparison, blue is more and red is less.
    pub negate: bool,
    /// In a comparison, colour by the change in self share, not in total share.
    pub by_self: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MinWidth {
    Pixels(f64),
    Percent(f64),
}

impl Default for Options {
    fn default() -> Self {
        Self {
            title: None,
            subtitle: None,
            notes: None,
            width: None,
            row_height: 17,
            min_width: MinWidth::Pixels(0.1),
            font: "ui-monospace, Menlo, Consolas, DejaVu Sans Mono, monospace".to_owned(),
            font_size: 11.5,
            unit: None,
            name_type: "Function:".to_owned(),
            background: Color::PAPER,
            reverse: false,
            inverted: false,
            chart: false,
            negate: false,
            by_self: false,
        }
    }
}

impl Options {
    fn order(&self) -> Order {
        if self.reverse { Order::LeavesFirst } else { Order::CallersFirst }
    }

    /// The share of the whole that a box must have to be drawn.
    fn least_share(&self) -> f64 {
        match self.min_width {
            MinWidth::Pixels(pixels) => pixels / document::graph_width(self),
            MinWidth::Percent(percent) => percent / 100.0,
        }
    }
}

/// `colors` is changed only if it [remembers](Colors::remembered).
pub fn write(output: &mut dyn Write, graph: &Graph<'_>, options: &Options, colors: &mut Colors) -> io::Result<()> {
    let Graph { profile, weight, verdict, .. } = *graph;
    let unit = options.unit.as_deref().unwrap_or_else(|| weight.unit(profile));
    let naming = Boxes { tell_kinds_apart: graph.baseline.is_none() && colors.depend_on_kind() };
    if let Some((before, diff)) = graph.baseline {
        let tree = diff::tree([before, profile], weight, &naming, options.order());
        // The mean of the two shares, so that code which is gone still has a width.
        let width = |weights: [f64; 2]| (0..2).map(|i| weights[i] / diff.totals[i].max(f64::MIN_POSITIVE)).sum();
        let layout = Layout::of_tree(tree, width, options.least_share());
        return document::write(output, &layout, &mut ByChange::new(diff, &layout, unit, options), verdict, options);
    }
    if colors.palette.is_none() && profile.is_wall_clock() {
        let layout = Layout::of_profile(profile, &naming, options, |sample| paint::by_state(sample, weight));
        return document::write(output, &layout, &mut ByState::new(&layout, unit), verdict, options);
    }
    let layout = Layout::of_profile(profile, &naming, options, |sample| [weight.of(sample)]);
    let languages = layout.labels.iter().filter_map(|(_, label)| label.kind.language()).collect();
    document::write(output, &layout, &mut ByName { colors, unit, whole: layout.whole(), languages }, verdict, options)
}

struct Boxes {
    /// Otherwise a function is one box, even if it is inlined at only some of its calls.
    tell_kinds_apart: bool,
}

impl Naming for Boxes {
    fn thread<'a>(&self, profile: &'a Profile, thread: &Thread) -> Option<Label<'a>> {
        Some(Label { name: profile[thread.name].into(), kind: FrameKind::Heading })
    }

    fn call<'a>(&self, _: &'a Profile, _: &Frame, call: &Call<'a>) -> Label<'a> {
        let (name, kind) = (call.function, call.kind);
        Label {
            name: name.into(),
            kind: if self.tell_kinds_apart || kind == FrameKind::Marker { kind } else { FrameKind::User },
        }
    }
}
