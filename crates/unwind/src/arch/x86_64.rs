//! x86-64.

use framehop::UnwindRegsNative;

use crate::abi::{FP, PC, RA, SP};
use crate::frame::Registers;
use crate::row::{Cfa, Recover, Row};

pub(crate) const VENDOR: gimli::Vendor = gimli::Vendor::Default;

/// The CFA's distance from the stack pointer at a function's first instruction.
pub(crate) const ENTRY_CFA_OFFSET: i64 = 8;

/// Whether the stack pointer of a caller follows from the address of its callee's frame record.
pub(crate) const FRAME_RECORD_ENDS_FRAME: bool = true;

pub(crate) fn to_framehop(registers: &Registers) -> Option<UnwindRegsNative> {
    Some(UnwindRegsNative::new(registers.get(PC)?, registers.get(SP)?, registers.get(FP)?))
}

pub(crate) fn from_framehop(stepped: &UnwindRegsNative, registers: &mut Registers) {
    registers.set(SP, Some(stepped.sp()));
    registers.set(FP, Some(stepped.bp()));
}

/// Removes from a return address what is not address.
pub(crate) fn strip_signature(address: u64, _highest_address: u64) -> u64 {
    address
}

/// Whether framehop has a rule for this row. For any other it would guess, and not say so.
pub(crate) fn is_plain(row: &Row) -> bool {
    let fits = |offset: i64| offset % 8 == 0 && offset.unsigned_abs() < 1 << 16;
    let cfa_is_plain = match (&row.cfa, row.rule(FP)) {
        (&Cfa::Offset(SP, size), None) => size > 0 && fits(size),
        (&Cfa::Offset(SP, size), Some(&Recover::At(slot))) => size > 0 && fits(size) && fits(slot),
        (Cfa::Offset(FP, 16), Some(Recover::At(-16))) => true,
        _ => false,
    };
    cfa_is_plain && row.rule(RA) == Some(&Recover::At(-8)) && row.rule(SP).is_none()
}

/// If the frame pointer points at the caller's frame pointer and the return address: the CFA's distance from it.
pub(crate) fn frame_record(row: &Row) -> Option<i64> {
    const FP_PLUS_ZERO: [u8; 2] = [gimli::DW_OP_breg6.0, 0];
    match (&row.cfa, row.rule(FP)?) {
        (Cfa::Offset(FP, 16), Recover::At(-16)) => Some(16),
        // A frame that realigns the stack copies its return address, so that the chain holds.
        (Cfa::Expression(_), Recover::AtExpression(place)) if **place == FP_PLUS_ZERO => Some(16),
        _ => None,
    }
}

/// The row of a function that has put `words` on the stack, and changed nothing else.
pub(crate) fn frameless_row(words: i64) -> Row {
    Row::new(Cfa::Offset(SP, 8 + 8 * words), vec![(RA, Recover::At(-8))])
}

/// How many words a PLT stub has pushed when it is about to run `code`, at `offset` in its section.
pub(crate) fn plt_words(code: &[u8], offset: u64) -> i64 {
    match code.strip_prefix(&[0xf2]).unwrap_or(code) {
        [0xff, 0x25, ..] if offset == 6 => 2,
        [0xff, 0x35, ..] | [0xe9, ..] => 1,
        _ => 0,
    }
}

/// How many words are above the return address, if `code` is plainly about to set up or has taken down a frame.
pub(crate) fn words_outside_frame(code: &[u8]) -> Option<i64> {
    match code {
        [0xc3 | 0xc2, ..] => Some(0),
        [0x55, rest @ ..] if starts_with_frame_setup(rest) => Some(0),
        _ => starts_with_frame_setup(code).then_some(1),
    }
}

/// Instructions of varying length cannot be told apart without decoding them all.
pub(crate) fn is_stackless(_function: &[u8]) -> bool {
    false
}

/// Where in a function's code the frame pointer is first set up.
pub(crate) fn find_frame_setup(code: &[u8]) -> Option<usize> {
    // Go before 1.21: mov [rsp+N], rbp; lea rbp, [rsp+N].
    let in_place = |code: &[u8]| {
        matches!(code, [0x48, 0x89, 0x6c, 0x24, _, 0x48, 0x8d, 0x6c, 0x24, ..])
            || matches!(code, [0x48, 0x89, 0xac, 0x24, _, _, _, _, 0x48, 0x8d, 0xac, 0x24, ..])
    };
    // A compiler may schedule other work between the push and the move. After `sub rsp`, it points at a buffer.
    let pushed_before = |at: usize| {
        let before = &code[at.saturating_sub(24)..at];
        let since_push = before.iter().rposition(|&byte| byte == 0x55).map(|push| &before[push..]);
        since_push.is_some_and(|code| !code.windows(3).any(|bytes| matches!(bytes, [0x48, 0x81 | 0x83, 0xec])))
    };
    (0..code.len()).find(|&at| in_place(&code[at..]) || (starts_with_frame_setup(&code[at..]) && pushed_before(at)))
}

/// `mov rbp, rsp`, in either encoding.
fn starts_with_frame_setup(code: &[u8]) -> bool {
    matches!(code, [0x48, 0x89, 0xe5, ..] | [0x48, 0x8b, 0xec, ..])
}

/// The row of the code that a signal handler returns to, which musl ships without CFI.
pub(crate) fn signal_row(code: &[u8]) -> Option<Row> {
    const RT_SIGRETURN: [u8; 9] = [0x48, 0xc7, 0xc0, 15, 0, 0, 0, 0x0f, 0x05];
    const SAVED: [u16; 17] = [8, 9, 10, 11, 12, 13, 14, 15, 5, 4, FP, 3, 1, 0, 2, SP, RA];
    const CONTEXT_OFFSET: i64 = 40;
    code.starts_with(&RT_SIGRETURN).then(|| Row::signal_frame(CONTEXT_OFFSET, SAVED))
}

/// Whether `code`, which lies at `address`, calls `target` or takes its address.
pub(crate) fn refers_to(code: &[u8], address: u64, target: u64) -> bool {
    // mov rdi, target, in code that is not position-independent.
    let is_argument = |code: &[u8]| matches!(*code, [0x48, 0xc7, 0xc7, a, b, c, d] if u64::from(u32::from_le_bytes([a, b, c, d])) == target);
    code.windows(7).any(is_argument)
        || (0..code.len()).any(|at| {
            let next_instruction = address.wrapping_add(at as u64 + 4);
            let displacement = code[at..].first_chunk().map(|&bytes| i32::from_le_bytes(bytes));
            displacement.is_some_and(|displacement| next_instruction.wrapping_add_signed(displacement.into()) == target)
        })
}
