//! The functions of managed languages, in the same stack as native code.
//!
//! A runtime is one folder and one line of the registry, and has three lifetimes: a [`Runtime`] recognises a file, a
//! [`Build`] is what is known of that file, and an [`Instance`] what is known of one process.
//!
//! What a process may change before prof looks is copied within the sample, by the runtime's part of the BPF program
//! (`registry.h`). All else is read through [`Memory`], so a sample replays without its process.

#![forbid(unsafe_code)]

mod cpython;
mod layout;
mod memory;
mod text;
mod weaver;

use std::path::Path;
use std::sync::Arc;

pub use layout::{Layout, LayoutWords};
pub use memory::Memory;
use prof_model::{Language, Profile, Role, Unsupported};
use prof_symbols::Binary;
use prof_unwind::Walked;
pub use weaver::Weaver;

static REGISTRY: &[&dyn Runtime] = &[&cpython::CPython];

/// A runtime has more code than this, and nine files in ten have less.
pub const LEAST_CODE: u64 = 1 << 20;

trait Runtime: Sync {
    fn language(&self) -> Language;

    /// Gives `None` for a file that is not this runtime.
    fn recognise(&self, binary: &Arc<Binary>, path: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>>;
}

/// One binary of a runtime, whichever processes have it loaded.
pub trait Build: Send + Sync {
    /// What its part of the BPF program must know of a process, if it has such a part.
    fn layout(&self, _bias: u64) -> Option<Layout> {
        None
    }

    fn attach(self: Arc<Self>, bias: u64, memory: Arc<dyn Memory>) -> Box<dyn Instance>;
}

/// A runtime in one process.
pub trait Instance {
    /// Puts the frames that were copied with a sample among those that were walked, which go from leaf to root.
    fn weave(&mut self, _copy: &[u8], _walked: &mut Vec<Walked>, _: &mut Weaver, _: &mut Profile) {}

    /// The handles that it holds are of a profile that has been cut off.
    fn forget_profile(&mut self) {}
}

/// A file that holds a runtime.
#[derive(Clone)]
pub struct Recognised {
    pub language: Language,
    pub build: Result<Arc<dyn Build>, Unsupported>,
}

impl Recognised {
    pub fn role(&self) -> Role {
        match self.build {
            Ok(_) => Role::Interpreter(self.language),
            Err(unsupported) => Role::UnreadInterpreter(self.language, unsupported),
        }
    }
}

pub fn recognise(binary: &Arc<Binary>, path: &Path) -> Option<Recognised> {
    REGISTRY.iter().find_map(|it| Some(Recognised { language: it.language(), build: it.recognise(binary, path)? }))
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
