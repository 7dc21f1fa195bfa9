//! Gives the whole stacks of a process one root.
//!
//! A frame-pointer chain ends at `main` or at the function that starts a thread, and a walk through the dump goes on
//! to `_start` or `clone3`. A process calls each of those from just one place, so its first whole stack decides for
//! all: later ones are extended to its root, or shortened to it.

use foldhash::HashMap;

use super::entry::Entry;
use super::frame::CodeAddress;
use super::place::Place;
use super::rule::Step;
use super::walked::{Reached, Walked};

/// Those of `main`, which has the most.
const MOST_CALLERS: usize = 3;

/// Those of one process, by their addresses in it.
#[derive(Default)]
pub struct Roots {
    /// Of the outermost frames of whole stacks. Which of them is a starter takes symbols to tell, and can wait.
    callers: HashMap<CodeAddress, Vec<CodeAddress>>,
    /// The starters at which a stack ended before any had shown their callers.
    starters: Vec<CodeAddress>,
    /// The same for `main`, which calls from many addresses.
    is_main: bool,
    /// The outermost frames of the last stack that needed no change. Nearly every stack has the same.
    usual: [Option<CodeAddress>; 1 + MOST_CALLERS],
}

impl Roots {
    /// `frames` go from a leaf to wherever a stack may end.
    pub(super) fn settle<'a>(
        &mut self,
        frames: &mut Vec<Walked>,
        locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    ) {
        if self.is_usual(frames) {
            return;
        }
        let (depth, excess) = (frames.len(), self.frames_past_root(frames, locate));
        match excess {
            Some(excess) => frames.truncate(depth - excess),
            None => self.extend(frames, locate),
        }
        if frames.len() == depth && depth > MOST_CALLERS {
            // A stack that ends at a starter has one frame less that could be `main`.
            let mut telling = outermost(frames).take(MOST_CALLERS + usize::from(excess.is_none()));
            self.usual = std::array::from_fn(|_| telling.next());
        }
        if outermost(frames).skip(1).all(|address| self.callers.contains_key(&address)) {
            return;
        }
        let mut callers = Vec::new();
        for address in outermost(frames) {
            if !callers.is_empty() {
                self.callers.entry(address).or_insert_with(|| callers.clone());
            }
            callers.insert(0, address);
        }
    }

    fn is_usual(&self, frames: &[Walked]) -> bool {
        let mut addresses = outermost(frames);
        self.usual[0].is_some() && self.usual.iter().flatten().all(|&usual| addresses.next() == Some(usual))
    }

    fn frames_past_root<'a>(
        &self,
        frames: &[Walked],
        locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>,
    ) -> Option<usize> {
        let is_main = |address| locate(address).is_some_and(|place| place.entry() == Entry::Main);
        let main = self.is_main.then(|| outermost(frames).position(is_main)).flatten();
        let starters = outermost(frames).enumerate().filter(|(_, address)| self.starters.contains(address));
        main.or_else(|| starters.last().map(|(excess, _)| excess))
    }

    fn extend<'a>(&mut self, frames: &mut Vec<Walked>, locate: &mut impl FnMut(CodeAddress) -> Option<Place<'a>>) {
        let Some((address, last)) = outermost(frames).next().and_then(|last| Some((last, locate(last)?))) else {
            return;
        };
        if last.rule.step == Step::Root || last.entry() == Entry::WhereChainEnds {
            return;
        }
        let is_main = last.entry() == Entry::Main;
        let callers = self.callers.get(&address).or_else(|| {
            let mut is_in_main =
                |at| locate(at).is_some_and(|at| at.shares_file_with(&last) && at.entry() == Entry::Main);
            let known = self.callers.iter().filter(|&(&at, _)| is_main && is_in_main(at));
            known.map(|(_, callers)| callers).min_by_key(|callers| callers.len())
        });
        match callers {
            Some(callers) => frames.extend(callers.iter().map_while(|&address| {
                Some(Walked::Frame(Reached { frame: locate(address)?.frame, address, stack_pointer: None }))
            })),
            None if is_main => (self.is_main, self.usual) = (true, Default::default()),
            None => self.starters.push(address),
        }
    }
}

/// From the root inwards.
fn outermost(frames: &[Walked]) -> impl Iterator<Item = CodeAddress> {
    frames.iter().rev().take(1 + MOST_CALLERS).map_while(|walked| Some(walked.reached()?.address))
}
