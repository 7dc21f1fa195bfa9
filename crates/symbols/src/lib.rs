//! Names for addresses in ELF files, the kernel and JIT code.
//!
//! | Where | What |
//! |---|---|
//! | [`Root`], [`open_regular`] | Opening files that a profiled process controls |
//! | [`Binary`] | One ELF file: its segments, sections and symbols |
//! | [`DebugSearch`] | Where separate debug files are looked for |
//! | [`BinaryNames`] | The functions at an address of a binary, inlined ones included |
//! | [`KernelNames`] | The same for the kernel, its modules and BPF programs |
//! | [`JitNames`] | The same for code that a runtime generated |
//! | [`Functions`] | From the name of a function to its addresses, for probes |
//! | [`GoTable`], [`GoModule`] | What even a stripped Go binary says of itself |
//! | [`name_afterwards`] | Names for a finished recording |
//! | [`inspect`] | What a binary offers a profiler |
//!
//! Files are never mapped, and are read in pieces as addresses ask for them: one that shrinks cannot
//! fault, and one with gigabytes of debug information costs only what was sampled.

#![forbid(unsafe_code)]

mod afterwards;
mod binary_names;
mod cache;
mod dwarf;
mod elf;
mod error;
mod extent;
mod functions;
mod go;
mod inspect;
mod jit;
mod kernel;
mod root;
mod search;
mod spelling;
mod vdso;

use std::num::NonZeroU32;
use std::sync::Arc;

use prof_model::{Profile, Symbol};

pub use afterwards::{Lacking, name_afterwards};
pub use binary_names::BinaryNames;
pub use elf::{Binary, Section};
pub use error::BinaryError;
pub use functions::{Entry, Functions};
pub use go::{GoFrame, GoModule, GoTable, GoVersion};
pub use inspect::{BinaryReport, inspect};
pub use jit::JitNames;
pub use kernel::{KernelNames, kernel_build_id};
pub use root::{Root, open_regular};
pub use search::DebugSearch;

/// An address as the linker assigned it: a runtime address less the [load bias](Binary::load_bias).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ElfAddress(pub u64);

/// A function as every output spells it, and the line that it was running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub function: Arc<str>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// The line on which the function is declared.
    pub start_line: Option<NonZeroU32>,
}

impl Name {
    pub fn in_profile(&self, profile: &mut Profile) -> Symbol {
        let name = profile.intern(&self.function);
        let file = self.file.as_ref().map(|file| profile.intern(file));
        Symbol { file, line: self.line, start_line: self.start_line, ..Symbol::named(name) }
    }

    fn bare(function: Arc<str>) -> Self {
        Self { function, file: None, line: None, start_line: None }
    }
}
