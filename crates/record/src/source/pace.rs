//! How soon samples must reach the pipeline. A runtime that is read after the fact cannot wait for a whole round.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use prof_pipeline::files::Mapping;
use prof_pipeline::records::Change;

use crate::{SECOND, machine};

/// Once a process begins to generate code, these hold until the pipeline has had time to say what it needs.
const FIRST_PATIENCE: u64 = SECOND / 100;
const TRIAL: u64 = SECOND / 4;

/// The pipeline's end.
#[derive(Clone, Default)]
pub(crate) struct Patience(Arc<AtomicU64>);

impl Patience {
    pub(crate) fn set(&self, nanoseconds: Option<u64>) {
        self.0.store(nanoseconds.unwrap_or(0), Ordering::Relaxed);
    }
}

/// The drain's end.
#[derive(Default)]
pub(crate) struct Pace {
    pub patience: Patience,
    pub last_delivery: u64,
    trial_end: u64,
}

impl Pace {
    pub(crate) fn observe(&mut self, change: &Change<Mapping>) {
        let begins_to_generate = match change {
            Change::Map { region, .. } => region.jit.as_ref().is_some_and(|source| Arc::strong_count(source) == 1),
            Change::Snapshot(found) => found.iter().flat_map(|it| &it.regions).any(|region| region.jit.is_some()),
            _ => false,
        };
        if begins_to_generate {
            self.trial_end = machine::now() + TRIAL;
        }
    }

    /// When the next delivery is due, if that may be before the round ends.
    pub(crate) fn due(&self) -> u64 {
        let asked = Some(self.patience.0.load(Ordering::Relaxed)).filter(|&patience| patience > 0);
        let patience = asked.into_iter().chain((self.last_delivery < self.trial_end).then_some(FIRST_PATIENCE)).min();
        patience.map_or(u64::MAX, |patience| self.last_delivery + patience)
    }
}
