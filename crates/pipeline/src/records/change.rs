//! What happens to processes and their memory, between samples.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::Task;

/// Time without a CPU, by the kernel's own sums.
#[derive(Clone, Debug)]
pub enum Starvation {
    /// Of all the target's threads on run queues.
    Queued(u64),
    /// By a quota of so many CPUs.
    Throttled { cgroup: String, cpus: f64, throttling: Throttling },
}

/// A cgroup gets its quota anew in each period, and is throttled from when it has used that up until the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Throttling {
    /// Those in which it ran.
    pub periods: u64,
    pub throttled_periods: u64,
    /// Summed over the CPUs, so it can be many times the time that has passed.
    pub time: u64,
}

impl Throttling {
    pub fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    pub fn plus(self, other: Self) -> Self {
        self.combine(other, u64::saturating_add)
    }

    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            periods: operation(self.periods, other.periods),
            throttled_periods: operation(self.throttled_periods, other.throttled_periods),
            time: operation(self.time, other.time),
        }
    }
}

/// Something that later samples must be read in the light of.
#[derive(Clone, Debug)]
pub enum Change<R = Region> {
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
    /// Its last exec was made up, since the process ran before the recording took it in.
    Adopted(Task),
    Map {
        task: Task,
        region: R,
    },
    /// Code that the kernel generated, such as a BPF program.
    KernelCode {
        addresses: Range<u64>,
        name: String,
    },
    NewCgroup {
        id: u64,
        path: String,
    },
    /// What `/proc` says of the task's process.
    Describe {
        task: Task,
        description: Description,
    },
    /// CPU time of tasks that exited before their timers fired, or were in a kernel that we may not sample.
    Unsampled {
        periods: u64,
        period: u64,
        /// Time in the kernel is not sampled either, and cannot be told from theirs.
        includes_kernel: bool,
    },
    Starved(Starvation),
    /// The processes that `/proc` shows. Any other has exited.
    Snapshot(Vec<ExistingProcess<R>>),
    /// Changes may be missing from now until `until`. A snapshot will follow, with the processes that are given here.
    LostChanges {
        until: u64,
        confirmed_by: Vec<ExistingProcess<R>>,
    },
    /// The same for the switches of one CPU, or of all.
    LostSwitches {
        cpu: Option<u32>,
        until: u64,
    },
}

impl<R> Change<R> {
    /// `convert` is told a thread that has each region mapped.
    pub fn map_regions<S>(self, mut convert: impl FnMut(Task, R) -> S) -> Change<S> {
        match self {
            Self::Fork { child, parent } => Change::Fork { child, parent },
            Self::Exec { task, name } => Change::Exec { task, name },
            Self::Rename { task, name } => Change::Rename { task, name },
            Self::Exit(task) => Change::Exit(task),
            Self::Adopted(task) => Change::Adopted(task),
            Self::Map { task, region } => Change::Map { task, region: convert(task, region) },
            Self::KernelCode { addresses, name } => Change::KernelCode { addresses, name },
            Self::NewCgroup { id, path } => Change::NewCgroup { id, path },
            Self::Describe { task, description } => Change::Describe { task, description },
            Self::Unsampled { periods, period, includes_kernel } => {
                Change::Unsampled { periods, period, includes_kernel }
            }
            Self::Starved(starvation) => Change::Starved(starvation),
            Self::Snapshot(all) => Change::Snapshot(all.into_iter().map(|one| one.map_regions(&mut convert)).collect()),
            Self::LostChanges { until, confirmed_by } => {
                let confirmed_by = confirmed_by.into_iter().map(|one| one.map_regions(&mut convert)).collect();
                Change::LostChanges { until, confirmed_by }
            }
            Self::LostSwitches { cpu, until } => Change::LostSwitches { cpu, until },
        }
    }
}

/// Each is absent if it is not known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    pub cgroup: Option<String>,
    pub title: Option<String>,
}

/// A process that was already there.
#[derive(Clone, Debug)]
pub struct ExistingProcess<R = Region> {
    pub pid: u32,
    /// Ids and names, with the main thread first.
    pub threads: Vec<(u32, String)>,
    /// A thread that still has the address space.
    pub holder: u32,
    pub read_at: u64,
    pub regions: Vec<R>,
}

impl<R> ExistingProcess<R> {
    pub fn map_regions<S>(self, mut convert: impl FnMut(Task, R) -> S) -> ExistingProcess<S> {
        let Self { pid, threads, holder, read_at, regions } = self;
        let regions = regions.into_iter().map(|region| convert(Task { pid, tid: holder }, region)).collect();
        ExistingProcess { pid, threads, holder, read_at, regions }
    }
}

/// Executable memory.
#[derive(Clone, Debug)]
pub struct Region {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    /// As the kernel spells it: `/usr/bin/x (deleted)`, `[vdso]`, `//anon`.
    pub path: PathBuf,
    pub identity: Identity,
}

impl Region {
    pub fn new(addresses: Range<u64>, file_offset: u64, path: &[u8], identity: Identity) -> Self {
        Self { addresses, file_offset, path: OsStr::from_bytes(path).into(), identity }
    }

    pub fn is_anonymous(&self) -> bool {
        let starts = |prefix: &str| self.path.as_os_str().as_bytes().starts_with(prefix.as_bytes());
        !starts("/") || ["//anon", "/dev/zero", "/anon_hugepage", "/SYSV"].into_iter().any(starts)
    }
}

/// How to tell the file that was mapped from another at its path.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Identity {
    BuildId(Vec<u8>),
    Inode { device: (u32, u32), inode: u64, generation: u64 },
    Unknown,
}
