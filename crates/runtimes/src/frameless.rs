//! Leaves generated code on x86-64 that keeps no frame pointer, by finding its return address on the stack.

use prof_unwind::abi::{FP, SP};
use prof_unwind::{Caller, CodeAddress, GeneratedFrame, Place};

pub(crate) const WORD: u64 = 8;
/// Those that a callee keeps.
const SAVED_REGISTERS: u64 = 6;
const LARGEST_FRAMES: u64 = 1 << 20;

/// The place that a slot of the stack returns to, if an indirect call in a file comes before that.
pub(crate) fn indirect_call_in<'code>(frame: &mut GeneratedFrame<'_, 'code>, slot: u64) -> Option<Place<'code>> {
    let place = (frame.locate)(CodeAddress::Return(frame.stack.word(slot).ok()?))?;
    place.rules?.calls_indirectly(place.address.next()).then_some(place)
}

/// The same, in the file that has this bias.
pub(crate) fn holds_call_from(frame: &mut GeneratedFrame<'_, '_>, slot: u64, bias: u64) -> bool {
    let place = indirect_call_in(frame, slot);
    place.is_some_and(|place| frame.stack.word(slot) == Ok(place.address.next().wrapping_add(bias)))
}

/// Of the first `words` of the frame, those where a call can have left its return address.
pub(crate) fn return_slots(frame: &GeneratedFrame<'_, '_>, words: u64) -> impl Iterator<Item = u64> + use<> {
    let start = frame.registers.get(SP).filter(|_| cfg!(target_arch = "x86_64"));
    let slots = start.into_iter().flat_map(move |start| (0..words).map(move |index| start.wrapping_add(index * WORD)));
    // The stack is aligned to two words before a call.
    slots.filter(|slot| slot % (2 * WORD) == WORD)
}

/// The frame pointer's register matters only if it holds one. Code that uses it has saved it just below `slot`.
pub(crate) fn return_through(frame: &mut GeneratedFrame<'_, '_>, slot: u64) -> Option<Caller> {
    let (start, current, stack) = (frame.registers.get(SP)?, frame.registers.get(FP), frame.stack);
    let below = (1..=SAVED_REGISTERS).map(|count| slot.wrapping_sub(count * WORD)).take_while(|&at| at >= start);
    let is_frame_record = |&record: &u64| {
        let is_above = record > slot && record - slot < LARGEST_FRAMES;
        let return_address = stack.word(record.wrapping_add(WORD)).ok().filter(|_| is_above);
        return_address.and_then(|address| (frame.locate)(CodeAddress::Return(address))).is_some()
    };
    let frame_pointer = current.into_iter().chain(below.filter_map(|at| stack.word(at).ok())).find(is_frame_record);
    let (address, stack_pointer) = (stack.word(slot).ok()?, slot.wrapping_add(WORD));
    Some(frame.registers.return_to(address, Some(stack_pointer), frame_pointer.or(current)).into())
}
