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

const WORD: u64 = 8;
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
        self.leave_trace(frame).map(|evaluator| Ok(Caller { replaces_callee: true, ..evaluator.into() }))
    }
}

impl GeneratedCode {
    pub(super) fn new(bias: u64) -> Self {
        Self { bias, is_evaluator: HashMap::default() }
    }

    /// Gives `None` unless the evaluator is what called this code.
    fn leave_trace(&self, frame: &mut GeneratedFrame<'_, '_>) -> Option<CodeAddress> {
        let (start, stack, from) = (frame.registers.get(SP)?, frame.stack, frame.address);
        let mut place_in = |slot: u64| (frame.locate)(CodeAddress::Return(stack.word(slot).ok()?));
        let calls_shim = |slot: u64, place: &Place<'_>| {
            let in_interpreter = stack.word(slot) == Ok(place.address.next().wrapping_add(self.bias));
            place.rules.filter(|_| in_interpreter).is_some_and(|rules| {
                // A stripped evaluator's cold part has no name.
                (is_evaluator(place) || rules.symbol(place.address).is_none())
                    && rules.calls_indirectly(place.address.next())
            })
        };
        let slots = |count: u64| (0..count).map(|index| start.wrapping_add(index * WORD));
        // A trace's locals may still hold the return address of its last call, so the nearer of two is the shim's.
        let in_trace = slots(MOST_WORDS).skip((SHIM_SIZES[0] / WORD) as usize).find_map(|outer| {
            place_in(outer).filter(|place| calls_shim(outer, place))?;
            let mut inner = SHIM_SIZES.into_iter().map(|size| outer.wrapping_sub(size)).filter(|&inner| inner >= start);
            Some((inner.find(|&inner| place_in(inner).is_some_and(|place| place.is_generated()))?, outer))
        });
        let (inner, outer) = in_trace.or_else(|| {
            let mut in_shim = slots(SHIM_SIZES[1] / WORD).filter(|_| matches!(from, CodeAddress::Instruction(_)));
            let holds_call = |&slot: &u64| place_in(slot).is_some_and(|it| is_evaluator(&it) && calls_shim(slot, &it));
            in_shim.find(holds_call).map(|outer| (start, outer))
        })?;

        // Whichever of the two uses the frame pointer's register saves it first.
        let saved = [outer, inner].map(|slot| stack.word(slot.wrapping_sub(WORD)).ok().filter(|_| slot > start));
        let is_frame_record = |&record: &u64| {
            record.wrapping_sub(outer) < LARGEST_EVALUATOR_FRAME && place_in(record.wrapping_add(WORD)).is_some()
        };
        let current = frame.registers.get(FP);
        let frame_pointer = [current].into_iter().chain(saved).flatten().find(is_frame_record).or(current);
        Some(frame.registers.return_to(stack.word(outer).ok()?, Some(outer.wrapping_add(WORD)), frame_pointer))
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

fn is_evaluator(place: &Place<'_>) -> bool {
    let name = place.rules.and_then(|rules| rules.symbol(place.address));
    matches!(name, Some("_PyEval_EvalFrameDefault" | "_PyEval_EvalFrameDefault.cold"))
}
