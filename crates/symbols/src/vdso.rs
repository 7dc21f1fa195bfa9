//! The vDSO of many x86-64 kernels exports only jumps, and does the work in functions without symbols.

use std::ops::Range;

use object::elf;

use crate::elf::Bounds;
use crate::{Binary, ElfAddress};

const EXPORTS: [&str; 4] = ["__vdso_clock_gettime", "__vdso_gettimeofday", "__vdso_clock_getres", "__vdso_getrandom"];
const MAX_VDSO_SIZE: u64 = 64 << 10;

/// The code that each such jump leads to, and the address of the jump. Empty for other binaries.
pub(crate) fn hidden_bodies(binary: &Binary) -> Vec<(Range<u64>, u64)> {
    if binary.machine() != elf::EM_X86_64 || binary.file().len() > MAX_VDSO_SIZE {
        return Vec::new();
    }
    let body = |export: Range<u64>| {
        let code = binary.read(ElfAddress(export.start), (export.end - export.start) as usize)?;
        let distance = match *code.strip_prefix(b"\xf3\x0f\x1e\xfa").unwrap_or(&code) {
            [0xe9, a, b, c, d] => i32::from_le_bytes([a, b, c, d]).into(),
            [0xeb, distance] => distance.cast_signed().into(),
            _ => return None,
        };
        // Only the call frame information says where the function ends.
        Some((Bounds::read(binary).around(export.end.wrapping_add_signed(distance))?, export.start))
    };
    EXPORTS.iter().filter_map(|name| body(binary.symbol_named(name)?)).collect()
}
