//! The DWARF sections of one file.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gimli::{LittleEndian, Reader};

use super::Slice;
use crate::Binary;
use crate::error::{BinaryError, Result};
use crate::extent::{Bytes, Extent};

const MAX_UNITS: usize = 1 << 20;
/// Units can share their tables, so size alone does not bound the work of reading them all.
const MAX_SEARCH_TIME: Duration = Duration::from_secs(10);

/// The large sections stay in the file, unless they had to be decompressed.
#[derive(Clone, Default)]
pub(super) struct Sections {
    pub(super) info: Extent,
    pub(super) line: Extent,
    pub(super) strings: Extent,
    pub(super) line_strings: Extent,
    pub(super) string_offsets: Extent,
    pub(super) abbreviations: Bytes,
    pub(super) addresses: Bytes,
    pub(super) ranges: Bytes,
    pub(super) range_lists: Bytes,
    /// What dwz moved to a shared file.
    pub(super) supplement: Option<Arc<Sections>>,
    pub(super) unit_offsets: OnceLock<Vec<u64>>,
}

impl Sections {
    /// `suffix` is `.dwo` for the sections of split DWARF.
    pub(super) fn read(file: &Binary, suffix: &str) -> Result<Self> {
        let section = |name: &str| file.section_extent(&format!(".debug_{name}{suffix}"));
        Ok(Self {
            info: section("info")?,
            line: section("line")?,
            strings: section("str")?,
            line_strings: section("line_str")?,
            string_offsets: section("str_offsets")?,
            abbreviations: section("abbrev")?.load()?,
            addresses: section("addr")?.load()?,
            ranges: section("ranges")?.load()?,
            range_lists: section("rnglists")?.load()?,
            supplement: None,
            unit_offsets: OnceLock::new(),
        })
    }

    /// The units' offsets for a search that reads each unit. It fails if that takes too long.
    pub(super) fn search_units(&self) -> impl Iterator<Item = Result<u64>> {
        let deadline = Instant::now() + MAX_SEARCH_TIME;
        let offsets = self.unit_offsets().iter();
        offsets.map(move |&offset| if Instant::now() < deadline { Ok(offset) } else { Err(BinaryError::TooLarge) })
    }

    /// Where each unit starts, up to the first that is damaged.
    pub(super) fn unit_offsets(&self) -> &[u64] {
        self.unit_offsets.get_or_init(|| {
            let next = |&offset: &u64| Some(offset + prefixed(&self.info, offset).ok()?.len());
            std::iter::successors(Some(0), next)
                .take_while(|&offset| offset < self.info.len())
                .take(MAX_UNITS)
                .collect()
        })
    }
}

/// The unit or line program at `offset`, with the length that it starts with.
pub(super) fn prefixed(section: &Extent, offset: u64) -> Result<Extent> {
    let (length, format) = Slice::new(&section.read_up_to(offset, 12)?, LittleEndian).read_initial_length()?;
    if length == 0 {
        return Err(BinaryError::Damaged);
    }
    section.part(offset, (length as u64).saturating_add(format.initial_length_size().into()))
}
