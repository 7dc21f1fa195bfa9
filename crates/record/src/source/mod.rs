//! Where records come from, and the collector that orders them and counts what is lost.

pub(crate) mod bpf;
mod collector;
pub(crate) mod heap;
pub(crate) mod listing;
mod pace;
pub(crate) mod perf;
mod runtimes;
pub(crate) mod sleepers;
pub(crate) mod trace;

pub(crate) use collector::{Occasion, Queue};
