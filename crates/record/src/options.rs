//! What to record.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use prof_model::CallGraph;

use crate::Event;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    pub target: Target,
    /// Without a list, every CPU that is online.
    pub cpus: Option<Vec<u32>>,
    pub event: Event,
    pub rate: Rate,
    /// Each becomes a [track](prof_model::Track) of the profile.
    pub further_events: Vec<(Event, Rate)>,
    pub call_graph: CallGraph,
    /// Record waiting time too.
    pub wall: bool,
    /// With `wall`, add the event `wakeups`: each wait, and the stack that ended it. It needs BPF.
    pub wakers: bool,
    /// Record allocations in place of any event, by breakpoints in the target. A frequency is then that of the stacks
    /// for each class of sizes, and a period is in bytes.
    pub heap: bool,
    /// The percentage by which probes may slow the target. Past it, the recording ends.
    pub max_slowdown: Option<u32>,
    /// Keep the samples of idle CPUs.
    pub idle: bool,
    /// Label each process with its title. Arguments may hold secrets.
    pub command_lines: bool,
    /// What will be run, if anything. Probes must be in its files before it starts.
    pub command: Vec<OsString>,
    pub duration: Option<Duration>,
    /// End when the sampled tasks, and all that they started, have exited.
    pub ends_with_target: bool,
    pub debug_dirs: Vec<PathBuf>,
    /// What people will call the target.
    pub description: String,
}

impl Options {
    /// For processes that prof did not start.
    pub const USUAL_MAX_SLOWDOWN: u32 = 20;

    /// `cpu-clock` at 99 Hz, by frame pointer, until stopped.
    pub fn new(target: Target) -> Self {
        Self {
            max_slowdown: (target != Target::Children).then_some(Self::USUAL_MAX_SLOWDOWN),
            target,
            cpus: None,
            event: Event::default(),
            rate: Rate::Frequency(99),
            call_graph: CallGraph::FramePointer,
            wall: false,
            wakers: false,
            heap: false,
            idle: false,
            further_events: Vec::new(),
            command_lines: false,
            command: Vec::new(),
            duration: None,
            ends_with_target: false,
            debug_dirs: Vec::new(),
            description: String::new(),
        }
    }

    /// With the heap as the two events that it is.
    pub(crate) fn spelled_out(&self) -> Self {
        if !self.heap {
            return self.clone();
        }
        let [event, allocated] = Event::of_heap();
        Self { event, further_events: vec![(allocated, self.rate)], wall: false, cpus: None, ..self.clone() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Target {
    /// Every program that the thread which starts the recorder then runs, from its first instruction.
    Children,
    /// Every process.
    Machine,
    /// Whole processes with what they start later, and single threads.
    Tasks { processes: Vec<u32>, threads: Vec<u32> },
    /// A folder of the cgroup file system, or a path below its root.
    Cgroup(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rate {
    /// Samples a second on a busy CPU.
    Frequency(u64),
    /// Events between samples.
    Period(u64),
}

/// Reads a list such as `0-3,8`, as the kernel and perf write it.
pub fn parse_cpu_list(list: &str) -> Option<Vec<u32>> {
    let mut cpus = std::collections::BTreeSet::new();
    for part in list.split(',') {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let (first, last): (u16, u16) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        cpus.extend((first <= last).then_some(u32::from(first)..=last.into())?);
    }
    Some(cpus.into_iter().collect())
}

#[cfg(test)]
mod tests {
    use super::parse_cpu_list;

    #[test]
    fn reads_cpu_lists() {
        assert_eq!(parse_cpu_list("8,0-2,1"), Some(vec![0, 1, 2, 8]));
        for wrong in ["", "2-1", "a", "1,", "0-99999999"] {
            assert_eq!(parse_cpu_list(wrong), None, "{wrong}");
        }
    }
}
