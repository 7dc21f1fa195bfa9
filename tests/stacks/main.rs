//! Stacks and names of programs whose call trees are known, sampled through the real kernel.

#![cfg(test)]

#[path = "../support/mod.rs"]
pub mod support;

mod binaries;
mod depth;
mod fixture;
mod full;
mod hostile;
mod python;
mod roots;
mod runtimes;
mod verdict;
mod walks;
