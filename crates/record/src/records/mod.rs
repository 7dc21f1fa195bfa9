//! What the kernel tells us, whether it comes from a ring or from a `perf.data` file.

mod copy;
mod heap;
mod news;
mod parse;

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub(crate) use copy::{Kind, Message, parts};
use foldhash::HashSet;
pub(crate) use heap::HeapNote;
pub(crate) use news::{SP_AND_PC, news};
pub(crate) use parse::{Layout, field};

/// When and where a record was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// Nanoseconds on the clock of the records.
    pub time: u64,
    pub task: Task,
    pub cpu: Option<u32>,
    /// Which of the recording's events it is about, the first being 0.
    pub track: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Task {
    pub pid: u32,
    pub tid: u32,
}

impl Task {
    /// The id of a task that has been reaped. perf also files the kernel's own mappings under it.
    pub(crate) const GONE: u32 = u32::MAX;
    pub(crate) const IDLE: Self = Self { pid: 0, tid: 0 };
    /// Stands for all tasks that are outside our PID namespace.
    pub(crate) const OUTSIDE: Self = Self { pid: 0, tid: Self::GONE };

    pub(crate) fn is_one_thread(self) -> bool {
        self.pid != 0 && self.pid != Self::GONE && self.tid != Self::GONE
    }
}

/// The threads whose switches are reported.
pub(crate) enum Watched {
    All,
    Threads(HashSet<u32>),
}

impl Watched {
    pub(crate) fn includes(&self, tid: u32) -> bool {
        !matches!(self, Self::Threads(tids) if !tids.contains(&tid))
    }
}

/// `B` holds a sample's bytes: a slice, or a range of a batch. `R` is a region, with its file once that is open.
#[derive(Debug)]
pub(crate) enum Record<B, R = Region> {
    Sample(Sample<B>),
    Switch(Switch),
    Change(Box<Change<R>>),
    Lost(u64),
    Throttled,
}

