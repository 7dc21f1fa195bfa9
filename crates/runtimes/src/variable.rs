//! Where a process has a variable of its runtime.
//!
//! A program that links the runtime's library and names one of its variables gets a copy of it, which is the live one.
//! The library then reaches it through a slot of its global offset table.

use prof_symbols::Binary;

use crate::Memory;

/// Marks the address of a slot of the global offset table, in place of that of the variable itself.
const IS_SLOT: u64 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Variable(u64);

impl Variable {
    /// `address` is where the file itself defines it.
    pub(crate) fn of(binary: &Binary, name: &str, address: u64) -> Self {
        Self(binary.slot_of(name).map_or(address, |slot| slot.0 | IS_SLOT))
    }

    /// For the BPF program, which follows a slot itself.
    pub(crate) fn loaded_at(self, bias: u64) -> u64 {
        self.0.wrapping_add(bias)
    }

    pub(crate) fn address_in(self, bias: u64, memory: &dyn Memory) -> Option<u64> {
        let address = self.loaded_at(bias);
        if address & IS_SLOT == 0 { Some(address) } else { memory.word(address - IS_SLOT) }
    }
}
