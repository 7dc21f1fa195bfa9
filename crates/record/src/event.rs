//! The events that can be sampled, under perf's names.

use std::fmt;
use std::str::FromStr;

use perf_event_open::event::hw::{Hardware, Op, OpResult, Type};
use perf_event_open::event::sw::Software;

/// An event as perf spells it: `cpu-clock`, `cycles:u`, `LLC-load-misses`.
#[derive(Clone, Debug)]
pub struct Event {
    name: String,
    pub(crate) counter: Counted,
    pub(crate) in_user: bool,
    pub(crate) in_kernel: bool,
    /// How many `p`s follow the name. `P` asks for whatever the machine can do, and gets the safest.
    pub(crate) precision: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Counted {
    Software(Software),
    Hardware(Hardware),
}

#[derive(Debug, thiserror::Error)]
#[error(
    "no such event, or more than one. Software events: cpu-clock, task-clock, page-faults, minor-faults, major-faults, \
     context-switches, cpu-migrations. Hardware events: cycles, instructions, cache-references, cache-misses, \
     branches, branch-misses, bus-cycles, ref-cycles, stalled-cycles-frontend, stalled-cycles-backend, and cache \
     events such as L1-dcache-load-misses. Modifiers: :u, :k, :p, :P"
)]
#[non_exhaustive]
pub struct UnknownEvent;

impl Event {
    /// Whether its period is in nanoseconds.
    pub fn is_clock(&self) -> bool {
        matches!(self.counter, Counted::Software(Software::CpuClock | Software::TaskClock))
    }

    /// Whether the kernel counts it in software, and it comes in bursts that a low frequency misjudges.
    pub fn is_bursty(&self) -> bool {
        matches!(self.counter, Counted::Software(_)) && !self.is_clock()
    }

    /// Whether it never happens in user space.
    pub(crate) fn needs_kernel(&self) -> bool {
        !self.in_user || matches!(self.counter, Counted::Software(Software::CtxSwitch | Software::CpuMigration))
    }
}

impl Default for Event {
    fn default() -> Self {
        let counter = Counted::Software(Software::CpuClock);
        Self { name: "cpu-clock".to_owned(), counter, in_user: true, in_kernel: true, precision: 0 }
    }
}

impl fmt::Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)
    }
}

impl FromStr for Event {
    type Err = UnknownEvent;

    fn from_str(text: &str) -> Result<Self, UnknownEvent> {
        let (name, modifiers) = text.split_once(':').unwrap_or((text, ""));
        let counter = software(name).map(Counted::Software).or_else(|| hardware(name).map(Counted::Hardware));
        let counter = counter.filter(|_| modifiers.chars().all(|modifier| "ukpP".contains(modifier)));
        let (user, kernel) = (modifiers.contains('u'), modifiers.contains('k'));
        Ok(Self {
            name: text.to_owned(),
            counter: counter.ok_or(UnknownEvent)?,
            in_user: user || !kernel,
            in_kernel: kernel || !user,
            precision: modifiers.matches('p').count(),
        })
    }
}

fn software(name: &str) -> Option<Software> {
    Some(match name {
        "cpu-clock" => Software::CpuClock,
        "task-clock" => Software::TaskClock,
        "page-faults" | "faults" => Software::PageFault,
        "minor-faults" => Software::MinorPageFault,
        "major-faults" => Software::MajorPageFault,
        "context-switches" | "cs" => Software::CtxSwitch,
        "cpu-migrations" | "migrations" => Software::CpuMigration,
        "alignment-faults" => Software::AlignFault,
        "emulation-faults" => Software::EmuFault,
        _ => return None,
    })
}

fn hardware(name: &str) -> Option<Hardware> {
    Some(match name {
        "cycles" | "cpu-cycles" => Hardware::CpuCycle,
        "instructions" => Hardware::Instr,
        "cache-references" => Hardware::CacheAccess,
        "cache-misses" => Hardware::CacheMiss,
        "branches" | "branch-instructions" => Hardware::BranchInstr,
        "branch-misses" => Hardware::BranchMiss,
        "bus-cycles" => Hardware::BusCycle,
        "ref-cycles" => Hardware::RefCpuCycle,
        "stalled-cycles-frontend" | "idle-cycles-frontend" => Hardware::FrontendStalledCycle,
        "stalled-cycles-backend" | "idle-cycles-backend" => Hardware::BackendStalledCycle,
        _ => return cache_event(name),
    })
}

fn cache_event(name: &str) -> Option<Hardware> {
    let (name, result) = name.strip_suffix("-misses").map_or((name, OpResult::Access), |name| (name, OpResult::Miss));
    let (cache, operation) = name.rsplit_once('-')?;
    let cache = match cache {
        "L1-dcache" => Type::L1d,
        "L1-icache" => Type::L1i,
        "LLC" => Type::Ll,
        "dTLB" => Type::Dtlb,
        "iTLB" => Type::Itlb,
        "branch" => Type::Bpu,
        "node" => Type::Node,
        _ => return None,
    };
    let operation = match operation {
        "load" | "loads" => Op::Read,
        "store" | "stores" => Op::Write,
        "prefetch" | "prefetches" => Op::Prefetch,
        _ => return None,
    };
    Some(Hardware::Cache(cache, operation, result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_names_and_modifiers() {
        let event: Event = "L1-dcache-load-misses:upp".parse().unwrap();
        assert!(matches!(event.counter, Counted::Hardware(Hardware::Cache(Type::L1d, Op::Read, OpResult::Miss))));
        assert_eq!((event.in_user, event.in_kernel, event.precision), (true, false, 2));
        assert!("cs".parse::<Event>().unwrap().needs_kernel());
        assert!("sched:sched_switch".parse::<Event>().is_err());
        assert!("cycles:x".parse::<Event>().is_err());
    }
}
