//! Leaves the code that CPython generates on x86-64, which has neither unwind tables nor frame pointers.
//!
//! With `-X perf`, a trampoline calls the evaluator, and only aligns the stack.
//!
//! With the JIT, the evaluator calls a shim, which saves registers and calls a trace. Traces only jump to each other.
//! So two return addresses lie a known distance apart, just above the few words that the trace has on the stack.

use foldhash::HashMap;
use prof_unwind::abi::{FP, RA, SP};
use prof_unwind::{Caller, CodeAddress, GeneratedFrame, Place, Stuck};

use crate::Instance;
use crate::frameless::{WORD, call_from, first_slots, place_in, return_restoring};

/// Of a trace and the shim together.
const MOST_WORDS: u64 = 40;
/// From the trace's return address to the shim's, in 3.14 and in 3.13.
const SHIM_SIZES: [u64; 2] = [6 * WORD, 8 * WORD];
const LARGEST_EVALUATOR_FRAME: u64 = 16 << 10;

/// That of one process, whatever its version.
pub(super) struct GeneratedCode {
    /// Of the interpreter's file.
    bias: u64,
    /// By the file and the address of a frame that generated code has called.
    is_evaluator: HashMap<(usize, u64), bool>,
}

impl Instance for GeneratedCode {
    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        if !cfg!(target_arch = "x86_64") || frame.callee.is_some_and(|callee| callee.is_generated()) {
            return None;
        }
        let is_trampoline = frame.callee.is_some_and(|callee| {
            let file = callee.rules.map_or(0, |rules| std::ptr::from_ref(rules).addr());
            *self.is_evaluator.entry((file, callee.address.inside())).or_insert_with(|| is_evaluator(&callee))
        });
        if is_trampoline {
            return Some(leave_trampoline(frame).map(Caller::from));
        }
        // The trace does the evaluator's work, and has no name of its own.
        self.leave_trace(frame).map(|evaluator| Ok(Caller { replaces_callee: true, ..evaluator }))
    }
}

impl GeneratedCode {
    pub(super) fn new(bias: u64) -> Self {
        Self { bias, is_evaluator: HashMap::default() }
    }

    /// Gives `None` unless the evaluator is what called this code.
    fn leave_trace(&self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Caller> {
        let (inner, outer) = self.slots_in_trace(frame).or_else(|| self.slots_in_shim(frame))?;
        // Whichever of the two uses the frame pointer's register saves it first.
        let saved_at = [outer, inner].map(|slot| slot.wrapping_sub(WORD));
        return_restoring(frame, outer, saved_at, LARGEST_EVALUATOR_FRAME)
    }

    /// Where the trace has its return address, and where the shim has its own.
    fn slots_in_trace(&self, frame: &mut GeneratedFrame<'_, '_>) -> Option<(u64, u64)> {
        let start = frame.registers.get(SP)?;
        // A stripped evaluator's cold part has no name.
        let may_be_evaluator = |place: &Place<'_>| is_evaluator(place) || symbol(place).is_none();
        // A trace's locals may still hold the return address of its last call, so the nearer of two is the shim's.
        first_slots(frame, MOST_WORDS).skip((SHIM_SIZES[0] / WORD) as usize).find_map(|outer| {
            call_from(frame, outer, self.bias).filter(may_be_evaluator)?;
            let mut inner = SHIM_SIZES.into_iter().map(|size| outer.wrapping_sub(size)).filter(|&inner| inner >= start);
            Some((inner.find(|&inner| place_in(frame, inner).is_some_and(|place| place.is_generated()))?, outer))
        })
    }

    /// The same for a sample in the shim itself, where the stack pointer stands for the trace's slot.
    fn slots_in_shim(&self, frame: &mut GeneratedFrame<'_, '_>) -> Option<(u64, u64)> {
        let start = frame.registers.get(SP).filter(|_| matches!(frame.address, CodeAddress::Instruction(_)))?;
        let mut slots = first_slots(frame, SHIM_SIZES[1] / WORD);
        let outer = slots.find(|&slot| call_from(frame, slot, self.bias).is_some_and(|place| is_evaluator(&place)))?;
        Some((start, outer))
    }
}

/// Newer trampolines keep a frame pointer. Older ones leave every register as their caller had it.
fn leave_trampoline(frame: &mut GeneratedFrame<'_, '_>) -> Result<CodeAddress, Stuck> {
    let start = frame.registers.get(SP).ok_or(Stuck::NoRule)?;
    if frame.registers.get(FP) == Some(start) {
        return frame.stack.by_frame_record(Some(16), frame.registers);
    }
    let address = frame.stack.word(start.wrapping_add(WORD))?;
    frame.registers.set(SP, Some(start.wrapping_add(2 * WORD)));
    frame.registers.set(RA, Some(address));
    Ok(CodeAddress::Return(address))
}

fn symbol<'code>(place: &Place<'code>) -> Option<&'code str> {
    place.rules?.symbol(place.address)
}

fn is_evaluator(place: &Place<'_>) -> bool {
    matches!(symbol(place), Some("_PyEval_EvalFrameDefault" | "_PyEval_EvalFrameDefault.cold"))
}
