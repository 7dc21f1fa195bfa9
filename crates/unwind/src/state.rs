//! What a walk is given.

use crate::abi;
use crate::dump::{Dump, Pieces};
use crate::frame::{CodeAddress, Registers, words};
use crate::place::Place;
use crate::walked::{Reached, Walked};

/// What a sample holds about its thread's user space.
pub struct UserState<'a> {
    pub registers: Option<Registers>,
    pub stack: &'a [u8],
    pub pieces: Option<&'a Pieces<'a>>,
    pub dump_is_full: bool,
    pub chain: &'a [u8],
    /// The kernel stopped the chain at its depth limit.
    pub chain_is_full: bool,
    pub in_kernel: bool,
    pub highest_address: u64,
    /// The dump is only there to get the chain started.
    pub relies_on_chain: bool,
}

impl UserState<'_> {
    pub fn leaf(&self) -> Option<CodeAddress> {
        let pc = self.registers.as_ref().and_then(|registers| registers.get(abi::PC));
        pc.or(words(self.chain).next()).filter(|&pc| pc != 0).map(CodeAddress::Instruction)
    }

    pub fn first_frame(&self, leaf: &Place<'_>) -> Option<Walked> {
        Some(Walked::Frame(Reached { frame: leaf.frame, address: self.leaf()?, stack_pointer: self.stack_pointer() }))
    }

    pub(crate) fn stack_pointer(&self) -> Option<u64> {
        self.registers.as_ref()?.get(abi::SP)
    }

    pub(crate) fn dump(&self) -> Dump<'_> {
        Dump { start: self.stack_pointer().unwrap_or(0), bytes: self.stack, pieces: self.pieces }
    }
}
