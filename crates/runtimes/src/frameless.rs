//! Leaves generated code on x86-64 that keeps no frame pointer, by finding its return address on the stack.

use prof_unwind::abi::{FP, SP};
use prof_unwind::{Caller, CodeAddress, GeneratedFrame, Place};

pub(crate) const WORD: u64 = 8;
/// Those that a callee keeps.
const SAVED_REGISTERS: u64 = 6;
const LARGEST_FRAMES: u64 = 1 << 20;

/// The place that a slot of the stack returns to, if it holds an address in code.
pub(crate) fn place_in<'code>(frame: &mut GeneratedFrame<'_, 'code>, slot: u64) -> Option<Place<'code>> {
    (frame.locate)(CodeAddress::Return(frame.stack.word(slot).ok()?))
}

/// The same, if an indirect call in a file comes before that place.
pub(crate) fn indirect_call_in<'code>(frame: &mut GeneratedFrame<'_, 'code>, slot: u64) -> Option<Place<'code>> {
    let place = place_in(frame, slot)?;
    place.rules?.calls_indirectly(place.address.next()).then_some(place)
}

/// The same, in the file that has this bias.
pub(crate) fn call_from<'code>(frame: &mut GeneratedFrame<'_, 'code>, slot: u64, bias: u64) -> Option<Place<'code>> {
    let place = indirect_call_in(frame, slot)?;
    (frame.stack.word(slot) == Ok(place.address.next().wrapping_add(bias))).then_some(place)
}

/// The addresses of the first `words` of the frame.
pub(crate) fn first_slots(frame: &GeneratedFrame<'_, '_>, words: u64) -> impl Iterator<Item = u64> + use<> {
    let start = frame.registers.get(SP).filter(|_| cfg!(target_arch = "x86_64"));
    start.into_iter().flat_map(move |start| (0..words).map(move |index| start.wrapping_add(index * WORD)))
}

/// Of those, the ones where a call can have left its return address.
pub(crate) fn return_slots(frame: &GeneratedFrame<'_, '_>, words: u64) -> impl Iterator<Item = u64> + use<> {
    // The stack is aligned to two words before a call.
    first_slots(frame, words).filter(|slot| slot % (2 * WORD) == WORD)
}

/// For code that saves the registers that it uses just below `slot`.
pub(crate) fn return_through(frame: &mut GeneratedFrame<'_, '_>, slot: u64) -> Option<Caller> {
    let saved_at = (1..=SAVED_REGISTERS).map(|count| slot.wrapping_sub(count * WORD));
    return_restoring(frame, slot, saved_at, LARGEST_FRAMES)
}

/// The caller's frame pointer is still in its register, or in one of the slots `saved_at`. It is told by the frame
/// record that it points to, which is less than `reach` above `slot`.
pub(crate) fn return_restoring(
    frame: &mut GeneratedFrame<'_, '_>,
    slot: u64,
    saved_at: impl IntoIterator<Item = u64>,
    reach: u64,
) -> Option<Caller> {
    let (start, current, stack) = (frame.registers.get(SP)?, frame.registers.get(FP), frame.stack);
    let saved = saved_at.into_iter().filter(|&at| at >= start).filter_map(|at| stack.word(at).ok());
    let is_frame_record =
        |&record: &u64| record > slot && record - slot < reach && place_in(frame, record.wrapping_add(WORD)).is_some();
    let frame_pointer = current.into_iter().chain(saved).find(is_frame_record);
    let (address, stack_pointer) = (stack.word(slot).ok()?, slot.wrapping_add(WORD));
    Some(frame.registers.return_to(address, Some(stack_pointer), frame_pointer.or(current)).into())
}
