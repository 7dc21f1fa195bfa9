//! aarch64. A call leaves its return address in a register, and a prologue saves that.

use prof_unwind::Stuck;

use super::Control;
use crate::hotspot::machine::Machine;

/// Those whose interpreter frames and encodings are known, which no table describes.
pub(crate) const VERSIONS: &[u64] = &[11, 17, 21, 25];
pub(crate) const LONGEST_INSTRUCTION: u64 = 4;
/// The interpreter's.
pub(crate) const BYTECODE_POINTER: u16 = 22;
/// It says where an exception has been thrown, while that is on its way to a handler.
pub(crate) const THROWING_ADDRESS: u16 = 3;
pub(crate) const KEPT_BY_CALLS: &[u16] = &[19, 20, 21, 22, FP, SP];
/// The interpreter jumps through it to the next bytecode, and through another to a method.
const DISPATCHER: u16 = 9;
const FP: u16 = 29;
const LINK: u16 = 30;
/// In most places of an instruction, this number stands for zero instead.
const SP: u16 = 31;

/// It has the caller's stack pointer on the way into an interpreted method.
pub(crate) fn sender_register(version: u64) -> u16 {
    if version >= 21 { 19 } else { 13 }
}

/// How many words below its frame pointer an interpreted frame keeps its bytecode pointer.
pub(crate) fn bytecode_slot(_version: u64) -> u64 {
    9
}

/// The address and the stack pointer that a return would lead to.
pub(crate) fn after_return(machine: &Machine<'_>) -> Result<(u64, u64), Stuck> {
    machine.get(LINK).zip(machine.get(SP)).ok_or(Stuck::NoRule)
}

/// Whether the return address has been put in place since the sample.
pub(crate) fn has_new_return_address(machine: &Machine<'_>) -> bool {
    machine.get(LINK).is_none()
}

pub(crate) struct Instruction {
    word: u32,
    address: u64,
}

impl Instruction {
    /// Gives `None` if there are too few bytes.
    pub(crate) fn decode(bytes: &[u8], address: u64) -> Option<Self> {
        Some(Self { word: u32::from_le_bytes(*bytes.first_chunk()?), address })
    }

    pub(crate) fn size(&self) -> usize {
        size_of_val(&self.word)
    }

    pub(crate) fn control(&self) -> Control {
        let target = |first, width| self.address.wrapping_add(self.signed(first, width) << 2);
        match self.word {
            0xd503_201f => Control::Nop,
            // mov sp, x29
            0x9100_03bf => Control::LeaveFrame,
            // stp x29, x30, [sp, #offset]
            _ if self.is(0xffc0_7fff, 0xa900_7bfd) => Control::EnterFrame,
            // ldr wzr, [base, #offset]
            _ if self.is(0xffc0_001f, 0xb940_001f) => Control::Poll,
            // b; then bl and blr
            _ if self.is(0xfc00_0000, 0x1400_0000) => Control::Jump(target(0, 26)),
            _ if self.is(0xfc00_0000, 0x9400_0000) => Control::Call(Some(target(0, 26))),
            _ if self.is(0xffff_fc1f, 0xd63f_0000) => Control::Call(None),
            // b.cond, cbz and cbnz; then tbz and tbnz
            _ if self.is(0xff00_0000, 0x5400_0000) || self.is(0x7e00_0000, 0x3400_0000) => {
                Control::Branch(target(5, 19))
            }
            _ if self.is(0x7e00_0000, 0x3600_0000) => Control::Branch(target(5, 14)),
            // br
            _ if self.is(0xffff_fc1f, 0xd61f_0000) && self.register(5) == DISPATCHER => Control::Dispatch,
            _ if self.is(0xffff_fc1f, 0xd61f_0000) => Control::JumpTo(None),
            _ if self.is(0xffff_fc1f, 0xd65f_0000) => Control::Return,
            // brk and its like, and udf
            _ if self.is(0xff00_0000, 0xd400_0000) || self.is(0xffff_0000, 0) => Control::Trap,
            _ => Control::Next,
        }
    }

