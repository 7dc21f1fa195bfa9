//! Charges what probes cost to the tasks that pay it, as the records tell.

use std::sync::Arc;

use foldhash::HashMap;
use prof_pipeline::records::{Change, HeapAction, HeapNote, Record, Sample, Task};

use super::plan::{Plan, Role};
use super::scope::{Scope, Tasks};
use crate::Rate;
use crate::source::trace::{Budget, Overrun, Prices, Probes};

pub(super) struct Meter {
    budget: Budget,
    prices: Prices,
    /// What a task pays to start another, which copies its events.
    start: u64,
    /// Absent for the heap, whose program does its own sums.
    counted: Option<Counted>,
}

/// Samples say who hit a probe, but a breakpoint stops every thread of its process, sampled or not. The kernel's own
/// count says how often.
struct Counted {
    probes: Arc<Probes>,
    hits_so_far: u64,
    /// By track: the price of a hit, and the hits that a sample stands for unless it says otherwise.
    tracks: Vec<Option<(u64, u64)>>,
    /// The hits that the samples of this round stand for, and their price.
    claims: HashMap<Task, (u64, u64)>,
}

impl Meter {
    /// Absent without probes.
    pub(super) fn new(plan: &Plan, scope: &Scope, max_slowdown: u32, now: u64) -> Option<Self> {
        let (probes, prices) = plan.probes.clone().zip(plan.heap.as_ref().map(|heap| heap.prices).or(plan.prices))?;
        let inherited = match scope.tasks {
            Tasks::All | Tasks::Cgroup(..) => 0,
            _ if plan.heap.is_some() => plan.probe_ids().len(),
            _ => plan.probe_ids().len() * scope.sampled_cpus.len(),
        };
        let tracks = plan.events.iter().map(|sampling| {
            let period = if let Rate::Period(hits) = sampling.rate { hits } else { 1 };
            Some((prices.of_trap(sampling.trace.as_ref()?.trap?), period))
        });
        let counted = plan.heap.is_none().then(|| Counted {
            hits_so_far: probes.hits(),
            probes,
            tracks: tracks.collect(),
            claims: HashMap::default(),
        });
        let budget = Budget::new(max_slowdown, scope.online_cpus.len(), now);
        Some(Self { budget, prices, start: prices.of_inheriting(inherited), counted })
    }

    pub(super) fn observe(&mut self, role: Role, task: Task, record: &Record<&[u8]>) {
        match (role, record, &mut self.counted) {
            (_, Record::Change(change), _) => {
                if let Change::Fork { parent, .. } = **change {
                    self.budget.charge(parent, self.start);
                }
            }
            (Role::Releases, Record::Sample(sample), _) => {
                if let Some(HeapNote { action: HeapAction::Slowed(cost), .. }) = HeapNote::parse(sample.raw) {
                    self.budget.charge(task, cost);
                }
            }
            (Role::Samples(track), Record::Sample(Sample { facts, stack, copy, .. }), Some(counted)) => {
                let Some(&Some((price, period))) = counted.tracks.get(track) else { return };
                let (more, (hits, cost)) = (facts.period.unwrap_or(period), counted.claims.entry(task).or_default());
                (*hits, *cost) = (hits.saturating_add(more), cost.saturating_add(price.saturating_mul(more)));
                self.budget.charge(task, self.prices.of_sample(stack.len() + copy.len()));
            }
            _ => {}
        }
    }

    /// To be called as each round ends.
    pub(super) fn look(&mut self, now: u64) -> Option<Overrun> {
        self.counted.iter_mut().for_each(|counted| counted.settle(&mut self.budget));
        self.budget.look(now)
    }
}

impl Counted {
    fn settle(&mut self, budget: &mut Budget) {
        let total = self.probes.hits();
        let hits = total.saturating_sub(std::mem::replace(&mut self.hits_so_far, total));
        let claimed = self.claims.values().fold(0, |sum: u64, (hits, _)| sum.saturating_add(*hits));
        // With a long period, a sample stands for the hits of earlier rounds too.
        let recent = (hits as f64 / claimed.max(1) as f64).min(1.0);
        self.claims.drain().for_each(|(task, (_, cost))| budget.charge(task, (cost as f64 * recent) as u64));
        let dearest = self.tracks.iter().flatten().map(|&(price, _)| price).max().unwrap_or(0);
        budget.charge_unsampled(hits.saturating_sub(claimed).saturating_mul(dearest));
    }
}
