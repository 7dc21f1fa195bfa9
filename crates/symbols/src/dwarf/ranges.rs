//! Values filed under ranges of addresses.

use std::ops::Range;

use crate::error::{BinaryError, Result};

/// Entries can share one list of ranges, so a small file can claim any number of them.
pub(super) const MAX_RANGES: usize = 4 << 20;
/// How many earlier ranges may still reach an address. They overlap where the linker folded equal functions.
const MAX_OVERLAP: usize = 8;

pub(super) struct RangeMap<T> {
    ranges: Vec<(Range<u64>, T)>,
    code_start: u64,
    offered: usize,
}

impl<T> RangeMap<T> {
    pub(super) fn new(code_start: u64) -> Self {
        Self { ranges: Vec::new(), code_start, offered: 0 }
    }

    /// Leaves out the code that the linker discarded, which it moves to address 0, on top of real code.
    pub(super) fn add(&mut self, range: Range<u64>, value: T) -> Result<()> {
        self.offered += 1;
        if self.offered > MAX_RANGES {
            return Err(BinaryError::TooLarge);
        }
        if range.start >= self.code_start.max(1) && !range.is_empty() {
            self.ranges.push((range, value));
        }
        Ok(())
    }

    /// Must come between adding and looking up.
    pub(super) fn sort(&mut self) {
        self.ranges.sort_by_key(|(range, _)| range.start);
        self.ranges.shrink_to_fit();
    }

    pub(super) fn get(&self, address: u64) -> Option<&T> {
        let before = &self.ranges[..self.ranges.partition_point(|(range, _)| range.start <= address)];
        before.iter().rev().take(MAX_OVERLAP).find(|(range, _)| range.contains(&address)).map(|(_, value)| value)
    }
}
