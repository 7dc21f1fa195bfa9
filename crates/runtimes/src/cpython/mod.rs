//! CPython 3.9 to 3.14. `frames.h` is its part of the BPF program.

mod asyncio;
mod containers;
mod generated;
mod greenlet;
mod layout;
mod lines;
mod objects;
mod offsets;
mod scopes;
#[cfg(test)]
mod tests;
mod threads;

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;

pub(crate) use asyncio::Asyncio;
use foldhash::HashMap;
use generated::GeneratedCode;
use layout::Layout;
use objects::Objects;
use prof_model::{Language, Profile, Unsupported};
use prof_symbols::Binary;
use prof_unwind::copy::parts;
use prof_unwind::{Caller, GeneratedFrame, StackStarter, Stuck, Walked};
use scopes::Sources;

use crate::counting::{self, Evaluator};
use crate::text::Text;
use crate::weaver::{Function, Interpreted};
use crate::{Build, Instance, Memory, Runtime, ThreadNames, Weaver};

/// As in `runtime.h`.
const ID: u8 = 1;

/// The kinds of the parts that `frames.h` writes.
mod kind {
    /// The address of its code, and how far into that it is.
    pub(super) const FRAME: u8 = 0;
    pub(super) const UNKNOWN_FRAMES: u8 = 1;
    /// An address in the native frame that runs the frames before this.
    pub(super) const CALLED_FROM: u8 = 2;
    /// The address of some code, and its first line. The next three describe it.
    pub(super) const CODE: u8 = 3;
    pub(super) const CODE_NAME: u8 = 4;
    pub(super) const CODE_FILE: u8 = 5;
    pub(super) const CODE_LINES: u8 = 6;
    /// The frames since the last `CALLED_FROM` turned out not to be live.
    pub(super) const STALE_FRAMES: u8 = 7;
    /// As `FRAME`, for one that shares the call of the evaluator before it.
    pub(super) const SUSPENDED_FRAME: u8 = 8;
}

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
        let mut frames = frames(copy, self.layout.minor_version);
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

#[derive(Default)]
struct Code<'a> {
    first_line: u32,
    name: Option<Text<'a>>,
    file: Option<Text<'a>>,
    lines: &'a [u8],
}

/// An address stands for a code object only within one copy, where the object is described before its first frame.
fn frames(copy: &[u8], minor_version: u8) -> Vec<Interpreted<'_>> {
    let (mut frames, mut codes, mut described) = (Vec::new(), HashMap::<u64, Code<'_>>::default(), 0);
    let mut has_subinterpreters = false;
    // `with_calls` finds its address.
    let own_call = (minor_version < layout::FIRST_WITH_INLINE_FRAMES).then_some(Interpreted::CalledFrom(0));
    for part in parts(copy).filter(|part| part.runtime == ID) {
        let text =
            Some(Text { width: part.number as u8, bytes: part.bytes }).filter(|text| matches!(text.width, 1 | 2 | 4));
        match part.kind {
            kind::CODE => {
                described = part.address;
                codes.insert(described, Code { first_line: part.number, ..Code::default() });
            }
            kind::CODE_NAME => codes.entry(described).or_default().name = text,
            kind::CODE_FILE => codes.entry(described).or_default().file = text,
            kind::CODE_LINES => codes.entry(described).or_default().lines = part.bytes,
            kind::FRAME | kind::SUSPENDED_FRAME => {
                let frame = codes.entry(part.address).or_default().frame(minor_version, part.number.cast_signed());
                if part.kind == kind::FRAME {
                    frames.extend(frame.into_iter().chain(own_call));
                } else if let Some(call) = frames.pop() {
                    frames.extend(frame.into_iter().chain([call]));
                }
            }
            kind::UNKNOWN_FRAMES => frames.extend([Interpreted::Unknown].into_iter().chain(own_call)),
            kind::STALE_FRAMES => {
                let sound = frames.iter().rposition(|item| matches!(item, Interpreted::CalledFrom(_)));
                frames.truncate(sound.map_or(0, |last| last + 1));
                frames.push(Interpreted::Unknown);
            }
            kind::CALLED_FROM => {
                has_subinterpreters |= part.number > 1;
                frames.push(Interpreted::CalledFrom(part.address));
            }
            _ => {}
        }
    }
    if has_subinterpreters {
        frames = in_stack_order(&frames);
    }
    frames.dedup_by(|one, next| matches!((one, next), (Interpreted::Unknown, Interpreted::Unknown)));
    frames
}

/// Interpreters are listed by their age, and may call each other in any order.
fn in_stack_order<'a>(frames: &[Interpreted<'a>]) -> Vec<Interpreted<'a>> {
    let mut calls: Vec<_> = frames.split_inclusive(|item| matches!(item, Interpreted::CalledFrom(_))).collect();
    calls.sort_by_key(|call| match call.last() {
        Some(&Interpreted::CalledFrom(address)) => address,
        _ => u64::MAX,
    });
    calls.concat()
}

impl<'a> Code<'a> {
    fn frame(&self, minor_version: u8, instruction: i32) -> Option<Interpreted<'a>> {
        let Some(name) = self.name else { return Some(Interpreted::Unknown) };
        // From 3.13, a frame that no source describes stands under a constructor, to check what that returns.
        let is_shim = self.first_line == 0 && name.bytes == b"__init__";
        let line = lines::line_at(minor_version, self.lines, self.first_line, instruction);
        (!is_shim).then_some(Interpreted::Frame(Function { name, file: self.file, first_line: self.first_line }, line))
    }
}
