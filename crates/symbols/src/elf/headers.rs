//! An ELF file's headers, in one shape for 32-bit and 64-bit files.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, FileHeader32, FileHeader64};
use object::pod::{self, Pod};
use object::read::elf::{FileHeader, NoteIterator, ProgramHeader as _, SectionHeader as _};

use crate::error::{BinaryError, Result};
use crate::extent::Extent;

const MAX_NOTES: usize = 32;
const MAX_NOTE_SIZE: u64 = 64 << 10;
const MAX_BUILD_ID: usize = 64;
const MAX_SECTION_NAME: usize = 64;

pub(crate) struct Headers {
    pub(crate) is_64_bit: bool,
    pub(crate) machine: u16,
    pub(crate) entry: u64,
    pub(crate) segments: Vec<Segment>,
    /// Empty if the section headers were removed or are damaged: the loader needs none.
    pub(crate) sections: Vec<SectionHeader>,
    pub(crate) build_id: Vec<u8>,
}

pub(crate) struct Segment {
    pub(crate) kind: u32,
    pub(crate) is_code: bool,
    pub(crate) address: u64,
    pub(crate) offset: u64,
    pub(crate) file_size: u64,
    align: u64,
}

#[derive(Clone, Default)]
pub(crate) struct SectionHeader {
    pub(crate) name: String,
    pub(crate) kind: u32,
    pub(crate) is_code: bool,
    pub(crate) is_compressed: bool,
    pub(crate) address: u64,
    pub(crate) offset: u64,
    pub(crate) size: u64,
    pub(crate) link: usize,
    pub(crate) entry_size: u64,
    pub(crate) align: u64,
}

impl SectionHeader {
    pub(crate) fn addresses(&self) -> Range<u64> {
        self.address..self.address.saturating_add(self.size)
    }
}

impl Headers {
    pub(crate) fn read(file: &Extent) -> Result<Self> {
        match *file.read_up_to(0, 6)? {
            [0x7f, b'E', b'L', b'F', elf::ELFCLASS64, elf::ELFDATA2LSB] => Self::read_as::<FileHeader64<LE>>(file),
            [0x7f, b'E', b'L', b'F', elf::ELFCLASS32, elf::ELFDATA2LSB] => Self::read_as::<FileHeader32<LE>>(file),
            _ => Err(BinaryError::NotElf),
        }
    }

    fn read_as<Elf: FileHeader<Endian = LE>>(file: &Extent) -> Result<Self> {
        let header = *Elf::parse(&*file.read(0, size_of::<Elf>() as u64)?)?;
        let segments: Vec<Segment> = table::<Elf::ProgramHeader>(file, header.e_phoff(LE).into(), header.e_phnum(LE))?
            .iter()
            .map(|segment| Segment {
                kind: segment.p_type(LE),
                is_code: segment.p_flags(LE) & elf::PF_X != 0,
                address: segment.p_vaddr(LE).into(),
                offset: segment.p_offset(LE).into(),
                file_size: segment.p_filesz(LE).into(),
                align: segment.p_align(LE).into(),
            })
            .collect();
        let sections = read_sections(file, &header).unwrap_or_default();

        // A separate debug file keeps the binary's segments but not their contents, so sections come first.
        let note_sections = sections.iter().filter(|section| section.kind == elf::SHT_NOTE);
        let note_segments = segments.iter().filter(|segment| segment.kind == elf::PT_NOTE);
        let build_id = note_sections
            .map(|section| (section.offset, section.size, section.align))
            .chain(note_segments.map(|segment| (segment.offset, segment.file_size, segment.align)))
            .take(MAX_NOTES)
            .find_map(|(offset, size, align)| build_id_in(&file.read(offset, size.min(MAX_NOTE_SIZE)).ok()?, align))
            .unwrap_or_default();

        Ok(Self {
            is_64_bit: header.is_type_64(),
            machine: header.e_machine(LE),
            entry: header.e_entry(LE).into(),
            segments,
            sections,
            build_id,
        })
    }
}

fn read_sections<Elf: FileHeader<Endian = LE>>(file: &Extent, header: &Elf) -> Result<Vec<SectionHeader>> {
    let sections = table::<Elf::SectionHeader>(file, header.e_shoff(LE).into(), header.e_shnum(LE))?;
    let names = sections.get(usize::from(header.e_shstrndx(LE))).ok_or(BinaryError::Damaged)?;
    let names = file.read(names.sh_offset(LE).into(), names.sh_size(LE).into().min(4 << 20))?;
    let convert = |section: &Elf::SectionHeader| {
        let name = names.get(section.sh_name(LE) as usize..).unwrap_or_default();
        let length = name.iter().take(MAX_SECTION_NAME).take_while(|&&byte| byte != 0).count();
        let flags: u64 = section.sh_flags(LE).into();
        SectionHeader {
            name: String::from_utf8_lossy(&name[..length]).into_owned(),
            kind: section.sh_type(LE),
            is_code: flags & u64::from(elf::SHF_EXECINSTR) != 0,
            is_compressed: flags & u64::from(elf::SHF_COMPRESSED) != 0,
            address: section.sh_addr(LE).into(),
            offset: section.sh_offset(LE).into(),
            size: section.sh_size(LE).into(),
            link: section.sh_link(LE) as usize,
            entry_size: section.sh_entsize(LE).into(),
            align: section.sh_addralign(LE).into(),
        }
    };
    Ok(sections.iter().map(convert).collect())
}

fn table<Row: Pod>(file: &Extent, offset: u64, count: u16) -> Result<Vec<Row>> {
    Ok(rows(&file.read(offset, u64::from(count) * size_of::<Row>() as u64)?).to_vec())
}

/// The whole rows that `bytes` holds.
pub(crate) fn rows<Row: Pod>(bytes: &[u8]) -> &[Row] {
    pod::slice_from_bytes(bytes, bytes.len() / size_of::<Row>()).map_or(&[], |(rows, _)| rows)
}

/// Finds the build id in a run of notes, whose layout is the same in 32-bit and 64-bit files.
pub(crate) fn build_id_in(notes: &[u8], align: u64) -> Option<Vec<u8>> {
    NoteIterator::<FileHeader64<LE>>::new(LE, align, notes)
        .ok()?
        .map_while(Result::ok)
        .find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(LE) == elf::NT_GNU_BUILD_ID)
        .filter(|note| note.desc().len() <= MAX_BUILD_ID)
        .map(|note| note.desc().to_vec())
}
