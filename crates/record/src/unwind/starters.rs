//! The frames above the function that starts `main` or a thread.
//!
//! A frame-pointer chain ends at that starter, and a walk through the dump goes on to `_start` or `clone3`. A process
//! calls each starter from just one place, so what one sample shows of it holds for all, and they share one root.

use foldhash::HashMap;
use prof_model::FrameId;

use super::entry::Entry;
use super::{Place, Walked};

/// A chain can also end at `main`, which has the most frames above it.
const MOST_CALLERS: usize = 3;

/// Those of one process.
#[derive(Default)]
pub(crate) struct Starters(HashMap<FrameId, Vec<Walked>>);

impl Starters {
    /// `frames` reach the root. Which of them is a starter takes symbols to tell, and can wait until it matters.
    pub(super) fn learn(&mut self, frames: &[Walked]) {
        for (index, walked) in frames.iter().enumerate().rev().skip(1).take(MOST_CALLERS) {
            if let Walked::Frame(frame) = walked {
                self.0.entry(*frame).or_insert_with(|| frames[index + 1..].to_vec());
            }
        }
    }

    pub(super) fn callers_of(&self, place: &Place<'_>) -> &[Walked] {
        self.0
            .get(&place.frame)
            .filter(|_| matches!(place.entry(), Entry::Starter | Entry::Main))
            .map_or(&[], Vec::as_slice)
    }
}
