//! Names in binaries that each test builds from `sources/`.

#![cfg(test)]

mod debug_files;
mod debuginfod;
mod dwarf;
mod fixture;
mod hostile;
mod jit;
mod roots;
mod symbols;
