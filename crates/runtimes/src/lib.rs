//! The functions of managed languages, in the same stack as native code.
//!
//! A runtime is one folder and one line of the registry, and has three lifetimes: a [`Runtime`] recognises a file, a
//! [`Build`] is what is known of that file, and an [`Instance`] what is known of one process.
//!
//! What a process may change before prof looks is copied within the sample, by the runtime's part of the BPF program
//! (`registry.h`). All else is read through [`Memory`], so a sample replays without its process.
//!
//! A runtime that generates code has a say in the walk itself: it is asked to [step](Instance::step) over each frame of
//! such code. What no runtime claims is [`ListedCode`].
//!
//! Tasks that are on no thread have a seam of their own, [`list_tasks`].

#![forbid(unsafe_code)]

mod counting;
mod cpython;
mod frame_list;
mod frameless;
mod go;
mod hotspot;
mod layout;
mod listed;
mod machine_code;
mod memory;
mod php;
#[cfg(test)]
mod replay;
mod ruby;
#[cfg(test)]
#[allow(dead_code, unreachable_pub, reason = "it serves the tests of several crates")]
#[path = "../../../tests/support/skip.rs"]
mod skip;
mod tasks;
mod text;
mod v8;
mod variable;
mod weaver;

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use foldhash::HashMap;
pub use layout::{Layout, LayoutWords};
pub use listed::{ListedCode, PerfMap};
pub use memory::Memory;
use prof_model::{FrameId, Language, Notice, Profile, Role, Unsupported};
use prof_symbols::Binary;
use prof_unwind::{Caller, GeneratedFrame, StackStarter, Stuck, Walked};
pub use tasks::{LiveProcess, LoadedFile, Signs, Task, TaskKind, TaskList, TaskStacks, Unlisted, list_tasks};
pub use weaver::Weaver;

static REGISTRY: &[&dyn Runtime] = &[&cpython::CPython, &hotspot::HotSpot, &v8::V8, &php::Php, &ruby::Ruby];

/// A runtime has more code than this, and nine files in ten have less.
pub const LEAST_CODE: u64 = 1 << 20;

trait Runtime: Sync {
    fn language(&self) -> Language;

    /// Gives `None` for a file that is not this runtime.
    fn recognise(&self, binary: &Arc<Binary>, path: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>>;

    /// For a build whose frames cannot be read, and whose generated code can still be crossed.
    fn attach_unread(&self, _bias: u64) -> Option<Box<dyn Instance>> {
        None
    }

    /// For a library of this language that makes stacks of its own.
    fn stack_starter(&self, _: &Binary, _: &Path) -> Option<StackStarter> {
        None
    }
}

/// One binary of a runtime, whichever processes have it loaded.
pub trait Build: Send + Sync {
    /// What its part of the BPF program must know of a process, if it has such a part.
    fn layout(&self, _bias: u64) -> Option<Layout> {
        None
    }

    /// Generated code that is part of the file. A sample with the runtime's parts is walked through it by frame
    /// pointers, and the callers that this skips are put back when those parts are woven in.
    fn embedded_code(&self) -> Range<u64> {
        0..0
    }

    fn attach(self: Arc<Self>, bias: u64, memory: Arc<dyn Memory>) -> Box<dyn Instance>;
}

/// A runtime in one process.
pub trait Instance {
    /// Comes after each batch of samples, if the process is live.
    fn tend(&mut self) -> Needs {
        Needs::default()
    }

    /// Comes before the walk of a sample. Generated code that it claims, it also [names](Self::name).
    fn claim(&mut self, _time: u64, _: &mut Weaver, _: &mut Profile) -> Option<Claim> {
        None
    }

    /// As [`Stepper::step`](prof_unwind::Stepper::step), for any generated code of the process.
    fn step(&mut self, _: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        None
    }

    /// Gives the frames that the walk has found in claimed code their functions.
    fn name(&mut self, _walked: &mut Vec<Walked>, _: &mut Weaver, _: &mut Profile) {}

    /// Puts the frames that were copied with a sample among those that were walked, which go from leaf to root.
    fn weave(&mut self, _copy: &[u8], _walked: &mut Vec<Walked>, _: &mut Weaver, _: &mut Profile) {}

    /// Whether that replaces every frame of generated code, so that no address of one needs a frame of its own.
    fn weaves_generated_code(&self) -> bool {
        false
    }

    /// Replaces the kernel's names with its own, for `prof stacks`, which can read any process.
    fn name_threads(&mut self, _: &mut ThreadNames, _: &dyn Memory) {}

    /// The handles that it holds are of a profile that has been cut off.
    fn forget_profile(&mut self) {}
}

#[derive(Default)]
pub struct Needs {
    /// How many nanoseconds a sample may wait to be walked, if the process soon forgets what it means.
    pub patience: Option<u64>,
    pub notice: Option<Notice>,
}

/// Ids are those that the process knows its threads by.
pub struct ThreadNames {
    pub by_id: HashMap<u32, String>,
    /// The thread that has the id of the process.
    pub first: Option<u32>,
}

/// Generated code that a runtime knows without a list.
pub struct Claim {
    pub addresses: Range<u64>,
    /// What the walk gives for each of them.
    pub unknown: FrameId,
}

/// A file that holds a runtime.
#[derive(Clone)]
pub struct Recognised {
    pub language: Language,
    pub build: Result<Arc<dyn Build>, Unsupported>,
    runtime: &'static dyn Runtime,
}

impl Recognised {
    pub fn attach(&self, bias: u64, memory: Arc<dyn Memory>) -> Option<Box<dyn Instance>> {
        match &self.build {
            Ok(build) => Some(build.clone().attach(bias, memory)),
            Err(_) => self.runtime.attach_unread(bias),
        }
    }

    pub fn role(&self) -> Role {
        match self.build {
            Ok(_) => Role::Interpreter(self.language),
            Err(unsupported) => Role::UnreadInterpreter(self.language, unsupported),
        }
    }
}

pub fn recognise(binary: &Arc<Binary>, path: &Path) -> Option<Recognised> {
    REGISTRY.iter().find_map(|&runtime| {
        Some(Recognised { language: runtime.language(), build: runtime.recognise(binary, path)?, runtime })
    })
}

pub fn stack_starter(binary: &Binary, path: &Path) -> Option<StackStarter> {
    REGISTRY.iter().find_map(|runtime| runtime.stack_starter(binary, path))
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
