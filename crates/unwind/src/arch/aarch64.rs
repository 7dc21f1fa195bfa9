//! AArch64.

use framehop::UnwindRegsNative;

use crate::abi::{FP, PC, RA, SP};
use crate::frame::Registers;
use crate::row::{Cfa, Recover, Row};

pub(crate) const VENDOR: gimli::Vendor = gimli::Vendor::AArch64;
pub(crate) const ENTRY_CFA_OFFSET: i64 = 0;
/// Compilers put the record at either end of the frame.
pub(crate) const FRAME_RECORD_ENDS_FRAME: bool = false;

const RET: u32 = 0xd65f_03c0;

pub(crate) fn to_framehop(registers: &Registers) -> Option<UnwindRegsNative> {
    Some(UnwindRegsNative::new(registers.get(RA)?, registers.get(SP)?, registers.get(FP)?))
}

pub(crate) fn from_framehop(stepped: &UnwindRegsNative, registers: &mut Registers) {
    registers.set(RA, Some(stepped.lr()));
    registers.set(SP, Some(stepped.sp()));
    registers.set(FP, Some(stepped.fp()));
}

/// Pointer authentication signs in the bits above the address space, whose size differs between kernels.
pub(crate) fn strip_signature(address: u64, highest_address: u64) -> u64 {
    address & u64::MAX.checked_shr(highest_address.leading_zeros()).unwrap_or(0)
}

pub(crate) fn is_plain(row: &Row) -> bool {
    let fits = |offset: i64, unit: i64| offset % unit == 0 && offset.unsigned_abs() < 1 << 16;
    let slots_fit = match (row.rule(FP), row.rule(RA)) {
        (None, None) => true,
        (None, Some(&Recover::At(ra))) => fits(ra, 8),
        (Some(&Recover::At(fp)), Some(&Recover::At(ra))) => fits(fp, 8) && fits(ra, 8),
        _ => false,
    };
    let cfa_fits = match row.cfa {
        Cfa::Offset(SP, size) => size >= 0 && fits(size, 16),
        Cfa::Offset(FP, size) => size > 0 && fits(size, 8) && row.rule(FP).is_some(),
        _ => false,
    };
    slots_fit && cfa_fits && row.rule(SP).is_none() && !row.signs_return_address
}

/// GCC's CFI does not say that `x29` is set, only that it was saved next to the return address.
pub(crate) fn frame_record(row: &Row) -> Option<i64> {
    match (row.rule(FP)?, row.rule(RA)?) {
        (&Recover::At(fp), &Recover::At(ra)) if !row.is_signal_frame && fp.checked_add(8) == Some(ra) => {
            fp.checked_neg()
        }
        _ => None,
    }
}

pub(crate) fn frameless_row(words: i64) -> Row {
    Row::new(Cfa::Offset(SP, 8 * words), Vec::new())
}

/// Only the stub that calls the lazy binder pushes anything.
pub(crate) fn plt_words(_code: &[u8], offset: u64) -> i64 {
    if (4..32).contains(&offset) { 2 } else { 0 }
}

pub(crate) fn words_outside_frame(code: &[u8]) -> Option<i64> {
    const PACIASP: u32 = 0xd503_233f;
    const AUTIASP: u32 = 0xd503_23bf;
    let pushes_frame_record = |instruction: u32| instruction & 0xffc0_7fff == 0xa980_7bfd;
    let next = instructions(code).next()?;
    (matches!(next, RET | PACIASP | AUTIASP) || pushes_frame_record(next)).then_some(0)
}

/// Whether a whole function returns without ever calling or using the stack, as those of the vDSO do.
pub(crate) fn is_stackless(function: &[u8]) -> bool {
    let calls = |instruction: u32| instruction >> 26 == 0b10_0101 || instruction & 0xfee0_0000 == 0xd620_0000;
    let accesses_stack = |instruction: u32| instruction & 0x0a00_03e0 == 0x0800_03e0;
    // add or sub, of an immediate or an extended register.
    let moves_stack =
        |instruction: u32| instruction & 0xbf80_001f == 0x9100_001f || instruction & 0xbfe0_001f == 0x8b20_001f;
    instructions(function).any(|instruction| instruction == RET)
        && !instructions(function)
            .any(|instruction| calls(instruction) || accesses_stack(instruction) || moves_stack(instruction))
}

pub(crate) fn find_frame_setup(code: &[u8]) -> Option<usize> {
    // add x29, sp, #N, or Go's sub x29, sp, #8.
    let sets_frame_pointer = |instruction: u32| instruction & 0xbfc0_03ff == 0x9100_03fd;
    instructions(code).position(sets_frame_pointer).map(|index| 4 * index)
}

/// The vDSO's trampoline has no CFI.
pub(crate) fn signal_row(code: &[u8]) -> Option<Row> {
    const RT_SIGRETURN: [u32; 2] = [0xd280_1168, 0xd400_0001];
    // A siginfo, the head of a ucontext, and the fault address.
    const CONTEXT_OFFSET: i64 = 128 + 176 + 8;
    instructions(code).take(2).eq(RT_SIGRETURN).then(|| Row::signal_frame(CONTEXT_OFFSET, 0..=PC))
}

pub(crate) fn refers_to(code: &[u8], address: u64, target: u64) -> bool {
    let mut pages = [None; 32];
    instructions(code).zip((0..).map(|index: u64| address.wrapping_add(4 * index))).any(|(instruction, here)| {
        let bits = |low: u32, count: u32| (instruction >> low) & ((1 << count) - 1);
        let signed = |value: u32, count: u32| i64::from((value << (32 - count)) as i32 >> (32 - count));
        if instruction & 0x9f00_0000 == 0x9000_0000 {
            let distance = signed(bits(5, 19) << 2 | bits(29, 2), 21) << 12;
            pages[bits(0, 5) as usize] = Some((here & !0xfff).wrapping_add_signed(distance));
        }
        let is_call = bits(26, 6) == 0b10_0101;
        let adds_to_page = bits(22, 10) == 0b10_0100_0100 && pages[bits(5, 5) as usize] == Some(target & !0xfff);
        (is_call && here.wrapping_add_signed(4 * signed(bits(0, 26), 26)) == target)
            || (adds_to_page && u64::from(bits(10, 12)) == target & 0xfff)
    })
}

fn instructions(code: &[u8]) -> impl Iterator<Item = u32> + '_ {
    code.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes))
}
