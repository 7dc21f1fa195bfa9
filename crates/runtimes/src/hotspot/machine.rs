//! Runs the JVM's code forward from a sample, until its frame is in a state that the JVM describes.
//!
//! One leaf in seven is in a prologue, an epilogue, an adapter or a half-built interpreter frame. Only what bears on
//! the stack is followed, and both ways of each branch are tried.

use std::ops::Range;

use foldhash::HashSet;
use prof_unwind::abi::{FP, SP};
use prof_unwind::{CodeAddress, Dump, Registers};

use super::processor::{Control, Instruction, KEPT_BY_CALLS, LONGEST_INSTRUCTION};
use crate::Memory;

const MOST_INSTRUCTIONS: usize = 4000;
const REGISTERS: usize = 32;
const WINDOW: u64 = 512;
const PAGE: u64 = 4096;

/// What the code is about to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Event {
    /// A call that returns to this address, or a safepoint poll at it.
    Safepoint(u64),
    /// Save the return address, which is still in its register.
    EnterFrame,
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
pub(crate) struct Machine<'a> {
    registers: [Option<u64>; REGISTERS],
    stack: Option<Dump<'a>>,
    written: Vec<(u64, Option<u64>)>,
}

impl<'a> Machine<'a> {
    /// Of a caller's registers, only the stack pointer and the frame pointer are certain.
    pub(super) fn new(address: CodeAddress, registers: &Registers, stack: Dump<'a>) -> Self {
        let is_certain = |number| matches!(address, CodeAddress::Instruction(_)) || matches!(number, FP | SP);
        let registers =
            std::array::from_fn(|number| registers.get(number as u16).filter(|_| is_certain(number as u16)));
        Self { registers, stack: Some(stack), written: Vec::new() }
    }

    #[cfg(test)]
    pub(super) fn blank() -> Self {
        Self { registers: [None; REGISTERS], stack: None, written: Vec::new() }
    }

    pub(super) fn get(&self, register: u16) -> Option<u64> {
        self.registers[usize::from(register)]
    }

    pub(super) fn set(&mut self, register: u16, value: Option<u64>) {
        self.registers[usize::from(register)] = value;
    }

    pub(super) fn stack_pointer(&self) -> Option<u64> {
        self.get(SP)
    }

    pub(super) fn frame_pointer(&self) -> Option<u64> {
        self.get(FP)
    }

    pub(super) fn word(&self, address: u64) -> Option<u64> {
        let written = self.written.iter().rfind(|&&(slot, _)| slot == address);
        written.map_or_else(|| self.stack.as_ref()?.word(address).ok(), |&(_, value)| value)
    }

    pub(super) fn store(&mut self, slot: Option<u64>, value: Option<u64>) {
        self.written.extend(slot.map(|slot| (slot, value)));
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
        let (mut reader, mut visited) = (Reader::new(memory), HashSet::default());
        let mut paths = vec![(start, self.clone())];
        while let Some((mut at, mut machine)) = paths.pop() {
            while code.contains(&at) && visited.len() < MOST_INSTRUCTIONS && visited.insert(at) {
                let instruction = reader.instruction(at)?;
                let (control, next) = (instruction.control(), at.wrapping_add(instruction.size() as u64));
                if let Some(found) = machine.event(control, at..next, code).and_then(|event| judge(event, &machine)) {
                    return Some(found);
                }
                at = next;
                match control {
                    Control::Nop | Control::Poll => {}
                    Control::Next | Control::EnterFrame | Control::LeaveFrame => instruction.execute(&mut machine),
                    Control::Call(_) => machine.forget_scratch_registers(),
                    Control::Branch(target) => paths.push((target, machine.clone())),
                    Control::Jump(target) => at = target,
                    Control::JumpTo(_) | Control::Dispatch | Control::Return | Control::Trap => break,
                }
            }
        }
        None
    }

    fn event(&self, control: Control, instruction: Range<u64>, code: &Range<u64>) -> Option<Event> {
        Some(match control {
            Control::Call(_) => Event::Safepoint(instruction.end),
            Control::Poll => Event::Safepoint(instruction.start),
            Control::EnterFrame => Event::EnterFrame,
            Control::LeaveFrame | Control::Dispatch => Event::UseFrame,
            Control::Return => Event::Return,
            Control::Jump(target) if !code.contains(&target) => Event::Leave,
            Control::JumpTo(Some(register)) => Event::JumpTo(self.get(register)),
            Control::JumpTo(None) => Event::JumpThrough,
            Control::Next | Control::Nop | Control::Branch(_) | Control::Jump(_) | Control::Trap => return None,
        })
    }

    fn forget_scratch_registers(&mut self) {
        let scratch = (0..).zip(&mut self.registers).filter(|(number, _)| !KEPT_BY_CALLS.contains(number));
        scratch.for_each(|(_, value)| *value = None);
    }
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
        if at < self.start || (at - self.start).saturating_add(LONGEST_INSTRUCTION) > self.bytes.len() as u64 {
            let read = |size: u64| self.memory.bytes(at, size as usize);
            (self.bytes, self.start) = (read(WINDOW).or_else(|| read(WINDOW.min(PAGE - at % PAGE)))?, at);
        }
        Instruction::decode(&self.bytes[(at - self.start) as usize..], at)
    }
}
