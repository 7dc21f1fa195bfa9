//! Reads the instructions of a function, to find where breakpoints tell the truth about it.
//!
//! A function is decoded from its first byte to its last, so a site is never inside an instruction.

mod calls;
mod exits;
#[cfg_attr(target_arch = "aarch64", path = "aarch64.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64.rs")]
mod isa;

use std::ops::Range;

pub(crate) use exits::Exit;
pub(super) use isa::{SPECIMEN_SITES, specimen};
use prof_symbols::{ElfAddress, Functions};

const LARGEST_FUNCTION: u64 = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub address: u64,
    /// Absent if the kernel refuses a breakpoint here, or some kernel runs the instruction wrongly after one.
    pub trap: Option<Trap>,
    flow: Flow,
    /// It is known to change neither the stack pointer nor the first four arguments.
    keeps_arguments: bool,
}

/// How the kernel runs the instruction that a breakpoint has replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Trap {
    Emulated,
    /// It takes a second trap, which in a virtual machine costs several times the first.
    Stepped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Flow {
    Next,
    Call(Option<u64>),
    Branch(u64),
    Jump(u64),
    /// A `switch` or a tail call. Position-dependent code names its table of addresses.
    IndirectJump {
        table: Option<u64>,
    },
    /// A tail call by way of a pointer at this address.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code))]
    JumpThrough(u64),
    Return,
    /// It may be data.
    #[cfg_attr(target_arch = "aarch64", expect(dead_code))]
    Invalid,
}

/// The machine code of one file, at its own addresses.
pub(crate) struct Code<'a> {
    functions: &'a Functions,
}

impl<'a> Code<'a> {
    pub(crate) fn of(functions: &'a Functions) -> Self {
        Self { functions }
    }

    fn instruction_at(&self, address: u64) -> Option<Instruction> {
        const LONGEST: usize = 15;
        let bytes = (1..=LONGEST).rev().find_map(|size| self.functions.binary().read(ElfAddress(address), size))?;
        isa::decode(&bytes, address).next()
    }

    /// For code that neither a symbol nor an unwind table bounds, as in musl: as far as it can run straight on.
    fn up_to_first_jump(&self, start: u64) -> Option<Range<u64>> {
        const LONGEST_RUN_BITS: u32 = 14;
        let body =
            (1..=LONGEST_RUN_BITS).rev().find_map(|bits| self.decode(&(start..start.checked_add(1 << bits)?)))?;
        let last = body.iter().position(|it| !matches!(it.flow, Flow::Next | Flow::Call(_) | Flow::Branch(_)))?;
        Some(start..body.get(last + 1)?.address)
    }

    fn decode(&self, function: &Range<u64>) -> Option<Vec<Instruction>> {
        let size = function.end.checked_sub(function.start).filter(|&size| size <= LARGEST_FUNCTION)?;
        let bytes = self.functions.binary().read(ElfAddress(function.start), size as usize)?;
        Some(isa::decode(&bytes, function.start).collect())
    }
}

impl Flow {
    fn target(self) -> Option<u64> {
        if let Self::Branch(target) | Self::Jump(target) = self { Some(target) } else { None }
    }
}
