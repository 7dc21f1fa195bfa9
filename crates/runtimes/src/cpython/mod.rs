//! CPython 3.9 to 3.14. `frames.h` is its part of the BPF program.

mod asyncio;
mod containers;
mod generated;
mod greenlet;
mod layout;
mod lines;
mod objects;
mod offsets;
mod parts;
mod scopes;
#[cfg(test)]
mod tests;
mod threads;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

pub(crate) use asyncio::Asyncio;
use generated::GeneratedCode;
use layout::Layout;
use objects::Objects;
use prof_model::{Language, Profile, Unsupported};
use prof_symbols::Binary;
use prof_unwind::{Caller, GeneratedFrame, StackStarter, Stuck, Walked};
use scopes::Sources;

use crate::counting::{self, Evaluator};
use crate::text::Text;
use crate::weaver::Interpreted;
use crate::{Build, Instance, Memory, Runtime, ThreadNames, Weaver};

pub(crate) struct CPython;

impl Runtime for CPython {
    fn language(&self) -> Language {
        Language::Python
    }

    fn recognise(&self, binary: &Arc<Binary>, path: &Path) -> Option<Result<Arc<dyn Build>, Unsupported>> {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default().trim_start_matches("lib");
        Some(match Layout::of(binary) {
            Some(layout) => layout.map(|layout| Arc::new(layout) as _),
            None if name.starts_with("pypy") => Err(Unsupported::Implementation),
            None if name.starts_with("python") && binary.exported("PyEval_EvalCode").is_some() => {
                Err(Unsupported::TooOld)
            }
            None => return None,
        })
    }

    fn attach_unread(&self, bias: u64) -> Option<Box<dyn Instance>> {
        Some(Box::new(GeneratedCode::new(bias)))
    }

    fn stack_starter(&self, binary: &Binary, path: &Path) -> Option<StackStarter> {
        greenlet::bootstrap(binary, path)
    }
}

impl Build for Layout {
    fn layout(&self, bias: u64) -> Option<crate::Layout> {
        Some(self.loaded_at(bias))
    }

    fn attach(self: Arc<Self>, bias: u64, memory: Arc<dyn Memory>) -> Box<dyn Instance> {
        let (generated, sources) = (GeneratedCode::new(bias), Sources::default());
        Box::new(Interpreter { layout: self, bias, memory, generated, sources, evaluator: OnceCell::new() })
    }
}

/// Each copy describes all of its frames, so no sample needs the memory of the process later.
struct Interpreter {
    layout: Arc<Layout>,
    bias: u64,
    memory: Arc<dyn Memory>,
    generated: GeneratedCode,
    sources: Sources,
    evaluator: OnceCell<Evaluator>,
}

impl Interpreter {
    /// Until 3.11, nothing on the C stack says which call of the evaluator runs a frame.
    fn with_calls<'a>(&self, frames: &[Interpreted<'a>], walked: &[Walked]) -> Vec<Interpreted<'a>> {
        let runs = frames.split(|item| matches!(item, Interpreted::CalledFrom(_)));
        let runs: Vec<&[Interpreted<'a>]> = runs.filter(|run| !run.is_empty()).collect();
        let is_walk_whole = walked.iter().all(|it| it.reached().is_some_and(|frame| frame.stack_pointer.is_some()));
        let are_whole = is_walk_whole && !matches!(runs.last(), Some([.., Interpreted::Unknown]));
        let evaluator = self.evaluator.get_or_init(|| self.layout.evaluator().loaded_at(self.bias));
        counting::pair(&runs, &evaluator.calls(walked, |_| false), are_whole)
    }
}

impl Instance for Interpreter {
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        self.generated.step(frame)
    }

    fn name_threads(&mut self, threads: &mut ThreadNames, memory: &dyn Memory) {
        threads::name(&Objects::new(&self.layout, self.bias, memory), threads);
    }

    fn weave(&mut self, copy: &[u8], walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        let mut frames = parts::frames(copy, self.layout.minor_version);
        let names: Vec<Option<String>>;
        if self.layout.has_frame_objects() && !frames.is_empty() {
            let qualified_name = |item: &Interpreted<'_>| match item {
                Interpreted::Frame(function, _) => self.sources.qualified_name(function, &*self.memory),
                _ => None,
            };
            names = frames.iter().map(qualified_name).collect();
            for (item, name) in frames.iter_mut().zip(&names) {
                if let (Interpreted::Frame(function, _), Some(name)) = (item, name) {
                    function.name = Text::utf8(name.as_bytes());
                }
            }
            frames = self.with_calls(&frames, walked);
        }
        weaver.weave(Language::Python, &frames, walked, profile);
    }
}
