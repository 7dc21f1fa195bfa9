//! Looks at the instructions of a file.

use std::ops::Range;

use prof_symbols::{Binary, ElfAddress};

use crate::frame::CodeAddress;
use crate::{arch, decode};

/// Whether some code calls `target` or takes its address.
pub fn refers_to(binary: &Binary, code: &Range<u64>, target: u64) -> bool {
    arch::refers_to(&code_at(binary, code.start, code.end.saturating_sub(code.start)), code.start, target)
}

/// Whether the stub at `start` clears the frame pointer before its call, which is the ABI's mark of the outermost frame.
pub(super) fn starts_stack(binary: &Binary, start: u64, address: CodeAddress) -> bool {
    const LONGEST_STUB: u64 = 48;
    let CodeAddress::Return(end) = address else { return false };
    let size = end.wrapping_sub(start);
    size <= LONGEST_STUB && decode::discards_frame_pointer(&code_at(binary, start, size))
}

/// Up to `size` bytes of code: fewer where the segment ends.
pub(super) fn code_at(binary: &Binary, address: u64, size: u64) -> Vec<u8> {
    const MOST: u64 = 64 << 10;
    let size = size.min(MOST) as usize;
    let (mut code, mut piece) = (Vec::new(), size);
    while piece > 0 {
        match binary.read(ElfAddress(address.wrapping_add(code.len() as u64)), piece) {
            Some(bytes) => code.extend(bytes),
            None => piece /= 2,
        }
        piece = piece.min(size - code.len());
    }
    code
}
