//! One unit of `.debug_info`, made to look like a file of its own.

use std::sync::Arc;

use gimli::{Abbreviations, AttributeValue, DwAt, LittleEndian, Reader as _, SectionId, constants as dw};

use super::reader::Reader;
use super::sections::Sections;
use crate::error::{BinaryError, Result};

/// Of one unit. Compilers write a few kilobytes, and each byte takes twenty once parsed.
const MAX_ABBREVIATIONS_SIZE: usize = 256 << 10;

/// The entry that this one is an instance or the definition of. It may be in another unit, where addr2line could not
/// follow, so both attributes for it are given this code, which DWARF leaves unused.
pub(super) const ORIGIN: DwAt = DwAt(0x04);

pub(super) struct Unit {
    /// Of the whole file.
    pub(super) sections: Arc<Sections>,
    /// Where it starts in its section. The offsets of its entries count from there.
    pub(super) offset: usize,
    /// Has no other unit.
    pub(super) dwarf: Arc<gimli::Dwarf<Reader>>,
    pub(super) parsed: gimli::Unit<Reader>,
}

impl Unit {
    pub(super) fn read(sections: &Arc<Sections>, offset: usize) -> Result<Self> {
        let bytes = sections.unit_bytes(offset)?;
        let header = gimli::DebugInfo::from(bytes.clone()).header_from_offset(gimli::DebugInfoOffset(0))?;
        let table = header.debug_abbrev_offset();
        let abbreviations = Arc::new(read_abbreviations(sections.get(SectionId::DebugAbbrev).clone(), table.0)?);

        // In the root, address 0 is the base of the unit's ranges.
        let mut entries = header.entries_raw(&abbreviations, None)?;
        let root = entries.read_abbreviation()?.ok_or(BinaryError::Damaged)?;
        entries.skip_attributes(root.attributes())?;
        let mut dwarf = sections.dwarf()?;
        dwarf.debug_info = bytes.discarding_zeros_after(entries.next_offset().0).into();
        dwarf.abbreviations_cache.set::<Reader>(table, abbreviations);
        let parsed = dwarf.unit(dwarf.debug_info.header_from_offset(gimli::DebugInfoOffset(0))?)?;
        Ok(Self { sections: sections.clone(), offset, dwarf: Arc::new(dwarf), parsed })
    }

    /// For a unit that is kept only for its names. The list of source files is most of its memory.
    pub(super) fn keep(mut self) -> Arc<Self> {
        self.parsed.line_program = None;
        Arc::new(self)
    }

    pub(super) fn root(&self) -> Result<gimli::DebuggingInformationEntry<Reader>> {
        Ok(self.parsed.entry(self.parsed.header.root_offset())?)
    }

    pub(super) fn text(&self, value: AttributeValue<Reader>) -> Result<String> {
        Ok(self.dwarf.attr_string(&self.parsed, value)?.to_string_lossy()?.into_owned())
    }
}

/// The table at `offset`, with [`ORIGIN`] in it.
fn read_abbreviations(mut section: Reader, offset: usize) -> Result<Abbreviations> {
    section.skip(offset)?;
    section.truncate(section.len().min(MAX_ABBREVIATIONS_SIZE))?;
    let (mut rest, mut origins) = (section.clone(), Vec::new());
    while !rest.is_empty() && rest.read_uleb128()? != 0 {
        let _tag_and_children = (rest.read_uleb128()?, rest.read_u8()?);
        loop {
            let at = rest.offset_from(&section);
            let (name, form) = (DwAt(rest.read_uleb128_u16()?), gimli::DwForm(rest.read_uleb128_u16()?));
            match name {
                dw::DW_AT_null => break,
                dw::DW_AT_abstract_origin | dw::DW_AT_specification => origins.push(at),
                _ => {}
            }
            if form == dw::DW_FORM_implicit_const {
                rest.read_sleb128()?;
            }
        }
    }
    let mut table = section.part(0, rest.offset_from(&section))?.to_slice()?.into_owned();
    origins.into_iter().for_each(|at| table[at] = ORIGIN.0 as u8);
    Ok(gimli::DebugAbbrev::new(&table, LittleEndian).abbreviations(gimli::DebugAbbrevOffset(0))?)
}
