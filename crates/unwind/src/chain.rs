//! The second part of a walk: along the frame-pointer chain that the kernel read with the same sample.
//!
//! The kernel follows whatever the register holds. Its next address is a frame's caller only if that frame keeps a
//! frame pointer; otherwise it is a more distant ancestor, or rubbish.

use prof_model::Marker;

use super::abi;
use super::entry::Entry;
use super::frame::{CodeAddress, words};
use super::place::Place;
use super::rule::Step;
use super::state::UserState;
use super::through_dump::Stop;
use super::walked::{Reached, Walked};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Ending {
    Whole,
    /// It reaches the root, but skips callers on the way.
    Gapped,
    /// The kernel's limit ended it.
    Full,
    Broken,
    /// It does not pass through the frame at which the dump ended.
    Unusable,
}

/// Adds the callers of the frame at which the walk stopped.
pub(super) fn follow<'a>(
    state: &UserState<'_>,
    stop: &Stop<'a>,
    locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    frames: &mut Vec<Walked>,
) -> Ending {
    let mut place = stop.place;
    let Some(passed) = records_below(state, stop) else {
        let is_whole = match place.entry() {
            Entry::Main | Entry::Starter => true,
            // A thread that was found waiting has no chain, and its dump has led to the zero.
            Entry::WhereChainEnds => stop.frame_pointer == Some(0) && matches!(place.address, CodeAddress::Return(_)),
            Entry::None => false,
        };
        return if is_whole { Ending::Whole } else { Ending::Unusable };
    };
    // The chain's first word is the leaf itself.
    let mut callers = words(state.chain).skip(1 + passed);
    let (mut first_gap, mut callee) = (None, None);
    let ending = loop {
        let keeps_frame_pointer = place.rule.frame_record.is_some();
        // Whatever calls `main` is a starter, also in a C library that we do not know.
        let is_entry = || {
            matches!(place.entry(), Entry::Main | Entry::Starter)
                || callee.is_some_and(|callee: Place<'_>| callee.entry() == Entry::Main)
        };
        if place.rule.step == Step::Root || (!keeps_frame_pointer && is_entry()) {
            break Ending::Whole;
        }
        let address = callers.next().map(CodeAddress::Return);
        let Some((address, caller)) = address.and_then(|address| Some((address, locate(address)?))) else {
            let is_full = address.is_none() && state.chain_is_full;
            let is_leaf = matches!(place.address, CodeAddress::Instruction(_));
            break match place.entry() {
                _ if is_entry() => Ending::Whole,
                _ if first_gap.is_none()
                    && keeps_frame_pointer
                    && place.returns_nowhere(address, callers.len() == 0) =>
                {
                    Ending::Whole
                }
                _ if is_full && keeps_frame_pointer => Ending::Full,
                // A leaf can be assembly that has put something else in the register.
                Entry::WhereChainEnds if address.is_none() && keeps_frame_pointer && !is_leaf => Ending::Whole,
                _ => Ending::Broken,
            };
        };
        if !keeps_frame_pointer || place.is_cut_off_from(&caller) {
            first_gap.get_or_insert(frames.len());
            frames.push(Walked::Missing(Marker::Gap));
        }
        frames.push(Walked::Frame(Reached { frame: caller.frame, address, stack_pointer: None }));
        (callee, place) = (Some(place), caller);
    };
    match (first_gap, ending) {
        (None, ending) => ending,
        (Some(_), Ending::Whole) => Ending::Gapped,
        // Only reaching the root shows that what lies past a gap is a chain at all.
        (Some(gap), _) => {
            frames.truncate(gap);
            Ending::Broken
        }
    }
}

/// How many frame records the chain passes before it gets to the one that the stopped frame's register points at.
/// Counting stack slots, not looking for an equal address, is what keeps recursion right.
fn records_below(state: &UserState<'_>, stop: &Stop<'_>) -> Option<usize> {
    let Some(registers) = &state.registers else {
        return Some(0);
    };
    let (mut record, wanted) = (registers.get(abi::FP)?, stop.frame_pointer?);
    let is_dead_memory = stop.stack_pointer.is_some_and(|stack_pointer| wanted < stack_pointer);
    if is_dead_memory && stop.place.rule.frame_record.is_none() {
        return None;
    }
    let dump = state.dump();
    let length = state.chain.len() / 8;
    for passed in 0..length {
        if record == wanted {
            return Some(passed);
        }
        record = dump.word(record).ok()?;
    }
    // The dump reached further than the kernel's limit let the chain go.
    state.chain_is_full.then_some(length)
}
