//! Puts interpreted frames among the native frames that run them.

use std::num::NonZeroU32;

use foldhash::HashMap;
use prof_model::{FrameId, Language, Marker, ModuleId, Profile, StrId, Symbol};
use prof_unwind::Walked;

use super::{Function, Interpreted, cpython};

const UNKNOWN: &str = "[unknown Python function]";

/// It holds frames of one profile.
#[derive(Default)]
pub struct Weaver {
    module: Option<ModuleId>,
    /// By the bytes of their texts.
    functions: HashMap<Box<[u8]>, (StrId, Option<StrId>)>,
    frames: HashMap<Symbol, FrameId>,
    key: Vec<u8>,
}

impl Weaver {
    /// `walked` goes from the leaf to the root.
    pub fn weave(&mut self, copy: &[u8], walked: &mut Vec<Walked>, profile: &mut Profile) {
        let (mut calls, mut run) = (Vec::new(), Vec::new());
        for item in cpython::frames(copy) {
            match item {
                Interpreted::Frame(function, line) => run.push(self.frame(function, line, profile)),
                Interpreted::Unknown => run.push(self.unknown(profile)),
                Interpreted::CalledFrom(address) => calls.push((Some(address), std::mem::take(&mut run))),
            }
        }
        calls.extend((!run.is_empty()).then_some((None, run)));
        if !calls.is_empty() {
            *walked = interleave(walked, &calls, || self.unknown(profile));
        }
    }

    fn frame(&mut self, function: Function<'_>, line: Option<u32>, profile: &mut Profile) -> FrameId {
        self.key.clear();
        for text in [Some(function.name), function.file].into_iter().flatten() {
            self.key.push(text.width);
            self.key.extend(text.bytes.len().to_ne_bytes());
            self.key.extend(text.bytes);
        }
        let (name, file) = self.functions.get(self.key.as_slice()).copied().unwrap_or_else(|| {
            let (name, path) = (function.name.decode(), function.file.map(|file| file.decode()));
            let base_name = path.as_deref().and_then(|path| path.rsplit('/').next()).unwrap_or("<unknown>");
            let names = (profile.intern(&format!("{name} ({base_name})")), path.map(|path| profile.intern(&path)));
            *self.functions.entry(self.key.as_slice().into()).or_insert(names)
        });
        self.frame_of(
            Symbol { file, line, start_line: NonZeroU32::new(function.first_line), ..Symbol::named(name) },
            profile,
        )
    }

    fn unknown(&mut self, profile: &mut Profile) -> FrameId {
        self.frame_of(Symbol::named(profile.intern(UNKNOWN)), profile)
    }

    fn frame_of(&mut self, symbol: Symbol, profile: &mut Profile) -> FrameId {
        *self.frames.entry(symbol).or_insert_with(|| {
            let module = *self.module.get_or_insert_with(|| profile.add_interpreted_module(Language::Python));
            let frame = profile.add_frame(Some(module), None);
            profile.name_frame(frame, &[symbol]);
            frame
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
