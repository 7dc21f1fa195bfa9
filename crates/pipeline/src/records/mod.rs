//! What the kernel tells us, whether it comes from a ring or from a `perf.data` file.

mod change;
mod descriptor;
mod heap;
mod occupancy;
mod parse;
mod scheduler;

pub use change::{Change, Description, ExistingProcess, Identity, Region, Starvation, Throttling};
pub(crate) use descriptor::Descriptor;
pub use descriptor::SocketName;
use foldhash::HashSet;
pub use heap::{HeapAction, HeapNote, Residence};
pub(crate) use occupancy::Occupant;
pub use parse::{Layout, field};
pub use prof_unwind::copy::Message;
pub use prof_unwind::words;
pub use scheduler::{SP_AND_PC, parse_report};

/// When and where a record was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp {
    /// Nanoseconds on the clock of the records.
    pub time: u64,
    pub task: Task,
    pub cpu: Option<u32>,
    /// Which of the recording's events it is about, the first being 0.
    pub track: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
}

impl Task {
    /// The id of a task that has been reaped. perf also files the kernel's own mappings under it.
    pub const GONE: u32 = u32::MAX;
    pub const IDLE: Self = Self { pid: 0, tid: 0 };
    /// Stands for all tasks that are outside our PID namespace.
    pub const OUTSIDE: Self = Self { pid: 0, tid: Self::GONE };

    pub fn is_one_thread(self) -> bool {
        self.pid != 0 && self.pid != Self::GONE && self.tid != Self::GONE
    }
}

/// The threads whose switches are reported.
pub enum Watched {
    All,
    Threads(HashSet<u32>),
}

impl Watched {
    pub fn includes(&self, tid: u32) -> bool {
        !matches!(self, Self::Threads(tids) if !tids.contains(&tid))
    }
}

/// `B` holds a sample's bytes: a slice, or a range of a batch. `R` is a region, with its file once that is open.
#[derive(Debug)]
pub enum Record<B, R = Region> {
    Sample(Sample<B>),
    Switch(Switch),
    Change(Box<Change<R>>),
    Lost(u64),
    Throttled,
}

impl<B, R> Record<B, R> {
    pub fn map<C, S>(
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
pub struct Sample<B> {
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
pub struct Facts {
    pub period: Option<u64>,
    pub event_id: Option<u64>,
    pub cgroup_id: Option<u64>,
    pub is_32_bit: bool,
    /// The stack goes on past the dump.
    pub dump_is_full: bool,
    /// There was no room for the rest of the copy.
    pub copy_is_short: bool,
    /// It is the stack on which a thread left the CPU, not a tick of the sampled event.
    pub at_switch: bool,
    /// It was taken in an allocator, and belongs to whoever called that.
    pub in_allocator: bool,
    /// The address of the probe that took it.
    pub site: Option<u64>,
    pub scheduling: Option<Scheduling>,
    /// Its registers came from `/proc`.
    pub has_only_sp_and_pc: bool,
}

/// Why a stack was taken, if no perf event took it.
#[derive(Clone, Copy, Debug)]
pub enum Scheduling {
    SwitchOut,
    /// It has no stack. Its thread is about to wait for the file or socket that `raw` describes.
    Descriptor,
    /// It has no stack. Its thread gets a CPU after a long wait, and `raw` says who has had that CPU.
    Occupancy,
    /// Its thread is waking this one.
    Wakeup(Task),
    /// Its thread is on no CPU, which it has left `switches` times. The kernel clears `exit_word` when it exits.
    OffCpu {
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
pub enum Switch {
    In,
    Blocked,
    Preempted,
    /// It is on a run queue from now on.
    Woken,
    Brief(BriefWaits),
}

/// Waits that have ended, and of which no switch has told.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BriefWaits {
    pub were_preempted: bool,
    pub count: u32,
    pub waited: u64,
    /// The part of that after their wake-ups.
    pub queued: u64,
}
