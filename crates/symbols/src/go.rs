//! The table from which Go's runtime prints stack traces, and which stripping therefore leaves.

use std::ops::Range;

use crate::extent::Extent;
use crate::spelling::spell_go_symbol;
use crate::{Binary, Name};

/// The layouts since Go 1.18 and since 1.20, which adds the line on which a function starts.
const MAGIC: [u32; 2] = [0xffff_fff0, 0xffff_fff1];
const MAX_STEPS_SIZE: u64 = 64 << 10;

pub(crate) struct GoTable {
    table: Extent,
    function_count: u64,
    text_start: u64,
    instruction_size: u64,
    has_start_lines: bool,
    // Where each part of the table starts.
    names: u64,
    unit_files: u64,
    file_names: u64,
    steps: u64,
    functions: u64,
}

impl GoTable {
    pub(crate) fn open(binary: &Binary) -> Option<Self> {
        let name =
            [".gopclntab", ".data.rel.ro.gopclntab"].into_iter().find(|name| binary.section_range(name).is_some())?;
        let table = binary.section_extent(name).ok()?;
        let header = table.read(0, 8).ok()?;
        if !MAGIC.contains(&u32_at(&table, 0)?) || header[7] != 8 {
            return None;
        }
        let offset = |index: u64| word(&table, index).filter(|&offset| offset <= table.len());
        // Go 1.26 moved the start of the code to the runtime's description of the module.
        let text_start = match word(&table, 3)? {
            0 => word(&binary.section_extent(".go.module").ok()?, 22).filter(|&start| start != 0)?,
            start => start,
        };
        Some(Self {
            function_count: offset(1)?,
            text_start,
            instruction_size: header[6].into(),
            has_start_lines: u32_at(&table, 0)? != MAGIC[0],
            names: offset(4)?,
            unit_files: offset(5)?,
            file_names: offset(6)?,
            steps: offset(7)?,
            functions: offset(8)?,
            table,
        })
    }

    /// The index of the function around an address, and its addresses.
    fn find(&self, address: u64) -> Option<(u64, Range<u64>)> {
        let start_of =
            |index: u64| self.text_start.checked_add(u32_at(&self.table, self.functions + 8 * index)?.into());
        let (mut low, mut high) = (0, self.function_count);
        if !(start_of(low)?..start_of(high)?).contains(&address) {
            return None;
        }
        while high - low > 1 {
            let middle = low.midpoint(high);
            *(if start_of(middle)? <= address { &mut low } else { &mut high }) = middle;
        }
        Some((low, start_of(low)?..start_of(high)?))
    }

    pub(crate) fn function_around(&self, address: u64) -> Option<Range<u64>> {
        self.find(address).map(|(_, addresses)| addresses)
    }

    pub(crate) fn lookup(&self, address: u64) -> Option<Name> {
        let number = |offset: u64| u32_at(&self.table, offset).map(u64::from);
        let (index, addresses) = self.find(address)?;
        let function = self.functions + number(self.functions + 8 * index + 4)?;
        let field = |index: u64| number(function + 4 * index);
        let name = self.table.string_at(self.names + field(1)?).ok()?;

        let distance = address.checked_sub(addresses.start)?;
        let file = self.value_at(field(5)?, distance).and_then(|index| {
            let name = number(self.unit_files + 4 * (field(8)? + u64::from(index)))?;
            self.table.string_at(self.file_names + name).ok()
        });
        let line = self.value_at(field(6)?, distance);
        let start_line = field(9).filter(|_| self.has_start_lines).and_then(|line| (line as u32).try_into().ok());
        Some(Name { function: spell_go_symbol(&name), file: file.map(Into::into), line, start_line })
    }

    /// Follows pairs of a change in value and a length of code, until `distance` bytes into a function.
    fn value_at(&self, steps: u64, distance: u64) -> Option<u32> {
        use gimli::Reader;
        let bytes = self.table.read_up_to(self.steps + steps, (64 + 4 * distance).min(MAX_STEPS_SIZE)).ok()?;
        let mut reader = gimli::EndianSlice::new(&bytes, gimli::LittleEndian);
        let (mut value, mut covered) = (-1_i32, 0);
        while steps != 0 && covered <= distance {
            let zigzag = reader.read_uleb128_u32().ok().filter(|&zigzag| zigzag != 0 || covered == 0)?;
            value = value.wrapping_add((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed());
            covered += u64::from(reader.read_uleb128_u32().ok()?) * self.instruction_size;
        }
        value.try_into().ok()
    }
}

fn u32_at(extent: &Extent, offset: u64) -> Option<u32> {
    Some(u32::from_le_bytes(*extent.read(offset, 4).ok()?.first_chunk()?))
}

fn word(extent: &Extent, index: u64) -> Option<u64> {
    Some(u64::from_le_bytes(*extent.read(8 * index, 8).ok()?.first_chunk()?))
}
