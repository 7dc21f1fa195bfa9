//! The state of one frame: its address, its registers, and the stack that they point into.

use crate::abi;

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
    values: [u64; abi::REGISTER_COUNT],
    known: u64,
}

impl Registers {
    /// Gives `None` for a thread with no user-space state.
    pub fn from_perf(mut mask: u64, bytes: &[u8]) -> Option<Self> {
        let mut registers = Self { values: [0; abi::REGISTER_COUNT], known: 0 };
        for value in words(bytes) {
            if let Some(register) = abi::register_of_perf_index(mask.trailing_zeros()) {
                registers.set(register, Some(value));
            }
            mask &= mask.wrapping_sub(1);
        }
        registers.get(abi::SP).and(registers.get(abi::PC)).filter(|&pc| pc != 0).map(|_| registers)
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

    /// Becomes the state of a caller of which no more than this is known.
    #[inline(always)]
    pub fn return_to(&mut self, address: u64, stack_pointer: Option<u64>, frame_pointer: Option<u64>) -> CodeAddress {
        self.known = 0;
        self.set(abi::FP, frame_pointer);
        self.set(abi::RA, Some(address));
        self.set(abi::SP, stack_pointer);
        CodeAddress::Return(address)
    }
}

/// Why a frame's caller cannot be found in the dump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stuck {
    OutsideDump,
    /// There is no rule, or it leads nowhere.
    NoRule,
}

/// The 64-bit words of a chain or of a set of registers.
pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + '_ {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word))
}
