//! Follows a coroutine to what it awaits, which is the top value of its frame.

use crate::cpython::objects::{Objects, WORD, field};

const LONGEST_CHAIN: usize = 4096;
/// From 3.14, the low bits of a reference in a frame say how it is counted.
const TAGS: u64 = 3;

#[derive(Default, PartialEq, Eq)]
pub(super) struct Chain {
    /// Outermost first.
    pub links: Vec<Link>,
    /// It goes on in something without a frame, such as a coroutine of Cython's, or past the limit.
    pub has_unknown_end: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Link {
    pub frame: u64,
    pub code: u64,
    pub progress: Progress,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Progress {
    Unstarted,
    /// At this instruction.
    Suspended(i32),
    Running,
}

/// It has no links, and no unknown end, if the coroutine has finished.
pub(super) fn follow(objects: &Objects<'_>, mut object: u64) -> Option<Chain> {
    let (mut chain, mut is_in_generator) = (Chain::default(), false);
    for _ in 0..LONGEST_CHAIN {
        let class = objects.class_of(object)?;
        match class.name.as_str() {
            "coroutine_wrapper" | "async_generator_asend" | "async_generator_athrow" | "anext_awaitable" => {
                (object, is_in_generator) = (objects.field(object, field::TARGET)?, false);
            }
            "_asyncio.FutureIter" => return Some(chain),
            // A generator may have stopped at a plain `yield`, with anything on top.
            _ if is_in_generator && class.name != "coroutine" => return Some(chain),
            "coroutine" | "generator" | "async_generator" => {
                let Some((link, top)) = link(objects, object)? else { return Some(chain) };
                // Cython has had a type of the same name.
                if objects.of_type(link.code, "code").is_none() {
                    break;
                }
                chain.links.push(link);
                is_in_generator = class.name == "generator";
                let top = top.and_then(|slot| objects.word(slot, 0)).map(|top| top & !TAGS);
                match top.filter(|&top| !is_in_generator || objects.class_of(top).is_some()) {
                    Some(top) => object = top,
                    None => return Some(chain),
                }
            }
            _ => break,
        }
    }
    Some(Chain { has_unknown_end: true, ..chain })
}

/// With the address of its top value, if it is suspended and has one. A generator that has finished has no link.
fn link(objects: &Objects<'_>, generator: u64) -> Option<Option<(Link, Option<u64>)>> {
    let (at, minor_version) = (objects.at(), objects.layout.minor_version);
    let state = i8::from_ne_bytes(objects.value(generator, at.generator_state)?);
    let frame = match objects.layout.has_frame_objects() {
        true => objects.word(generator, at.generator_frame)?,
        false if state > 0 => 0,
        false => generator.checked_add(at.generator_frame)?,
    };
    if frame == 0 {
        return Some(None);
    }
    let code = objects.word(frame, at.frame_code)? & !TAGS;
    let values = match objects.layout.has_frame_objects() {
        true => objects.word(frame, at.frame_values)?,
        false => frame.checked_add(at.frame_values)?,
    };
    // A frame that runs has not stored this.
    let end = match minor_version {
        9 | 14.. => Some(objects.word(frame, at.frame_top)?).filter(|&end| end != 0),
        _ => u64::try_from(objects.int(frame, at.frame_top)?).ok().map(|count| values.wrapping_add(count * WORD)),
    };
    let progress = match (minor_version, state) {
        (..11, _) if end.is_none() => Progress::Running,
        (..11, _) => match objects.int(frame, at.frame_instruction)? {
            ..0 => Progress::Unstarted,
            instruction => Progress::Suspended(instruction),
        },
        (_, 0) => Progress::Running,
        (..13, -2) | (_, -3) => Progress::Unstarted,
        _ => {
            let instruction = objects.word(frame, at.frame_instruction)?;
            Progress::Suspended(instruction.wrapping_sub(first_instruction(objects, frame, code)?) as i32)
        }
    };
    let end = end.filter(|&end| end > values && matches!(progress, Progress::Suspended(_)));
    Some(Some((Link { frame, code, progress }, end.and_then(|end| end.checked_sub(WORD)))))
}

fn first_instruction(objects: &Objects<'_>, frame: u64, code: u64) -> Option<u64> {
    let at = objects.at();
    if at.code_copies == 0 {
        return code.checked_add(at.code_instructions);
    }
    let index = u64::try_from(objects.int(frame, at.frame_copy)?).ok()?;
    objects.word(objects.word(code, at.code_copies)?, (1 + index) * WORD)
}

impl Link {
    /// The `self` of a method.
    pub(super) fn first_argument(&self, objects: &Objects<'_>) -> Option<u64> {
        Some(objects.word(self.frame, objects.at().frame_locals)? & !TAGS)
    }
}
