//! The profile type under which the server files an event.

use prof_flame::pprof::Description;
use prof_model::{Measure, Profile, Run, event_matches};

use super::series::identifier;

pub(crate) const CPU_TIME: (&str, &str) = ("cpu", "nanoseconds");
/// Events whose samples, taken at a frequency, each stand for the same CPU time.
const CYCLES: [&str; 3] = ["cycles", "cpu-cycles", "ref-cycles"];

pub(crate) enum ProfileType {
    /// The standard CPU view. With a frequency, samples of cycles are turned into time.
    Cpu { cycles_hertz: Option<u64> },
    /// One of the standard views of memory, by its type of sample and unit.
    Memory(&'static str, &'static str),
    /// It goes by the event's own name.
    Other(String),
}

impl ProfileType {
    /// Only one event may stand for CPU time, or the server would add them up.
    pub(crate) fn of(profile: &Profile, description: &Description, is_cpu_taken: bool) -> Self {
        let event = profile.event().unwrap_or_default();
        let hertz = profile.runs.iter().find_map(|run| run.frequency).filter(|&hertz| hertz > 0);
        let cycles_hertz = hertz.filter(|_| CYCLES.iter().any(|cycles| event_matches(event, cycles)));
        // Other profilers' files call it just `time`. That of `wakeups`, or of Go's `delay`, is spent off the CPU.
        let is_cpu_time = description.period_type.1 == "nanoseconds"
            && (event == "time" || profile.measure() != Some(Measure::Occurrences));
        match event {
            // Go's heap profiles have these names already.
            Run::HEAP_HELD | "inuse_space" => Self::Memory("inuse_space", "bytes"),
            Run::HEAP_ALLOCATED | "alloc_space" => Self::Memory("alloc_space", "bytes"),
            "inuse_objects" => Self::Memory("inuse_objects", "count"),
            "alloc_objects" => Self::Memory("alloc_objects", "count"),
            _ if !is_cpu_taken && (is_cpu_time || cycles_hertz.is_some()) => Self::Cpu { cycles_hertz },
            _ => Self::Other(identifier(event)),
        }
    }

    /// Whether it is the state at the end of a recording, and not what happened during it.
    pub(crate) fn is_snapshot(&self) -> bool {
        matches!(self, Self::Memory(name, _) if name.starts_with("inuse"))
    }
}