impl<B, R> Record<B, R> {
    pub(crate) fn map<C, S>(
        self,
        convert_bytes: impl FnMut(B) -> C,
        convert_change: impl FnOnce(Box<Change<R>>) -> Box<Change<S>>,
    ) -> Record<C, S> {
        match self {
            Self::Sample(sample) => Record::Sample(sample.map(convert_bytes)),
            Self::Switch(switch) => Record::Switch(switch),
            Self::Change(change) => Record::Change(convert_change(change)),
            Self::Lost(count) => Record::Lost(count),
            Self::Throttled => Record::Throttled,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample<B> {
    pub facts: Facts,
    /// The kernel's two chains, leaf first, as words.
    pub kernel_chain: B,
    pub user_chain: B,
    /// The user-space registers that were asked for, in perf's order.
    pub registers: B,
    /// The valid part of the dump, from the stack pointer up.
    pub stack: B,
    /// What our BPF program added, as [`parts`].
    pub copy: B,
    /// What the event itself has to say, such as a [`HeapNote`].
    pub raw: B,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facts {
    pub period: Option<u64>,
    pub event_id: Option<u64>,
    pub is_32_bit: bool,
    /// The stack goes on past the dump.
    pub dump_is_full: bool,
    /// There was no room for the rest of the copy.
    pub copy_is_short: bool,
    /// It is the stack on which a thread left the CPU, not a tick of the sampled event.
    pub at_switch: bool,
    /// It was taken as a call returned, and belongs to that call.
    pub at_return: bool,
    pub pose: Option<Pose>,
    /// Its registers came from `/proc`.
    pub has_only_sp_and_pc: bool,
}

/// Why a stack was taken, if no perf event took it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pose {
    Leaving,
    /// Its thread is waking this one.
    Waking(Task),
    /// Its thread is on no CPU, which it has left `switches` times. The kernel clears `exit_word` when it exits.
    Away {
        is_runnable: bool,
        switches: u64,
        exit_word: u64,
    },
}

impl<B> Sample<B> {
    fn map<C>(self, mut convert: impl FnMut(B) -> C) -> Sample<C> {
        Sample {
            facts: self.facts,
            kernel_chain: convert(self.kernel_chain),
            user_chain: convert(self.user_chain),
            registers: convert(self.registers),
            stack: convert(self.stack),
            copy: convert(self.copy),
            raw: convert(self.raw),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Switch {
    In,
    Blocked,
    Preempted,
    /// It is on a run queue from now on.
    Woken,
    Brief(BriefWaits),
}

/// Waits that have ended, and of which no switch has told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BriefWaits {
    pub were_preempted: bool,
    pub count: u32,
    pub waited: u64,
    /// The part of that after their wake-ups.
    pub queued: u64,
}

/// Time without a CPU, by the kernel's own sums.
#[derive(Clone, Debug)]
pub(crate) enum Starvation {
    /// Of all the target's threads on run queues.
    Queued(u64),
    /// By a quota of so many CPUs.
    Throttled { cgroup: String, cpus: f64, time: u64 },
}

/// Something that later samples must be read in the light of.
#[derive(Clone, Debug)]
pub(crate) enum Change<R = Region> {
    Fork {
        child: Task,
        parent: Task,
    },
    Exec {
        task: Task,
        name: String,
    },
    Rename {
        task: Task,
        name: String,
    },
    Exit(Task),
    Map {
        task: Task,
        region: R,
    },
    /// Code that the kernel generated, such as a BPF program.
    KernelCode {
        addresses: Range<u64>,
        name: String,
    },
    /// What `/proc` says of the task's process.
    Describe {
        task: Task,
        description: Description,
    },
    /// CPU time of tasks that exited before their timers fired.
    Unsampled {
        periods: u64,
        period: u64,
        /// Time in the kernel is not sampled either, and cannot be told from theirs.
        includes_kernel: bool,
    },
    Starved(Starvation),
    /// The processes that `/proc` shows. Any other has exited.
    Snapshot(Vec<Found<R>>),
    /// Changes may be missing from now until `until`. A snapshot will follow, with the processes that are given here.
    LostChanges {
        until: u64,
        witnesses: Vec<Found<R>>,
    },
    /// The same for the switches of one CPU, or of all.
    LostSwitches {
        cpu: Option<u32>,
        until: u64,
    },
}

impl<R> Change<R> {
    /// `convert` is told a thread that has each region mapped.
    pub(crate) fn map_regions<S>(self, mut convert: impl FnMut(Task, R) -> S) -> Change<S> {
        match self {
            Self::Fork { child, parent } => Change::Fork { child, parent },
            Self::Exec { task, name } => Change::Exec { task, name },
            Self::Rename { task, name } => Change::Rename { task, name },
            Self::Exit(task) => Change::Exit(task),
            Self::Map { task, region } => Change::Map { task, region: convert(task, region) },
            Self::KernelCode { addresses, name } => Change::KernelCode { addresses, name },
            Self::Describe { task, description } => Change::Describe { task, description },
            Self::Unsampled { periods, period, includes_kernel } => {
                Change::Unsampled { periods, period, includes_kernel }
            }
            Self::Starved(starvation) => Change::Starved(starvation),
            Self::Snapshot(all) => Change::Snapshot(all.into_iter().map(|one| one.map_regions(&mut convert)).collect()),
            Self::LostChanges { until, witnesses } => {
                let witnesses = witnesses.into_iter().map(|one| one.map_regions(&mut convert)).collect();
                Change::LostChanges { until, witnesses }
            }
            Self::LostSwitches { cpu, until } => Change::LostSwitches { cpu, until },
        }
    }
}

/// Each is absent if it is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Description {
    pub cgroup: Option<String>,
    pub title: Option<String>,
}

/// A process that was already there.
#[derive(Clone, Debug)]
pub(crate) struct Found<R = Region> {
    pub pid: u32,
    /// Ids and names, with the main thread first.
    pub threads: Vec<(u32, String)>,
    /// A thread that still has the address space.
    pub holder: u32,
    pub read_at: u64,
    pub regions: Vec<R>,
}

impl<R> Found<R> {
    pub(crate) fn map_regions<S>(self, mut convert: impl FnMut(Task, R) -> S) -> Found<S> {
        let Self { pid, threads, holder, read_at, regions } = self;
        let regions = regions.into_iter().map(|region| convert(Task { pid, tid: holder }, region)).collect();
        Found { pid, threads, holder, read_at, regions }
    }
}

/// Executable memory.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    /// As the kernel spells it: `/usr/bin/x (deleted)`, `[vdso]`, `//anon`.
    pub path: PathBuf,
    pub identity: Identity,
}

impl Region {
    pub(crate) fn new(addresses: Range<u64>, file_offset: u64, path: &[u8], identity: Identity) -> Self {
        Self { addresses, file_offset, path: OsStr::from_bytes(path).into(), identity }
    }

    pub(crate) fn is_anonymous(&self) -> bool {
        let starts = |prefix: &str| self.path.as_os_str().as_bytes().starts_with(prefix.as_bytes());
        !starts("/") || ["//anon", "/dev/zero", "/anon_hugepage", "/SYSV"].into_iter().any(starts)
    }
}

/// How to tell the file that was mapped from another at its path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Identity {
    BuildId(Vec<u8>),
    Inode { device: (u32, u32), inode: u64, generation: u64 },
    Unknown,
}

/// The 64-bit words of a chain or of a set of registers.
pub(crate) fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + '_ {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word))
}
