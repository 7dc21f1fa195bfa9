//! Tasks that are on no thread, such as goroutines, which only their scheduler knows of.
//!
//! They are read once, from a process that runs on. A [`Scheduler`] lists them; where prof has none, `signs` tells that
//! they are there.

mod signs;

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use prof_model::{FrameId, Profile, StackId};
use prof_symbols::Binary;
use prof_unwind::CodeAddress;
pub use signs::Signs;

use crate::{Memory, Weaver};

static SCHEDULERS: &[&dyn Scheduler] = &[&crate::cpython::Asyncio, &crate::go::Go, &crate::hotspot::VirtualThreads];

pub(crate) trait Scheduler: Sync {
    /// Is asked of every process, and gives `None` for one that does not have this scheduler.
    fn list(&self, process: &LiveProcess<'_>, stacks: &mut dyn TaskStacks) -> Option<TaskList>;
}

pub struct LiveProcess<'a> {
    /// Those of which it has code mapped.
    pub files: &'a [LoadedFile<'a>],
    pub memory: &'a dyn Memory,
}

pub struct LoadedFile<'a> {
    pub binary: Arc<Binary>,
    pub path: &'a Path,
    pub bias: u64,
}

/// Where the frames and stacks of one process's tasks are made.
pub trait TaskStacks {
    /// For an address in the process. The frame is named later, as those of threads are.
    fn native(&mut self, address: CodeAddress) -> FrameId;

    /// For the frames of interpreted functions, and for markers.
    fn weaver(&mut self) -> (&mut Weaver, &mut Profile);

    /// `frames` go from the leaf to the root.
    fn stack(&mut self, frames: &[FrameId]) -> Option<StackId>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum TaskKind {
    Goroutine,
    Asyncio,
    Greenlet,
    VirtualThread,
    Promise,
    RubyFiber,
    PhpFiber,
    Tokio,
    ErlangProcess,
}

#[derive(Clone, Debug)]
pub struct TaskList {
    pub kind: TaskKind,
    pub tasks: Vec<Task>,
    /// Why some or all are missing.
    pub unlisted: Option<Unlisted>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unlisted {
    /// prof reads no tasks of this kind.
    Kind,
    /// Such as `Go 1.19`, and `Go 1.23 to 1.26`.
    Version { found: String, known: &'static str },
    /// The build is of a known version, and does not keep them where that does.
    Layout,
    /// The memory of the process could not be read.
    Memory,
    /// They started and ended so fast that their list could not be read to its end.
    Changing,
    /// The list ends at this limit.
    TooMany(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Task {
    /// What its runtime calls it: `17`, or `Task-3`.
    pub name: String,
    /// What it does or waits for, in its runtime's words: `running`, or `chan receive`.
    pub state: Cow<'static, str>,
    /// Such tasks are shown first.
    pub waits_for_lock: bool,
    /// The address of the lock, channel or future that it waits for.
    pub awaited: Option<u64>,
    /// It has waited for up to so long.
    pub waited: Option<Duration>,
    /// The thread that it is on, by the id that the process knows that by.
    pub thread: Option<u32>,
    pub stack: Option<StackId>,
    /// The call that started it.
    pub creator: Option<FrameId>,
    /// It moved each time that it was read, so it has no stack.
    pub moved: bool,
}

impl TaskList {
    pub fn unlisted(kind: TaskKind, why: Unlisted) -> Self {
        Self { kind, tasks: Vec::new(), unlisted: Some(why) }
    }
}

pub fn list_tasks(process: &LiveProcess<'_>, stacks: &mut dyn TaskStacks) -> Vec<TaskList> {
    SCHEDULERS.iter().filter_map(|scheduler| scheduler.list(process, stacks)).collect()
}
