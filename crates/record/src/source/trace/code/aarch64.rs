//! aarch64's instructions, as the kernel's uprobes see them.

use super::{Flow, Instruction, Trap};

/// The offsets of its first and last instructions.
pub(crate) const SPECIMEN_SITES: [(u64, Trap); 2] = [(0, Trap::Stepped), (4, Trap::Emulated)];

/// An allocator that always fails, on which to time breakpoints.
// SAFETY: it follows the C calling convention, and changes only the register of its result.
#[unsafe(naked)]
pub(crate) extern "C" fn specimen(_size: usize) -> usize {
    std::arch::naked_asm!("mov x0, #0", "ret")
}

pub(super) fn decode(bytes: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    bytes.as_chunks().0.iter().zip(0..).map(move |(&word, index)| {
        let (word, address) = (u32::from_le_bytes(word), start.wrapping_add(4 * index));
        let flow = flow(word, address);
        Instruction { address, trap: trap(word, flow), flow, keeps_arguments: false }
    })
}

fn flow(word: u32, address: u64) -> Flow {
    let target = |lowest_bit: u32, bits: u32| {
        let words = (word << (32 - lowest_bit - bits)).cast_signed() >> (32 - bits);
        address.wrapping_add_signed(i64::from(words) * 4)
    };
    match word >> 24 {
        0x14..=0x17 => Flow::Jump(target(0, 26)),
        0x94..=0x97 => Flow::Call(Some(target(0, 26))),
        0x54 | 0x34 | 0x35 | 0xb4 | 0xb5 => Flow::Branch(target(5, 19)),
        0x36 | 0x37 | 0xb6 | 0xb7 => Flow::Branch(target(5, 14)),
        0xd6 | 0xd7 => match word >> 21 & 7 {
            0 => Flow::IndirectJump { table: None },
            2 => Flow::Return,
            _ => Flow::Call(None),
        },
        0xd4 => Flow::Call(None),
        _ => Flow::Next,
    }
}

fn trap(word: u32, flow: Flow) -> Option<Trap> {
    const NOP: u32 = 0xd503_201f;
    const READ_THREAD_POINTER: u32 = 0xd53b_d040;
    // Those of pointer authentication and of branch targets.
    let is_harmless_hint = word & 0xffff_f01f == NOP && matches!(word >> 5 & 0x7f, 0 | 7..=14 | 24..=38);
    let is_system = matches!(word >> 24, 0xd4 | 0xd5) && !is_harmless_hint && word & !0x1f != READ_THREAD_POINTER;
    let is_authenticated_branch = matches!(word >> 24, 0xd6 | 0xd7) && word & 0x0100_0800 != 0;
    let is_exclusive = word & 0x3f80_0000 == 0x0800_0000;
    let is_block_copy = word & 0x3b20_0c00 == 0x1900_0400;
    let reads_pc = word & 0x1f00_0000 == 0x1000_0000 || word & 0x3b00_0000 == 0x1800_0000;
    let trap = if flow != Flow::Next || reads_pc { Trap::Emulated } else { Trap::Stepped };
    (!is_system && !is_authenticated_branch && !is_exclusive && !is_block_copy).then_some(trap)
}
