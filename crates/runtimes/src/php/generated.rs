//! Leaves the code that is generated in a PHP process on x86-64.
//!
//! The evaluator jumps to what opcache has compiled, which then runs in the evaluator's own frame. PCRE calls what it
//! has compiled, which has a frame whose size depends on the pattern.

use std::ops::Range;

use prof_unwind::abi::{FP, SP};
use prof_unwind::{Caller, CodeAddress, GeneratedFrame};

use crate::frameless::{WORD, call_from, indirect_call_in, return_through};

/// Compiled code may add a little to that frame, and has a few subroutines.
const MOST_WORDS_ADDED: u64 = 8;
const MOST_WORDS_TO_ARGUMENTS: u64 = 16;

/// That of one process.
pub(super) struct GeneratedCode {
    /// Of the interpreter's file.
    bias: u64,
    /// Addresses in the body of the evaluator. One of them could fall into its epilogue.
    in_evaluator: [u64; 2],
}

impl GeneratedCode {
    pub(super) fn new(bias: u64, evaluator: Range<u64>) -> Self {
        let third = evaluator.end.saturating_sub(evaluator.start) / 3;
        Self { bias, in_evaluator: [third, 2 * third].map(|offset| evaluator.start.wrapping_add(offset)) }
    }

    pub(super) fn step(&self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Caller> {
        if !cfg!(target_arch = "x86_64") {
            return None;
        }
        let with_size = self.in_evaluator.map(CodeAddress::Instruction).into_iter().filter_map(|address| {
            let place = (frame.locate)(address)?;
            Some((address, place.rules?.frame_size(place.address)))
        });
        let (evaluator, size) = with_size.max_by_key(|&(_, size)| size.unwrap_or(u64::MAX))?;
        let (start, frame_pointer) = (frame.registers.get(SP)?, frame.registers.get(FP));
        let Some(size) = size else {
            // The evaluator keeps a frame pointer, which compiled PHP leaves alone.
            let is_php = call_from(frame, frame_pointer?.wrapping_add(WORD), self.bias).is_some();
            return if is_php { Some(evaluator.into()) } else { leave_pattern(frame, u64::MAX) };
        };
        let slot_above = |base: u64| base.wrapping_add(size).wrapping_sub(WORD);
        let mut bases = (0..=MOST_WORDS_ADDED).map(|words| start.wrapping_add(words * WORD));
        let base = bases.find(|&base| call_from(frame, slot_above(base), self.bias).is_some());
        // Earlier calls have left return addresses all over the frames further up, so the nearer one is taken.
        leave_pattern(frame, base.map_or(u64::MAX, slot_above)).or_else(|| {
            frame.registers.set(SP, Some(base?));
            Some(evaluator.into())
        })
    }
}

/// The frame pointer's register holds the address of its arguments, which are near the bottom of its caller's frame.
fn leave_pattern(frame: &mut GeneratedFrame<'_, '_>, below: u64) -> Option<Caller> {
    let (start, arguments) = (frame.registers.get(SP)?, frame.registers.get(FP)?);
    let slots = (1..=MOST_WORDS_TO_ARGUMENTS).map(|words| arguments.wrapping_sub(words * WORD));
    let slot = slots.filter(|slot| (start..below).contains(slot)).find(|&slot| {
        let caller = indirect_call_in(frame, slot).and_then(|place| place.rules?.symbol(place.address));
        caller.is_some_and(|name| name.contains("pcre2_jit_match"))
    })?;
    return_through(frame, slot)
}
