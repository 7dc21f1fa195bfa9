//! The state of one frame: its address, its registers, and the stack that they point into.

use super::arch;
use crate::words;

/// The address of a frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CodeAddress {
    /// The next instruction of a thread that was interrupted.
    Instruction(u64),
    /// The instruction after a call, which may belong to another line or function.
    Return(u64),
}

impl CodeAddress {
    /// An address inside the instruction that the frame is running.
    pub fn inside(self) -> u64 {
        match self {
            Self::Instruction(address) => address,
            Self::Return(address) => address.wrapping_sub(1),
        }
    }

    /// Tells the two kinds apart, since their rules can differ.
    pub fn key(self) -> u64 {
        self.next() << 1 | u64::from(matches!(self, Self::Return(_)))
    }

    /// The address at which the frame goes on.
    pub fn next(self) -> u64 {
        let (Self::Instruction(address) | Self::Return(address)) = self;
        address
    }

    /// The same place in a file that was loaded `bias` bytes above its own addresses.
    pub fn unbiased(self, bias: u64) -> Self {
        match self {
            Self::Instruction(address) => Self::Instruction(address.wrapping_sub(bias)),
            Self::Return(address) => Self::Return(address.wrapping_sub(bias)),
        }
    }
}

/// Registers by DWARF number. One that could not be recovered has no value.
#[derive(Clone, Debug)]
pub struct Registers {
    values: [u64; arch::REGISTER_COUNT],
    known: u64,
}

impl Registers {
    /// Gives `None` for a thread with no user-space state.
    pub fn from_perf(mut mask: u64, bytes: &[u8]) -> Option<Self> {
        let mut registers = Self { values: [0; arch::REGISTER_COUNT], known: 0 };
        for value in words(bytes) {
            if let Some(register) = arch::register_of_perf_index(mask.trailing_zeros()) {
                registers.set(register, Some(value));
            }
            mask &= mask.wrapping_sub(1);
        }
        registers.get(arch::SP).and(registers.get(arch::PC)).filter(|&pc| pc != 0).map(|_| registers)
    }

    pub fn get(&self, register: u16) -> Option<u64> {
        self.values.get(usize::from(register)).copied().filter(|_| self.known & 1 << register != 0)
    }

    pub fn set(&mut self, register: u16, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(usize::from(register)) {
            *slot = value.unwrap_or(0);
            self.known = self.known & !(1 << register) | u64::from(value.is_some()) << register;
        }
    }

    pub(super) fn forget_all(&mut self) {
        self.known = 0;
    }
}

/// Why a frame's caller cannot be found in the dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stuck {
    OutsideDump,
    /// There is no rule, or it leads nowhere.
    NoRule,
}
