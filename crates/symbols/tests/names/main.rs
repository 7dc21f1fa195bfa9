//! Names in binaries that each test builds from `sources/`.

#![cfg(test)]

mod against_addr2line;
mod debug_files;
mod debuginfod;
mod dwarf;
mod fixture;
mod hostile;
mod jit;
mod roots;
#[path = "../../../../tests/support/skip.rs"]
pub mod skip;
mod symbols;
