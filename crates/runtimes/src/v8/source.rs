//! Where a script has its lines and its classes, which only its source tells. That is dropped as soon as it is scanned.

use super::classes::Classes;
use crate::Memory;

/// In characters. The largest bundles have a tenth of it.
const LONGEST_SOURCE: u32 = 1 << 28;
const CHUNK: usize = 1 << 18;
/// Of strings that only point at another.
const MOST_HOPS: usize = 4;

// As in `objects.h`.
const MAP_TYPE: u64 = 12;
const LENGTH: u64 = 12;
const DATA: u64 = 16;
const SECOND: u64 = 24;
const FIRST_OTHER_TYPE: u16 = 128;
const FORM: u16 = 7;
const IS_ONE_BYTE: u16 = 8;
const IS_UNCACHED: u16 = 16;
const SEQUENTIAL: u16 = 0;
const EXTERNAL: u16 = 2;
const SLICED: u16 = 3;

pub(super) struct Outline {
    /// The position of the last character of each line but the last.
    line_ends: Vec<u32>,
    pub classes: Classes,
}

impl Outline {
    /// Gives `None` unless `source` has `length` characters, of one byte each or of two.
    pub(super) fn of(source: &[u8], length: u32) -> Option<Self> {
        Self::scan(units(source, source.len() == length as usize), length)
    }

    /// Gives `None` if the collector has moved or freed the string since the sample.
    pub(super) fn read(memory: &dyn Memory, (address, length): (u64, u32)) -> Option<Self> {
        let (string, skipped) = Header::holding(memory, address, length).filter(|_| length <= LONGEST_SOURCE)?;
        let width = if string.kind & IS_ONE_BYTE != 0 { 1 } else { 2 };
        let start = string.characters(memory)?.checked_add(skipped * width as u64)?;
        let size = length as usize * width;
        let chunk = |offset| memory.bytes(start.checked_add(offset as u64)?, CHUNK.min(size - offset));
        let chunks = (0..size).step_by(CHUNK).map_while(chunk);
        let outline = Self::scan(chunks.flat_map(|bytes| Vec::from_iter(units(&bytes, width == 1))), length)?;
        // Memory that is used again is filled from its start.
        (Header::at(memory, string.address)? == string).then_some(outline)
    }

    fn scan(source: impl Iterator<Item = u16>, length: u32) -> Option<Self> {
        let (mut line_ends, mut position, mut previous) = (Vec::new(), 0_u32, 0);
        let mut source = source.fuse().inspect(|&unit| {
            if matches!(unit, 0x0a | 0x0d | 0x2028 | 0x2029) {
                if (previous, unit) == (0x0d, 0x0a) {
                    line_ends.pop();
                }
                line_ends.push(position);
            }
            (position, previous) = (position.saturating_add(1), unit);
        });
        let classes = Classes::of(&mut source).unwrap_or_default();
        source.for_each(drop);
        (length > 0 && position == length).then_some(Self { line_ends, classes })
    }

    /// Counted from 1.
    pub(super) fn line(&self, position: u32) -> u32 {
        self.line_ends.partition_point(|&end| end < position) as u32 + 1
    }
}

/// The UTF-16 units of a string's characters.
pub(super) fn units(bytes: &[u8], is_one_byte: bool) -> impl Iterator<Item = u16> + '_ {
    let (narrow, wide): (&[u8], &[u8]) = if is_one_byte { (bytes, &[]) } else { (&[], bytes) };
    narrow.iter().map(|&byte| byte.into()).chain(wide.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)))
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Header {
    /// With its tag.
    address: u64,
    kind: u16,
    length: u32,
}

impl Header {
    fn at(memory: &dyn Memory, address: u64) -> Option<Self> {
        let map = memory.word(field(address, 0)).filter(|map| map & 7 == 1)?;
        let kind = u16::from_le_bytes(memory.array(field(map, MAP_TYPE))?);
        let length = u32::from_le_bytes(memory.array(field(address, LENGTH))?);
        (kind < FIRST_OTHER_TYPE).then_some(Self { address, kind, length })
    }

    /// The string that has the characters of this one, and how many of them come before those. A source was parsed,
    /// so if it is a rope, all of it is in the first half.
    fn holding(memory: &dyn Memory, mut address: u64, length: u32) -> Option<(Self, u64)> {
        for _ in 0..MOST_HOPS {
            let string = Self::at(memory, address).filter(|string| string.length == length)?;
            if matches!(string.kind & FORM, SEQUENTIAL | EXTERNAL) {
                return Some((string, 0));
            }
            address = memory.word(field(address, DATA))?;
            if string.kind & FORM == SLICED {
                let (parent, skipped) = (Self::at(memory, address)?, memory.word(field(string.address, SECOND))? >> 32);
                return (skipped + u64::from(length) <= parent.length.into()).then_some((parent, skipped));
            }
        }
        None
    }

    fn characters(self, memory: &dyn Memory) -> Option<u64> {
        match self.kind & (FORM | IS_UNCACHED) {
            SEQUENTIAL => Some(field(self.address, DATA)),
            EXTERNAL => memory.word(field(self.address, SECOND)),
            _ => None,
        }
    }
}

fn field(object: u64, offset: u64) -> u64 {
    object.wrapping_add(offset).wrapping_sub(1)
}
