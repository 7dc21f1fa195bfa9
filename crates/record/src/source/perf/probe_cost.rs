//! What each record says that probes have cost its thread.

use prof_pipeline::records::{HeapAction, HeapNote, Record, Sample};

use super::plan::{Plan, Role, Sampling};
use crate::Rate;
use crate::source::trace::Prices;

#[derive(Clone, Copy)]
pub(super) enum ProbeCost {
    /// The heap's program does its own sums.
    Noted,
    /// Each sample stands for so many hits, unless it says otherwise.
    Priced { prices: Prices, hit: u64, hits: u64 },
}

impl Plan {
    /// Absent if the role has no probes, or they have no budget.
    pub(super) fn probe_cost(&self, role: Role) -> Option<ProbeCost> {
        if role == Role::Releases {
            return Some(ProbeCost::Noted);
        }
        let Sampling { trace, rate, .. } = self.sampling(role)?;
        let (prices, trap) = self.prices.zip(trace.as_ref()?.trap)?;
        let hits = if let Rate::Period(hits) = *rate { hits } else { 1 };
        Some(ProbeCost::Priced { prices, hit: prices.of_trap(trap), hits })
    }
}

impl ProbeCost {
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
