//! The functions of interpreted languages, in the same stack as native code.
//!
//! The recorder's BPF program copies a language's frames with each sample, and the [`Weaver`] puts them among the native
//! ones. All that is particular to a runtime is in its own folder.

#![forbid(unsafe_code)]

mod cpython;
mod weaver;

use std::path::Path;

pub use cpython::Layout as CpythonLayout;
use prof_model::Role;
use prof_symbols::Binary;
pub use weaver::Weaver;

/// Whether a file is an interpreter, and if so whether prof can read its frames.
pub fn role_of(binary: &Binary, path: &Path) -> Option<Role> {
    cpython::role_of(binary, path)
}

/// What a runtime's module makes of a copy, innermost first.
#[derive(Clone, Copy)]
enum Interpreted<'a> {
    Frame(Function<'a>, Option<u32>),
    /// One or more frames that could not be read.
    Unknown,
    /// The frames since the last of these are run by the native frame that holds this address on the stack.
    CalledFrom(u64),
}

/// Its qualified name and the path of its file, as they lie in the process.
#[derive(Clone, Copy)]
struct Function<'a> {
    name: Text<'a>,
    file: Option<Text<'a>>,
    first_line: u32,
}

/// Code points of one, two or four bytes each.
#[derive(Clone, Copy)]
struct Text<'a> {
    width: u8,
    bytes: &'a [u8],
}

impl Text<'_> {
    fn decode(self) -> String {
        let point = |bytes: &[u8]| bytes.iter().rfold(0, |point, &byte| point << 8 | u32::from(byte));
        let points = self.bytes.chunks_exact(self.width.clamp(1, 4).into()).map(point);
        points.map(|point| char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    }
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
