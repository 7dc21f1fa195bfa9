//! The descriptions of types that a Go binary holds.

use std::ops::Range;

use prof_symbols::{Binary, ElfAddress};
use prof_unwind::words;

/// The words of a structure's description. That of a pointer has its target where this has its package.
const WORDS: usize = 10;
const SIZE: usize = 0;
const KIND: usize = 2;
const TARGET: u64 = 6;
const FIELDS: usize = 7;
const FIELD_COUNT: usize = 8;
const FIELD_CAPACITY: usize = 9;

const STRUCTURE: u64 = 25;
const MOST_FIELDS: u64 = 256;
const PIECE: u64 = 1 << 20;

pub(super) struct Structure<'a> {
    binary: &'a Binary,
    pub size: u64,
    fields: Vec<Field>,
}

struct Field {
    name: Vec<u8>,
    type_address: u64,
    offset: u64,
}

impl<'a> Structure<'a> {
    /// The first with at least so many fields that has one of this name.
    pub(super) fn find(binary: &'a Binary, types: Range<u64>, least_fields: u64, field: &str) -> Option<Self> {
        let end = types.end;
        let pieces = types
            .step_by(PIECE as usize)
            .map_while(|start| binary.read(ElfAddress(start), (end - start).min(PIECE + 8 * WORDS as u64) as usize));
        pieces.into_iter().find_map(|piece| {
            let piece: Vec<u64> = words(&piece).collect();
            let large = piece.windows(WORDS).filter(|words| words[FIELD_COUNT] >= least_fields);
            large.filter_map(|words| Self::described_by(words, binary)).find(|found| found.offset(field).is_some())
        })
    }

    fn at(address: u64, binary: &'a Binary) -> Option<Self> {
        Self::described_by(&words(&binary.read(ElfAddress(address), 8 * WORDS)?).collect::<Vec<_>>(), binary)
    }

    fn described_by(description: &[u64], binary: &'a Binary) -> Option<Self> {
        let (kind, count) = (description[KIND] >> 56 & 0x1f, description[FIELD_COUNT]);
        (kind == STRUCTURE && count == description[FIELD_CAPACITY] && count <= MOST_FIELDS).then_some(())?;
        let fields: Vec<u64> = words(&binary.read(ElfAddress(description[FIELDS]), 24 * count as usize)?).collect();
        let field = |&[name, type_address, offset]: &[u64; 3]| {
            // A byte of flags comes first, and then the length, which takes one byte in a name as short as ours.
            let length = *binary.read(ElfAddress(name), 2)?.last()?;
            Some(Field { name: binary.read(ElfAddress(name.checked_add(2)?), length.into())?, type_address, offset })
        };
        let fields = fields.as_chunks().0.iter().map(field).collect::<Option<_>>()?;
        Some(Self { binary, size: description[SIZE], fields })
    }

    fn field(&self, name: &str) -> Option<&Field> {
        self.fields.iter().find(|field| field.name == name.as_bytes() && field.offset < self.size)
    }

    pub(super) fn offset(&self, field: &str) -> Option<u64> {
        Some(self.field(field)?.offset)
    }

    /// The structure that a field is.
    pub(super) fn inner(&self, field: &str) -> Option<Self> {
        Self::at(self.field(field)?.type_address, self.binary)
    }

    /// The structure that a field points to.
    pub(super) fn target(&self, field: &str) -> Option<Self> {
        let target = self.binary.read(ElfAddress(self.field(field)?.type_address.checked_add(8 * TARGET)?), 8)?;
        Self::at(words(&target).next()?, self.binary)
    }
}
