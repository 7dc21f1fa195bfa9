//! What to record.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use prof_model::CallGraph;

use crate::Event;

#[derive(Clone, Debug)]
pub struct Options {
    pub target: Target,
    pub mode: Mode,
    pub call_graph: CallGraph,
    /// The percentage by which probes may slow the target. Past it, the recording ends.
    pub max_slowdown: Option<u32>,
    /// Label each process with its title. Arguments may hold secrets.
    pub command_lines: bool,
    /// What will be run, if anything. Probes must be in its files before it starts.
    pub command: Vec<OsString>,
    /// What is sampled during this time is thrown away, and the duration begins after it.
    pub delay: Duration,
    pub duration: Option<Duration>,
    /// Nothing reads the profile more often than once a second, so prof may wake less often.
    pub is_read_seldom: bool,
    /// End when the sampled tasks, and all that they started, have exited.
    pub ends_with_target: bool,
    pub debug_dirs: Vec<PathBuf>,
    /// What people will call the target.
    pub description: String,
}

impl Options {
    /// For processes that prof did not start.
    pub const USUAL_MAX_SLOWDOWN: u32 = 20;

    /// The percentage by which its probes may slow the target, if it sets any and they have a limit.
    pub fn budget(&self) -> Option<u32> {
        let has_probes = matches!(self.mode, Mode::Heap(_)) || self.mode.events().iter().any(|(it, _)| it.is_probe());
        self.max_slowdown.filter(|_| has_probes)
    }

    /// `cpu-clock` at 99 Hz, by frame pointer, until stopped.
    pub fn new(target: Target) -> Self {
        Self {
            max_slowdown: (target != Target::Children).then_some(Self::USUAL_MAX_SLOWDOWN),
            target,
            mode: Mode::of(Event::default(), Rate::Frequency(99)),
            call_graph: CallGraph::FramePointer,
            command_lines: false,
            command: Vec::new(),
            delay: Duration::ZERO,
            duration: None,
            is_read_seldom: false,
            ends_with_target: false,
            debug_dirs: Vec::new(),
            description: String::new(),
        }
    }
}

/// What a recording measures. What cannot be combined cannot be written down.
#[derive(Clone, Debug)]
pub enum Mode {
    /// Each event becomes a track of the profile.
    Events {
        events: Vec<(Event, Rate)>,
        /// Without a list, every CPU that is online.
        cpus: Option<Vec<u32>>,
        keeps_idle: bool,
    },
    /// Elapsed time: running, by this clock, and waiting.
    Wall { clock: (Event, Rate), beside: BesideWall },
    /// Allocations, by breakpoints in the target. A frequency is that of the stacks for each class of sizes, and a
    /// period is in bytes.
    Heap(Rate),
}

#[derive(Clone, Debug)]
pub enum BesideWall {
    Events(Vec<(Event, Rate)>),
    /// Each wait, and the stack that ended it. It needs BPF.
    Wakers,
}

impl Mode {
    /// One event, on every CPU.
    pub fn of(event: Event, rate: Rate) -> Self {
        Self::Events { events: vec![(event, rate)], cpus: None, keeps_idle: false }
    }

    /// Those that perf events sample, by track.
    pub(crate) fn events(&self) -> Vec<&(Event, Rate)> {
        match self {
            Self::Events { events, .. } => events.iter().collect(),
            Self::Wall { clock, beside: BesideWall::Events(others) } => std::iter::once(clock).chain(others).collect(),
            Self::Wall { clock, beside: BesideWall::Wakers } => vec![clock],
            Self::Heap(_) => Vec::new(),
        }
    }

    pub(crate) fn cpus(&self) -> Option<&Vec<u32>> {
        if let Self::Events { cpus, .. } = self { cpus.as_ref() } else { None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// Every program that the thread which starts the recorder then runs, from its first instruction.
    Children,
    /// Every process.
    Machine,
    /// Whole processes with what they start later, and single threads.
    Tasks { processes: Vec<u32>, threads: Vec<u32>, selector: Selector },
    /// A folder of the cgroup file system, a path below its root, a systemd unit or the id of a container.
    Cgroup(PathBuf),
}

/// More processes than those that are given by id.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    /// Each stands for the processes that have it, now or later, and for their descendants.
    pub names: Vec<String>,
    /// The same for those of this real user id.
    pub user: Option<u32>,
    /// The descendants that the given processes have already.
    pub with_children: bool,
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
