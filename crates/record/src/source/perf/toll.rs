//! What each record says that probes have cost its thread.

use super::Events;
use super::plan::Plan;
use crate::Rate;
use crate::records::{HeapAction, HeapNote, Record, Sample};
use crate::source::trace::Prices;

#[derive(Clone, Copy)]
pub(super) enum Toll {
    /// The heap's program does its own sums.
    Noted,
    /// Each sample stands for so many hits, unless it says otherwise.
    Priced { prices: Prices, hit: u64, hits: u64 },
}

impl Events {
    /// Absent if the track has no probes, or they have no budget.
    pub(super) fn toll(&self, track: usize) -> Option<Toll> {
        let Plan { equipment, rate, .. } = self.plans().nth(track)?;
        if equipment.heap.is_some() {
            return Some(Toll::Noted);
        }
        let (prices, trap) = equipment.prices.zip(equipment.trace.as_ref()?.trap)?;
        let hits = if let Rate::Period(hits) = *rate { hits } else { 1 };
        Some(Toll::Priced { prices, hit: prices.of_trap(trap), hits })
    }
}

impl Toll {
    /// In nanoseconds.
    pub(super) fn of(self, record: &Record<&[u8]>) -> Option<u64> {
        match (self, record) {
            (Self::Noted, Record::Sample(sample)) => match HeapNote::parse(sample.raw)?.action {
                HeapAction::Slowed(cost) => Some(cost),
                _ => None,
            },
            (Self::Priced { prices, hit, hits }, Record::Sample(Sample { facts, stack, copy, .. })) => {
                let traps = hit.saturating_mul(facts.period.unwrap_or(hits));
                Some(traps.saturating_add(prices.of_sample(stack.len() + copy.len())))
            }
            (Self::Priced { hit, hits, .. }, Record::Lost(count)) => {
                Some(hit.saturating_mul(hits).saturating_mul(*count))
            }
            _ => None,
        }
    }
}
