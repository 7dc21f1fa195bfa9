//! The functions of a symbol table, by address.
//!
//! Names are most of a table's bytes (19 MB of rustc's), so each stays in the file until it is asked for.

use std::ops::Range;
use std::sync::OnceLock;

use object::LittleEndian as LE;
use object::elf::{self, Sym32, Sym64};
use object::read::elf::Sym;

use super::Binary;
use super::headers::{SectionHeader, rows};
use crate::error::{BinaryError, Result};
use crate::extent::{Extent, MAX_PIECE};
use crate::spelling::{Binding, alias_rank};

/// How many earlier symbols may be aliases of the one found, or surround it.
const MAX_NEIGHBOURS: usize = 64;
const NAMES_PER_BLOCK: usize = 32;
/// Names up to this size are read at once, and so outlive an overwritten file.
const SMALL_STRINGS: u64 = 64 << 10;

struct Symbol {
    start: u64,
    size: u32,
    name: u32,
    section: u16,
    binding: Binding,
}

impl Symbol {
    fn addresses(&self) -> Range<u64> {
        self.start..self.start.saturating_add(self.size.into())
    }
}

type NameBlock = [OnceLock<Box<str>>; NAMES_PER_BLOCK];

#[derive(Default)]
pub(super) struct SymbolTable {
    symbols: Vec<Symbol>,
    strings: Extent,
    /// The names read so far, in the order of `symbols`.
    names: Vec<OnceLock<Box<NameBlock>>>,
}

impl SymbolTable {
    pub(super) fn read(binary: &Binary) -> Result<Self> {
        let Some(section) = binary.fullest_symbol_section() else { return Ok(Self::default()) };
        let table = binary.contents(section)?;
        let mut strings = binary.linked_contents(section)?;
        if table.len().max(strings.len()) > MAX_PIECE {
            return Err(BinaryError::TooLarge);
        }
        if strings.len() <= SMALL_STRINGS {
            strings = strings.load()?.into();
        }
        let sections = &binary.headers.sections;
        let read = if binary.is_64_bit() { read_functions::<Sym64<LE>> } else { read_functions::<Sym32<LE>> };
        let mut symbols = read(&table, sections)?;
        symbols.sort_unstable_by_key(|symbol| symbol.start);
        // Between two exports of a stripped file lie functions that it does not list.
        if section.kind == elf::SHT_SYMTAB {
            measure_labels(&mut symbols, sections);
        }
        symbols.retain(|symbol| symbol.size > 0);
        symbols.shrink_to_fit();
        let names = (0..symbols.len().div_ceil(NAMES_PER_BLOCK)).map(|_| OnceLock::new()).collect();
        Ok(Self { symbols, strings, names })
    }

    pub(super) fn at(&self, address: u64) -> Result<Option<(&str, Range<u64>)>> {
        let end = self.symbols.partition_point(|symbol| symbol.start <= address);
        let mut best = None;
        for index in end.saturating_sub(MAX_NEIGHBOURS)..end {
            let symbol = &self.symbols[index];
            if !symbol.addresses().contains(&address) {
                continue;
            }
            let name = self.name(index)?;
            let rank = (address - symbol.start, alias_rank(name, symbol.binding), name);
            // `$x` marks where AArch64 code starts, and `.L1` or `.annobin_f` are an assembler's own.
            if !name.is_empty() && !name.starts_with(['$', '.']) && best.is_none_or(|(best, _)| rank < best) {
                best = Some((rank, symbol));
            }
        }
        Ok(best.map(|((.., name), symbol)| (name, symbol.addresses())))
    }

    pub(super) fn named(&self, name: &str) -> Option<Range<u64>> {
        const STEP: usize = 128 << 10;
        let finder = memchr::memmem::Finder::new(name);
        let mut offsets = Vec::new();
        for start in (0..self.strings.len()).step_by(STEP) {
            let piece = self.strings.read_up_to(start, (STEP + name.len()) as u64).ok()?;
            let whole = finder.find_iter(&piece).filter(|at| matches!(piece.get(at + name.len()), Some(0 | b'@')));
            offsets.extend(whole.map(|at| start + at as u64));
        }
        let matching = self.symbols.iter().filter(|symbol| offsets.binary_search(&symbol.name.into()).is_ok());
        matching.min_by_key(|symbol| symbol.binding).map(Symbol::addresses)
    }

    fn name(&self, index: usize) -> Result<&str> {
        let cell = &self.names[index / NAMES_PER_BLOCK].get_or_init(Box::default)[index % NAMES_PER_BLOCK];
        if let Some(name) = cell.get() {
            return Ok(name);
        }
        let name = self.strings.string_at(self.symbols[index].name.into())?;
        Ok(cell.get_or_init(|| name.into()))
    }
}

fn read_functions<Row: Sym<Endian = LE>>(table: &Extent, sections: &[SectionHeader]) -> Result<Vec<Symbol>> {
    let function = |row: &Row| {
        let section = row.st_shndx(LE);
        let is_function = match row.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => section != elf::SHN_UNDEF,
            // Assembly often declares no type.
            elf::STT_NOTYPE => sections.get(usize::from(section)).is_some_and(|section| section.is_code),
            _ => false,
        };
        is_function.then(|| Symbol {
            start: row.st_value(LE).into(),
            size: row.st_size(LE).into().try_into().unwrap_or(u32::MAX),
            name: row.st_name(LE),
            section,
            binding: match row.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
        })
    };
    let mut symbols = Vec::new();
    for piece in table.pieces(4096 * size_of::<Row>()) {
        symbols.extend(rows(&piece?).iter().filter_map(function));
    }
    Ok(symbols)
}

/// Lets each symbol without a size reach to the next symbol, unless it is a label inside a function.
fn measure_labels(symbols: &mut [Symbol], sections: &[SectionHeader]) {
    let mut function_end = 0;
    let mut groups = symbols.chunk_by_mut(|left, right| left.start == right.start).peekable();
    while let Some(aliases) = groups.next() {
        let start = aliases[0].start;
        function_end = aliases.iter().map(|symbol| symbol.addresses().end).fold(function_end, u64::max);
        if function_end > start {
            continue;
        }
        let next = groups.peek().map_or(u64::MAX, |group| group[0].start);
        for label in aliases {
            let section = sections.get(usize::from(label.section)).map(SectionHeader::addresses);
            let end = section.filter(|section| section.contains(&start)).map_or(start, |section| section.end.min(next));
            label.size = (end - start).try_into().unwrap_or(0);
        }
    }
}
