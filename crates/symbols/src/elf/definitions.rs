//! All functions of a symbol table in one pass, for a search by name.

use object::LittleEndian as LE;
use object::elf::{self, Sym64};

use super::Binary;
use super::headers::rows;
use crate::error::Result;

pub(crate) struct Definition<'a> {
    pub name: &'a str,
    pub address: u64,
    pub is_resolver: bool,
}

impl Binary {
    pub(crate) fn each_function(&self, mut visit: impl FnMut(Definition<'_>)) -> Result<()> {
        let Some(section) = self.fullest_symbol_section().filter(|_| self.is_64_bit()) else { return Ok(()) };
        let (table, strings) = self.load_symbols(section)?;
        for row in rows::<Sym64<LE>>(&table).iter().filter(|row| row.st_shndx.get(LE) != elf::SHN_UNDEF) {
            let is_resolver = row.st_type() == elf::STT_GNU_IFUNC;
            if (is_resolver || row.st_type() == elf::STT_FUNC)
                && let Some(rest) = strings.get(row.st_name.get(LE) as usize..)
                && let Some(end) = memchr::memchr(0, rest)
                && let Ok(name) = str::from_utf8(&rest[..end])
            {
                visit(Definition { name, address: row.st_value.get(LE), is_resolver });
            }
        }
        Ok(())
    }
}
