//! CPython 3.11 to 3.14. `frames.h` is its part of the BPF program.

mod layout;
mod lines;

use std::path::Path;

use foldhash::HashMap;
pub use layout::Layout;
use prof_model::{Language, Role, Unsupported};
use prof_symbols::Binary;
use prof_unwind::copy::{Kind, parts};

use super::{Function, Interpreted, Text};

pub(super) fn role_of(binary: &Binary, path: &Path) -> Option<Role> {
    let name = path.file_name()?.to_str()?.trim_start_matches("lib");
    let unsupported = match Layout::of(binary) {
        Some(Ok(_)) => return Some(Role::Interpreter(Language::Python)),
        Some(Err(unsupported)) => unsupported,
        None if name.starts_with("pypy") => Unsupported::Implementation,
        None if name.starts_with("python") && binary.exported("PyEval_EvalCode").is_some() => Unsupported::TooOld,
        None => return None,
    };
    Some(Role::UnreadInterpreter(Language::Python, unsupported))
}

#[derive(Default)]
struct Code<'a> {
    first_line: u32,
    name: Option<Text<'a>>,
    file: Option<Text<'a>>,
    lines: &'a [u8],
}

/// An address stands for a code object only within one copy, where the object is described before its first frame.
pub(super) fn frames(copy: &[u8]) -> Vec<Interpreted<'_>> {
    let (mut frames, mut codes, mut described) = (Vec::new(), HashMap::<u64, Code<'_>>::default(), 0);
    let mut has_subinterpreters = false;
    for part in parts(copy) {
        let text =
            Some(Text { width: part.number as u8, bytes: part.bytes }).filter(|text| matches!(text.width, 1 | 2 | 4));
        match part.kind {
            Kind::Code => {
                described = part.address;
                codes.insert(described, Code { first_line: part.number, ..Code::default() });
            }
            Kind::CodeName => codes.entry(described).or_default().name = text,
            Kind::CodeFile => codes.entry(described).or_default().file = text,
            Kind::CodeLines => codes.entry(described).or_default().lines = part.bytes,
            Kind::Frame => frames.extend(codes.entry(part.address).or_default().frame(part.number.cast_signed())),
            Kind::UnknownFrames => frames.push(Interpreted::Unknown),
            Kind::StaleFrames => {
                let sound = frames.iter().rposition(|item| matches!(item, Interpreted::CalledFrom(_)));
                frames.truncate(sound.map_or(0, |last| last + 1));
                frames.push(Interpreted::Unknown);
            }
            Kind::CalledFrom => {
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
    fn frame(&self, instruction: i32) -> Option<Interpreted<'a>> {
        let Some(name) = self.name else { return Some(Interpreted::Unknown) };
        // From 3.13, a frame that no source describes stands under a constructor, to check what that returns.
        let is_shim = self.first_line == 0 && name.bytes == b"__init__";
        let line = lines::line_at(self.lines, self.first_line, instruction);
        (!is_shim).then_some(Interpreted::Frame(Function { name, file: self.file, first_line: self.first_line }, line))
    }
}
