//! Samples stacks through Linux's perf events and turns them into a [`Profile`](prof_model::Profile).
//!
//! | Module | Job |
//! |---|---|
//! | `records` | The kernel's records, as plain data |
//! | `source` | Where they come from: perf events, tracefs, BPF or a `perf.data`; and their order |
//! | `process` | What is read about a live process: threads, mapped files, JIT maps |
//! | `machine` | Facts about this machine: limits, CPUs, clocks |
//! | `pipeline` | Processes, address spaces and waits; from a record to a row |
//! | `unwind` | From registers, a dump and a chain to frames |
//! | `interpreter` | Python's frames, among the native ones |
//! | `naming` | From frames to names, on a thread of its own |
//!
//! [`Recorder`] feeds the pipeline from the kernel, and [`PerfData`] from a file of perf's. [`ThreadDump`]
//! feeds it one stack of each thread.

mod error;
mod event;
mod files;
mod host;
mod interpreter;
mod machine;
mod naming;
mod options;
mod pipeline;
mod process;
mod recorder;
mod records;
#[cfg(feature = "replay")]
#[doc(hidden)]
pub mod replay;
mod source;
mod survey;
mod thread_dump;
mod unwind;

pub use error::Error;
pub use event::{Event, UnknownEvent};
pub use options::{Options, Rate, Target, parse_cpu_list};
pub use recorder::Recorder;
pub use source::bpf::{BpfObstacle, bpf_obstacle};
pub use source::listing::{EventList, list_events, parse_event};
pub use source::perf::{Refusal, Stopper};
pub use source::perf_data::{PerfData, PerfDataError};
pub use source::trace::Overrun;
pub use survey::{Ability, Survey, survey};
pub use thread_dump::{Awaited, AwaitedAs, DumpedThread, SystemCall, ThreadDump};

/// Times are in nanoseconds.
const SECOND: u64 = 1_000_000_000;

/// A program that runs again and again, such as a compiler, stays open and parsed for this long between runs.
const UNUSED_FILE_LIFETIME: u64 = 30 * SECOND;
const MOST_UNUSED_FILES: usize = 256;

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
