//! Reads the frames that `frames.h` has copied.

use foldhash::HashMap;
use prof_unwind::copy::parts;

use super::layout::FIRST_WITH_INLINE_FRAMES;
use super::lines::line_at;
use crate::text::Text;
use crate::weaver::{Function, Interpreted};

/// As in `runtime.h`.
pub(super) const ID: u8 = 1;

/// As in `frames.h`.
pub(super) mod kind {
    /// The address of its code, and how far into that it is.
    pub(super) const FRAME: u8 = 0;
    pub(super) const UNKNOWN_FRAMES: u8 = 1;
    /// An address in the native frame that runs the frames before this.
    pub(in crate::cpython) const CALLED_FROM: u8 = 2;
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

#[derive(Default)]
struct Code<'a> {
    first_line: u32,
    name: Option<Text<'a>>,
    file: Option<Text<'a>>,
    lines: &'a [u8],
}

/// An address stands for a code object only within one copy, where the object is described before its first frame.
pub(super) fn frames(copy: &[u8], minor_version: u8) -> Vec<Interpreted<'_>> {
    let (mut frames, mut codes, mut described) = (Vec::new(), HashMap::<u64, Code<'_>>::default(), 0);
    let mut has_subinterpreters = false;
    // `Interpreter::with_calls` finds its address.
    let own_call = (minor_version < FIRST_WITH_INLINE_FRAMES).then_some(Interpreted::CalledFrom(0));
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
        let line = line_at(minor_version, self.lines, self.first_line, instruction);
        (!is_shim).then_some(Interpreted::Frame(Function { name, file: self.file, first_line: self.first_line }, line))
    }
}
