//! The rows of a profile's tables.

use std::num::NonZeroU32;
use std::ops::Range;

use crate::{AttributesId, FrameId, FrameKind, LabelsId, Marker, ModuleId, ProcessId, Role, StackId, StrId, ThreadId};

/// One observation of a thread, or several equal ones where the input kept only their sum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Nanoseconds on the run's [`Clock`](crate::Clock). A wait has the time at which it began.
    pub time: Option<u64>,
    /// Folded text has no threads: its first frame is just a frame.
    pub thread: Option<ThreadId>,
    pub cpu: Option<u32>,
    /// The leaf.
    pub stack: Option<StackId>,
    /// How many samples this row stands for. Folded text can make it a fraction.
    pub count: f64,
    /// The [`Unit`](crate::Unit)s that all of them stand for together, or 0 if the input does not say.
    pub period: u64,
    pub walk: Walk,
    pub state: State,
    pub attributes: Option<AttributesId>,
}

impl Default for Sample {
    fn default() -> Self {
        let (walk, state) = (Walk::Imported, State::Running);
        Self { time: None, thread: None, cpu: None, stack: None, count: 1.0, period: 0, walk, state, attributes: None }
    }
}

/// What only some samples say. Samples with equal attributes share one row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    /// How many waits begin in the sample. A later piece of a long wait has 0.
    pub wait_count: u32,
    /// The nanoseconds of the longest of them, with its earlier pieces and rounded down. 0 if not known.
    pub wait_length: u64,
    /// The path of the file that was waited for.
    pub file: Option<StrId>,
    /// The other end of the socket that was waited for.
    pub peer: Option<StrId>,
    /// The process that had the CPU which was waited for. In the event `wakeups`, the one that ended the wait.
    pub counterpart: Option<Counterpart>,
}

/// A process that took part in a wait. It need not be one that was sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Counterpart {
    pub name: StrId,
    /// An idle CPU has none, nor have the processes of another PID namespace.
    pub pid: Option<NonZeroU32>,
}

/// How the walk from a sample's leaf towards its root ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Walk {
    /// Another tool walked the stack and did not say.
    Imported,
    /// It reached the root, and missed no caller on the way.
    Whole,
    /// The copy of the stack ended first.
    CutByDump,
    /// The kernel's chain stopped at `kernel.perf_event_max_stack`.
    CutByMaxStack,
    /// The frame after the [`Marker`], or a callee in the same file, keeps no frame pointer.
    NoFramePointer,
    /// The frame after the [`Marker`] has no usable unwind information.
    NoUnwindInfo,
    /// The kernel gave no user-space state: the thread was in `exec` or `exit`.
    NoUserState,
    /// The process runs 32-bit code, which prof does not walk.
    ThirtyTwoBit,
    /// A callee in another file put something else in the frame pointer's register, which spoiled the kernel's chain.
    FramePointerOverwritten,
    /// The time is known, but the sample that held its stack was lost.
    Lost,
    /// It needed a page of the stack that the copy lacks. A dump ends at the first page that is not in memory.
    CutByAbsentPage,
    /// Only the top of the stack was copied, since copying had taken its share of the CPU or of the queue.
    NotCopied,
    /// The thread was asleep, and `/proc` gave too few of its registers to go on.
    TooFewRegisters,
}

/// What a thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    Running,
    /// It left the CPU to wait for something.
    Blocked,
    /// It could have run, but the CPU was given to another thread.
    Preempted,
}

impl State {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Preempted => "preempted",
        }
    }
}

/// A frame and the stack of its callers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack {
    pub parent: Option<StackId>,
    pub frame: FrameId,
}

/// A place in the code. [`Profile::calls`](crate::Profile::calls) gives its names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub module: Option<ModuleId>,
    /// The address in the module's ELF file if it has one, else in memory. In a caller it lies inside the call.
    pub address: Option<u64>,
    pub(crate) symbols: Range<u32>,
}

/// A function and a line in it. A frame has one, and one more for each function inlined there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol {
    pub name: StrId,
    pub file: Option<StrId>,
    pub line: Option<u32>,
    /// The line on which the function is declared.
    pub start_line: Option<NonZeroU32>,
    /// The kind that the name states. [`Profile::name_frame`](crate::Profile::name_frame) sets it, and `marker` too.
    pub kind: Option<FrameKind>,
    pub marker: Option<Marker>,
}

impl Symbol {
    /// A function of which only the name is known.
    pub const fn named(name: StrId) -> Self {
        Self { name, file: None, line: None, start_line: None, kind: None, marker: None }
    }
}

/// A binary, a library, the kernel, one of its modules, or the code that one process generated.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Module {
    pub path: StrId,
    /// Empty if there is none.
    pub build_id: Vec<u8>,
    pub kind: ModuleKind,
    pub problem: Option<Problem>,
    pub role: Option<Role>,
    /// What a frame without a name shows: `[libfoo.so]`.
    pub label: StrId,
}

impl Module {
    /// It is no file, and needs no list: prof has its frames from the memory of a runtime.
    pub fn is_read_from_runtime(&self) -> bool {
        matches!((self.role, self.kind), (Some(Role::Interpreted(_)), _) | (Some(_), ModuleKind::Jit))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ModuleKind {
    User,
    Kernel,
    Jit,
}

/// Why frames of a module may lack names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Problem {
    /// It has no symbol table, and no debug file was found.
    Stripped,
    /// Its debug information is damaged or past a limit, so some inlined functions and lines are missing.
    DamagedDebugInfo,
    /// It was gone, or not readable, by the time prof looked.
    Unreadable,
    /// The file at its path is not the one that was mapped.
    Replaced,
    /// It is no ELF file that prof can read, or is past a limit.
    Unsupported,
    /// The runtime wrote neither a perf map nor a jitdump.
    NoJitMap,
    /// The kernel hides its addresses from this user, or is not the one that was sampled.
    KernelHidden,
    /// A part of its debug information is in a `.dwo`, `.dwp` or dwz file that was not found.
    PartialDebugInfo,
}

/// One program run by one process. A fork or an exec starts a new row, so a reused PID merges nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Process {
    pub pid: Option<u32>,
    pub name: StrId,
    pub host: Option<StrId>,
}

/// A thread under one name and one set of [labels](crate::Profile::labels). A change of either starts a new row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Thread {
    pub process: ProcessId,
    pub tid: Option<u32>,
    pub name: StrId,
    pub labels: Option<LabelsId>,
}

impl Thread {
    /// One without labels.
    pub const fn new(process: ProcessId, tid: Option<u32>, name: StrId) -> Self {
        Self { process, tid, name, labels: None }
    }
}
