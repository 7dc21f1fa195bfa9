//! x86-64's instructions, as the kernel's uprobes see them.

use iced_x86::{
    Decoder, DecoderOptions, EncodingKind, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};

use super::{Flow, Instruction, Trap};

const KEPT: [Register; 5] = [Register::RSP, Register::RDI, Register::RSI, Register::RDX, Register::RCX];

/// The offsets of its first and last instructions.
pub(crate) const SPECIMEN_SITES: [(u64, Trap); 2] = [(0, Trap::Emulated), (4, Trap::Stepped)];

/// An allocator that always fails, on which to time breakpoints.
// SAFETY: it follows the C calling convention, and restores the one register that it must.
#[unsafe(naked)]
pub(crate) extern "C" fn specimen(_size: usize) -> usize {
    std::arch::naked_asm!("push rbx", "xor eax, eax", "pop rbx", "ret")
}

pub(super) fn decode(bytes: &[u8], start: u64) -> impl Iterator<Item = Instruction> {
    let mut factory = InstructionInfoFactory::new();
    Decoder::with_ip(64, bytes, start, DecoderOptions::NONE).into_iter().map(move |decoded| {
        let own = &bytes[decoded.ip().wrapping_sub(start) as usize..][..decoded.len()];
        let keeps_arguments = factory.info(&decoded).used_registers().iter().all(|used| {
            matches!(used.access(), OpAccess::Read | OpAccess::CondRead)
                || !KEPT.contains(&used.register().full_register())
        });
        Instruction { address: decoded.ip(), trap: trap(&decoded, own), flow: flow(&decoded), keeps_arguments }
    })
}

fn flow(decoded: &iced_x86::Instruction) -> Flow {
    let target = decoded.near_branch_target();
    match decoded.flow_control() {
        _ if decoded.is_invalid() => Flow::Invalid,
        FlowControl::Call => Flow::Call(decoded.is_call_near().then_some(target)),
        FlowControl::IndirectCall | FlowControl::Interrupt | FlowControl::Exception => Flow::Call(None),
        FlowControl::ConditionalBranch => Flow::Branch(target),
        FlowControl::UnconditionalBranch => Flow::Jump(target),
        FlowControl::IndirectBranch if decoded.is_ip_rel_memory_operand() => {
            Flow::JumpThrough(decoded.ip_rel_memory_address())
        }
        FlowControl::IndirectBranch => {
            let names_table = decoded.memory_base() == Register::None && decoded.memory_index_scale() == 8;
            Flow::IndirectJump { table: names_table.then(|| decoded.memory_displacement64()) }
        }
        FlowControl::Return => Flow::Return,
        FlowControl::Next | FlowControl::XbeginXabortXend => Flow::Next,
    }
}

/// Older kernels take the opcode of a vector instruction for that of another, such as a jump, and emulate that.
fn trap(decoded: &iced_x86::Instruction, bytes: &[u8]) -> Option<Trap> {
    const REFUSED_PREFIXES: [u8; 5] = [0xf0, 0x26, 0x2e, 0x36, 0x3e];
    let is_prefix =
        |byte: &&u8| REFUSED_PREFIXES.contains(byte) || matches!(byte, 0x40..=0x4f | 0x64..=0x67 | 0xf2 | 0xf3);
    let (prefixes, opcode) = bytes.split_at(bytes.iter().take_while(is_prefix).count());
    let is_refused = decoded.is_invalid()
        || decoded.is_privileged()
        || decoded.encoding() != EncodingKind::Legacy
        || prefixes.iter().any(|prefix| REFUSED_PREFIXES.contains(prefix))
        || (prefixes.contains(&0x66) && decoded.flow_control() != FlowControl::Next)
        || matches!(
            decoded.flow_control(),
            FlowControl::Interrupt | FlowControl::Exception | FlowControl::XbeginXabortXend
        )
        || matches!(opcode, [0x0f, 0x00..=0x0f | 0x34..=0x3f | 0x78..=0x7b, ..] | [0x8e, ..]);
    let is_emulated = matches!(decoded.op0_kind(), OpKind::NearBranch64)
        || (decoded.mnemonic() == Mnemonic::Push && matches!(opcode, [0x50..=0x57]))
        || bytes == [0x90];
    (!is_refused).then_some(if is_emulated { Trap::Emulated } else { Trap::Stepped })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_where_the_kernel_sets_no_breakpoint_or_a_harmful_one() {
        let (emulated, stepped) = (Some(Trap::Emulated), Some(Trap::Stepped));
        for (name, bytes, expected) in [
            ("push r12", &[0x41, 0x54][..], emulated),
            ("jmp", &[0xeb, 0x00], emulated),
            ("endbr64", &[0xf3, 0x0f, 0x1e, 0xfa], stepped),
            ("mov rax, fs:[0]", &[0x64, 0x48, 0x8b, 0x04, 0x25, 0, 0, 0, 0], stepped),
            ("rep ret", &[0xf3, 0xc3], stepped),
            ("lock add", &[0xf0, 0x83, 0x07, 0x01], None),
            ("notrack jmp", &[0x3e, 0xff, 0xe0], None),
            ("vpbroadcastb", &[0x62, 0xe2, 0x7d, 0x28, 0x7a, 0xc6], None),
            ("crc32", &[0xf2, 0x0f, 0x38, 0xf1, 0xc7], None),
            ("syscall", &[0x0f, 0x05], None),
            ("int3", &[0xcc], None),
        ] {
            assert_eq!(decode(bytes, 0x1000).next().unwrap().trap, expected, "{name}");
        }
    }
}
