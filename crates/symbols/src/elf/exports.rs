//! Finds a variable or a function by its name.

use std::ffi::CStr;

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::Binary;
use super::headers::{SectionHeader, rows};
use super::plt::read_slots;
use crate::ElfAddress;

/// It bounds the text that a small file can make us copy.
const LONGEST_NAME: usize = 256;

impl Binary {
    /// Where a 64-bit file defines a global symbol. Each call reads all names.
    pub fn exported(&self, name: &str) -> Option<ElfAddress> {
        let mut sections = [elf::SHT_DYNSYM, elf::SHT_SYMTAB].into_iter().filter_map(|kind| self.section_of_kind(kind));
        let is_defined = |row: &Sym64<LE>| row.st_shndx.get(LE) != elf::SHN_UNDEF;
        let (_, row) = sections.find_map(|section| self.row_named(section, name, is_defined))?;
        Some(ElfAddress(row.st_value.get(LE)))
    }

    /// All that a 64-bit file exports to other files under names with these beginnings.
    pub fn dynamic_symbols(&self, prefixes: &[&str]) -> Vec<(String, ElfAddress)> {
        let read = || {
            let section = self.section_of_kind(elf::SHT_DYNSYM).filter(|_| self.is_64_bit())?;
            let (table, strings) = self.load_symbols(section).ok()?;
            let wanted = |row: &Sym64<LE>| {
                let rest = strings.get(row.st_name.get(LE) as usize..)?;
                prefixes.iter().find(|prefix| rest.starts_with(prefix.as_bytes()))?;
                let name = CStr::from_bytes_until_nul(rest.get(..LONGEST_NAME).unwrap_or(rest)).ok()?.to_str().ok()?;
                (row.st_shndx.get(LE) != elf::SHN_UNDEF).then(|| (name.to_owned(), ElfAddress(row.st_value.get(LE))))
            };
            Some(rows::<Sym64<LE>>(&table).iter().filter_map(wanted).collect())
        };
        read().unwrap_or_default()
    }

    /// The slot in which the dynamic linker puts a symbol's address for this file, whichever file's definition wins.
    /// Each call reads all names and relocations.
    pub fn slot_of(&self, name: &str) -> Option<ElfAddress> {
        let (index, _) = self.row_named(self.section_of_kind(elf::SHT_DYNSYM)?, name, |_| true)?;
        let slots = read_slots(self).into_iter().filter(|(_, row)| row.r_sym(LE, false) as usize == index);
        slots.map(|(slot, _)| slot).min().map(ElfAddress)
    }

    fn row_named(
        &self,
        section: &SectionHeader,
        name: &str,
        is_wanted: impl Fn(&Sym64<LE>) -> bool,
    ) -> Option<(usize, Sym64<LE>)> {
        self.is_64_bit().then_some(())?;
        let (table, strings) = self.load_symbols(section).ok()?;
        rows::<Sym64<LE>>(&table).iter().copied().enumerate().find(|(_, row)| {
            let rest = strings.get(row.st_name.get(LE) as usize..).and_then(|it| it.strip_prefix(name.as_bytes()));
            is_wanted(row) && matches!(rest, Some([0, ..]))
        })
    }
}
