//! One ELF file.

mod bounds;
mod compressed;
mod definitions;
mod exports;
mod headers;
mod plt;
mod symbols;

use std::fmt;
use std::fs::File;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use object::elf;
use prof_model::hex;

use self::headers::{Headers, SectionHeader, Segment};
use self::symbols::SymbolTable;
use crate::ElfAddress;
use crate::cache::Cache;
use crate::error::{BinaryError, Result};
use crate::extent::{Bytes, Extent};

pub(crate) use self::bounds::Bounds;
pub(crate) use self::definitions::Definition;
pub(crate) use self::headers::build_id_in;
pub(crate) use self::plt::{Plt, STUB_SECTIONS};

/// An executable, a shared library or a debug file. Only its headers are read until more is asked for.
pub struct Binary {
    file: Extent,
    headers: Headers,
    symbols: OnceLock<Result<SymbolTable>>,
}

/// The contents of a section, and the ELF address of its first byte.
#[derive(Clone, Debug)]
pub struct Section {
    pub address: u64,
    pub data: Arc<[u8]>,
}

impl Binary {
    pub fn from_file(file: File) -> Result<Binary, BinaryError> {
        Self::from_extent(Extent::of_file(file)?)
    }

    /// For an image that is in no file, such as the vDSO.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Binary, BinaryError> {
        Self::from_extent(bytes.into())
    }

    fn from_extent(file: Extent) -> Result<Binary> {
        Ok(Self { headers: Headers::read(&file)?, file, symbols: OnceLock::new() })
    }

    /// Empty if it has none.
    pub fn build_id(&self) -> &[u8] {
        &self.headers.build_id
    }

    pub(crate) fn is_64_bit(&self) -> bool {
        self.headers.is_64_bit
    }

    /// Whether it has the instruction set and word size that prof was built for.
    pub fn is_native(&self) -> bool {
        self.is_64_bit()
            && matches!(
                (std::env::consts::ARCH, self.machine()),
                ("x86_64", elf::EM_X86_64) | ("aarch64", elf::EM_AARCH64)
            )
    }

    /// Whether the file still has the size and modification time that it was opened with. Once it does
    /// not, nothing more is read from it.
    pub fn is_unchanged(&self) -> bool {
        self.file.is_unchanged()
    }

    pub fn entry(&self) -> ElfAddress {
        ElfAddress(self.headers.entry)
    }

    /// What to subtract, wrapping, from an address in an executable mapping of this file to get its
    /// [`ElfAddress`].
    pub fn load_bias(&self, map_start: u64, map_size: u64, file_offset: u64) -> Option<u64> {
        // lld starts a segment in the middle of a page of the file, so a mapping can take in the ends of
        // its neighbours, whose addresses are shifted differently.
        let overlap = |segment: &Segment| {
            let end = segment.offset.saturating_add(segment.file_size).min(file_offset.saturating_add(map_size));
            end.saturating_sub(segment.offset.max(file_offset))
        };
        let mapped = self.loaded_segments().filter(|segment| overlap(segment) > 0);
        let segment = mapped.max_by_key(|segment| (segment.is_code, overlap(segment)))?;
        Some(map_start.wrapping_sub(file_offset).wrapping_add(segment.offset).wrapping_sub(segment.address))
    }

    /// Where the file has the code at an address.
    pub fn file_offset(&self, address: u64) -> Option<u64> {
        self.loaded_segments().filter(|segment| segment.is_code).find_map(|segment| {
            let skipped = address.checked_sub(segment.address).filter(|&skipped| skipped < segment.file_size)?;
            segment.offset.checked_add(skipped)
        })
    }

    /// A section, decompressed. `None` if it is absent, empty, damaged or too large.
    pub fn section(&self, name: &str) -> Option<Section> {
        let (address, contents) = match self.section_header(name) {
            Some(header) => (header.address, self.contents(header).ok()?),
            None => self.unwind_table_by_segment(name)?,
        };
        Some(Section { address, data: Arc::from(&*contents.load().ok()?) })
    }

    /// The bytes that the file puts at an address.
    pub fn read(&self, address: ElfAddress, size: usize) -> Option<Vec<u8>> {
        Some(self.rest_of_segment(address.0)?.read(0, size as u64).ok()?.to_vec())
    }

    /// The function around an address, from this file's own symbol table, as the linker spells it.
    pub fn symbol_at(&self, address: ElfAddress) -> Option<(&str, Range<u64>)> {
        self.try_symbol_at(address.0).ok()?
    }

    /// Where a function is, by the linker's spelling. Each call searches all names.
    pub fn symbol_named(&self, name: &str) -> Option<Range<u64>> {
        self.symbols().ok()?.named(name)
    }

    pub(crate) fn try_symbol_at(&self, address: u64) -> Result<Option<(&str, Range<u64>)>> {
        self.symbols()?.at(address)
    }

    fn symbols(&self) -> Result<&SymbolTable> {
        self.symbols.get_or_init(|| SymbolTable::read(self)).as_ref().map_err(|error| match error {
            BinaryError::Changed => BinaryError::Changed,
            _ => BinaryError::Damaged,
        })
    }

    /// The instruction set, as ELF numbers it.
    pub fn machine(&self) -> u16 {
        self.headers.machine
    }

    pub(crate) fn file(&self) -> &Extent {
        &self.file
    }

    /// Whether it lists its hidden functions as well as those that it exports.
    pub(crate) fn has_symbol_table(&self) -> bool {
        self.section_of_kind(elf::SHT_SYMTAB).is_some()
    }

    pub(crate) fn has_debug_info(&self) -> bool {
        self.section_header(".debug_info").is_some()
    }

    /// A separate debug file lists the sections of code, but holds none.
    pub(crate) fn has_code(&self) -> bool {
        !self.headers.sections.iter().any(|section| section.is_code && section.kind == elf::SHT_NOBITS)
    }

    pub fn is_go(&self) -> bool {
        [".go.buildinfo", ".note.go.buildid", ".gopclntab"].iter().any(|name| self.section_header(name).is_some())
    }

    /// The lowest address of any code.
    pub(crate) fn code_start(&self) -> u64 {
        let code = self.headers.sections.iter().filter(|section| section.is_code);
        code.map(|section| section.address).min().unwrap_or(0)
    }

    /// The file of symbols that Fedora and RHEL embed in a stripped binary.
    pub(crate) fn mini_debug_info(&self) -> Result<Option<Binary>> {
        let Some(header) = self.section_header(".gnu_debugdata") else { return Ok(None) };
        Self::from_bytes(compressed::unpack_xz(&self.contents(header)?.load()?)?).map(Some)
    }

    /// A section, decompressed but otherwise not yet read. Empty if it is absent.
    pub(crate) fn section_extent(&self, name: &str) -> Result<Extent> {
        self.section_header(name).map_or_else(|| Ok(Extent::default()), |header| self.contents(header))
    }

    /// The ELF addresses of a section, without reading it.
    pub fn section_range(&self, name: &str) -> Option<Range<u64>> {
        self.section_header(name).map(SectionHeader::addresses)
    }

    /// Like [`Self::section_extent`], but a large compressed section is unpacked only once.
    pub(crate) fn cached_section(&self, name: &str, cache: Option<&Cache>) -> Result<Extent> {
        const LEAST_SIZE: u64 = 64 << 10;
        let is_costly =
            self.section_header(name).is_some_and(|header| header.is_compressed && header.size >= LEAST_SIZE);
        let Some((cache, file)) = cache.filter(|_| is_costly).and_then(|cache| Some((cache, self.file.identity()?)))
        else {
            return self.section_extent(name);
        };
        // Any binary can claim another's build id.
        let key = format!("{}-{file}{name}", hex(&self.build_id()[..self.build_id().len().min(20)]));
        if let Some(unpacked) = cache.get(&key) {
            return Ok(unpacked);
        }
        let unpacked = self.section_extent(name)?;
        cache.put(&key, &unpacked.load()?);
        Ok(unpacked)
    }

    /// Each section of this name. An object file can have several.
    pub(crate) fn section_extents(&self, name: &str) -> impl DoubleEndedIterator<Item = Result<Extent>> {
        self.section_headers(name).map(|header| self.contents(header))
    }

    fn section_header(&self, name: &str) -> Option<&SectionHeader> {
        self.section_headers(name).next()
    }

    fn section_headers<'a>(&'a self, name: &str) -> impl DoubleEndedIterator<Item = &'a SectionHeader> {
        let stored = self.headers.sections.iter().filter(|section| section.kind != elf::SHT_NOBITS && section.size > 0);
        stored.filter(move |section| match section.name.strip_prefix(".zdebug") {
            Some(rest) => name.strip_prefix(".debug") == Some(rest),
            None => section.name == name,
        })
    }

    fn section_of_kind(&self, kind: u32) -> Option<&SectionHeader> {
        self.headers.sections.iter().find(|section| section.kind == kind)
    }

    /// The table of all symbols or, in a stripped file, that of its exports.
    fn fullest_symbol_section(&self) -> Option<&SectionHeader> {
        self.section_of_kind(elf::SHT_SYMTAB).or(self.section_of_kind(elf::SHT_DYNSYM))
    }

    /// All rows of a symbol table, and all of its names.
    fn load_symbols(&self, section: &SectionHeader) -> Result<(Bytes, Bytes)> {
        Ok((self.contents(section)?.load()?, self.linked_contents(section)?.load()?))
    }

    /// The contents of the section that `section` refers to, such as a symbol table's names.
    fn linked_contents(&self, section: &SectionHeader) -> Result<Extent> {
        self.contents(self.headers.sections.get(section.link).ok_or(BinaryError::Damaged)?)
    }

    fn contents(&self, section: &SectionHeader) -> Result<Extent> {
        let stored = self.file.part(section.offset, section.size)?;
        if section.is_compressed {
            Ok(compressed::unpack_section(&stored.load()?, self.is_64_bit())?.into())
        } else if section.name.starts_with(".zdebug") {
            Ok(compressed::unpack_zdebug(&stored.load()?)?.into())
        } else {
            Ok(stored)
        }
    }

    fn loaded_segments(&self) -> impl Iterator<Item = &Segment> {
        self.headers.segments.iter().filter(|segment| segment.kind == elf::PT_LOAD)
    }

    pub(crate) fn rest_of_segment(&self, address: u64) -> Option<Extent> {
        self.loaded_segments().find_map(|segment| {
            let skipped = address.checked_sub(segment.address).filter(|&skipped| skipped < segment.file_size)?;
            self.file.part(segment.offset.checked_add(skipped)?, segment.file_size - skipped).ok()
        })
    }

    /// Finds the unwind tables as the C++ runtime does, which works without section headers.
    fn unwind_table_by_segment(&self, name: &str) -> Option<(u64, Extent)> {
        let segment = self.headers.segments.iter().find(|segment| segment.kind == elf::PT_GNU_EH_FRAME)?;
        let index = self.file.part(segment.offset, segment.file_size).ok()?;
        match name {
            ".eh_frame_hdr" => Some((segment.address, index)),
            ".eh_frame" => {
                let bases = gimli::BaseAddresses::default().set_eh_frame_hdr(segment.address);
                let bytes = index.read_up_to(0, 64).ok()?;
                let word_size = if self.is_64_bit() { 8 } else { 4 };
                let parsed = gimli::EhFrameHdr::new(&bytes, gimli::LittleEndian).parse(&bases, word_size).ok()?;
                let address = parsed.eh_frame_ptr().direct().ok()?;
                Some((address, self.rest_of_segment(address)?))
            }
            _ => None,
        }
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Binary").field("build_id", &self.build_id()).finish_non_exhaustive()
    }
}
