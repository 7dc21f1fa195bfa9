//! Walks a user-space stack: first through its dump, by CFI, then along the kernel's frame-pointer chain.
//!
//! All of prof's walks are this one. They differ in how much of the stack is copied. Those bytes and a function that
//! locates addresses go in; a file's unwind tables are read when a walk first enters it.

#![forbid(unsafe_code)]

mod arch;
mod cfi;
mod chain;
pub mod copy;
mod decode;
mod dump;
mod entry;
mod fast;
mod frame;
mod greenlet;
mod hints;
mod python_jit;
mod roots;
mod row;
mod rules;
mod through_dump;
mod undescribed;

pub use arch::REGISTER_MASK;
use chain::Ending;
use dump::Dump;
pub use dump::Pieces;
use entry::Entry;
use frame::Stuck;
pub use frame::{CodeAddress, Registers};
pub use hints::{HintWords, Hints};
use prof_model::{FrameId, Marker, Walk};
pub use roots::Roots;
use rules::Step;
pub use rules::{Rule, Rules};
use through_dump::Stop;

/// A frame further than this from the end of the dump is out of reach of any dump.
const LARGEST_FRAME: u64 = prof_model::CallGraph::LARGEST_DUMP as u64;

/// An address, and all that is known about it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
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

    /// A library that makes a stack can plant zeros for its first function's return address and frame pointer.
    /// Assembly whose tables forget a push could show the same, but only as a leaf.
    fn returns_nowhere(&self, return_address: Option<CodeAddress>, frame_pointer_is_null: bool) -> bool {
        return_address == Some(CodeAddress::Return(0))
            && frame_pointer_is_null
            && matches!(self.rule.step, Step::Plain | Step::Full)
            && (self.rule.frame_record.is_some() || matches!(self.address, CodeAddress::Return(_)))
    }

    /// Whether a frame-pointer chain ends here by rights.
    fn ends_chain(&self) -> bool {
        self.rule.frame_record.is_none()
            && matches!(self.address, CodeAddress::Return(_))
            && self.entry() == Entry::Starter
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Walked {
    Frame(Reached),
    /// No walk finds these. They are put in afterwards.
    Interpreted(FrameId),
    Missing(Marker),
}

impl Walked {
    pub fn reached(&self) -> Option<&Reached> {
        match self {
            Self::Frame(reached) => Some(reached),
            Self::Interpreted(_) | Self::Missing(_) => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reached {
    pub frame: FrameId,
    /// In the process.
    pub address: CodeAddress,
    /// Where its part of the stack begins. The chain does not tell.
    pub stack_pointer: Option<u64>,
}

/// What a sample holds about its thread's user space.
pub struct UserState<'a> {
    pub registers: Option<Registers>,
    pub stack: &'a [u8],
    pub pieces: Option<&'a Pieces<'a>>,
    pub dump_is_full: bool,
    pub chain: &'a [u8],
    /// The kernel stopped the chain at its depth limit.
    pub chain_is_full: bool,
    pub in_kernel: bool,
    pub highest_address: u64,
    /// The dump is only there to get the chain started.
    pub relies_on_chain: bool,
    /// Generated code may be that of CPython's JIT.
    pub may_run_cpython: bool,
}

impl UserState<'_> {
    pub fn leaf(&self) -> Option<CodeAddress> {
        let pc = self.registers.as_ref().and_then(|registers| registers.get(arch::PC));
        pc.or(words(self.chain).next()).filter(|&pc| pc != 0).map(CodeAddress::Instruction)
    }

    pub fn first_frame(&self, leaf: &Place<'_>) -> Option<Walked> {
        Some(Walked::Frame(Reached { frame: leaf.frame, address: self.leaf()?, stack_pointer: self.stack_pointer() }))
    }

    fn stack_pointer(&self) -> Option<u64> {
        self.registers.as_ref()?.get(arch::SP)
    }

    fn dump(&self) -> Dump<'_> {
        Dump { start: self.stack_pointer().unwrap_or(0), bytes: self.stack, pieces: self.pieces }
    }
}

/// Fills `frames`, from `leaf` to the root, and says how the walk ended.
pub fn walk<'a>(
    state: &UserState<'_>,
    leaf: Place<'a>,
    locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    roots: &mut Roots,
    frames: &mut Vec<Walked>,
) -> Walk {
    let Err(stop) = through_dump::walk(state, leaf, locate, frames) else {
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
    let unreadable = stop.place.rule.step == Step::Unknown && stop.place.rules.is_none();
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

/// The 64-bit words of a chain or of a set of registers.
pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + '_ {
    bytes.as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word))
}

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
