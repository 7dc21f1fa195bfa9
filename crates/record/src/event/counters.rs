//! perf's names for what the kernel and the CPU count.

use perf_event_open::event::hw::{Hardware, Op, OpResult, Type};
use perf_event_open::event::sw::Software;

use super::Counted;

/// Each with its usual name first.
const SOFTWARE: [(&[&str], Software); 9] = [
    (&["cpu-clock"], Software::CpuClock),
    (&["task-clock"], Software::TaskClock),
    (&["page-faults", "faults"], Software::PageFault),
    (&["minor-faults"], Software::MinorPageFault),
    (&["major-faults"], Software::MajorPageFault),
    (&["context-switches", "cs"], Software::CtxSwitch),
    (&["cpu-migrations", "migrations"], Software::CpuMigration),
    (&["alignment-faults"], Software::AlignFault),
    (&["emulation-faults"], Software::EmuFault),
];
const HARDWARE: [(&[&str], Hardware); 10] = [
    (&["cycles", "cpu-cycles"], Hardware::CpuCycle),
    (&["instructions"], Hardware::Instr),
    (&["cache-references"], Hardware::CacheAccess),
    (&["cache-misses"], Hardware::CacheMiss),
    (&["branches", "branch-instructions"], Hardware::BranchInstr),
    (&["branch-misses"], Hardware::BranchMiss),
    (&["bus-cycles"], Hardware::BusCycle),
    (&["ref-cycles"], Hardware::RefCpuCycle),
    (&["stalled-cycles-frontend", "idle-cycles-frontend"], Hardware::FrontendStalledCycle),
    (&["stalled-cycles-backend", "idle-cycles-backend"], Hardware::BackendStalledCycle),
];
const CACHES: [(&str, Type); 7] = [
    ("L1-dcache", Type::L1d),
    ("L1-icache", Type::L1i),
    ("LLC", Type::Ll),
    ("dTLB", Type::Dtlb),
    ("iTLB", Type::Itlb),
    ("branch", Type::Bpu),
    ("node", Type::Node),
];
const OPERATIONS: [(&[&str], Op); 3] =
    [(&["loads", "load"], Op::Read), (&["stores", "store"], Op::Write), (&["prefetches", "prefetch"], Op::Prefetch)];

pub(crate) fn named(name: &str) -> Option<Counted> {
    let hardware = || look_up(&HARDWARE, name).or_else(|| cache_event(name)).map(Counted::Hardware);
    look_up(&SOFTWARE, name).map(Counted::Software).or_else(hardware)
}

/// One name for each.
pub(crate) fn names() -> Vec<String> {
    let plain = SOFTWARE.iter().map(|(names, _)| names[0]).chain(HARDWARE.iter().map(|(names, _)| names[0]));
    let of_caches = CACHES.iter().flat_map(|(cache, _)| {
        OPERATIONS
            .iter()
            .flat_map(move |(names, _)| [format!("{cache}-{}", names[0]), format!("{cache}-{}-misses", names[1])])
    });
    plain.map(str::to_owned).chain(of_caches).collect()
}

fn look_up<T: Clone>(table: &[(&[&str], T)], name: &str) -> Option<T> {
    table.iter().find(|(names, _)| names.contains(&name)).map(|(_, value)| value.clone())
}

fn cache_event(name: &str) -> Option<Hardware> {
    let (name, result) = name.strip_suffix("-misses").map_or((name, OpResult::Access), |name| (name, OpResult::Miss));
    let (cache, operation) = name.rsplit_once('-')?;
    let (_, cache) = CACHES.into_iter().find(|(name, _)| *name == cache)?;
    Some(Hardware::Cache(cache, look_up(&OPERATIONS, operation)?, result))
}
