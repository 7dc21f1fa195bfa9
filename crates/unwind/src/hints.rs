//! What a thread's walks did without, so that the BPF program can copy less of its stack.
//!
//! These are only hints. A walk that needs what was left out is marked, and its thread then gets no more of them.

use foldhash::{HashMap, HashSet};
use prof_model::Walk;

use super::arch;
use super::dump::{Dump, Pieces};
use super::state::UserState;
use super::walked::{Reached, Walked};

const PAGE: u64 = 4096;
const HUGE_FRAME: u64 = 8 * PAGE;
/// A function saves registers within this many bytes of an end of its frame.
const SAVE_AREA: u64 = 512;
const MOST_SKIPS: usize = 4;
/// With this much, no stack is cut that the largest dump would hold.
const LEAST_REACH: u64 = 64 << 10;
const REACH_MARGIN: u64 = 4;
/// As many as the program's map holds.
const MOST_THREADS: usize = 4096;

/// `struct hints` of `source/bpf/programs/stack.h`.
pub type HintWords = [u64; 1 + 6 * MOST_SKIPS];

/// The inside of a huge frame, and the slots and values of the return addresses at its ends.
type Skip = [u64; 6];

#[derive(Default)]
pub struct Hints {
    threads: HashMap<u32, ThreadHints>,
    changed: HashSet<u32>,
}

#[derive(Clone, Default, PartialEq)]
struct ThreadHints {
    /// The end of a stack that the program made is not known, so the copy runs on into whatever follows it.
    reach: u64,
    deepest: u64,
    /// The newest first.
    skips: [Skip; MOST_SKIPS],
    have_failed: bool,
}

impl Hints {
    pub fn learn(&mut self, tid: u32, state: &UserState<'_>, frames: &[Walked], walk: Walk) {
        let Some(pieces) = state.pieces else { return };
        if self.threads.len() >= MOST_THREADS && self.changed.is_empty() {
            self.threads.clear();
        }
        let hints = self.threads.entry(tid).or_default();
        let before = (hints.reach, hints.skips);
        if walk == Walk::CutByAbsentPage && pieces.is_hinted {
            *hints = ThreadHints { have_failed: true, ..ThreadHints::default() };
            self.changed.insert(tid);
        } else if !hints.have_failed {
            hints.add_skips(&state.dump(), frames, state.highest_address);
            if walk == Walk::Whole {
                hints.set_reach(state.dump().start, pieces);
            }
            self.changed.extend((before != (hints.reach, hints.skips)).then_some(tid));
        }
    }

    /// The threads whose hints have changed since the last call.
    pub fn changed(&mut self) -> impl Iterator<Item = (u32, HintWords)> {
        self.changed.drain().filter_map(|tid| {
            let (hints, mut words) = (self.threads.get(&tid)?, HintWords::default());
            words[0] = hints.reach;
            words[1..].copy_from_slice(hints.skips.as_flattened());
            Some((tid, words))
        })
    }
}

impl ThreadHints {
    fn set_reach(&mut self, start: u64, pieces: &Pieces<'_>) {
        let depth = if pieces.went_home.get() { u64::MAX } else { pieces.highest_read.get().saturating_sub(start) };
        self.deepest = self.deepest.max(depth);
        let enough = self.deepest.saturating_mul(REACH_MARGIN).max(LEAST_REACH).checked_next_power_of_two();
        if self.reach > 0 || enough.is_some_and(|enough| enough < pieces.size as u64) {
            self.reach = enough.unwrap_or(0);
        }
    }

    fn add_skips(&mut self, dump: &Dump<'_>, frames: &[Walked], highest_address: u64) {
        let return_slot = |frame: &Reached| {
            let below = frame.stack_pointer?;
            (1..=SAVE_AREA / 8).map(|words| below.wrapping_sub(8 * words)).find_map(|slot| {
                let word = dump.word(slot).ok()?;
                (arch::strip_signature(word, highest_address) == frame.address.next()).then_some((slot, word))
            })
        };
        let skip = |frame: &Reached, caller: &Reached| {
            let (bottom, top) = (frame.stack_pointer?, caller.stack_pointer?);
            let is_huge = top.checked_sub(bottom)? >= HUGE_FRAME && !dump.leads_home(bottom, top);
            let ((low_slot, low_word), (high_slot, high_word)) =
                is_huge.then(|| return_slot(frame).zip(return_slot(caller))).flatten()?;
            let inside = [(bottom + SAVE_AREA).next_multiple_of(PAGE), (top - SAVE_AREA) / PAGE * PAGE];
            Some([inside[0], inside[1], low_slot, high_slot, low_word, high_word])
        };
        // The outermost frames last longest.
        let found = frames.windows(2).rev().filter_map(|pair| skip(pair[0].reached()?, pair[1].reached()?));
        for skip in found.take(MOST_SKIPS) {
            if !self.skips.contains(&skip) {
                self.skips.rotate_right(1);
                self.skips[0] = skip;
            }
        }
    }
}
