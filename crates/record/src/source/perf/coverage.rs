//! Notices CPU time that no sample stands for. Each new task starts a timer of its own, and may exit before it fires.

use super::plan::Plan;
use super::scope::{Scope, Tasks};
use crate::{Rate, SECOND};

/// Less could be start-up, or a pause of the virtual machine.
const LEAST_TIME: u64 = SECOND / 20;
const LEAST_PERCENT: u64 = 15;
/// A task has a timer on each CPU on which it runs.
const MOST_TICKS_A_TASK: u64 = 4;

pub(super) struct Coverage {
    /// Present if timers belong to tasks, and fire wherever those run.
    period: Option<u64>,
    pub ticks: u64,
    pub exits: u64,
}

impl Coverage {
    pub(super) fn new(plan: &Plan, scope: &Scope) -> Self {
        let period = match plan.rate {
            Rate::Frequency(frequency) => SECOND / frequency.max(1),
            Rate::Period(period) => period,
        };
        let ticks_always = plan.event.is_clock() && plan.in_kernel && plan.event.in_user;
        let applies = ticks_always && matches!(scope.tasks, Tasks::Children | Tasks::Listed { .. });
        Self { period: applies.then_some(period), ticks: 0, exits: 0 }
    }

    /// A sentence, if much of `cpu_time` is missing and exits explain it.
    pub(super) fn shortfall(&self, cpu_time: u64, lost: u64) -> Option<String> {
        let period = self.period?;
        let missing = cpu_time.saturating_sub(period.saturating_mul(self.ticks.saturating_add(lost)));
        let percent = missing.saturating_mul(100).checked_div(cpu_time)?;
        let is_explained = missing <= period.saturating_mul(self.exits).saturating_mul(MOST_TICKS_A_TASK);
        (missing >= LEAST_TIME && percent >= LEAST_PERCENT && is_explained).then(|| {
            format!(
                "{percent}% of the target's CPU time is in no sample: its {} threads and processes are too short \
                 for this rate. Record with -a, or raise -F.",
                self.exits
            )
        })
    }
}
