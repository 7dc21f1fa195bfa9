//! x86-64. A call pushes its return address.

use iced_x86::{Decoder, DecoderOptions, FlowControl, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};
use prof_unwind::Stuck;
use prof_unwind::abi::{FP, SP};

use super::Control;
use crate::hotspot::machine::Machine;

/// Those whose interpreter frames and encodings are known, which no table describes.
pub(crate) const VERSIONS: &[u64] = &[8, 11, 17, 21, 25];
pub(crate) const LONGEST_INSTRUCTION: u64 = 15;
/// The interpreter's: `r13`.
pub(crate) const BYTECODE_POINTER: u16 = 13;
/// It says where an exception has been thrown, while that is on its way to a handler: `rdx`.
pub(crate) const THROWING_ADDRESS: u16 = 1;
pub(crate) const KEPT_BY_CALLS: &[u16] = &[SP, FP, 3, 12, 13];
/// In the order of the registers' encodings.
const DWARF: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];

/// It has the caller's stack pointer on the way into an interpreted method.
pub(crate) fn sender_register(_version: u64) -> u16 {
    13
}

/// How many words below its frame pointer an interpreted frame keeps its bytecode pointer.
pub(crate) fn bytecode_slot(version: u64) -> u64 {
    if version == 8 { 7 } else { 8 }
}

/// The address and the stack pointer that a return would lead to.
pub(crate) fn after_return(machine: &Machine<'_>) -> Result<(u64, u64), Stuck> {
    let top = machine.stack_pointer().ok_or(Stuck::NoRule)?;
    let address = machine.word(top).ok_or(if machine.has_written(top) { Stuck::NoRule } else { Stuck::OutsideDump })?;
    Ok((address, top.wrapping_add(8)))
}

/// Whether the return address has been put in place since the sample.
pub(crate) fn has_new_return_address(machine: &Machine<'_>) -> bool {
    machine.stack_pointer().is_some_and(|top| machine.has_written(top))
}

pub(crate) struct Instruction(iced_x86::Instruction);

impl Instruction {
    /// Gives `None` if there are no bytes.
    pub(crate) fn decode(bytes: &[u8], address: u64) -> Option<Self> {
        (!bytes.is_empty()).then(|| Self(Decoder::with_ip(64, bytes, address, DecoderOptions::NONE).decode()))
    }

    pub(crate) fn size(&self) -> usize {
        self.0.len().max(1)
    }

    pub(crate) fn control(&self) -> Control {
        let Self(it) = self;
        match it.flow_control() {
            FlowControl::Next => match it.mnemonic() {
                Mnemonic::Hlt => Control::Trap,
                Mnemonic::Nop => Control::Nop,
                Mnemonic::Leave => Control::LeaveFrame,
                Mnemonic::Test if it.op0_kind() == OpKind::Memory && it.op1_register() == Register::EAX => {
                    Control::Poll
                }
                _ => Control::Next,
            },
            // It only pushes its own address.
            FlowControl::Call if it.near_branch_target() == it.next_ip() => Control::Next,
            FlowControl::Call => Control::Call(Some(it.near_branch_target())),
            FlowControl::IndirectCall => Control::Call(None),
            FlowControl::ConditionalBranch => Control::Branch(it.near_branch_target()),
            FlowControl::UnconditionalBranch => Control::Jump(it.near_branch_target()),
            FlowControl::IndirectBranch if it.memory_index() == Register::RBX => Control::Dispatch,
            FlowControl::IndirectBranch => Control::JumpTo(number(it.op0_register())),
            FlowControl::Return => Control::Return,
            _ => Control::Trap,
        }
    }

    pub(crate) fn execute(&self, machine: &mut Machine<'_>) {
        let Self(it) = self;
        let first = self.operand(0, machine);
        let with_second = |operation: fn(u64, u64) -> u64| Some(operation(first?, self.operand(1, machine)?));
        let value = match it.mnemonic() {
            Mnemonic::Push => return push(machine, first),
            Mnemonic::Pushfq => return push(machine, None),
            Mnemonic::Call => return push(machine, Some(it.next_ip())),
            Mnemonic::Pop | Mnemonic::Popfq => pop(machine),
            Mnemonic::Leave => {
                machine.set(SP, machine.frame_pointer());
                let saved = pop(machine);
                return machine.set(FP, saved);
            }
            Mnemonic::Mov => self.operand(1, machine),
            Mnemonic::Lea => self.address(machine),
            Mnemonic::Add => with_second(u64::wrapping_add),
            Mnemonic::Sub => with_second(u64::wrapping_sub),
            Mnemonic::And => with_second(|one, other| one & other),
            _ => {
                let only_reads = |access| matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess);
                let mut facts = InstructionInfoFactory::new();
                let written = facts.info(it).used_registers().iter().filter(|used| !only_reads(used.access()));
                return written.for_each(|used| set(machine, used.register(), None));
            }
        };
        if it.op0_register() != Register::None {
            set(machine, it.op0_register(), value);
        } else if it.memory_size().size() == 8 && self.uses_stack() {
            machine.store(self.address(machine), value);
        }
    }

    fn uses_stack(&self) -> bool {
        matches!(self.0.memory_base(), Register::RSP | Register::RBP)
    }

    fn operand(&self, position: u32, machine: &Machine<'_>) -> Option<u64> {
        match self.0.op_kind(position) {
            OpKind::Register => machine.get(number(self.0.op_register(position))?),
            OpKind::Memory if self.uses_stack() => machine.word(self.address(machine)?),
            _ => self.0.try_immediate(position).ok(),
        }
    }

    fn address(&self, machine: &Machine<'_>) -> Option<u64> {
        let Self(it) = self;
        let index = match it.memory_index() {
            Register::None => 0,
            index => machine.get(number(index)?)?.wrapping_mul(it.memory_index_scale().into()),
        };
        Some(machine.get(number(it.memory_base())?)?.wrapping_add(index).wrapping_add(it.memory_displacement64()))
    }
}

fn number(register: Register) -> Option<u16> {
    register.is_gpr64().then(|| DWARF[register.number()])
}

/// A write to a part of a register leaves it unknown.
fn set(machine: &mut Machine<'_>, register: Register, value: Option<u64>) {
    if let Some(whole) = number(register.full_register()) {
        machine.set(whole, value.filter(|_| register.is_gpr64()));
    }
}

fn push(machine: &mut Machine<'_>, value: Option<u64>) {
    let slot = machine.stack_pointer().map(|top| top.wrapping_sub(8));
    machine.set(SP, slot);
    machine.store(slot, value);
}

fn pop(machine: &mut Machine<'_>) -> Option<u64> {
    let slot = machine.stack_pointer()?;
    machine.set(SP, Some(slot.wrapping_add(8)));
    machine.word(slot)
}
