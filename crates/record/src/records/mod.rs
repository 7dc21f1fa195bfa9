//! What the kernel tells us, whether it comes from a ring or from a `perf.data` file.

mod parse;

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use parse::{Layout, field};

use crate::process::{JitSource, MappedFile};

/// When and where a record was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Stamp {
    /// Nanoseconds on the clock of the records.
    pub time: u64,
    pub task: Task,
    pub cpu: Option<u32>,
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

/// `B` holds a sample's bytes: a slice, or a range of a batch.
#[derive(Debug)]
pub(crate) enum Record<B> {
    Sample(Sample<B>),
    Switch(Switch),
    Change(Box<Change>),
    Lost(u64),
    Throttled,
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
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Facts {
    pub period: Option<u64>,
    pub event_id: Option<u64>,
    pub is_32_bit: bool,
    /// The stack goes on past the dump.
    pub dump_is_full: bool,
    /// It is the stack on which a thread left the CPU, not a tick of the sampled event.
    pub at_switch: bool,
}

impl<B> Sample<B> {
    fn map<C>(self, mut convert: impl FnMut(B) -> C) -> Sample<C> {
        Sample {
            facts: self.facts,
            kernel_chain: convert(self.kernel_chain),
            user_chain: convert(self.user_chain),
            registers: convert(self.registers),
            stack: convert(self.stack),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Switch {
    In,
    Blocked,
    Preempted,
}

/// Something that later samples must be read in the light of.
#[derive(Clone, Debug)]
pub(crate) enum Change {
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
        region: Region,
    },
    /// Code that the kernel generated, such as a BPF program.
    KernelCode {
        addresses: Range<u64>,
        name: String,
    },
    /// The processes that `/proc` shows. Any other has exited.
    Snapshot(Vec<Found>),
}

/// A process that was already there.
#[derive(Clone, Debug)]
pub(crate) struct Found {
    pub pid: u32,
    /// Ids and names, with the main thread first.
    pub threads: Vec<(u32, String)>,
    pub regions: Vec<Region>,
}

/// Executable memory.
#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub addresses: Range<u64>,
    pub file_offset: u64,
    /// As the kernel spells it: `/usr/bin/x (deleted)`, `[vdso]`, `//anon`.
    pub path: PathBuf,
    pub identity: Identity,
    /// These two are filled in by an [`Opener`](crate::process::Opener), while the process still runs.
    pub file: Option<Arc<MappedFile>>,
    pub jit: Option<Arc<JitSource>>,
}

impl Region {
    pub(crate) fn new(addresses: Range<u64>, file_offset: u64, path: &[u8], identity: Identity) -> Self {
        Self { addresses, file_offset, path: OsStr::from_bytes(path).into(), identity, file: None, jit: None }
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
