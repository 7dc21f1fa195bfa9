//! Finds a variable or a function by its name.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::Binary;
use super::headers::rows;
use crate::ElfAddress;

impl Binary {
    /// Where a 64-bit file defines a global symbol. Each call reads all names.
    pub fn exported(&self, name: &str) -> Option<ElfAddress> {
        let kinds = [elf::SHT_DYNSYM, elf::SHT_SYMTAB].into_iter().filter(|_| self.is_64_bit());
        kinds.filter_map(|kind| self.section_of_kind(kind)).find_map(|section| {
            let (table, strings) = (self.contents(section).ok()?, self.linked_contents(section).ok()?);
            let (table, strings) = (table.load().ok()?, strings.load().ok()?);
            let is_it = |row: &&Sym64<LE>| {
                let rest = strings.get(row.st_name.get(LE) as usize..).and_then(|it| it.strip_prefix(name.as_bytes()));
                row.st_shndx.get(LE) != elf::SHN_UNDEF && matches!(rest, Some([0, ..]))
            };
            Some(ElfAddress(rows(&table).iter().find(is_it)?.st_value.get(LE)))
        })
    }
}
