//! CRuby 3.1 to 4.0. `frames.h` is its part of the BPF program.

mod layout;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use layout::Layout;
use prof_model::{Language, Profile, Unsupported};
use prof_symbols::Binary;
use prof_unwind::{Caller, GeneratedFrame, Stuck, Walked};

use crate::frame_list::{Described, Dialect, FrameList};
use crate::frameless::{call_from, return_slots, return_through};
use crate::{Build, Instance, Memory, Runtime, Weaver};

/// Its id is as in `runtime.h`.
const RUBY: Dialect = Dialect { id: 4, language: Language::Ruby, qualified_name };

/// YJIT's code saves three registers as it is entered, and a few more around some calls. It has no other locals.
const MOST_COMPILED_WORDS: u64 = 24;

pub(crate) struct Ruby;

impl Runtime for Ruby {
    fn language(&self) -> Language {
        Language::Ruby
    }

    fn recognise(&self, binary: &Arc<Binary>, path: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>> {
        path.file_name()?.to_string_lossy().contains("ruby").then_some(())?;
        Some(Layout::of(binary)?.map(|layout| Arc::new(layout) as _))
    }
}

impl Build for Layout {
    fn layout(&self, bias: u64) -> Option<crate::Layout> {
        Some(self.loaded_at(bias))
    }

    fn attach(self: Arc<Self>, bias: u64, _: Arc<dyn Memory>) -> Box<dyn Instance> {
        let mut frames = FrameList::new(&RUBY, self.evaluator.loaded_at(bias));
        frames.literals = Some((self.binary.clone(), bias));
        Box::new(Interpreter { bias, frames })
    }
}

struct Interpreter {
    bias: u64,
    frames: FrameList,
}

impl Instance for Interpreter {
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        let mut slots = return_slots(frame, MOST_COMPILED_WORDS);
        let slot = slots.find(|&slot| call_from(frame, slot, self.bias).is_some())?;
        let caller = return_through(frame, slot)?;
        self.frames.compiled_callers.insert(caller.address.next());
        Some(Ok(caller))
    }

    fn weave(&mut self, copy: &[u8], walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        self.frames.weave(copy, walked, weaver, profile);
    }
}

/// A method that is defined outside any class belongs to `Object`. The name of a class inside an anonymous one begins
/// with an address, which differs between processes.
fn qualified_name(function: &Described<'_>) -> Vec<u8> {
    match function.class {
        None | Some((b"Object", b'#') | ([b'#', ..], _)) => function.name.to_vec(),
        Some((class, joint)) => [class, &[joint], &function.name].concat(),
    }
}
