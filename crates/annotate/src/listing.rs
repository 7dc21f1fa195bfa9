//! The rows of an annotation, ready for any screen.

use std::iter::Sum;
use std::ops::{AddAssign, Range};

use prof_model::printable;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Weights {
    /// Of the samples that were taken right here.
    pub own: f64,
    /// With those in what is called or inlined here.
    pub total: f64,
}

impl AddAssign for Weights {
    fn add_assign(&mut self, other: Self) {
        (self.own, self.total) = (self.own + other.own, self.total + other.total);
    }
}

impl Sum for Weights {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut sum = Self::default();
        all.for_each(|weights| sum += weights);
        sum
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    pub kind: RowKind,
    pub weights: Weights,
    /// How many inlined calls it lies in.
    pub depth: usize,
    /// A line's number or an instruction's address.
    pub place: String,
    /// Printable.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RowKind {
    /// Starts a source file, or a stretch of machine code.
    Heading,
    /// Names the inlined function whose lines follow.
    Inlined,
    Line,
    /// The line that the next instructions come from.
    Origin,
    Instruction,
    /// Stands for lines or instructions without samples.
    Skipped,
}

impl Row {
    pub(crate) fn new(kind: RowKind, text: &str) -> Self {
        Self { kind, weights: Weights::default(), depth: 0, place: String::new(), text: printable(text).into_owned() }
    }

    pub(crate) fn at(self, place: String) -> Self {
        Self { place, ..self }
    }

    pub(crate) fn weighing(self, weights: Weights) -> Self {
        Self { weights, ..self }
    }

    pub(crate) fn nested(self, depth: usize) -> Self {
        Self { depth, ..self }
    }
}

/// The stretches of `bounds` that lie within `context` of a sampled index. Those must be in order.
pub(crate) fn stretches(
    sampled: impl Iterator<Item = usize>,
    context: usize,
    bounds: Range<usize>,
) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for index in sampled {
        let start = index.saturating_sub(context).max(bounds.start).min(index);
        let end = index.saturating_add(context).saturating_add(1).min(bounds.end).max(index + 1);
        match stretches.last_mut() {
            // A mark in place of one row saves nothing.
            Some(last) if start <= last.end + 1 => last.end = end,
            _ => stretches.push(start..end),
        }
    }
    stretches
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::stretches;

    #[test]
    fn stretches_join_and_keep_to_their_bounds() {
        assert_eq!(stretches([2, 8, 20, 29].into_iter(), 2, 1..30), [1..11, 18..23, 27..30]);
        assert_eq!(stretches([5, 40].into_iter(), usize::MAX, 1..10).pop(), Some(1..41));
    }
}
