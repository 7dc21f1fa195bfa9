//! Leaves the code that is generated in a PHP process on x86-64.
//!
//! The evaluator jumps to what opcache has compiled, which then runs in the evaluator's own frame. PCRE calls what it
//! has compiled, which has a frame whose size depends on the pattern.

use std::ops::Range;

use prof_unwind::abi::{FP, SP};
use prof_unwind::{Caller, CodeAddress, GeneratedFrame};

use crate::frameless::{WORD, holds_call_from, indirect_call_in, return_slots, return_through};

/// Compiled code may add a little to that frame, and has a few subroutines.
const MOST_WORDS_ADDED: u64 = 8;
/// With those. A pattern lies more than 500 bytes below it.
const LARGEST_EVALUATOR_FRAME: u64 = 320;
const MOST_MATCHER_WORDS: u64 = 1024;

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
        let (start, record) = (frame.registers.get(SP)?, frame.registers.get(FP));
        let mut holds_call = |&(_, slot): &(u64, u64)| holds_call_from(frame, slot, self.bias);
        // The evaluator's stack pointer and the slot of its return address, if this is compiled PHP.
        let compiled = match size {
            Some(size) => {
                let bases = (0..=MOST_WORDS_ADDED).map(|words| start.wrapping_add(words * WORD));
                bases.map(|base| (base, base.wrapping_add(size).wrapping_sub(WORD))).find(&mut holds_call)
            }
            // It keeps a frame pointer. Compiled code leaves that alone, and so may a pattern, further down the stack.
            None => (record.filter(|record| record.wrapping_sub(start) <= LARGEST_EVALUATOR_FRAME))
                .map(|record| (start, record.wrapping_add(WORD)))
                .filter(&mut holds_call),
        };
        // Earlier calls have left return addresses all over the frames further up, so the nearer one is taken.
        leave_matcher(frame, compiled.map_or(u64::MAX, |(_, slot)| slot)).or_else(|| {
            frame.registers.set(SP, Some(compiled?.0));
            Some(evaluator.into())
        })
    }
}

fn leave_matcher(frame: &mut GeneratedFrame<'_, '_>, below: u64) -> Option<Caller> {
    // It calls nothing that takes time.
    frame.callee.is_none().then_some(())?;
    let slot = return_slots(frame, MOST_MATCHER_WORDS).take_while(|&slot| slot < below).find(|&slot| {
        let caller = indirect_call_in(frame, slot).and_then(|place| place.rules?.symbol(place.address));
        caller.is_some_and(|name| name.contains("pcre2_jit_match"))
    })?;
    return_through(frame, slot)
}
