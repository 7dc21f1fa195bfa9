//! Turns the kernel's records, in order of time, into a [`Profile`](prof_model::Profile). It needs no privilege, so it
//! can be replayed.
//!
//! | Where | What |
//! |---|---|
//! | [`records`] | The kernel's records, as plain data |
//! | [`Batch`] | Their order |
//! | [`files`] | The file behind a mapping |
//! | [`Pipeline`] | Processes, address spaces and waits; from a record to a row |
//! | [`Naming`] | From frames to names, on a thread of its own |
//! | [`PerfData`] | A file of perf's as a source of records |
//! | [`host`] | What is known of this machine without privilege |

mod batch;
pub mod files;
pub mod host;
mod naming;
mod perf_data;
mod pipeline;
pub mod records;

pub use batch::Batch;
pub use naming::Naming;
pub use perf_data::{PerfData, PerfDataError};
pub use pipeline::{Consumers, Pipeline, Settings, TrackSettings, Walking};

/// Times are in nanoseconds.
pub const SECOND: u64 = 1_000_000_000;

/// A program that runs again and again, such as a compiler, stays open and parsed for this long between runs.
const UNUSED_FILE_LIFETIME: u64 = 30 * SECOND;
const MOST_UNUSED_FILES: usize = 256;

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