    pub(crate) fn execute(&self, machine: &mut Machine<'_>) {
        let (target, first, second) = (self.register(0), self.register(5), self.register(16));
        let sum = |amount: Option<u64>| {
            let operation = if self.bits(30, 1) == 0 { u64::wrapping_add } else { u64::wrapping_sub };
            Some(operation(machine.get(first)?, amount?))
        };
        match () {
            // add and sub, of a constant and then of a register. These three can write the stack pointer.
            () if self.is(0xbf80_0000, 0x9100_0000) => {
                machine.set(target, sum(Some(self.bits(10, 12) << (12 * self.bits(22, 1)))));
            }
            () if self.is(0xbfe0_0000, 0x8b20_0000) => {
                let whole = read(machine, second).filter(|_| self.bits(13, 2) == 3);
                machine.set(target, sum(whole.map(|amount| amount << self.bits(10, 3))));
            }
            // and, of which only the mask that aligns a stack pointer is decoded
            () if self.is(0xff80_0000, 0x9200_0000) => {
                let aligns = self.is(0x007f_fc00, 0x007c_ec00);
                machine.set(target, read(machine, first).filter(|_| aligns).map(|value| value & !15));
            }
            // mov, of a register and then of a constant
            () if self.is(0xffe0_ffe0, 0xaa00_03e0) => write(machine, target, read(machine, second)),
            () if self.is(0xff80_0000, 0xd280_0000) => {
                write(machine, target, Some(self.bits(5, 16) << (16 * self.bits(21, 2))));
            }
            () if self.is(0x3a00_0000, 0x2800_0000) => self.transfer_pair(machine),
            () if self.is(0x3a00_0000, 0x3800_0000) => self.transfer_one(machine),
            // Vectors are loaded or stored, and the base moves on.
            () if self.is(0xbe80_0000, 0x0c80_0000) => machine.set(first, None),
            // Hints and barriers write nothing. All else is taken to write its first operand.
            () if self.is(0xffe0_0000, 0xd500_0000) => {}
            () => write(machine, target, None),
        }
    }

    fn transfer_pair(&self, machine: &mut Machine<'_>) {
        let size = 4 << (self.bits(30, 2) >> u64::from(!self.is_of_vectors()));
        let registers = [self.register(0), self.register(10)];
        let (offset, is_load) = (self.signed(15, 7).wrapping_mul(size), self.bits(22, 1) == 1);
        self.transfer(&registers, size, Some(offset), self.bits(23, 2), is_load, machine);
    }

    fn transfer_one(&self, machine: &mut Machine<'_>) {
        let (offset, indexing) = match (self.bits(24, 1), self.bits(21, 1)) {
            (1, _) => (Some(self.bits(10, 12) << self.bits(30, 2)), 0),
            (_, 0) => (Some(self.signed(12, 9)), self.bits(10, 2)),
            _ => (None, 0),
        };
        let is_atomic = offset.is_none() && self.bits(10, 2) == 0;
        let is_load = self.bits(22, 2) != 0 || is_atomic;
        self.transfer(&[self.register(0)], 1 << self.bits(30, 2), offset, indexing, is_load, machine);
    }

    /// With an `indexing` of 1, the base moves after the access, and with 3 before it.
    fn transfer(
        &self,
        registers: &[u16],
        size: u64,
        offset: Option<u64>,
        indexing: u64,
        is_load: bool,
        machine: &mut Machine<'_>,
    ) {
        let base = self.register(5);
        let moved = machine.get(base).zip(offset).map(|(base, offset)| base.wrapping_add(offset));
        let start = if indexing == 1 { machine.get(base) } else { moved };
        let start = start.filter(|_| size == 8 && matches!(base, SP | FP));
        for (&register, distance) in registers.iter().zip([0, 8]).filter(|_| !self.is_of_vectors()) {
            let slot = start.map(|start| start.wrapping_add(distance));
            if is_load {
                write(machine, register, slot.and_then(|slot| machine.word(slot)));
            } else {
                machine.store(slot, read(machine, register));
            }
        }
        if indexing % 2 == 1 {
            machine.set(base, moved);
        }
    }

