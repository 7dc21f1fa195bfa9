//! Runs the JVM's x86-64 code forward from a sample, until its frame is in a state that the JVM describes.
//!
//! One leaf in seven is in a prologue, an epilogue, an adapter or a half-built interpreter frame. Only what bears on
//! the stack is followed, and both ways of each branch are tried.

use std::ops::Range;

use foldhash::HashSet;
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register,
};
use prof_unwind::{CodeAddress, Dump, Registers};

use crate::Memory;

const MOST_INSTRUCTIONS: usize = 4000;
const LONGEST_INSTRUCTION: u64 = 15;
const WINDOW: u64 = 512;
const PAGE: u64 = 4096;
/// The DWARF numbers of the registers, in the order of their encodings.
const DWARF: [u16; 16] = [0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15];
const KEPT_BY_CALLS: [Register; 5] = [Register::RSP, Register::RBP, Register::RBX, Register::R12, Register::R13];

/// What the code is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// A call that returns to this address, or a safepoint poll at it.
    Safepoint(u64),
    /// Go on to the next bytecode, or take down a frame that has a frame pointer.
    UseFrame,
    Return,
    /// Jump to what a register holds.
    JumpTo(Option<u64>),
    /// Jump to what a method or a table holds.
    JumpThrough,
    /// Jump to a fixed place in other code.
    Leave,
}

#[derive(Clone)]
pub(super) struct Machine<'a> {
    registers: [Option<u64>; 16],
    stack: Dump<'a>,
    written: Vec<(u64, Option<u64>)>,
}

impl<'a> Machine<'a> {
    /// Of a caller's registers, only the stack pointer and the frame pointer are certain.
    pub(super) fn new(address: CodeAddress, registers: &Registers, stack: Dump<'a>) -> Self {
        let is_certain = |number| matches!(address, CodeAddress::Instruction(_)) || matches!(number, 6 | 7);
        let registers = DWARF.map(|number| registers.get(number).filter(|_| is_certain(number)));
        Self { registers, stack, written: Vec::new() }
    }

    pub(super) fn stack_pointer(&self) -> Option<u64> {
        self.get(Register::RSP)
    }

    pub(super) fn frame_pointer(&self) -> Option<u64> {
        self.get(Register::RBP)
    }

    /// The interpreter's bytecode pointer. On the way into a method, it is the caller's stack pointer.
    pub(super) fn r13(&self) -> Option<u64> {
        self.get(Register::R13)
    }

