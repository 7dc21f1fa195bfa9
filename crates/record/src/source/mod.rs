//! Where records come from, and the collector that orders them and counts what is lost.

mod batch;
pub(crate) mod bpf;
mod collector;
pub(crate) mod heap;
pub(crate) mod listing;
pub(crate) mod perf;
pub(crate) mod perf_data;
mod runtimes;
pub(crate) mod sleepers;
pub(crate) mod trace;

#[cfg(feature = "replay")]
pub(crate) use batch::Batch;
pub(crate) use collector::Queue;
