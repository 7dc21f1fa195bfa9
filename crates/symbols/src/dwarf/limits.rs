//! What a unit must keep to before addr2line sees it, which recurses and allocates as far as a file tells it to.

use gimli::{AttributeValue, Reader as _, constants as dw};

use super::unit::Unit;
use super::walk::{Entry, walk};
use crate::error::{BinaryError, Result};
use crate::extent::MAX_STRING;

const MAX_INLINE_DEPTH: usize = 256;
/// Entries can share one list of ranges, so a small file can claim any number of them.
pub(super) const MAX_RANGES: usize = 8 << 20;
/// Each byte can be a row.
const MAX_LINE_PROGRAM: usize = 32 << 20;
/// Of all source files together, which can share one long name.
const MAX_PATHS_SIZE: usize = 256 << 20;

pub(super) fn check_entries(unit: &Unit) -> Result<()> {
    let (mut open_calls, mut ranges) = (Vec::new(), 0);
    walk(unit, |entry| {
        while open_calls.pop_if(|depth| *depth >= entry.depth).is_some() {}
        match entry.tag() {
            dw::DW_TAG_inlined_subroutine => open_calls.push(entry.depth),
            dw::DW_TAG_subprogram => {}
            _ if entry.depth > 0 => return Ok(()),
            _ => {}
        }
        ranges += count_ranges(unit, entry)?;
        require(open_calls.len() <= MAX_INLINE_DEPTH && ranges <= MAX_RANGES)
    })
}

fn count_ranges(Unit { dwarf, parsed, .. }: &Unit, entry: &Entry<'_>) -> Result<usize> {
    let list = match entry.attribute(dw::DW_AT_ranges)?.map(|attribute| attribute.value()) {
        Some(AttributeValue::RangeListsRef(offset)) => dwarf.ranges_offset_from_raw(parsed, offset),
        Some(AttributeValue::DebugRngListsIndex(index)) => dwarf.ranges_offset(parsed, index)?,
        _ => return Ok(1),
    };
    match dwarf.raw_ranges(parsed, list)?.take(MAX_RANGES).count() {
        // Zeros read as an empty list. Before DWARF 5, so does one of discarded code.
        0 if parsed.header.version() >= 5 => Err(BinaryError::Damaged),
        count => Ok(count + 1),
    }
}

pub(super) fn check_lines(unit: &Unit) -> Result<()> {
    let Some(program) = &unit.parsed.line_program else { return Ok(()) };
    let header = program.header();
    require(header.unit_length() <= MAX_LINE_PROGRAM)?;
    if header.file_names().len() <= MAX_PATHS_SIZE / (3 * MAX_STRING as usize) {
        return Ok(());
    }
    let length = |text| unit.dwarf.attr_string(&unit.parsed, text).map_or(0, |text| text.len());
    let base = unit.parsed.comp_dir.as_ref().map_or(0, |folder| folder.len());
    let mut size = 0;
    header.file_names().iter().try_for_each(|file| {
        size += base + file.directory(header).map_or(0, length) + length(file.path_name());
        require(size <= MAX_PATHS_SIZE)
    })
}

fn require(is_within: bool) -> Result<()> {
    if is_within { Ok(()) } else { Err(BinaryError::TooLarge) }
}
