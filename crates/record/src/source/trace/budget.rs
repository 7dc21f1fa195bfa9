//! Tells when probes slow a target by more than it may be slowed.
//!
//! A slowdown is the time in probes, over the rest of the time that a thread had. Waiting for a CPU is not part of that
//! rest, since it grows with the work. A process is judged as a whole too, because its threads may take turns at a lock,
//! and so is the machine, whose processes may be too brief to judge.

use std::collections::VecDeque;

use foldhash::HashMap;
use prof_model::Notice;
use prof_pipeline::records::Task;

use crate::SECOND;

/// A burst counts against the second around it.
const WINDOW: u64 = SECOND;
/// Past this, the error in the price of a hit is as large as what is left.
const LARGEST_MEASURABLE_SHARE: f64 = 0.9;

/// Why the probes were taken out.
#[derive(Clone, Debug, PartialEq)]
pub struct Overrun {
    /// A process by its name and id, the threads that left no sample, or the machine.
    pub victim: String,
    /// Of its time, in probes.
    pub share: f64,
    pub max_slowdown: u32,
}

pub(crate) struct Budget {
    /// In percent.
    max_slowdown: u32,
    cpus: u64,
    last_look: u64,
    accounts: HashMap<Payer, Account>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Payer {
    Thread(Task),
    Process(u32),
    /// Those that hit a probe and left no sample. They may all be one.
    Unsampled,
    Machine,
}

/// In nanoseconds.
#[derive(Clone, Copy, Default)]
struct Usage {
    running: u64,
    queued: u64,
}

#[derive(Default)]
struct Account {
    unsettled: u64,
    usage: Option<Usage>,
    /// Those of the last window.
    periods: VecDeque<Period>,
}

struct Period {
    end: u64,
    length: u64,
    cost: u64,
    /// The time that the payer had, probes included.
    available: u64,
}

impl Budget {
    pub(crate) fn new(max_slowdown: u32, cpus: usize, now: u64) -> Self {
        Self { max_slowdown, cpus: cpus as u64, last_look: now, accounts: HashMap::default() }
    }

    pub(crate) fn charge(&mut self, task: Task, nanoseconds: u64) {
        self.charge_each(&[Payer::Thread(task), Payer::Process(task.pid), Payer::Machine], nanoseconds);
    }

    pub(crate) fn charge_unsampled(&mut self, nanoseconds: u64) {
        self.charge_each(&[Payer::Unsampled, Payer::Machine], nanoseconds);
    }

    fn charge_each(&mut self, payers: &[Payer], nanoseconds: u64) {
        for &payer in payers {
            let account = self.accounts.entry(payer).or_default();
            account.unsettled = account.unsettled.saturating_add(nanoseconds);
        }
    }

    pub(crate) fn look(&mut self, now: u64) -> Option<Overrun> {
        let (payer, share) = self.settle(now, Payer::usage)?;
        let name = |pid| std::fs::read(format!("/proc/{pid}/comm")).unwrap_or_default();
        let victim = match payer {
            Payer::Thread(Task { pid, .. }) | Payer::Process(pid) => {
                format!("{} ({pid})", String::from_utf8_lossy(&name(pid)).trim_end())
            }
            Payer::Unsampled => "the threads that left no sample, taken as one,".to_owned(),
            Payer::Machine => "the machine".to_owned(),
        };
        Some(Overrun { victim, share, max_slowdown: self.max_slowdown })
    }

