//! Joins the parts of a walk, and says how it ended.

use prof_model::{Marker, Walk};

use crate::chain::{self, Ending};
use crate::frame::{CodeAddress, Stuck};
use crate::generated::Stepper;
use crate::place::Place;
use crate::roots::Roots;
use crate::rule::Step;
use crate::state::UserState;
use crate::through_dump::{self, Stop};
use crate::walked::Walked;

/// A frame further than this from the end of the dump is out of reach of any dump.
const LARGEST_FRAME: u64 = prof_model::CallGraph::LARGEST_DUMP as u64;

/// Fills `frames`, from `leaf` to the root, and says how the walk ended.
pub fn walk<'a>(
    state: &UserState<'_>,
    leaf: Place<'a>,
    mut locate: impl FnMut(CodeAddress) -> Option<Place<'a>>,
    runtime: &mut impl Stepper,
    roots: &mut Roots,
    frames: &mut Vec<Walked>,
) -> Walk {
    let locate = &mut locate;
    let Err(stop) = through_dump::walk(state, leaf, locate, runtime, frames) else {
        roots.settle(frames, locate);
        return Walk::Whole;
    };
    let ending = chain::follow(state, &stop, locate, frames);
    match ending {
        Ending::Whole | Ending::Gapped => roots.settle(frames, locate),
        Ending::Unusable | Ending::Broken | Ending::Full => frames.push(Walked::Missing(Marker::Truncated)),
    }
    why_it_ended(state, &stop, ending)
}

fn why_it_ended(state: &UserState<'_>, stop: &Stop<'_>, ending: Ending) -> Walk {
    // The kernel stops copying at a page that is not in memory, and copies only one of a thread's stacks.
    let start = state.dump().start;
    let end_of_dump = start.saturating_add(state.stack.len() as u64);
    let on_dumped_stack = stop.stack_pointer.is_none_or(|at| at.abs_diff(end_of_dump) <= LARGEST_FRAME);
    let starts_in_dump = stop.stack_pointer.is_some_and(|at| (start..=end_of_dump).contains(&at));
    let has_runtime = stop.place.is_generated() && stop.why == Stuck::OutsideDump && state.registers.is_some();
    let unreadable = stop.place.rule.step == Step::Unknown && stop.place.rules.is_none() && !has_runtime;
    let spoiled_here = stop.spoiler.is_some_and(|spoiler| spoiler.shares_file_with(&stop.place));
    match ending {
        Ending::Whole => Walk::Whole,
        _ if stop.why == Stuck::OutsideDump && state.pieces.is_some_and(|pieces| pieces.is_spared) => Walk::NotCopied,
        Ending::Full if state.pieces.is_none() => Walk::CutByMaxStack,
        // The address space was being replaced or torn down.
        _ if state.in_kernel && state.registers.is_some() && state.dump().size() == 0 => Walk::NoUserState,
        _ if unreadable => Walk::NoUnwindInfo,
        Ending::Unusable if state.relies_on_chain && stop.place.rule.frame_record.is_some() && !spoiled_here => {
            Walk::FramePointerOverwritten
        }
        _ if state.relies_on_chain => Walk::NoFramePointer,
        _ if stop.why == Stuck::NoRule => Walk::NoUnwindInfo,
        _ if state.pieces.is_some_and(|pieces| pieces.is_cut_at_limit) => Walk::CutByDump,
        _ if state.pieces.is_some() => Walk::CutByAbsentPage,
        _ if state.dump_is_full && on_dumped_stack => Walk::CutByDump,
        _ if starts_in_dump => Walk::CutByAbsentPage,
        _ => Walk::NoFramePointer,
    }
}
