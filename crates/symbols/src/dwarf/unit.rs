//! One unit of `.debug_info`, and what its entries' offsets and indexes mean.

use std::ops::Range;
use std::sync::Arc;

use gimli::{
    Abbreviation, Abbreviations, DebugAddr, DebugAddrBase, DebugAddrIndex, DebugRngListsBase, DebugRngListsIndex,
    Encoding, EntriesRaw, LittleEndian, RangeListsOffset, Reader, UnitOffset, constants as dw,
};

use super::Slice;
use super::entry::{Address, Entry, RangeList, Text};
use super::sections::{Sections, prefixed};
use crate::error::{BinaryError, Result};
use crate::extent::Extent;

/// Of one unit. Compilers write a few kilobytes, and each byte takes twenty once parsed.
const MAX_ABBREVIATIONS_SIZE: usize = 256 << 10;

pub(super) struct Unit {
    pub(super) sections: Arc<Sections>,
    /// Where it starts in its section. The offsets of its entries count from there.
    pub(super) offset: u64,
    pub(super) encoding: Encoding,
    pub(super) root: Entry,
    contents: Extent,
    first_entry: u64,
    abbreviations: Abbreviations,
    /// Added to offsets of range lists, in the split units of DWARF 4 alone.
    range_shift: usize,
}

/// An entry whose attributes are next to be read.
pub(super) struct Cursor<'a, 'data> {
    pub(super) offset: u64,
    pub(super) depth: isize,
    pub(super) tag: gimli::DwTag,
    abbreviation: &'a Abbreviation,
    entries: &'a mut EntriesRaw<'data, Slice<'data>>,
    is_read: bool,
}

impl Cursor<'_, '_> {
    pub(super) fn has_name(&self) -> bool {
        self.abbreviation.attributes().iter().any(|attribute| attribute.name() == gimli::DW_AT_name)
    }

    pub(super) fn read(&mut self) -> Result<Entry> {
        self.is_read = true;
        Ok(Entry::read(self.entries, self.abbreviation)?)
    }
}

impl Unit {
    /// Reads the header and the root entry. gimli's own units want every section in memory.
    pub(super) fn read(sections: &Arc<Sections>, offset: u64) -> Result<Self> {
        let contents = prefixed(&sections.info, offset)?;
        let start = contents.read_up_to(0, 64)?;
        let mut header = Slice::new(&start, LittleEndian);
        let (_, format) = header.read_initial_length()?;
        let version = header.read_u16()?;
        let (kind, address_size, abbreviations) = match version {
            2..=4 => {
                let abbreviations = header.read_offset(format)?;
                (dw::DW_UT_compile, header.read_address_size()?, abbreviations)
            }
            5 => (gimli::DwUt(header.read_u8()?), header.read_address_size()?, header.read_offset(format)?),
            _ => return Err(BinaryError::Damaged),
        };
        let mut split_id = None;
        match kind {
            dw::DW_UT_skeleton | dw::DW_UT_split_compile => split_id = Some(header.read_u64()?),
            dw::DW_UT_type | dw::DW_UT_split_type => header.skip(8 + usize::from(format.word_size()))?,
            _ => {}
        }
        let table = sections.abbreviations.get(abbreviations..).ok_or(BinaryError::Damaged)?;
        let table = &table[..table.len().min(MAX_ABBREVIATIONS_SIZE)];
        let mut unit = Self {
            sections: sections.clone(),
            offset,
            encoding: Encoding { format, version, address_size },
            root: Entry::default(),
            first_entry: (start.len() - header.len()) as u64,
            contents,
            abbreviations: gimli::DebugAbbrev::new(table, LittleEndian).abbreviations(gimli::DebugAbbrevOffset(0))?,
            range_shift: 0,
        };
        unit.root = unit.entry(unit.first_entry)?;
        unit.root.split_id = unit.root.split_id.or(split_id);
        Ok(unit)
    }

    /// Completes a split unit with what only the linker knew, and left in its skeleton.
    pub(super) fn adopt(&mut self, skeleton: &Unit) {
        self.root.low = skeleton.root.low;
        self.root.address_base = skeleton.root.address_base;
        if self.encoding.version < 5 {
            self.range_shift = skeleton.root.range_base.unwrap_or(0);
        }
    }

    pub(super) fn all_entries(&self) -> Range<u64> {
        self.first_entry..self.contents.len()
    }

