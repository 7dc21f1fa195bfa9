//! The stubs through which a binary calls other libraries, which have no symbols.
//!
//! Linkers order and pad the stubs differently, so each is decoded: it jumps through a slot of the global
//! offset table, and the relocation of that slot says to what.

use foldhash::HashMap;
use object::LittleEndian as LE;
use object::elf::{self, Rela64, Sym64};

use super::Binary;
use super::headers::{SectionHeader, rows};
use crate::ElfAddress;
use crate::extent::MAX_PIECE;

pub(crate) const STUB_SECTIONS: [&str; 4] = [".plt", ".plt.sec", ".plt.got", ".iplt"];
const MAX_RELOCATION_SECTIONS: usize = 4;

#[derive(Default)]
pub(crate) struct Plt {
    /// The relocation of each slot, read when the first stub is asked for.
    slots: Option<HashMap<u64, Rela64<LE>>>,
}

impl Binary {
    /// Where the stub that leads to a function starts. Each call reads all relocations.
    pub fn stub_of(&self, function: &str) -> Option<ElfAddress> {
        const SMALLEST_STUB: usize = 8;
        const MOST_STUBS: usize = 1 << 16;
        let mut plt = Plt::default();
        let places = stub_sections(self).flat_map(|section| section.addresses().step_by(SMALLEST_STUB));
        places.take(MOST_STUBS).find(|&at| plt.target(self, at).is_some_and(|name| name == function)).map(ElfAddress)
    }
}

impl Plt {
    /// The symbol that the stub at `address` leads to.
    pub(crate) fn target(&mut self, binary: &Binary, address: u64) -> Option<String> {
        let section = stub_sections(binary).find(|section| section.addresses().contains(&address))?;
        let slot = match binary.machine() {
            elf::EM_X86_64 => x86_64_slot(binary, section, address)?,
            elf::EM_AARCH64 => aarch64_slot(binary, section, address)?,
            _ => return None,
        };
        self.in_slot(binary, slot)
    }

    /// The symbol whose address the loader puts into a slot.
    pub(crate) fn in_slot(&mut self, binary: &Binary, slot: u64) -> Option<String> {
        let resolved_at_start =
            if binary.machine() == elf::EM_AARCH64 { elf::R_AARCH64_IRELATIVE } else { elf::R_X86_64_IRELATIVE };
        let relocation = self.slots.get_or_insert_with(|| read_slots(binary)).get(&slot)?;
        if relocation.r_type(LE, false) == resolved_at_start {
            return binary.try_symbol_at(relocation.r_addend.get(LE) as u64).ok()?.map(|(name, _)| name.to_owned());
        }
        let imports = binary.section_of_kind(elf::SHT_DYNSYM)?;
        let size = size_of::<Sym64<LE>>() as u64;
        let row = binary.contents(imports).ok()?.read(u64::from(relocation.r_sym(LE, false)) * size, size).ok()?;
        let name = rows::<Sym64<LE>>(&row).first()?.st_name.get(LE);
        binary.linked_contents(imports).ok()?.string_at(name.into()).ok().filter(|name| !name.is_empty())
    }
}

fn stub_sections(binary: &Binary) -> impl Iterator<Item = &SectionHeader> {
    binary.headers.sections.iter().filter(|section| STUB_SECTIONS.contains(&section.name.as_str()))
}

pub(super) fn read_slots(binary: &Binary) -> HashMap<u64, Rela64<LE>> {
    let tables: Vec<_> = [".got", ".got.plt"].iter().filter_map(|name| binary.section_range(name)).collect();
    let sections =
        binary.headers.sections.iter().filter(|section| section.kind == elf::SHT_RELA && section.address != 0);
    let contents = sections.take(MAX_RELOCATION_SECTIONS).filter_map(|section| binary.contents(section).ok());
    let mut slots = HashMap::default();
    for relocations in contents.filter(|contents| contents.len() <= MAX_PIECE) {
        for piece in relocations.pieces(4096 * size_of::<Rela64<LE>>()).map_while(Result::ok) {
            let by_slot = rows::<Rela64<LE>>(&piece).iter().map(|row| (row.r_offset.get(LE), *row));
            slots.extend(by_slot.filter(|(slot, _)| tables.iter().any(|table| table.contains(slot))));
        }
    }
    slots
}

/// Finds the `jmp *slot(%rip)` of the stub around `address`.
fn x86_64_slot(binary: &Binary, section: &SectionHeader, address: u64) -> Option<u64> {
    let code = binary.contents(section).ok()?;
    let is_jump_and_padding = matches!(*code.read_up_to(0, 8).ok()?, [0xff, 0x25, _, _, _, _, 0x66, 0x90]);
    let size = if is_jump_and_padding || section.entry_size == 8 { 8 } else { 16 };
    let start = (address - section.address) / size * size;
    let stub = code.read_up_to(start, size).ok()?;
    let mut rest = &*stub;
    loop {
        rest = match *rest {
            [0xff, 0x25, a, b, c, d, ref after @ ..] => {
                let next_instruction = section.address.wrapping_add(start + (stub.len() - after.len()) as u64);
                return Some(next_instruction.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into()));
            }
            // `endbr64`, the prefix `bnd`, and mold's `mov $index, %r11d`.
            [0xf3, 0x0f, 0x1e, 0xfa, ref after @ ..] | [0xf2, ref after @ ..] => after,
            [0x41, 0xbb, _, _, _, _, ref after @ ..] => after,
            _ => return None,
        };
    }
}

/// Finds the `adrp x16, page; ldr x17, [x16, offset]` of the stub around `address`.
fn aarch64_slot(binary: &Binary, section: &SectionHeader, address: u64) -> Option<u64> {
    const BTI_C: u32 = 0xd503_245f;
    let code = binary.contents(section).ok()?;
    let word = |offset: u64| Some(u32::from_le_bytes(*code.read(offset, 4).ok()?.first_chunk()?));
    let here = (address - section.address) & !3;
    let last = if word(here)? == BTI_C { here + 4 } else { here };
    (0..5).filter_map(|back| last.checked_sub(4 * back)).find_map(|offset| {
        let adrp = word(offset).filter(|adrp| adrp & 0x9f00_001f == 0x9000_0010)?;
        let ldr = word(offset + 4).filter(|ldr| ldr & 0xffc0_03ff == 0xf940_0211)?;
        let pages = (((adrp >> 5 & 0x7_ffff) << 2 | adrp >> 29 & 3) << 11).cast_signed() >> 11;
        let page = (section.address.wrapping_add(offset) & !0xfff).wrapping_add_signed(i64::from(pages) << 12);
        Some(page + u64::from(ldr >> 10 & 0xfff) * 8 % 0x1000)
    })
}
