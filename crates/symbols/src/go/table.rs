//! The table from which Go's runtime prints stack traces.

use std::ops::Range;

use super::{GoModule, u32_at, word};
use crate::extent::Extent;
use crate::spelling::spell_go_symbol;
use crate::{Binary, ElfAddress, Name};

/// The layouts since Go 1.18 and since 1.20, which adds the line on which a function starts.
pub(super) const MAGIC: [u32; 2] = [0xffff_fff0, 0xffff_fff1];
const MAX_STEPS_SIZE: u64 = 64 << 10;
const MAX_INLINED: usize = 256;
/// Among a function's tables of steps, and among its other data.
const INLINED_INDEX: u64 = 2;
const INLINED_CALLS: u64 = 3;
/// A function's flags.
const TOP_FRAME: u8 = 1;
const WRITES_SP: u8 = 2;

pub struct GoTable {
    table: Extent,
    function_data: Option<Extent>,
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

/// What a walk needs to know at one address.
pub struct GoFrame {
    pub function: String,
    /// How far the function has moved the stack pointer.
    pub size: u32,
    pub is_entry: bool,
    pub is_root: bool,
    pub writes_stack_pointer: bool,
}

/// A function's entry in the table, and an address in its code.
struct Function {
    distance: u64,
    name: u64,
    // Three tables of steps.
    frame_sizes: u64,
    files: u64,
    lines: u64,
    unit: u64,
    start_line: Option<u64>,
    flags: u8,
    /// Where the offsets start: those of so many further tables of steps, and then of so many other data.
    extras: u64,
    step_table_count: u64,
    data_count: u64,
}

struct InlinedCall {
    name: u64,
    /// A distance into the function that has the file and line of the call.
    called_at: u64,
    start_line: Option<u64>,
}

impl GoTable {
    pub fn open(binary: &Binary) -> Option<Self> {
        binary.is_go().then_some(())?;
        let module = GoModule::of(binary);
        // A C linker may merge it into another section.
        let table = match [".gopclntab", ".data.rel.ro.gopclntab"].map(|name| binary.section_range(name)) {
            [Some(range), _] | [_, Some(range)] => binary.rest_of_segment(range.start)?,
            _ => binary.rest_of_segment(module.as_ref()?.table)?,
        };
        let header = table.read(0, 8).ok()?;
        if !MAGIC.contains(&u32_at(&table, 0)?) || header[7] != 8 {
            return None;
        }
        let offset = |index: u64| word(&table, index).filter(|&offset| offset <= table.len());
        // Go 1.26 moved the start of the code to the runtime's description of the module.
        let text_start = match word(&table, 3)? {
            0 => module.as_ref()?.text,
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
            function_data: module.and_then(|module| binary.rest_of_segment(module.function_data?)),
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

    fn number(&self, offset: u64) -> Option<u64> {
        u32_at(&self.table, offset).map(u64::from)
    }

    fn function_at(&self, address: u64) -> Option<Function> {
        let (index, addresses) = self.find(address)?;
        let start = self.functions + self.number(self.functions + 8 * index + 4)?;
        let size = if self.has_start_lines { 44 } else { 40 };
        let bytes = self.table.read(start, size).ok()?;
        let field = |index: usize| bytes.as_chunks().0.get(index).copied().map(u32::from_le_bytes).map(u64::from);
        let &[_, flags, _, data_count] = bytes.last_chunk()?;
        Some(Function {
            distance: address.checked_sub(addresses.start)?,
            name: field(1)?,
            frame_sizes: field(4)?,
            files: field(5)?,
            lines: field(6)?,
            step_table_count: field(7)?,
            unit: field(8)?,
            start_line: field(9).filter(|_| self.has_start_lines),
            flags,
            data_count: data_count.into(),
            extras: start + size,
        })
    }

    pub fn frame_at(&self, ElfAddress(address): ElfAddress) -> Option<GoFrame> {
        let function = self.function_at(address)?;
        Some(GoFrame {
            function: self.table.string_at(self.names + function.name).ok()?,
            size: self.value_at(function.frame_sizes, function.distance)?,
            is_entry: function.distance == 0,
            is_root: function.flags & TOP_FRAME != 0,
            writes_stack_pointer: function.flags & WRITES_SP != 0,
        })
    }

    /// The function at an address, then each function inlined into the one before.
    pub(crate) fn lookup(&self, address: u64) -> Option<Vec<Name>> {
        let function = self.function_at(address)?;
        let name_at = |distance: u64, name: u64, start_line: Option<u64>| {
            let file = self.value_at(function.files, distance).and_then(|index| {
                let name = self.number(self.unit_files + 4 * (function.unit + u64::from(index)))?;
                self.table.string_at(self.file_names + name).ok()
            });
            Some(Name {
                function: spell_go_symbol(&self.table.string_at(self.names + name).ok()?),
                file: file.map(Into::into),
                line: self.value_at(function.lines, distance),
                start_line: start_line.and_then(|line| (line as u32).try_into().ok()),
            })
        };
        let (mut names, mut distance) = (Vec::new(), function.distance);
        while let Some(call) = self.inlined_at(&function, distance).filter(|_| names.len() < MAX_INLINED) {
            names.push(name_at(distance, call.name, call.start_line)?);
            distance = call.called_at;
        }
        names.push(name_at(distance, function.name, function.start_line)?);
        names.reverse();
        Some(names)
    }

    fn inlined_at(&self, function: &Function, distance: u64) -> Option<InlinedCall> {
        (INLINED_INDEX < function.step_table_count && INLINED_CALLS < function.data_count).then_some(())?;
        let index = u64::from(self.value_at(self.number(function.extras + 4 * INLINED_INDEX)?, distance)?);
        let calls = self.number(function.extras + 4 * (function.step_table_count + INLINED_CALLS))?;
        let (size, name, called_at, start_line) =
            if self.has_start_lines { (16, 4, 8, Some(12)) } else { (20, 12, 16, None) };
        let field = |offset: u64| u32_at(self.function_data.as_ref()?, calls + size * index + offset).map(u64::from);
        Some(InlinedCall { name: field(name)?, called_at: field(called_at)?, start_line: start_line.and_then(field) })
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
