//! `prof fold`, `flame`, `report` and `diff`, and the flags that select samples.
//!
//! The golden files are in `snapshots/`. `INSTA_UPDATE=always cargo test --test draw` refreshes them.

#![cfg(test)]

mod absolute;
mod diff;
mod fixture;
mod flame;
mod fold;
mod outputs;
mod owners;
mod python;
mod report;
mod select;
#[path = "../support/mod.rs"]
pub mod support;