    /// Gives the payer that is furthest past the budget, and its worst share.
    fn settle(&mut self, now: u64, usage: impl Fn(Payer) -> Option<Usage>) -> Option<(Payer, f64)> {
        let length = now.saturating_sub(std::mem::replace(&mut self.last_look, now));
        let allowed = f64::from(self.max_slowdown) / (100.0 + f64::from(self.max_slowdown));
        let mut worst: Option<(Payer, f64)> = None;
        self.accounts.retain(|&payer, account| {
            let (cost, latest) = (std::mem::take(&mut account.unsettled), usage(payer));
            let since = std::mem::replace(&mut account.usage, latest).zip(latest).map(|(before, now)| Usage {
                running: now.running.saturating_sub(before.running),
                queued: now.queued.saturating_sub(before.queued),
            });
            let available = match (payer, since) {
                (Payer::Machine, _) => length * self.cpus,
                (Payer::Thread(_) | Payer::Unsampled, since) => length.saturating_sub(since.unwrap_or_default().queued),
                (Payer::Process(_), Some(since)) => length.max(since.running),
                (Payer::Process(_), None) => return cost > 0,
            };
            account.periods.push_back(Period { end: now, length, cost, available: available.max(cost).max(1) });
            account.periods.retain(|period| period.end + WINDOW > now + length / 2 || period.end == now);
            let share = |period: &Period| period.cost as f64 / period.available as f64;
            let spent: f64 = account.periods.iter().map(|period| share(period) * period.length as f64).sum();
            let covered: u64 = account.periods.iter().map(|period| period.length).sum();
            let peak = account.periods.iter().map(share).fold(0.0, f64::max);
            if spent > allowed * covered.max(WINDOW) as f64 && worst.is_none_or(|(_, other)| peak > other) {
                worst = Some((payer, peak));
            }
            spent > 0.0
        });
        worst
    }
}

impl Payer {
    fn usage(self) -> Option<Usage> {
        match self {
            Self::Thread(Task { pid, tid }) => {
                let line = std::fs::read_to_string(format!("/proc/{pid}/task/{tid}/schedstat")).ok()?;
                let mut figures = line.split(' ').map(str::parse);
                Some(Usage { running: figures.next()?.ok()?, queued: figures.next()?.ok()? })
            }
            Self::Process(pid) => Some(Usage { running: crate::machine::cpu_time_of(pid)?, queued: 0 }),
            Self::Unsampled | Self::Machine => None,
        }
    }
}

impl Overrun {
    /// In percent. Absent if nearly all the time went to probes.
    pub fn slowdown(&self) -> Option<f64> {
        (self.share <= LARGEST_MEASURABLE_SHARE).then(|| 100.0 * self.share / (1.0 - self.share))
    }

    pub fn notice(&self) -> Notice {
        let percent = self.slowdown().map_or(0, |percent| (percent.round() as u64).max(1));
        Notice::ProbesOverran { victim: self.victim.clone(), percent, allowed_percent: self.max_slowdown.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOK: u64 = SECOND / 4;

    /// After how many looks a budget of 20% is overrun. Each thread's times are in percent of the elapsed time.
    fn looks_to_overrun(threads: u32, in_probes: impl Fn(u64) -> u64, running: u64, queued: u64) -> Option<u64> {
        let mut budget = Budget::new(20, 64, 0);
        (1..20).find(|&look| {
            (1..=threads).for_each(|tid| budget.charge(Task { pid: 1, tid }, in_probes(look) * LOOK / 100));
            let usage = |payer| {
                let count = if matches!(payer, Payer::Thread(_)) { 1 } else { u64::from(threads) };
                Some(Usage { running: count * running * look * LOOK / 100, queued: queued * look * LOOK / 100 })
            };
            budget.settle(look * LOOK, usage).is_some()
        })
    }

    #[test]
    fn a_thread_may_lose_a_sixth_of_each_second() {
        assert_eq!(looks_to_overrun(1, |_| 87, 100, 0), Some(1));
        assert_eq!(looks_to_overrun(1, |_| 18, 100, 0), Some(4));
        assert_eq!(looks_to_overrun(1, |_| 16, 100, 0), None);
        assert_eq!(looks_to_overrun(1, |look| if look % 4 == 0 { 60 } else { 0 }, 100, 0), None);
    }

    #[test]
    fn a_thread_that_is_short_of_cpu_is_judged_by_what_it_gets() {
        assert_eq!(looks_to_overrun(1, |_| 9, 10, 90), Some(2));
    }

    #[test]
    fn threads_add_up_only_if_they_take_turns() {
        assert_eq!(looks_to_overrun(10, |_| 8, 10, 0), Some(2));
        assert_eq!(looks_to_overrun(10, |_| 8, 100, 0), None);
    }
}
