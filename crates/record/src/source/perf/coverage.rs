//! Notices CPU time that no sample stands for. Each new task starts a timer of its own, and may exit before it fires.
//! An ordinary user's timers give no sample in the kernel, though they count the time there.

use prof_model::Notice;
use prof_pipeline::records::Change;

use super::plan::{Plan, Sampling};
use super::scope::{Scope, Tasks};
use crate::{Rate, SECOND};

/// Less could be start-up, or a pause of the virtual machine.
const LEAST_TIME: u64 = SECOND / 20;
const LEAST_PERCENT: u64 = 10;
/// A task has a timer on each CPU on which it runs.
const MOST_TICKS_A_TASK: u64 = 4;
/// Each exit loses about half a period, so this is 3% of the time.
const TICKS_AN_EXIT: u64 = 16;
const FEW_EXITS: u64 = 4;

pub(super) struct Coverage {
    /// Present if timers belong to tasks, and fire wherever those run.
    period: Option<u64>,
    in_kernel: bool,
    /// With `--wall`, the switches account for such time.
    adds_rows: bool,
    may_move_to_cpus: bool,
    pub ticks: u64,
    pub exits: u64,
    /// How many exits there had been at the last count, and when that was.
    last_count: (u64, u64),
    /// The periods that have been reported as missing.
    reported: u64,
}

impl Coverage {
    pub(super) fn new(plan: &Plan, scope: &Scope) -> Self {
        let clock = plan.events.first().filter(|sampling| sampling.event.is_clock());
        let period = |clock: &Sampling| match clock.rate {
            Rate::Frequency(frequency) => (SECOND / frequency.max(1)).max(1),
            Rate::Period(period) => period.max(1),
        };
        let follows_tasks = matches!(scope.tasks, Tasks::Children | Tasks::Listed { .. });
        Self {
            period: clock.filter(|it| follows_tasks && it.event.in_kernel && it.event.in_user).map(period),
            in_kernel: clock.is_none_or(|clock| clock.in_kernel),
            adds_rows: plan.waits.is_none(),
            may_move_to_cpus: clock.is_some() && plan.waits.is_none() && matches!(scope.tasks, Tasks::Children),
            ticks: 0,
            exits: 0,
            last_count: (0, 0),
            reported: 0,
        }
    }

    /// True once, when so many tasks end that timers on the CPUs are worth their cost to other processes.
    pub(super) fn calls_for_cpu_timers(&mut self) -> bool {
        self.exits >= FEW_EXITS
            && self.exits * TICKS_AN_EXIT >= self.ticks
            && std::mem::take(&mut self.may_move_to_cpus)
    }

    pub(super) fn is_now_complete(&mut self) {
        self.period = None;
    }

    /// Asking for the CPU time interrupts every task that runs.
    pub(super) fn is_worth_counting(&mut self, now: u64) -> bool {
        let (exits, then) = self.last_count;
        let is_due = self.period.is_some() && (self.exits > exits || !self.in_kernel) && now >= then + SECOND;
        self.last_count = if is_due { (self.exits, now) } else { self.last_count };
        is_due
    }

    /// What has gone missing since the last call.
    pub(super) fn unsampled<R>(&mut self, cpu_time: u64, lost: u64) -> Option<Change<R>> {
        let period = self.period.filter(|_| self.adds_rows)?;
        let periods = (self.missing(cpu_time, lost)? / period).checked_sub(self.reported).filter(|&new| new > 0)?;
        self.reported += periods;
        Some(Change::Unsampled { periods, period, includes_kernel: !self.in_kernel })
    }

    /// Present if much of `cpu_time` is missing, and exits or the kernel explain it.
    pub(super) fn shortfall(&self, cpu_time: u64, lost: u64) -> Option<Notice> {
        let percent = self.missing(cpu_time, lost)?.saturating_mul(100) / cpu_time;
        Some(match self.in_kernel || self.exits >= FEW_EXITS {
            true => Notice::ShortTasks { percent, tasks: self.exits, lacks_kernel: !self.in_kernel },
            false => Notice::TimeInKernel { percent },
        })
    }

    fn missing(&self, cpu_time: u64, lost: u64) -> Option<u64> {
        let period = self.period?;
        let missing = cpu_time.saturating_sub(period.saturating_mul(self.ticks.saturating_add(lost)));
        let percent = missing.saturating_mul(100).checked_div(cpu_time)?;
        let is_explained =
            !self.in_kernel || missing <= period.saturating_mul(self.exits).saturating_mul(MOST_TICKS_A_TASK);
        (missing >= LEAST_TIME && percent >= LEAST_PERCENT && is_explained).then_some(missing)
    }
}