    fn is_of_vectors(&self) -> bool {
        self.bits(26, 1) == 1
    }

    fn is(&self, mask: u32, pattern: u32) -> bool {
        self.word & mask == pattern
    }

    fn bits(&self, first: u32, width: u32) -> u64 {
        u64::from(self.word >> first) & ((1 << width) - 1)
    }

    /// In two's complement.
    fn signed(&self, first: u32, width: u32) -> u64 {
        ((self.bits(first, width) << (64 - width)).cast_signed() >> (64 - width)).cast_unsigned()
    }

    fn register(&self, first: u32) -> u16 {
        self.bits(first, 5) as u16
    }
}

fn read(machine: &Machine<'_>, register: u16) -> Option<u64> {
    if register == SP { Some(0) } else { machine.get(register) }
}

fn write(machine: &mut Machine<'_>, register: u16, value: Option<u64>) {
    if register != SP {
        machine.set(register, value);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn instruction(word: u32) -> Instruction {
        Instruction::decode(&word.to_le_bytes(), 0x1000).unwrap()
    }

    fn after(words: &[u32]) -> [Option<u64>; 3] {
        let mut machine = Machine::blank();
        [(FP, 1), (LINK, 2), (SP, 0x1000)].into_iter().for_each(|(register, value)| machine.set(register, Some(value)));
        words.iter().for_each(|&word| instruction(word).execute(&mut machine));
        [FP, LINK, SP].map(|register| machine.get(register))
    }

    #[test]
    fn an_epilogue_undoes_its_prologue() {
        // sub sp, sp, #48; stp x29, x30, [sp, #32]; eor x29, x0, x1; ldr x30, [x1]; cmp x0, #1
        let small = [0xd100_c3ff, 0xa902_7bfd, 0xca01_001d, 0xf940_003e, 0xf100_041f];
        assert_eq!(after(&small), [None, None, Some(0x1000 - 48)]);
        // ldp x29, x30, [sp, #32]; add sp, sp, #48
        assert_eq!(after(&[&small[..], &[0xa942_7bfd, 0x9100_c3ff]].concat()), after(&[]));
        // stp x29, x30, [sp, #-16]!; mov x29, sp; mov x8, #0x208; sub sp, sp, x8; mov x20, sp (by add); and sp, x20, #-16
        let large = [0xa9bf_7bfd, 0x9100_03fd, 0xd280_4108, 0xcb28_63ff, 0x9100_03f4, 0x927c_ee9f];
        assert_eq!(after(&large), [Some(0xff0), Some(2), Some(0xde0)]);
        // mov sp, x29; ldp x29, x30, [sp], #16
        assert_eq!(after(&[&large[..], &[0x9100_03bf, 0xa8c1_7bfd]].concat()), after(&[]));
    }

    #[test]
    fn jumps_lead_both_ways() {
        // b .-4; b.ne .+8; cbz x0, .-8; tbnz w0, #0, .+12; ldr wzr, [x8]; br x9; ret
        let words = [0x17ff_ffff, 0x5400_0041, 0xb4ff_ffc0, 0x3700_0060, 0xb940_011f, 0xd61f_0120, 0xd65f_03c0];
        let branches = [0x1008, 0xff8, 0x100c].map(Control::Branch);
        let expected = [&[Control::Jump(0xffc)], &branches[..], &[Control::Poll, Control::Dispatch, Control::Return]];
        assert_eq!(words.map(|word| instruction(word).control())[..], expected.concat());
    }

    proptest! {
        #![proptest_config(crate::seeded(2048))]

        #[test]
        fn only_an_instruction_that_names_the_stack_pointer_moves_it(word: u32) {
            let it = instruction(word);
            prop_assert!(after(&[word])[2] == Some(0x1000) || it.register(0) == SP || it.register(5) == SP);
        }
    }
}
