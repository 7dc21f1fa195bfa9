//! Walks a user-space stack: first through its dump, by CFI, then along the kernel's frame-pointer chain.
//!
//! Both of prof's walks are this one. They differ in the size of the dump. Nothing here does I/O of its own: bytes
//! and a function that locates addresses go in.

mod arch;
mod cfi;
mod chain;
mod decode;
mod entry;
mod fast;
mod frame;
mod row;
mod rules;
mod starters;
mod through_dump;
mod undescribed;

use prof_model::{FrameId, Marker, Walk};

pub(crate) use arch::REGISTER_MASK;
use chain::Ending;
use entry::Entry;
pub(crate) use frame::{CodeAddress, Registers};
use frame::{Dump, Stuck};
use rules::Step;
pub(crate) use rules::{Rule, Rules};
pub(crate) use starters::Starters;

use crate::records::words;

/// A frame further than this from the end of the dump is out of reach of any dump.
const LARGEST_FRAME: u64 = crate::LARGEST_DUMP as u64;

/// An address, and all that is known about it.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub frame: FrameId,
    pub rule: Rule,
    /// In its file.
    pub address: CodeAddress,
    pub rules: Option<&'a Rules>,
}

impl Place<'_> {
    fn entry(&self) -> Entry {
        self.rules.map_or(Entry::None, |rules| rules.entry(self.address))
    }

    fn shares_file_with(&self, other: &Self) -> bool {
        self.rules.map(std::ptr::from_ref) == other.rules.map(std::ptr::from_ref)
    }

    fn is_generated(&self) -> bool {
        self.rules.is_none() && self.rule.step == Step::FramePointer
    }

    /// Generated code is taken to keep a frame pointer. If it keeps none, that leads to a more distant ancestor.
    fn is_cut_off_from(&self, caller: &Self) -> bool {
        self.is_generated()
            && matches!(caller.rule.step, Step::Plain | Step::Full)
            && caller.rules.is_some_and(|rules| rules.calls_within_file(caller.address.next()))
    }

    /// Whether a frame-pointer chain ends here by rights.
    fn ends_chain(&self) -> bool {
        self.rule.frame_record.is_none()
            && matches!(self.address, CodeAddress::Return(_))
            && self.entry() == Entry::Starter
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Walked {
    Frame(FrameId),
    Missing(Marker),
}

/// What a sample holds about its thread's user space.
pub(crate) struct UserState<'a> {
    pub registers: Option<Registers>,
    pub stack: &'a [u8],
    pub dump_is_full: bool,
    pub chain: &'a [u8],
    /// The kernel stopped the chain at its depth limit.
    pub chain_is_full: bool,
    pub highest_address: u64,
    /// The dump is only there to get the chain started.
    pub relies_on_chain: bool,
}

impl UserState<'_> {
    pub(crate) fn leaf(&self) -> Option<CodeAddress> {
        let pc = self.registers.as_ref().and_then(|registers| registers.get(arch::PC));
        pc.or(words(self.chain).next()).filter(|&pc| pc != 0).map(CodeAddress::Instruction)
    }

    fn dump(&self) -> Dump<'_> {
        let start = self.registers.as_ref().and_then(|registers| registers.get(arch::SP));
        Dump { start: start.unwrap_or(0), bytes: self.stack }
    }
}

/// Fills `frames`, from `leaf` to the root, and says how the walk ended.
pub(crate) fn walk<'a>(
    state: &UserState<'_>,
    leaf: Place<'a>,
    locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    starters: &mut Starters,
    frames: &mut Vec<Walked>,
) -> Walk {
    let Err(stop) = through_dump::walk(state, leaf, locate, frames) else {
        if !state.relies_on_chain {
            starters.learn(frames);
        }
        return Walk::Whole;
    };
    let (ending, last) = chain::follow(state, &stop, locate, frames);
    match ending {
        Ending::Whole | Ending::Gapped => frames.extend(starters.callers_of(&last)),
        Ending::Unusable | Ending::Broken | Ending::Full => frames.push(Walked::Missing(Marker::Truncated)),
    }
    // The kernel stops copying at a page that was never touched, and copies only one of a thread's stacks.
    let end_of_dump = state.dump().start.saturating_add(state.stack.len() as u64);
    let on_dumped_stack = stop.stack_pointer.is_none_or(|at| at.abs_diff(end_of_dump) <= LARGEST_FRAME);
    let unreadable = stop.place.rule.step == Step::Unknown && stop.place.rules.is_none();
    let spoiled_here = stop.spoiler.is_some_and(|spoiler| spoiler.shares_file_with(&stop.place));
    match ending {
        Ending::Whole => Walk::Whole,
        Ending::Full => Walk::CutByMaxStack,
        // The address space was being replaced or torn down.
        _ if state.registers.is_some() && state.stack.is_empty() => Walk::NoUserState,
        _ if unreadable => Walk::NoUnwindInfo,
        Ending::Unusable if state.relies_on_chain && stop.place.rule.frame_record.is_some() && !spoiled_here => {
            Walk::FramePointerOverwritten
        }
        _ if state.relies_on_chain => Walk::NoFramePointer,
        _ if stop.why == Stuck::OutsideDump && state.dump_is_full && on_dumped_stack => Walk::CutByDump,
        _ if stop.why == Stuck::OutsideDump => Walk::NoFramePointer,
        _ => Walk::NoUnwindInfo,
    }
}
