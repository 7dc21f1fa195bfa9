//! Reads what `frames.h` and `describe.h` have copied.

use prof_unwind::copy::{Part, parts};
use prof_unwind::words;

use super::source::{Outline, units};

/// As in `runtime.h`.
pub(super) const ID: u8 = 2;

/// As in `tasks.h`.
mod kind {
    pub(super) const BEGIN: u8 = 0;
    pub(super) const FRAME: u8 = 1;
    pub(super) const SCRIPT: u8 = 2;
    pub(super) const FUNCTION: u8 = 3;
    pub(super) const CODE: u8 = 4;
    pub(super) const INLINED: u8 = 5;
    pub(super) const TEXT: u8 = 6;
    pub(super) const POSITIONS: u8 = 7;
    pub(super) const BYTECODE: u8 = 8;
    pub(super) const INLININGS: u8 = 9;
    pub(super) const SAFEPOINTS: u8 = 10;
    pub(super) const DEOPT_POINTS: u8 = 11;
    pub(super) const TRANSLATIONS: u8 = 12;
    pub(super) const SOURCE: u8 = 13;
    pub(super) const DESCRIBED: u8 = 14;
    pub(super) const END: u8 = 15;
}

/// An object's address, and an id that tells it from all others that have been there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Key(pub u64, pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tier {
    /// Only its function is known.
    Unplaced,
    Interpreted,
    Baseline,
    Maglev,
    TurboFan,
    RegExp,
    Wasm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    FrameRecord,
    InstructionPointer,
    TopOfStack,
    FramePointer,
}

/// A function, and where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Site {
    pub function: Key,
    pub code: Key,
    pub tier: Tier,
    /// Into its code, or into its bytecode if it is interpreted.
    pub offset: i32,
    pub is_leaf: bool,
}

/// What looks like a frame. It may be stale.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub fp: u64,
    pub pc: u64,
    pub origin: Origin,
    pub site: Site,
}

pub(super) enum Description {
    /// With its outline, if its source came with it.
    Script(Key, Script, Option<Outline>),
    Function(Key, Function),
    Code(Key, Box<Code>),
}

pub(super) struct Script {
    pub name: Option<String>,
    /// The address and the length of a string.
    pub source: (u64, u32),
    pub line_offset: i32,
}

pub(super) struct Function {
    /// Empty if it has none.
    pub name: String,
    pub script: Key,
    /// In its script's source.
    pub start: u32,
    /// Of its bytecode.
    pub positions: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Code {
    /// Where the exits for deoptimisation begin.
    pub exits: i32,
    pub positions: Vec<u8>,
    pub bytecode: Vec<u8>,
    pub inlinings: Vec<u8>,
    pub safepoints: Vec<u8>,
    pub deopt_points: Vec<u8>,
    pub translations: Vec<u8>,
    /// By their index among the literals. A builtin has no key.
    pub inlined: Vec<(u32, Option<Key>)>,
}

#[derive(Default)]
pub(super) struct Copied {
    /// Absent if the copy has nothing of V8.
    pub time: Option<u64>,
    /// The program got to the end of the stack.
    pub is_whole: bool,
    pub candidates: Vec<Candidate>,
    pub descriptions: Vec<Description>,
}

/// A description whose parts are still coming. That of some code has those of its inlined functions within it.
struct Open<'a> {
    kind: u8,
    record: [u64; 7],
    parts: Vec<Part<'a>>,
}

impl Copied {
    pub(super) fn of(copy: &[u8]) -> Self {
        let (mut copied, mut open) = (Self::default(), Vec::new());
        for part in parts(copy).filter(|part| part.runtime == ID) {
            match part.kind {
                kind::BEGIN => copied.time = Some(part.address),
                kind::END => copied.is_whole = true,
                kind::FRAME => copied.candidates.extend(candidate(record(&part))),
                kind::SCRIPT | kind::FUNCTION | kind::CODE => {
                    open.push(Open { kind: part.kind, record: record(&part), parts: Vec::new() });
                }
                kind::DESCRIBED => copied.descriptions.extend(open.pop().and_then(|open| open.close())),
                _ => open.last_mut().into_iter().for_each(|open| open.parts.push(part)),
            }
        }
        copied
    }
}

fn record(part: &Part<'_>) -> [u64; 7] {
    let mut words = words(part.bytes);
    std::array::from_fn(|_| words.next().unwrap_or(0))
}

fn candidate([fp, pc, function, function_id, code, code_id, rest]: [u64; 7]) -> Option<Candidate> {
    use {Origin::*, Tier::*};
    let tier =
        *[Unplaced, Interpreted, Baseline, Maglev, TurboFan, RegExp, Wasm].get(usize::from((rest >> 32) as u16))?;
    let origin = *[FrameRecord, InstructionPointer, TopOfStack, FramePointer].get((rest >> 48) as usize)?;
    let (function, code, is_leaf) = (Key(function, function_id), Key(code, code_id), origin == InstructionPointer);
    Some(Candidate { fp, pc, origin, site: Site { function, code, tier, offset: rest as i32, is_leaf } })
}

impl Open<'_> {
    fn close(self) -> Option<Description> {
        let [address, id, first, second, third, fourth, _] = self.record;
        let key = Key(address, id);
        Some(match self.kind {
            kind::SCRIPT => {
                let script =
                    Script { name: self.text(first), source: (second, third as u32), line_offset: fourth as i32 };
                Description::Script(key, script, Outline::of(&self.table(kind::SOURCE), third as u32))
            }
            kind::FUNCTION => {
                let (name, positions) = (self.text(first)?, self.table(kind::POSITIONS));
                Description::Function(
                    key,
                    Function { name, script: Key(second, id >> 32), start: third as u32, positions },
                )
            }
            _ => {
                let inlined = |[address, id, index, is_function, ..]: [u64; 7]| {
                    (index as u32, (id != 0 || is_function == 0).then_some(Key(address, id)))
                };
                let code = Code {
                    exits: first as i32,
                    positions: self.table(kind::POSITIONS),
                    bytecode: self.table(kind::BYTECODE),
                    inlinings: self.table(kind::INLININGS),
                    safepoints: self.table(kind::SAFEPOINTS),
                    deopt_points: self.table(kind::DEOPT_POINTS),
                    translations: self.table(kind::TRANSLATIONS),
                    inlined: self.of_kind(kind::INLINED).map(record).map(inlined).collect(),
                };
                Description::Code(key, Box::new(code))
            }
        })
    }

    fn of_kind(&self, kind: u8) -> impl DoubleEndedIterator<Item = &Part<'_>> {
        self.parts.iter().filter(move |part| part.kind == kind)
    }

    /// Gives `None` if a piece is missing.
    fn text(&self, length: u64) -> Option<String> {
        let pieces = self.of_kind(kind::TEXT);
        let units: Vec<u16> = pieces.flat_map(|part| units(part.bytes, part.number == 1)).collect();
        (units.len() as u64 == length).then(|| String::from_utf16_lossy(&units))
    }

    /// Empty if its end is missing.
    fn table(&self, kind: u8) -> Vec<u8> {
        let is_whole = self.of_kind(kind).next_back().is_some_and(|last| last.number == 0);
        self.of_kind(kind).filter(|_| is_whole).map(|part| part.bytes).collect::<Vec<_>>().concat()
    }
}
