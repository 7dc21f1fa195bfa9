//! The DWARF sections of one file.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use gimli::{Reader as _, SectionId};

use super::reader::{LARGE_PAGE, Reader, SMALL_PAGE};
use crate::Binary;
use crate::cache::Cache;
use crate::error::{BinaryError, Result};
use crate::extent::Extent;

const MAX_UNITS: usize = 1 << 20;
/// Units can share their tables, so size alone does not bound the work of reading them all.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(10);

/// Those that say something about code. The others are about variables, and need not be decompressed.
const NEEDED: [SectionId; 9] = [
    SectionId::DebugInfo,
    SectionId::DebugAbbrev,
    SectionId::DebugLine,
    SectionId::DebugStr,
    SectionId::DebugLineStr,
    SectionId::DebugStrOffsets,
    SectionId::DebugAddr,
    SectionId::DebugRanges,
    SectionId::DebugRngLists,
];

#[derive(Clone)]
pub(super) struct Sections {
    readers: HashMap<SectionId, Reader>,
    absent: Reader,
    file_type: gimli::DwarfFileType,
    /// What dwz moved to a shared file.
    pub(super) supplement: Option<Arc<Sections>>,
    unit_offsets: OnceLock<Vec<usize>>,
}

impl Sections {
    pub(super) fn read(file: &Binary, file_type: gimli::DwarfFileType, cache: Option<&Cache>) -> Result<Self> {
        let mut readers = HashMap::default();
        for id in NEEDED {
            let name = if file_type == gimli::DwarfFileType::Dwo { id.dwo_name() } else { Some(id.name()) };
            let Some(name) = name else { continue };
            let page_size = if id == SectionId::DebugStr { SMALL_PAGE } else { LARGE_PAGE };
            let reader = Reader::new(file.cached_section(name, cache)?, page_size);
            // Elsewhere, 0 also ends a list or is the base of one.
            let has_only_code = matches!(id, SectionId::DebugLine | SectionId::DebugAddr | SectionId::DebugRngLists);
            readers.insert(id, if has_only_code { reader.discarding_zeros_after(0) } else { reader });
        }
        let absent = Reader::new(Extent::default(), SMALL_PAGE);
        Ok(Self { readers, absent, file_type, supplement: None, unit_offsets: OnceLock::new() })
    }

    pub(super) fn get(&self, id: SectionId) -> &Reader {
        self.readers.get(&id).unwrap_or(&self.absent)
    }

    pub(super) fn with(mut self, id: SectionId, reader: Reader) -> Self {
        self.readers.insert(id, reader);
        Self { unit_offsets: OnceLock::new(), ..self }
    }

    /// As gimli wants them.
    pub(super) fn dwarf(&self) -> Result<gimli::Dwarf<Reader>> {
        let mut dwarf = gimli::Dwarf::load(|id| Ok::<_, BinaryError>(self.get(id).clone()))?;
        dwarf.file_type = self.file_type;
        if let Some(supplement) = &self.supplement {
            // addr2line needs its strings, and would prepare each of its units.
            dwarf.set_sup(gimli::Dwarf { debug_info: self.absent.clone().into(), ..supplement.dwarf()? });
        }
        Ok(dwarf)
    }

    /// The units' offsets for a search that reads each unit. It fails if that takes too long.
    pub(super) fn search_units(&self) -> impl Iterator<Item = Result<usize>> {
        let deadline = Instant::now() + MAX_SEARCH_TIME;
        let offsets = self.unit_offsets().iter();
        offsets.map(move |&offset| if Instant::now() < deadline { Ok(offset) } else { Err(BinaryError::TooLarge) })
    }

    /// Where each unit starts, up to the first that is damaged.
    pub(super) fn unit_offsets(&self) -> &[usize] {
        let end = self.get(SectionId::DebugInfo).len();
        let next = |&offset: &usize| Some(offset + self.unit_bytes(offset).ok()?.len());
        self.unit_offsets.get_or_init(|| {
            std::iter::successors(Some(0), next).take_while(|&offset| offset < end).take(MAX_UNITS).collect()
        })
    }

    /// The unit at `offset`, with the length that it starts with.
    pub(super) fn unit_bytes(&self, offset: usize) -> Result<Reader> {
        let mut rest = self.get(SectionId::DebugInfo).clone();
        rest.skip(offset)?;
        match rest.clone().read_initial_length()? {
            (0, _) => Err(BinaryError::Damaged),
            (length, format) => Ok(rest.split(length.saturating_add(format.initial_length_size().into()))?),
        }
    }
}
