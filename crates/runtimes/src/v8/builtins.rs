//! Finds V8's builtins: the interpreter and much of the standard library, which are generated when V8 is built.

use std::ops::Range;

use prof_symbols::{Binary, ElfAddress};

/// The only form of `.eh_frame_hdr` that linkers write: its version, and its three encodings.
const USUAL_HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// They have more than a megabyte.
const LEAST_SIZE: u64 = 512 << 10;

/// They have no unwind tables, so they are the widest gap between the functions that do, also in a stripped file.
pub(super) fn range(binary: &Binary) -> Option<Range<u64>> {
    let (index, text) = (binary.section(".eh_frame_hdr")?, binary.section_range(".text")?);
    let address = |offset: &[u8; 4]| index.address.wrapping_add_signed(i32::from_le_bytes(*offset).into());
    let table = index.data.strip_prefix(&USUAL_HEADER)?.get(8..)?.as_chunks().0.as_chunks().0;
    let ends = table.iter().skip(1).map(|[start, _]| address(start)).chain([text.end]);
    let functions = table.iter().zip(ends).map(|([start, entry], end)| (address(start)..end, address(entry)));
    let (gap, entry) = functions.max_by_key(|(gap, _)| gap.end.saturating_sub(gap.start))?;
    let size = u32::from_le_bytes(binary.read(ElfAddress(entry.checked_add(12)?), 4)?.try_into().ok()?);
    let start = gap.start.checked_add(size.into())?;
    (gap.end.saturating_sub(start) >= LEAST_SIZE).then_some(start..gap.end)
}
