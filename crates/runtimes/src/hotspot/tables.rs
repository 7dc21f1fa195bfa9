//! The description of its own structures that a JVM exports for debuggers.

use foldhash::HashMap;
use prof_symbols::Binary;

use crate::Memory;

/// A JVM lists about a thousand fields.
const MOST_ROWS: u64 = 8192;
const LONGEST_NAME: usize = 256;
const PAGE: u64 = 4096;

/// The variables that say where the tables are and how their rows are laid out, less the prefix `gHotSpotVM`.
const EXPORTS: [&str; 12] = [
    "Structs",
    "StructEntryArrayStride",
    "StructEntryTypeNameOffset",
    "StructEntryFieldNameOffset",
    "StructEntryTypeStringOffset",
    "StructEntryIsStaticOffset",
    "StructEntryOffsetOffset",
    "StructEntryAddressOffset",
    "Types",
    "TypeEntryArrayStride",
    "TypeEntryTypeNameOffset",
    "TypeEntrySizeOffset",
];

/// The addresses of those variables in `libjvm.so`.
#[derive(Clone, Copy)]
pub(super) struct Exports(pub [u64; EXPORTS.len()]);

impl Exports {
    pub(super) fn of(binary: &Binary) -> Option<Self> {
        let addresses = EXPORTS.iter().map(|name| Some(binary.exported(&format!("gHotSpotVM{name}"))?.0));
        addresses.collect::<Option<Vec<u64>>>()?.try_into().ok().map(Self)
    }
}

/// An integer or a pointer in a structure.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    /// For a static field, its address.
    pub offset: u64,
    pub size: usize,
}

impl Field {
    pub(super) fn of(self, structure: &[u8]) -> Option<u64> {
        let mut word = [0; 8];
        word[..self.size].copy_from_slice(structure.get(usize::try_from(self.offset).ok()?..)?.get(..self.size)?);
        Some(u64::from_le_bytes(word))
    }

    pub(super) fn signed(self, structure: &[u8]) -> Option<i64> {
        let unused = 64 - 8 * self.size;
        Some((self.of(structure)? << unused).cast_signed() >> unused)
    }

    /// Versions differ in whether they keep a pointer, or an offset from `base`.
    pub(super) fn address(self, structure: &[u8], base: u64) -> Option<u64> {
        if self.size == 8 { self.of(structure) } else { Some(base.wrapping_add_signed(self.signed(structure)?)) }
    }

    pub(super) fn read(self, memory: &dyn Memory, structure: u64) -> Option<u64> {
        let mut word = [0; 8];
        memory.read(structure.wrapping_add(self.offset), &mut word[..self.size])?;
        Some(u64::from_le_bytes(word))
    }

    pub(super) fn read_static(self, memory: &dyn Memory) -> Option<u64> {
        self.read(memory, 0)
    }
}

#[derive(Default)]
pub(super) struct Tables {
    /// By `Type::field`.
    pub fields: HashMap<String, Field>,
    pub sizes: HashMap<String, u64>,
}

/// The name of what the tables lack.
pub(super) type Missing = &'static str;

impl Tables {
    /// Gives `None` until the library's constructors have run.
    pub(super) fn read(exports: Exports, bias: u64, memory: &dyn Memory) -> Option<Self> {
        let mut pages = Pages { memory, read: HashMap::default() };
        let values = exports.0.iter().map(|address| pages.word(address.wrapping_add(bias)));
        let values: [u64; EXPORTS.len()] = values.collect::<Option<Vec<_>>>()?.try_into().ok()?;
        let [fields, stride, owner, name, kind, is_static, offset, address, types, type_stride, type_name, size] =
            values;
        let rows =
            |first: u64, stride: u64| (0..MOST_ROWS).map(move |row| first.wrapping_add(row.wrapping_mul(stride)));
        (stride > 0 && type_stride > 0).then_some(())?;

        let mut tables = Self::default();
        for row in rows(types, type_stride) {
            let Some(name) = pages.text_at(row.wrapping_add(type_name)) else { break };
            tables.sizes.insert(name, pages.word(row.wrapping_add(size))?);
        }
        for row in rows(fields, stride) {
            let Some(owner) = pages.text_at(row.wrapping_add(owner)) else { break };
            let name = format!("{owner}::{}", pages.text_at(row.wrapping_add(name))?);
            let kind = pages.text_at(row.wrapping_add(kind)).unwrap_or_default();
            let is_static = pages.word(row.wrapping_add(is_static))? as u32 != 0;
            let offset = pages.word(row.wrapping_add(if is_static { address } else { offset }))?;
            let size = tables.sizes.get(kind.trim_start_matches("volatile ").trim_start_matches("const "));
            tables.fields.insert(name, Field { offset, size: size.map_or(8, |&size| size.clamp(1, 8) as usize) });
        }
        Some(tables)
    }

    /// The first of the names that versions have had for a field.
    pub(super) fn field(&self, names: &[&'static str]) -> Result<Field, Missing> {
        names.iter().find_map(|&name| self.fields.get(name).copied()).ok_or(names.first().copied().unwrap_or_default())
    }

    pub(super) fn size(&self, name: &'static str) -> Result<usize, Missing> {
        self.sizes.get(name).filter(|&&size| size <= PAGE).map(|&size| size as usize).ok_or(name)
    }
}

/// A string that ends with a zero byte.
pub(super) fn text(memory: &dyn Memory, address: u64) -> Option<String> {
    let on_page = ((PAGE - address % PAGE) as usize).min(LONGEST_NAME);
    let bytes = memory.bytes(address, LONGEST_NAME).or_else(|| memory.bytes(address, on_page))?;
    Some(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next()?).into_owned())
}

/// The tables take thousands of small reads from a few dozen pages.
struct Pages<'a> {
    memory: &'a dyn Memory,
    read: HashMap<u64, Option<Vec<u8>>>,
}

impl Pages<'_> {
    fn rest_of_page(&mut self, address: u64) -> Option<&[u8]> {
        let (memory, start) = (self.memory, address - address % PAGE);
        let page = self.read.entry(start).or_insert_with(|| memory.bytes(start, PAGE as usize));
        page.as_ref()?.get((address - start) as usize..)
    }

    fn word(&mut self, address: u64) -> Option<u64> {
        self.rest_of_page(address)?.first_chunk().copied().map(u64::from_ne_bytes)
    }

    /// The string that `slot` points at.
    fn text_at(&mut self, slot: u64) -> Option<String> {
        let address = self.word(slot).filter(|&address| address != 0)?;
        let rest = self.rest_of_page(address)?;
        match rest.iter().take(LONGEST_NAME).position(|&byte| byte == 0) {
            Some(end) => Some(String::from_utf8_lossy(&rest[..end]).into_owned()),
            None => text(self.memory, address),
        }
    }
}
