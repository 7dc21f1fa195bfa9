//! `prof record` and `prof doctor`, sampling real processes through the real kernel.

#![cfg(test)]

#[path = "../support/mod.rs"]
pub mod support;

mod continuous;
mod endings;
mod fixture;
mod losses;
mod outputs;
mod perf_data;
mod pty;
mod starting;
mod storing;
mod targets;
mod terminal;
mod wall;
