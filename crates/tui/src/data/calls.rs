//! The calls of one function by their lengths, and those of them that are chosen.

use std::ops::Range;
use std::sync::Arc;

use prof_flame::Lengths;
use prof_flame::calls::{Bin, Calls, Difference};
use prof_flame::outline::Name;

use crate::Selection;

#[derive(Clone, PartialEq, Eq)]
pub(crate) struct CallQuery {
    pub function: Name,
    /// With some, only the calls of these lengths are selected.
    pub lengths: Option<Range<u64>>,
}

pub(crate) struct CallFigures {
    pub bins: Vec<Bin>,
    /// Of the stretches that may be several calls.
    pub unclear: Option<Lengths>,
    pub are_mostly_missed: bool,
    pub margin: u64,
    /// What the chosen calls did that the others did not.
    pub differences: Vec<Difference>,
}

impl CallQuery {
    /// Leaves only the chosen calls in `selection`, if some are chosen.
    pub(super) fn apply(&self, selection: &mut Selection) -> CallFigures {
        let whole = selection.profile.clone();
        let calls = Calls::of(&whole, &self.function.text);
        let differences = self.lengths.as_ref().map(|lengths| {
            let chosen = calls.of_lengths(lengths);
            calls.keep(Some(&chosen), Arc::make_mut(&mut selection.profile));
            calls.differences(&chosen, lengths).0
        });
        CallFigures {
            bins: calls.histogram(),
            unclear: calls.unclear(0),
            are_mostly_missed: calls.are_mostly_missed(),
            margin: calls.margin(),
            differences: differences.unwrap_or_default(),
        }
    }
}
