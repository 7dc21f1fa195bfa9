//! Stacks and names of programs whose call trees are known, sampled through the real kernel.

#![cfg(test)]

#[path = "../support/mod.rs"]
pub mod support;

mod annotate;
mod binaries;
mod cache;
mod depth;
mod fixture;
mod full;
mod go;
mod hostile;
mod java;
mod node;
mod php;
mod python;
mod roots;
mod ruby;
mod runtimes;
mod stripped;
mod verdict;
mod waiters;
mod walks;
