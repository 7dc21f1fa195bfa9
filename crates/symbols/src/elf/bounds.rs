//! Where functions start and end, by their unwind tables, which stripping leaves in place.

use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};

use super::Binary;

pub(crate) struct Bounds(Vec<Range<u64>>);

impl Binary {
    /// The functions that hold these addresses, named or not, each once. Each call reads all unwind tables.
    pub fn functions_around(&self, addresses: impl Iterator<Item = u64>) -> Vec<Range<u64>> {
        let bounds = Bounds::read(self);
        let mut functions: Vec<_> = addresses.filter_map(|address| bounds.around(address)).collect();
        functions.sort_unstable_by_key(|function| function.start);
        functions.dedup();
        functions
    }
}

impl Bounds {
    /// A damaged table gives the functions before the damage.
    pub(crate) fn read(binary: &Binary) -> Self {
        let Some(section) = binary.section(".eh_frame") else { return Self(Vec::new()) };
        let bases = BaseAddresses::default().set_eh_frame(section.address);
        let mut table = EhFrame::new(&section.data, LittleEndian);
        table.set_address_size(if binary.is_64_bit() { 8 } else { 4 });
        let (mut entries, mut functions) = (table.entries(&bases), Vec::new());
        while let Ok(Some(entry)) = entries.next() {
            if let CieOrFde::Fde(function) = entry
                && let Ok(function) = function.parse(EhFrame::cie_from_offset)
                && function.initial_address() != 0
            {
                functions.push(function.initial_address()..function.end_address());
            }
        }
        functions.sort_unstable_by_key(|function| (function.start, function.end));
        functions.shrink_to_fit();
        Self(functions)
    }

    pub(crate) fn around(&self, address: u64) -> Option<Range<u64>> {
        let before = &self.0[..self.0.partition_point(|function| function.start <= address)];
        before.last().filter(|function| function.contains(&address)).cloned()
    }
}
