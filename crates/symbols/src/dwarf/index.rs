//! Which unit has the code at an address.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;

use super::limits::MAX_RANGES;
use super::sections::Sections;
use super::unit::Unit;
use crate::Binary;
use crate::error::{BinaryError, Result};

/// How many earlier ranges may still reach an address. They overlap where the linker folded equal functions.
const MAX_OVERLAP: usize = 8;

pub(super) struct UnitIndex {
    /// Each with the offset of its unit, by address.
    ranges: Vec<(Range<u64>, usize)>,
    offered: usize,
    code_start: u64,
    /// The units in `.debug_aranges`, until an address that none of them has makes us read the others.
    listed: Option<HashSet<usize>>,
}

impl UnitIndex {
    pub(super) fn read(file: &Binary) -> Result<Self> {
        let mut index = Self { ranges: Vec::new(), offered: 0, code_start: file.code_start().max(1), listed: None };
        let mut listed = HashSet::default();
        let aranges = file.section_extent(".debug_aranges")?.load()?;
        let mut headers = gimli::DebugAranges::new(&aranges, gimli::LittleEndian).headers();
        // What a damaged list leaves out is found like what a compiler left out.
        while let Ok(Some(header)) = headers.next() {
            let unit = header.debug_info_offset().0;
            for entry in header.entries().flatten() {
                index.add(entry.range(), unit)?;
                listed.extend(index.ranges.last().map(|&(_, unit)| unit));
            }
        }
        index.sort();
        Ok(Self { listed: Some(listed), ..index })
    }

    pub(super) fn unit_at(&mut self, address: u64, sections: &Arc<Sections>) -> Result<Option<usize>> {
        if self.get(address).is_none()
            && let Some(listed) = self.listed.take()
        {
            let unlisted =
                sections.search_units().filter(|offset| !offset.as_ref().is_ok_and(|at| listed.contains(at)));
            let outcome = unlisted.map(|offset| self.add_unit(sections, offset?)).fold(Ok(()), Result::and);
            self.sort();
            outcome?;
        }
        Ok(self.get(address))
    }

    fn add_unit(&mut self, sections: &Arc<Sections>, offset: usize) -> Result<()> {
        let unit = Unit::read(sections, offset)?;
        let mut ranges = unit.dwarf.unit_ranges(&unit.parsed)?;
        while let Some(range) = ranges.next()? {
            self.add(range, offset)?;
        }
        Ok(())
    }

    /// Leaves out the code that the linker discarded, which it moves to address 0, on top of real code.
    fn add(&mut self, range: gimli::Range, unit: usize) -> Result<()> {
        self.offered += 1;
        if (self.code_start..range.end).contains(&range.begin) {
            self.ranges.push((range.begin..range.end, unit));
        }
        if self.offered > MAX_RANGES { Err(BinaryError::TooLarge) } else { Ok(()) }
    }

    fn sort(&mut self) {
        self.ranges.sort_by_key(|(range, _)| range.start);
        self.ranges.shrink_to_fit();
    }

    fn get(&self, address: u64) -> Option<usize> {
        let before = &self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= address)];
        before.iter().rev().take(MAX_OVERLAP).find(|(range, _)| range.contains(&address)).map(|&(_, unit)| unit)
    }
}