    /// Where an exception has been thrown, while it is on its way to a handler.
    pub(super) fn rdx(&self) -> Option<u64> {
        self.get(Register::RDX)
    }

    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let written = self.written.iter().rfind(|&&(slot, _)| slot == address);
        written.map_or_else(|| self.stack.word(address).ok(), |&(_, value)| value)
    }

    pub(super) fn has_written(&self, address: u64) -> bool {
        self.written.iter().any(|&(slot, _)| slot == address)
    }

    /// Follows `code` from `start` until `judge` makes something of an event.
    pub(super) fn run<T>(
        &self,
        start: u64,
        code: &Range<u64>,
        memory: &dyn Memory,
        mut judge: impl FnMut(Event, &Self) -> Option<T>,
    ) -> Option<T> {
        let (mut reader, mut facts) = (Reader::new(memory), InstructionInfoFactory::new());
        let (mut paths, mut visited) = (vec![(start, self.clone())], HashSet::default());
        while let Some((mut at, mut machine)) = paths.pop() {
            while code.contains(&at) && visited.len() < MOST_INSTRUCTIONS && visited.insert(at) {
                let instruction = reader.instruction(at)?;
                if let Some(found) = machine.event(&instruction, code).and_then(|event| judge(event, &machine)) {
                    return Some(found);
                }
                at = instruction.next_ip();
                match instruction.flow_control() {
                    _ if instruction.mnemonic() == Mnemonic::Hlt => break,
                    FlowControl::Next => machine.execute(&instruction, &mut facts),
                    FlowControl::Call if instruction.near_branch_target() == at => machine.push(Some(at)),
                    FlowControl::Call | FlowControl::IndirectCall => machine.forget_scratch_registers(),
                    FlowControl::ConditionalBranch => paths.push((instruction.near_branch_target(), machine.clone())),
                    FlowControl::UnconditionalBranch => at = instruction.near_branch_target(),
                    _ => break,
                }
            }
        }
        None
    }

    fn event(&self, instruction: &Instruction, code: &Range<u64>) -> Option<Event> {
        Some(match instruction.flow_control() {
            FlowControl::Call | FlowControl::IndirectCall => Event::Safepoint(instruction.next_ip()),
            FlowControl::Next if is_poll(instruction) => Event::Safepoint(instruction.ip()),
            FlowControl::Next if instruction.mnemonic() == Mnemonic::Leave => Event::UseFrame,
            FlowControl::Return => Event::Return,
            FlowControl::UnconditionalBranch if !code.contains(&instruction.near_branch_target()) => Event::Leave,
            FlowControl::IndirectBranch if instruction.op0_kind() == OpKind::Register => {
                Event::JumpTo(self.get(instruction.op0_register()))
            }
            FlowControl::IndirectBranch if instruction.memory_index() == Register::RBX => Event::UseFrame,
            FlowControl::IndirectBranch => Event::JumpThrough,
            _ => return None,
        })
    }

    fn execute(&mut self, instruction: &Instruction, facts: &mut InstructionInfoFactory) {
        let (target, first) = (instruction.op0_register(), self.operand(instruction, 0));
        let with_second = |operation: fn(u64, u64) -> u64| Some(operation(first?, self.operand(instruction, 1)?));
        let value = match instruction.mnemonic() {
            Mnemonic::Push => return self.push(first),
            Mnemonic::Pushfq => return self.push(None),
            Mnemonic::Pop | Mnemonic::Popfq => self.pop(),
            Mnemonic::Leave => {
                self.set(Register::RSP, self.frame_pointer());
                let saved = self.pop();
                return self.set(Register::RBP, saved);
            }
            Mnemonic::Mov => self.operand(instruction, 1),
            Mnemonic::Lea => self.address(instruction),
            Mnemonic::Add => with_second(u64::wrapping_add),
            Mnemonic::Sub => with_second(u64::wrapping_sub),
            Mnemonic::And => with_second(|one, other| one & other),
            _ => {
                let only_reads = |access| matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess);
                let written = facts.info(instruction).used_registers().iter().filter(|used| !only_reads(used.access()));
                return written.for_each(|used| self.set(used.register(), None));
            }
        };
        if target != Register::None {
            self.set(target, value);
        } else if instruction.memory_size().size() == 8
            && matches!(instruction.memory_base(), Register::RSP | Register::RBP)
        {
            self.written.extend(self.address(instruction).map(|slot| (slot, value)));
        }
    }

    fn operand(&self, instruction: &Instruction, number: u32) -> Option<u64> {
        match instruction.op_kind(number) {
            OpKind::Register => self.get(instruction.op_register(number)),
            OpKind::Memory if matches!(instruction.memory_base(), Register::RSP | Register::RBP) => {
                self.word(self.address(instruction)?)
            }
            _ => instruction.try_immediate(number).ok(),
        }
    }

    fn address(&self, instruction: &Instruction) -> Option<u64> {
        let index = match instruction.memory_index() {
            Register::None => 0,
            index => self.get(index)?.wrapping_mul(instruction.memory_index_scale().into()),
        };
        Some(self.get(instruction.memory_base())?.wrapping_add(index).wrapping_add(instruction.memory_displacement64()))
    }

    fn get(&self, register: Register) -> Option<u64> {
        register.is_gpr64().then(|| self.registers[register.number()])?
    }

    /// A write to a part of a register leaves it unknown.
    fn set(&mut self, register: Register, value: Option<u64>) {
        if register.is_gpr() {
            self.registers[register.full_register().number()] = value.filter(|_| register.is_gpr64());
        }
    }

    fn push(&mut self, value: Option<u64>) {
        let slot = self.stack_pointer().map(|top| top.wrapping_sub(8));
        self.set(Register::RSP, slot);
        self.written.extend(slot.map(|slot| (slot, value)));
    }

    fn pop(&mut self) -> Option<u64> {
        let slot = self.stack_pointer()?;
        self.set(Register::RSP, Some(slot.wrapping_add(8)));
        self.word(slot)
    }

    fn forget_scratch_registers(&mut self) {
        let kept = KEPT_BY_CALLS.map(|register| (register, self.get(register)));
        self.registers = [None; 16];
        kept.into_iter().for_each(|(register, value)| self.set(register, value));
    }
}

/// It reads a page that the JVM protects when it wants the thread to stop.
pub(super) fn is_poll(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Test
        && instruction.op0_kind() == OpKind::Memory
        && instruction.op1_register() == Register::EAX
}

/// The JVM patches code and adds to its blobs, so no copy is kept.
struct Reader<'a> {
    memory: &'a dyn Memory,
    start: u64,
    bytes: Vec<u8>,
}

impl<'a> Reader<'a> {
    fn new(memory: &'a dyn Memory) -> Self {
        Self { memory, start: 0, bytes: Vec::new() }
    }

    fn instruction(&mut self, at: u64) -> Option<Instruction> {
        if at < self.start || at - self.start + LONGEST_INSTRUCTION > self.bytes.len() as u64 {
            let read = |size: u64| self.memory.bytes(at, size as usize);
            (self.bytes, self.start) = (read(WINDOW).or_else(|| read(WINDOW.min(PAGE - at % PAGE)))?, at);
        }
        Some(Decoder::with_ip(64, &self.bytes[(at - self.start) as usize..], at, DecoderOptions::NONE).decode())
    }
}
