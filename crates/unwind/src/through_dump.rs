//! The first part of a walk: from frame to frame, as far as the copy of the stack reaches.

use prof_model::Marker;

use super::dump::Dump;
use super::entry::Entry;
use super::frame::{CodeAddress, Registers, Stuck};
use super::generated::{GeneratedFrame, Stepper};
use super::place::Place;
use super::rule::Step;
use super::state::UserState;
use super::walked::{Reached, Walked};
use super::{abi, arch};

/// The frame whose caller the dump did not give.
pub(super) struct Stop<'a> {
    pub place: Place<'a>,
    pub why: Stuck,
    pub stack_pointer: Option<u64>,
    pub frame_pointer: Option<u64>,
    /// The nearest of its callees that put something else in the frame pointer's register.
    pub spoiler: Option<Place<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tracking {
    /// Only the registers that framehop restores are right.
    Few,
    All,
}

/// Replaces `frames` with those that it finds. `Ok` means that they reach the root.
pub(super) fn walk<'a>(
    state: &UserState<'_>,
    leaf: Place<'a>,
    locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    runtime: &mut impl Stepper,
    frames: &mut Vec<Walked>,
) -> Result<(), Stop<'a>> {
    // A register that a late frame needs may have been saved by any frame before it, so the slow walk starts over.
    match walk_tracking(Tracking::Few, state, leaf, locate, runtime, frames) {
        Err(stop) if stop.why == Stuck::NoRule && matches!(stop.place.rule.step, Step::Plain | Step::Full) => {
            walk_tracking(Tracking::All, state, leaf, locate, runtime, frames)
        }
        outcome => outcome,
    }
}

fn walk_tracking<'a>(
    tracking: Tracking,
    state: &UserState<'_>,
    mut place: Place<'a>,
    locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    runtime: &mut impl Stepper,
    frames: &mut Vec<Walked>,
) -> Result<(), Stop<'a>> {
    frames.clear();
    frames.extend(state.first_frame(&place));
    let Some(mut registers) = state.registers.clone() else {
        return Err(Stop { place, why: Stuck::OutsideDump, stack_pointer: None, frame_pointer: None, spoiler: None });
    };
    let dump = state.dump();
    // Each call takes stack. More frames than the dump has words means that the rules go round in a circle.
    let most_frames = dump.size() / 8 + 2;
    let (mut callee, mut spoiler) = (None::<Place<'_>>, None);
    loop {
        // Stopping where the chain would keeps shallow stacks and deep ones on one root.
        if place.rule.step == Step::Root || (state.relies_on_chain && place.ends_chain()) {
            return Ok(());
        }
        let (stack_pointer, frame_pointer) = (registers.get(abi::SP), registers.get(abi::FP));
        let answer = if place.is_generated() {
            let address = frames.last().and_then(Walked::reached).map_or(place.address, |reached| reached.address);
            let (depth, registers) = (frames.len().saturating_sub(1), &mut registers);
            runtime.step(&mut GeneratedFrame { address, depth, registers, stack: dump, callee, locate })
        } else {
            None
        };
        let address = match answer {
            Some(answer) => answer.map(|caller| caller.address),
            None => step(tracking, &place, &mut registers, &dump),
        };
        let stop = |why| match callee {
            // Not every C library says that the caller of its starter is the root.
            Some(callee) if callee.entry() == Entry::Starter => Ok(()),
            _ => Err(Stop { place, why, stack_pointer, frame_pointer, spoiler }),
        };
        let address = match address {
            Ok(CodeAddress::Return(signed)) => {
                CodeAddress::Return(arch::strip_signature(signed, state.highest_address))
            }
            Ok(interrupted) => interrupted,
            Err(why) => return stop(why),
        };
        if place.returns_nowhere(Some(address), registers.get(abi::FP) == Some(0)) {
            return Ok(());
        }
        let rises = match (place.address, stack_pointer, registers.get(abi::SP)) {
            (_, before, after) if place.rule.is_signal_frame => before != after,
            // Generated code that was jumped to shares the frame of what jumped.
            (_, Some(before), Some(after)) if answer.is_some() && matches!(address, CodeAddress::Instruction(_)) => {
                after >= before
            }
            (CodeAddress::Return(_), Some(before), Some(after)) => after > before || dump.leads_home(before, after),
            (CodeAddress::Instruction(_), Some(before), Some(after)) => after >= before,
            _ => true,
        };
        let caller = if rises && frames.len() < most_frames { locate(address) } else { None };
        let Some(caller) = caller.filter(|caller| answer.is_some() || !place.is_cut_off_from(caller)) else {
            return stop(Stuck::NoRule);
        };
        if place.rule.frame_record.is_none() && registers.get(abi::FP) != frame_pointer {
            spoiler = Some(place);
        }
        if let Some(Ok(answer)) = answer {
            frames.truncate(frames.len() - usize::from(answer.replaces_callee));
            frames.extend(answer.follows_gap.then_some(Walked::Missing(Marker::Gap)));
        }
        // On aarch64, native code may keep more above its frame record. Generated code is taken to keep nothing there.
        let past_record = || frame_pointer?.checked_add(16).filter(|_| answer.is_none() && place.is_generated());
        let stack_pointer = registers.get(abi::SP).or_else(past_record);
        (callee, place) = (Some(place), caller);
        frames.push(Walked::Frame(Reached { frame: place.frame, address, stack_pointer }));
    }
}

/// Moves `registers` to the caller, and gives its address.
#[inline(always)]
fn step(tracking: Tracking, at: &Place<'_>, registers: &mut Registers, dump: &Dump<'_>) -> Result<CodeAddress, Stuck> {
    match (at.rule.step, at.rules, at.rule.frame_record.map(u32::from)) {
        (Step::FramePointer, _, _) => dump.by_frame_record(arch::FRAME_RECORD_ENDS_FRAME.then_some(16), registers),
        (_, _, Some(distance)) if registers.get(abi::SP).is_none() => dump.by_frame_record(Some(distance), registers),
        // The commonest rule of all needs no lookup.
        (Step::Plain, _, Some(16)) if tracking == Tracking::Few && arch::FRAME_RECORD_ENDS_FRAME => {
            dump.by_frame_record(Some(16), registers)
        }
        (Step::Plain, Some(rules), _) if tracking == Tracking::Few => {
            rules.step_fast(at.address, registers, dump).map(CodeAddress::Return)
        }
        (Step::Plain | Step::Full, Some(rules), _) if tracking == Tracking::All => {
            let address;
            (address, *registers) = rules.row(at.address).ok_or(Stuck::NoRule)?.apply(registers, dump)?;
            Ok(address)
        }
        _ => Err(Stuck::NoRule),
    }
}
