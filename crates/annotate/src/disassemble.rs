//! Machine code as text, in the syntax of objdump and perf.

use iced_x86::{Formatter, GasFormatter, OpKind};
use object::elf;
use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Opcode, Operand};

pub(crate) struct Instruction {
    pub address: u64,
    pub text: String,
    /// Of a direct call or jump.
    pub target: Option<u64>,
}

/// `None` for a processor that is not known. `machine` is its number in ELF.
pub(crate) fn disassemble(machine: u16, code: &[u8], start: u64) -> Option<Vec<Instruction>> {
    match machine {
        elf::EM_X86_64 => Some(x86_64(code, start)),
        elf::EM_AARCH64 => Some(aarch64(code, start)),
        _ => None,
    }
}

fn x86_64(code: &[u8], start: u64) -> Vec<Instruction> {
    let mut formatter = GasFormatter::new();
    let style = formatter.options_mut();
    style.set_uppercase_hex(false);
    style.set_branch_leading_zeros(false);
    style.set_rip_relative_addresses(true);
    style.set_first_operand_char_index(7);
    let describe = |decoded: iced_x86::Instruction| {
        let mut text = String::new();
        formatter.format(&decoded, &mut text);
        let target = (decoded.op0_kind() == OpKind::NearBranch64).then(|| decoded.near_branch_target());
        Instruction { address: decoded.ip(), text, target }
    };
    iced_x86::Decoder::with_ip(64, code, start, iced_x86::DecoderOptions::NONE).into_iter().map(describe).collect()
}

fn aarch64(code: &[u8], start: u64) -> Vec<Instruction> {
    let describe = |(index, word): (usize, &[u8; 4])| {
        let address = start.wrapping_add(4 * index as u64);
        let Ok(decoded) = InstDecoder::default().decode(&mut U8Reader::new(word)) else {
            return Instruction { address, text: format!(".inst {:#010x}", u32::from_le_bytes(*word)), target: None };
        };
        let from = if decoded.opcode == Opcode::ADRP { address & !0xfff } else { address };
        let target = decoded.operands.iter().find_map(|operand| match operand {
            Operand::PCOffset(offset) => Some(from.wrapping_add_signed(*offset)),
            _ => None,
        });
        let text = decoded.to_string();
        // The decoder writes a distance, as in `$+0x10`, where the listing has addresses.
        let text =
            target.zip(text.split_once('$')).map_or(text.clone(), |(target, (head, _))| format!("{head}{target:#x}"));
        Instruction { address, text, target: target.filter(|_| matches!(decoded.opcode, Opcode::B | Opcode::BL)) }
    };
    code.as_chunks().0.iter().enumerate().map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(machine: u16, code: &[u8]) -> Vec<(u64, String, Option<u64>)> {
        let instructions = disassemble(machine, code, 0x1000).unwrap().into_iter();
        instructions.map(|instruction| (instruction.address, instruction.text, instruction.target)).collect()
    }

    #[test]
    fn x86_64_with_a_loop() {
        let expected = [(0x1000, "dec    %rdi".to_owned(), None), (0x1003, "jne    0x1000".to_owned(), Some(0x1000))];
        assert_eq!(listed(elf::EM_X86_64, b"\x48\xff\xcf\x75\xfb"), expected);
    }

    #[test]
    fn aarch64_with_a_loop_a_call_and_an_unknown_word() {
        let code = [0xf100_0400_u32, 0x54ff_ffe1, 0x9400_0010, 0xb000_0001, 0xffff_ffff].map(u32::to_le_bytes);
        let expected = [
            (0x1000, "subs x0, x0, #0x1", None),
            (0x1004, "b.ne 0x1000", None),
            (0x1008, "bl 0x1048", Some(0x1048)),
            (0x100c, "adrp x1, 0x2000", None),
            (0x1010, ".inst 0xffffffff", None),
        ];
        assert_eq!(
            listed(elf::EM_AARCH64, code.as_flattened()),
            expected.map(|(at, text, to)| (at, text.to_owned(), to))
        );
    }
}
