//! Works out figures from a profile, for every output alike.

pub mod calls;
pub mod diff;
pub(crate) mod innermost;
mod interpreted;
pub(crate) mod lengths;
pub(crate) mod own_code;
pub mod report;
pub mod select;
pub mod size;
pub(crate) mod threads;
pub mod tree;
pub(crate) mod verdict;
pub(crate) mod weight;
