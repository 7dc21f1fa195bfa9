//! `prof record` and `prof doctor`, sampling real processes through the real kernel.

#![cfg(test)]

#[path = "../support/mod.rs"]
pub mod support;

mod cargo;
mod collector;
mod continuous;
mod decisions;
mod disk;
mod endings;
mod events;
mod fixture;
mod hangs;
mod hangups;
mod heap;
mod kernels;
mod labels;
mod losses;
mod naming;
mod outputs;
mod perf_data;
mod probes;
mod progress;
mod pty;
mod scheduler;
mod short;
mod starting;
mod storing;
mod tail;
mod targets;
mod terminal;
mod wall;
