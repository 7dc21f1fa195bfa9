//! What x86-64 instructions do to the stack pointer and the frame pointer.

use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};

use crate::abi::{FP, SP};

/// In terms of the registers where the path began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Value {
    Offset(u16, i64),
    /// The word at that offset.
    Loaded(u16, i64),
    Unknown,
}

impl Value {
    pub(super) const FIRST_FP: Self = Self::Offset(FP, 0);

    fn plus(self, amount: i64) -> Self {
        match self {
            Self::Offset(base, offset) => Self::Offset(base, offset.wrapping_add(amount)),
            _ => Self::Unknown,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Machine {
    pub sp: Value,
    pub fp: Value,
    /// Where the path stored the frame pointer that it began with.
    pub saved_fp: Option<Value>,
    pub last_push: Option<Value>,
    pub sp_at_last_call: Option<Value>,
}

impl Machine {
    pub(super) const START: Self =
        Self { sp: Value::Offset(SP, 0), fp: Value::FIRST_FP, saved_fp: None, last_push: None, sp_at_last_call: None };

    /// For any instruction but a call or a return.
    pub(super) fn run(&mut self, instruction: &Instruction, facts: &mut InstructionInfoFactory) {
        let (target, source) = (instruction.op0_register(), instruction.op1_register());
        let is_tracked = matches!(target, Register::RSP | Register::RBP);
        let growth = i64::from(instruction.stack_pointer_increment());
        match (instruction.mnemonic(), instruction.op1_kind()) {
            (Mnemonic::Push | Mnemonic::Pushfq, _) => {
                self.sp = self.sp.plus(growth);
                self.last_push = Some(self.sp);
                self.store(self.sp, target);
            }
            (Mnemonic::Pop | Mnemonic::Popfq, _) => self.pop(target, growth),
            (Mnemonic::Leave, _) => {
                self.sp = self.fp;
                self.pop(Register::RBP, 8);
            }
            (Mnemonic::Mov, OpKind::Register) if is_tracked => self.set(target, self.get(source)),
            (Mnemonic::Mov, OpKind::Memory) if is_tracked => self.set(target, self.load(self.operand(instruction))),
            (Mnemonic::Mov, OpKind::Register) if instruction.op0_kind() == OpKind::Memory => {
                self.store(self.operand(instruction), source);
            }
            (Mnemonic::Lea, _) if is_tracked => self.set(target, self.operand(instruction)),
            (sign @ (Mnemonic::Add | Mnemonic::Sub), OpKind::Immediate8to64 | OpKind::Immediate32to64)
                if is_tracked =>
            {
                let amount = instruction.immediate(1).cast_signed();
                self.set(target, self.get(target).plus(if sign == Mnemonic::Add { amount } else { -amount }));
            }
            _ => {
                let only_reads = |access| matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess);
                let written = facts.info(instruction).used_registers().iter().filter(|used| !only_reads(used.access()));
                written.for_each(|used| self.set(used.register().full_register(), Value::Unknown));
            }
        }
    }

    fn get(&self, register: Register) -> Value {
        match register {
            Register::RSP => self.sp,
            Register::RBP => self.fp,
            _ => Value::Unknown,
        }
    }

    fn set(&mut self, register: Register, value: Value) {
        match register {
            Register::RSP => self.sp = value,
            Register::RBP => self.fp = value,
            _ => {}
        }
    }

    fn operand(&self, instruction: &Instruction) -> Value {
        match instruction.memory_index() {
            Register::None => {
                self.get(instruction.memory_base()).plus(instruction.memory_displacement64().cast_signed())
            }
            _ => Value::Unknown,
        }
    }

    fn load(&self, slot: Value) -> Value {
        match slot {
            Value::Offset(..) if self.saved_fp == Some(slot) => Value::FIRST_FP,
            Value::Offset(base, offset) => Value::Loaded(base, offset),
            _ => Value::Unknown,
        }
    }

    fn store(&mut self, slot: Value, register: Register) {
        if self.get(register) == Value::FIRST_FP {
            self.saved_fp.get_or_insert(slot);
        }
    }

    fn pop(&mut self, register: Register, size: i64) {
        let value = self.load(self.sp);
        self.saved_fp.take_if(|&mut slot| slot == self.sp);
        self.sp = self.sp.plus(size);
        self.set(register, value);
    }
}
