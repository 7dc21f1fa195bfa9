//! Samples stacks through Linux's perf events and turns them into a [`Profile`](prof_model::Profile).
//!
//! | Module | Job |
//! |---|---|
//! | `os` | Every system call: events, rings, `/proc`, mapped files |
//! | `records` | The kernel's records, parsed and put in order of time |
//! | `pipeline` | Processes, address spaces and waits; from a record to a row |
//! | `unwind` | From registers, a dump and a chain to frames |
//! | `naming` | From frames to names, on a thread of its own |
//!
//! [`Recorder`] feeds the pipeline from the kernel, and [`PerfData`] from a file of perf's.

mod error;
mod event;
mod naming;
mod options;
mod os;
mod perf_data;
mod pipeline;
mod recorder;
mod records;
#[cfg(feature = "replay")]
#[doc(hidden)]
pub mod replay;
mod survey;
mod unwind;

pub use error::Error;
pub use event::{Event, UnknownEvent};
pub use options::{LARGEST_DUMP, Options, Rate, Target, parse_cpu_list};
pub use os::{Refusal, Stopper};
pub use perf_data::{PerfData, PerfDataError};
pub use recorder::Recorder;
pub use survey::{Ability, Survey, survey};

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
