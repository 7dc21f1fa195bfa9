//! The executable memory of a process.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::code::Code;
use crate::process::MappedFile;
use crate::records::Region;

/// A region as it was mapped. Later mappings may hide parts of it.
pub(super) struct Mapped {
    pub region: Region,
    pub file: Option<Arc<MappedFile>>,
    /// The generated code of the process that mapped it.
    pub jit: Option<Rc<Code>>,
    /// Its code and load bias, found when the first sample falls here.
    pub loaded: OnceCell<(Rc<Code>, u64)>,
}

/// The kernel reports no unmapping: a range means what was last mapped there.
#[derive(Clone, Default)]
pub(super) struct AddressSpace {
    /// By first address: the end, and what lies there.
    pieces: BTreeMap<u64, (u64, Rc<Mapped>)>,
}

impl AddressSpace {
    pub(super) fn map(&mut self, mapped: Mapped) {
        let Range { start, end } = mapped.region.addresses;
        if start >= end {
            return;
        }
        while let Some((&old_start, (old_end, old))) = self.pieces.range(..end).next_back()
            && *old_end > start
        {
            let (old_end, old) = (*old_end, old.clone());
            self.pieces.remove(&old_start);
            if old_start < start {
                self.pieces.insert(old_start, (start, old.clone()));
            }
            if old_end > end {
                self.pieces.insert(end, (old_end, old));
            }
        }
        self.pieces.insert(start, (end, Rc::new(mapped)));
    }

    /// What lies at `address`, and how far it reaches.
    pub(super) fn find(&self, address: u64) -> Option<(Range<u64>, &Mapped)> {
        let (&start, (end, mapped)) = self.pieces.range(..=address).next_back()?;
        (address < *end).then(|| (start..*end, &**mapped))
    }

    pub(super) fn highest_address(&self) -> u64 {
        self.pieces.last_key_value().map_or(0, |(_, (end, _))| end - 1)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pieces.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::records::Identity;

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn an_address_means_the_last_mapping_that_covered_it(
            ranges in prop::collection::vec((0..40_u64, 0..40_u64), 0..12),
        ) {
            let mut space = AddressSpace::default();
            for (&(start, end), file_offset) in ranges.iter().zip(0..) {
                let region = Region::new(start..end, file_offset, b"", Identity::Unknown);
                space.map(Mapped { region, file: None, jit: None, loaded: OnceCell::new() });
            }
            for address in 0..41 {
                let last = ranges.iter().rposition(|&(start, end)| (start..end).contains(&address));
                prop_assert_eq!(space.find(address).map(|(_, mapped)| mapped.region.file_offset as usize), last);
            }
        }
    }
}