    pub(super) fn entry(&self, offset: u64) -> Result<Entry> {
        self.contents.parse_at(offset, |bytes| {
            let mut entries = self.entries(bytes, offset);
            let abbreviation = entries.read_abbreviation().ok()??;
            Entry::read(&mut entries, abbreviation).ok()
        })
    }

    /// Calls `visit` for each entry in a range of offsets, without recursion however deep they nest.
    pub(super) fn walk(&self, range: Range<u64>, mut visit: impl FnMut(&mut Cursor) -> Result<()>) -> Result<()> {
        let bytes = self.contents.read(range.start, range.end.saturating_sub(range.start))?;
        let mut entries = self.entries(&bytes, range.start);
        while !entries.is_empty() {
            let (offset, depth) = (entries.next_offset().0 as u64, entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else {
                if depth <= 0 {
                    break;
                }
                continue;
            };
            let tag = abbreviation.tag();
            let mut cursor = Cursor { offset, depth, tag, abbreviation, entries: &mut entries, is_read: false };
            visit(&mut cursor)?;
            if !cursor.is_read {
                entries.skip_attributes(abbreviation.attributes())?;
            }
        }
        Ok(())
    }

    fn entries<'a>(&'a self, bytes: &'a [u8], offset: u64) -> EntriesRaw<'a, Slice<'a>> {
        EntriesRaw::new(
            Slice::new(bytes, LittleEndian),
            self.encoding,
            &self.abbreviations,
            UnitOffset(offset as usize),
        )
    }

    pub(super) fn text(&self, text: &Text) -> Result<String> {
        let sections = &self.sections;
        match *text {
            Text::Inline(ref text) => Ok(text.clone()),
            Text::Offset(offset) => sections.strings.string_at(offset),
            Text::LineOffset(offset) => sections.line_strings.string_at(offset),
            Text::SupplementOffset(offset) => {
                sections.supplement.as_ref().ok_or(BinaryError::Damaged)?.strings.string_at(offset)
            }
            Text::Index(index) => {
                let format = self.encoding.format;
                let size = u64::from(format.word_size());
                let after_header = if self.encoding.version < 5 { 0 } else { 2 * size };
                let slot = self.root.string_base.unwrap_or(after_header).saturating_add(index.saturating_mul(size));
                let offset =
                    Slice::new(&sections.string_offsets.read(slot, size)?, LittleEndian).read_offset(format)?;
                sections.strings.string_at(offset as u64)
            }
        }
    }

    /// Calls `found` for each range of addresses that the code of `entry` has.
    pub(super) fn code_of(&self, entry: &Entry, mut found: impl FnMut(Range<u64>) -> Result<()>) -> Result<()> {
        let Some(list) = entry.ranges else {
            let (Some(low), Some(high)) = (entry.low, entry.high) else { return Ok(()) };
            let start = self.address(low, 0)?;
            return found(start..self.address(high, start)?);
        };
        let lists = gimli::RangeLists::new(
            gimli::DebugRanges::new(&self.sections.ranges, LittleEndian),
            gimli::DebugRngLists::new(&self.sections.range_lists, LittleEndian),
        );
        let offset = match list {
            RangeList::Offset(offset) => RangeListsOffset(offset.saturating_add(self.range_shift)),
            RangeList::Index(index) => {
                let after_header = usize::from(self.encoding.format.initial_length_size()) + 8;
                let base = DebugRngListsBase(self.root.range_base.unwrap_or(after_header));
                lists.get_offset(self.encoding, base, DebugRngListsIndex(index))?
            }
        };
        let base = self.root.low.map_or(Ok(0), |low| self.address(low, 0))?;
        let (addresses, address_base) = self.address_table();
        let mut ranges = lists.ranges(offset, self.encoding, base, &addresses, address_base)?;
        while let Some(range) = ranges.next()? {
            found(range.begin..range.end)?;
        }
        Ok(())
    }

    fn address(&self, address: Address, start: u64) -> Result<u64> {
        Ok(match address {
            Address::Direct(address) => address,
            Address::Relative(size) => start.saturating_add(size),
            Address::Index(index) => {
                let (addresses, base) = self.address_table();
                addresses.get_address(self.encoding.address_size, base, DebugAddrIndex(index))?
            }
        })
    }

    fn address_table(&self) -> (DebugAddr<Slice<'_>>, DebugAddrBase) {
        (Slice::new(&self.sections.addresses, LittleEndian).into(), DebugAddrBase(self.root.address_base.unwrap_or(0)))
    }
}
