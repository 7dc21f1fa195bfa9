//! The runtime's `moduledata`, which says where the linker put each part of a Go program.

use std::ops::Range;

use super::table::MAGIC;
use super::{GoVersion, u32_at};
use crate::Binary;

const WORDS: usize = 44;
const LARGEST_SEARCH: u64 = 64 << 20;

/// All are ELF addresses.
pub struct GoModule {
    pub(super) table: u64,
    pub(super) text: u64,
    /// Variables with pointers: those that have an initial value, and those that start as zero.
    pub data: Range<u64>,
    pub bss: Range<u64>,
    /// The descriptions that reflection uses.
    pub types: Range<u64>,
    /// Each function's table of inlined calls is relative to this. Later versions may keep it elsewhere.
    pub(super) function_data: Option<u64>,
}

impl GoModule {
    /// It has had a section of its own since Go 1.26.
    pub fn of(binary: &Binary) -> Option<Self> {
        let GoVersion(version) = GoVersion::of(binary)?;
        let section = [".go.module", ".noptrdata"].into_iter().find(|name| binary.section_range(name).is_some())?;
        let bytes = binary.section_extent(section).ok()?.read_up_to(0, LARGEST_SEARCH).ok()?;
        let words: Vec<u64> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
        let module = words.windows(WORDS).find(|words| starts_module(words, binary))?;
        let (types, types_end, function_data) = match version {
            ..=19 => (35, 36, Some(38)),
            20..=26 => (37, 38, Some(40)),
            27 => (37, 39, Some(43)),
            _ => (37, 39, None),
        };
        Some(Self {
            table: module[0],
            text: module[22],
            data: module[26]..module[27],
            bss: module[28]..module[29],
            types: module[types]..module[types_end],
            function_data: function_data.map(|index| module[index]),
        })
    }
}

/// It begins with the address of the table of functions, and a slice of the names that follow that table's header.
fn starts_module(words: &[u64], binary: &Binary) -> bool {
    let &[table, names, length, capacity, ..] = words else { return false };
    let magic = || u32_at(&binary.rest_of_segment(table)?, 0);
    (64..=128).contains(&names.wrapping_sub(table))
        && length == capacity
        && magic().is_some_and(|it| MAGIC.contains(&it))
}
