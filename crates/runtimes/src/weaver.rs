//! Makes the frames of a runtime's functions, and puts them among the native frames that run them.

use std::num::NonZeroU32;

use foldhash::HashMap;
use prof_model::{FrameId, Language, Marker, ModuleId, Profile, StrId, Symbol};
use prof_unwind::Walked;

use crate::text::Text;

/// What a runtime that keeps a list of frames makes of a copy, innermost first.
#[derive(Clone, Copy)]
pub(crate) enum Interpreted<'a> {
    Frame(Function<'a>, Option<u32>),
    /// A function of the language that is native code, and so has no source.
    Builtin(Text<'a>),
    /// One or more frames that could not be read.
    Unknown,
    /// The frames since the last of these are run by the native frame that holds this address on the stack.
    CalledFrom(u64),
}

/// Its qualified name and the path of its file, as they lie in the process.
#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub name: Text<'a>,
    pub file: Option<Text<'a>>,
    pub first_line: u32,
}

/// It holds frames of one profile, for all processes.
#[derive(Default)]
pub struct Weaver {
    modules: HashMap<Language, ModuleId>,
    /// By their language and the bytes of their texts.
    functions: HashMap<Box<[u8]>, (StrId, Option<StrId>)>,
    frames: HashMap<Box<[Symbol]>, FrameId>,
    key: Vec<u8>,
}

impl Weaver {
    /// `walked` goes from the leaf to the root.
    pub(crate) fn weave(
        &mut self,
        language: Language,
        frames: &[Interpreted<'_>],
        walked: &mut Vec<Walked>,
        profile: &mut Profile,
    ) {
        let (mut calls, mut run) = (Vec::new(), Vec::new());
        for &item in frames {
            match item {
                Interpreted::Frame(function, line) => run.push(self.function(language, function, line, profile)),
                Interpreted::Builtin(name) => {
                    let symbol = Symbol::named(profile.intern(&name.decode()));
                    run.push(self.frame(language, &[symbol], profile));
                }
                Interpreted::Unknown => run.push(self.unknown(language, profile)),
                Interpreted::CalledFrom(address) => calls.push((Some(address), std::mem::take(&mut run))),
            }
        }
        calls.extend((!run.is_empty()).then_some((None, run)));
        if !calls.is_empty() {
            *walked = interleave(walked, &calls, || self.unknown(language, profile));
        }
    }

    pub(crate) fn function(
        &mut self,
        language: Language,
        function: Function<'_>,
        line: Option<u32>,
        profile: &mut Profile,
    ) -> FrameId {
        let symbol = Symbol { line, ..self.symbol(language, function, profile) };
        self.frame(language, &[symbol], profile)
    }

    fn symbol(&mut self, language: Language, function: Function<'_>, profile: &mut Profile) -> Symbol {
        self.key.clear();
        self.key.push(language as u8);
        for text in [Some(function.name), function.file].into_iter().flatten() {
            self.key.push(text.width);
            self.key.extend(text.bytes.len().to_ne_bytes());
            self.key.extend(text.bytes);
        }
        let (name, file) = self.functions.get(self.key.as_slice()).copied().unwrap_or_else(|| {
            let (name, path) = (function.name.decode(), function.file.map(|file| file.decode()));
            let name = language.spell(&name, path.as_deref().unwrap_or("<unknown>"));
            let names = (profile.intern(&name), path.map(|path| profile.intern(&path)));
            *self.functions.entry(self.key.as_slice().into()).or_insert(names)
        });
        Symbol { file, start_line: NonZeroU32::new(function.first_line), ..Symbol::named(name) }
    }

    pub(crate) fn unknown(&mut self, language: Language, profile: &mut Profile) -> FrameId {
        self.frame(language, &[Self::unknown_symbol(language, profile)], profile)
    }

    pub(crate) fn unknown_symbol(language: Language, profile: &mut Profile) -> Symbol {
        Symbol::named(profile.intern(&format!("[unknown {} function]", language.name())))
    }

    /// Of a function, and then those that are inlined into it.
    pub(crate) fn frame(&mut self, language: Language, symbols: &[Symbol], profile: &mut Profile) -> FrameId {
        self.frames.get(symbols).copied().unwrap_or_else(|| {
            let module = *self.modules.entry(language).or_insert_with(|| profile.add_interpreted_module(language));
            let frame = profile.add_frame(Some(module), None);
            profile.name_frame(frame, symbols);
            *self.frames.entry(symbols.into()).or_insert(frame)
        })
    }
}

/// Each call of the evaluator has an address in its native frame, and the frames that it runs.
fn interleave(
    mut native: &[Walked],
    mut calls: &[(Option<u64>, Vec<FrameId>)],
    unknown: impl FnOnce() -> FrameId,
) -> Vec<Walked> {
    let mut woven = Vec::with_capacity(2 * native.len());
    let start = |walked: &Walked| walked.reached()?.stack_pointer;
    while let Some(((Some(address), frames), outer)) = calls.split_first() {
        let holds = |pair: &[Walked]| {
            start(&pair[0]).zip(start(&pair[1])).is_some_and(|(low, high)| (low..high).contains(address))
        };
        let Some(evaluator) = native.windows(2).position(holds) else { break };
        woven.extend(&native[..evaluator]);
        woven.extend(frames.iter().copied().map(Walked::Interpreted));
        (native, calls) = (&native[evaluator..], outer);
    }
    let mut unplaced = calls.iter().flat_map(|(_, frames)| frames).copied().map(Walked::Interpreted).peekable();
    match native.split_last() {
        _ if unplaced.peek().is_none() => woven.extend(native),
        // The native walk broke short of them, but they are callers all the same.
        Some((&root @ Walked::Missing(Marker::Truncated), reached)) => {
            woven.extend(reached.iter().copied().chain([Walked::Missing(Marker::Gap)]).chain(unplaced).chain([root]));
        }
        // They are somewhere further out.
        _ if !woven.is_empty() => {
            let (evaluator, callers) = native.split_at(native.len().min(1));
            woven.extend(evaluator.iter().copied().chain([Walked::Interpreted(unknown())]).chain(callers.to_vec()));
        }
        _ => woven.extend(native),
    }
    woven
}
