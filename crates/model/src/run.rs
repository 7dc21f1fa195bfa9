//! How and when a set of samples was taken.

use std::ops::Range;

use crate::Notice;
use crate::event::bare;

/// One recording or imported file. A merged profile has several.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// Empty if unknown, like the other strings.
    pub host: String,
    /// What was sampled, for people: a command, `all CPUs`, `process 42`.
    pub target: String,
    /// As perf names it: `cpu-clock`, `cycles`. Elapsed time is [`Run::WALL_CLOCK`].
    pub event: String,
    pub unit: Unit,
    /// Samples a second and CPU, if a frequency was asked for.
    pub frequency: Option<u64>,
    /// How the stacks were walked, if prof walked them.
    pub call_graph: Option<CallGraph>,
    /// The value of `kernel.perf_event_max_stack`.
    pub max_stack: Option<u32>,
    pub clock: Clock,
    /// When sampling began and ended.
    pub span: Option<Range<u64>>,
    /// Samples that the kernel or an overloaded recorder dropped.
    pub lost: u64,
    /// Times that the kernel paused sampling because it cost too much.
    pub throttled: u64,
    /// Samples of idle CPUs that were left out.
    pub idle: u64,
    /// How the recorded command ended, if it did so by itself and not with success.
    pub failure: Option<Failure>,
    /// Samples with different periods were summed into one row.
    pub uneven_periods: bool,
    /// The recorder did not get to close the recording.
    pub unfinished: bool,
    /// It stands for a time whose samples were taken and could not be written. `lost` counts them.
    pub is_gap: bool,
    pub notices: Vec<Notice>,
}

impl Run {
    /// The event of a run that holds waiting time as well as running time.
    pub const WALL_CLOCK: &str = "wall-clock";
    /// The event whose rows are waits, each with the stack that ended it on top of its own.
    pub const WAKEUPS: &str = "wakeups";
    /// The event of the bytes that were allocated during a recording.
    pub const HEAP_ALLOCATED: &str = "heap-allocated";
    /// That of the part which had not been freed by its end.
    pub const HEAP_HELD: &str = "heap-held";

    /// `None` if the run names no event.
    pub fn measure(&self) -> Option<Measure> {
        Measure::of(&self.event)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    Status(u8),
    /// By the numbers of Linux.
    Signal(u8),
}

/// What an event tells about a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// How long it ran.
    CpuTime,
    /// How long it ran or waited.
    WallTime,
    /// How often something happened in it.
    Occurrences,
}

impl Measure {
    /// By an event's name, as in [`Run::event`].
    pub fn of(event: &str) -> Option<Self> {
        match bare(event) {
            "" => None,
            "cpu-clock" | "task-clock" => Some(Self::CpuTime),
            Run::WALL_CLOCK => Some(Self::WallTime),
            _ => Some(Self::Occurrences),
        }
    }
}

/// From the earliest start to the latest end.
pub fn union_of_spans(spans: impl IntoIterator<Item = Range<u64>>) -> Option<Range<u64>> {
    spans.into_iter().reduce(|all, span| all.start.min(span.start)..all.end.max(span.end))
}

/// What a sample's period counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Unit {
    #[default]
    Events,
    Nanoseconds,
    Bytes,
}

/// Where times count from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Clock {
    /// From an unknown moment, such as a boot.
    #[default]
    Relative,
    /// From the Unix epoch.
    Unix,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallGraph {
    FramePointer,
    /// By call frame information, over a copy of this many bytes of the stack.
    Dwarf {
        dump_size: u32,
    },
    /// By call frame information, over a copy of the whole stack up to this many bytes. BPF makes the copy.
    Full {
        size: u32,
    },
}

impl CallGraph {
    /// The largest dump that the kernel takes.
    pub const LARGEST_DUMP: u32 = 65528;
    pub const FULL: Self = Self::Full { size: 1 << 20 };
    pub const SMALLEST_COPY: u32 = 4 << 10;
    /// The usual limit on a stack. Copying that much keeps interrupts off for milliseconds.
    pub const LARGEST_COPY: u32 = 8 << 20;
}
