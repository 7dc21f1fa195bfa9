//! Leaves the code that CPython's JIT generates on x86-64, which has neither unwind tables nor frame pointers.
//!
//! The evaluator calls a shim, which saves registers and calls a trace. Traces only jump to each other. So two return
//! addresses lie a known distance apart, just above the few words that the trace has on the stack.

use super::dump::Dump;
use super::entry::Entry;
use super::frame::{CodeAddress, Registers};
use super::{Place, arch};

const WORD: u64 = 8;
/// Of a trace and the shim together.
const MOST_WORDS: u64 = 40;
/// From the trace's return address to the shim's, in 3.14 and in 3.13.
const SHIM_SIZES: [u64; 2] = [6 * WORD, 8 * WORD];
const LARGEST_EVALUATOR_FRAME: u64 = 16 << 10;

/// Moves `registers` from generated code at `from` to the evaluator, if that is what called it, and gives its address.
pub(super) fn step<'a>(
    from: CodeAddress,
    registers: &mut Registers,
    dump: &Dump<'_>,
    locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
) -> Option<CodeAddress> {
    let start = registers.get(arch::SP)?;
    let mut place_in = |slot: u64| locate(CodeAddress::Return(dump.word(slot).ok()?));
    let slots = |count: u64| (0..count).map(|index| start.wrapping_add(index * WORD));
    // A trace's locals may still hold the return address of its last call, so the nearer of two is the shim's.
    let in_trace = slots(MOST_WORDS).skip((SHIM_SIZES[0] / WORD) as usize).find_map(|outer| {
        place_in(outer).filter(calls_shim)?;
        let mut inner = SHIM_SIZES.into_iter().map(|size| outer.wrapping_sub(size)).filter(|&inner| inner >= start);
        Some((inner.find(|&inner| place_in(inner).is_some_and(|place| place.is_generated()))?, outer))
    });
    let (inner, outer) = in_trace.or_else(|| {
        let is_evaluator = |place: Place<'_>| place.entry() == Entry::PythonEvaluator && calls_shim(&place);
        let mut in_shim = slots(SHIM_SIZES[1] / WORD).filter(|_| matches!(from, CodeAddress::Instruction(_)));
        in_shim.find(|&slot| place_in(slot).is_some_and(is_evaluator)).map(|outer| (start, outer))
    })?;

    // Whichever of the two uses the frame pointer's register saves it first.
    let saved = [outer, inner].map(|slot| dump.word(slot.wrapping_sub(WORD)).ok().filter(|_| slot > start));
    let is_frame_record = |&record: &u64| {
        record.wrapping_sub(outer) < LARGEST_EVALUATOR_FRAME && place_in(record.wrapping_add(WORD)).is_some()
    };
    let current = registers.get(arch::FP);
    let frame_pointer = [current].into_iter().chain(saved).flatten().find(is_frame_record).or(current);
    let return_address = dump.word(outer).ok()?;
    registers.forget_all();
    registers.set(arch::FP, frame_pointer);
    registers.set(arch::RA, Some(return_address));
    registers.set(arch::SP, Some(outer.wrapping_add(WORD)));
    Some(CodeAddress::Return(return_address))
}

fn calls_shim(place: &Place<'_>) -> bool {
    place.rules.is_some_and(|rules| {
        // A stripped evaluator's cold part has no name.
        let may_be_evaluator = || place.entry() == Entry::PythonEvaluator || !rules.has_name(place.address);
        rules.is_cpython && may_be_evaluator() && rules.calls_indirectly(place.address.next())
    })
}
