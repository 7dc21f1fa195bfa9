//! The executable memory of a process.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use prof_symbols::Root;

use super::code::Code;
use crate::files::MappedFile;
use crate::records::Region;

/// A region as it was mapped. Later mappings may hide parts of it.
pub(super) struct Mapped {
    pub region: Region,
    pub file: Option<Arc<MappedFile>>,
    /// The generated code of the process that mapped it.
    pub jit: Option<Rc<Code>>,
    pub root: Option<Arc<Root>>,
    /// Its code and load bias, found when the first sample falls here.
    pub loaded: OnceCell<(Rc<Code>, u64)>,
}

/// A copy of an address space copies no more pieces than this.
const MOST_RECENT_PIECES: usize = 128;

/// The kernel reports no unmapping: a range means what was last mapped there.
#[derive(Clone, Default)]
pub(super) struct AddressSpace {
    /// Shared with the processes that it was copied from or to.
    settled: Rc<Pieces>,
    /// These lie on top.
    recent: Pieces,
    pub has_generated_code: bool,
}

/// By first address: the end, and what lies there, if that is known.
#[derive(Clone, Default)]
struct Pieces(BTreeMap<u64, (u64, Option<Rc<Mapped>>)>);

impl AddressSpace {
    pub(super) fn map(&mut self, mapped: Mapped) {
        self.has_generated_code |= mapped.jit.is_some();
        self.cover(mapped.region.addresses.clone(), Some(Rc::new(mapped)));
    }

    pub(super) fn forget(&mut self, addresses: Range<u64>) {
        self.cover(addresses, None);
    }

    /// What lies at `address`, and how far it reaches.
    pub(super) fn find(&self, address: u64) -> Option<(Range<u64>, &Mapped)> {
        let (free, found) = self.recent.around(address);
        let (addresses, mapped) = if found.is_some() { (free.clone(), found) } else { self.settled.around(address) };
        Some((addresses.start.max(free.start)..addresses.end.min(free.end), mapped?.as_deref()?))
    }

    /// Some may be hidden by later mappings, or be given twice.
    pub(super) fn all(&self) -> impl Iterator<Item = &Mapped> {
        self.recent.0.values().chain(self.settled.0.values()).filter_map(|(_, mapped)| mapped.as_deref())
    }

    pub(super) fn highest_address(&self) -> u64 {
        let highest = |pieces: &Pieces| pieces.0.last_key_value().map_or(0, |(_, (end, _))| end - 1);
        highest(&self.settled).max(highest(&self.recent))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.settled.0.is_empty() && self.recent.0.is_empty()
    }

    fn cover(&mut self, addresses: Range<u64>, mapped: Option<Rc<Mapped>>) {
        self.recent.cover(addresses, mapped);
        if Rc::strong_count(&self.settled) == 1 || self.recent.0.len() > MOST_RECENT_PIECES {
            let settled = Rc::make_mut(&mut self.settled);
            std::mem::take(&mut self.recent.0)
                .into_iter()
                .for_each(|(start, (end, one))| settled.cover(start..end, one));
        }
    }
}

impl Pieces {
    fn cover(&mut self, Range { start, end }: Range<u64>, mapped: Option<Rc<Mapped>>) {
        if start >= end {
            return;
        }
        while let Some((&old_start, (old_end, old))) = self.0.range(..end).next_back()
            && *old_end > start
        {
            let (old_end, old) = (*old_end, old.clone());
            self.0.remove(&old_start);
            if old_start < start {
                self.0.insert(old_start, (start, old.clone()));
            }
            if old_end > end {
                self.0.insert(end, (old_end, old));
            }
        }
        self.0.insert(start, (end, mapped));
    }

    /// The piece that holds `address`, or else the gap that does.
    fn around(&self, address: u64) -> (Range<u64>, Option<&Option<Rc<Mapped>>>) {
        match self.0.range(..=address).next_back() {
            Some((&start, (end, mapped))) if address < *end => (start..*end, Some(mapped)),
            before => {
                let end = self.0.range(address..).next().map_or(u64::MAX, |(&start, _)| start);
                (before.map_or(0, |(_, (end, _))| *end)..end, None)
            }
        }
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
            forks_at in 0..12_u64,
        ) {
            let mut space = AddressSpace::default();
            let mut _child = None;
            for (&(start, end), file_offset) in ranges.iter().zip(0..) {
                if file_offset == forks_at {
                    _child = Some(space.clone());
                }
                let region = Region::new(start..end, file_offset, b"", Identity::Unknown);
                space.map(Mapped { region, file: None, jit: None, root: None, loaded: OnceCell::new() });
            }
            for address in 0..41 {
                let last = ranges.iter().rposition(|&(start, end)| (start..end).contains(&address));
                prop_assert_eq!(space.find(address).map(|(_, mapped)| mapped.region.file_offset as usize), last);
                if let Some((reach, mapped)) = space.find(address) {
                    prop_assert!(reach.into_iter().all(|at| std::ptr::eq(space.find(at).unwrap().1, mapped)));
                }
            }
        }
    }
}
