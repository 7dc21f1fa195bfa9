//! Samples a live machine through Linux's perf events, and feeds [the pipeline](prof_pipeline).
//!
//! | Module | Job |
//! |---|---|
//! | `options`, `event` | What to record |
//! | `source` | Where records come from: perf events, tracefs, probes and BPF |
//! | `process` | What `/proc` says about a process |
//! | `machine` | Facts about this machine: limits, CPUs, clocks |
//!
//! [`Recorder`] feeds the pipeline from the kernel's rings. [`ThreadDump`] feeds it one stack of each thread.

mod duty_cycle;
mod error;
mod event;
mod launcher;
mod machine;
mod options;
mod process;
mod recorder;
#[cfg(feature = "replay")]
#[doc(hidden)]
pub mod replay;
mod source;
mod survey;
mod thread_dump;
mod tracks;

pub use error::Error;
pub use event::{Event, UnknownEvent};
pub use launcher::Launcher;
pub use options::{BesideWall, Mode, Options, Rate, Selector, Target, parse_cpu_list};
use prof_pipeline::SECOND;
pub use prof_runtimes::{Task, TaskKind, TaskList, Unlisted};
pub use recorder::Recorder;
pub use source::bpf::{BpfObstacle, bpf_obstacle};
pub use source::heap::VISIBLE_ALLOCATORS;
pub use source::listing::{EventList, list_events, parse_event};
pub use source::perf::{Refusal, Stopper};
pub use source::trace::Overrun;
pub use survey::{Ability, Survey, survey};
pub use thread_dump::{
    Awaited, AwaitedAs, DumpNotice, DumpedTasks, DumpedThread, SystemCall, ThreadDump, WhichThreads,
};
