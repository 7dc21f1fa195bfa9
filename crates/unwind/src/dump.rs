//! What was copied of a thread's stack: perf's dump of its top and, with BPF, pieces of all the rest.

use std::cell::Cell;
use std::ops::Range;

use super::abi;
use super::frame::{CodeAddress, Registers, Stuck};
use crate::copy::{Kind, parts};

#[derive(Clone, Copy)]
pub struct Dump<'a> {
    pub(crate) start: u64,
    pub(crate) bytes: &'a [u8],
    pub(crate) pieces: Option<&'a Pieces<'a>>,
}

impl Dump<'_> {
    #[inline]
    pub fn word(&self, address: u64) -> Result<u64, Stuck> {
        word_in(self.start, self.bytes, address).or_else(|| self.pieces?.word(address)).ok_or(Stuck::OutsideDump)
    }

    /// Moves `registers` to the caller. `distance` leads from the frame pointer to its stack pointer, where it is known.
    #[inline(always)]
    pub fn by_frame_record(&self, distance: Option<u32>, registers: &mut Registers) -> Result<CodeAddress, Stuck> {
        let record = registers.get(abi::FP).ok_or(Stuck::NoRule)?;
        let below = registers.get(abi::SP).unwrap_or(self.start);
        if record < below && !self.leads_home(below, record) {
            return Err(Stuck::NoRule);
        }
        let (frame_pointer, return_address) = (self.word(record)?, self.word(record.wrapping_add(8))?);
        let stack_pointer = distance.map(|distance| record.wrapping_add(distance.into()));
        Ok(registers.return_to(return_address, stack_pointer, Some(frame_pointer)))
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.len().max(self.pieces.map_or(0, |pieces| pieces.size))
    }

    /// Whether a step leads from another stack back to the thread's own, which may lie below it.
    pub(super) fn leads_home(&self, from: u64, to: u64) -> bool {
        self.pieces.is_some_and(|pieces| pieces.home.contains(&to) && !pieces.home.contains(&from))
    }
}

/// What the BPF program copied, and how much of it a walk has used.
#[derive(Default)]
pub struct Pieces<'a> {
    pieces: Vec<(u64, &'a [u8])>,
    pub(super) size: usize,
    /// The thread's own stack, if it is on another.
    home: Range<u64>,
    pub(super) is_cut_at_limit: bool,
    pub(super) is_hinted: bool,
    pub(super) is_spared: bool,
    /// A walk climbs, so the next word is nearly always in this piece or the one after.
    last_read: Cell<usize>,
    pub(super) highest_read: Cell<u64>,
    pub(super) went_home: Cell<bool>,
}

impl<'a> Pieces<'a> {
    pub fn of(copy: &'a [u8], is_short: bool) -> Self {
        let mut all = Self { is_spared: is_short, ..Self::default() };
        for part in parts(copy) {
            let Some(kind) = part.of_stack() else { continue };
            match kind {
                Kind::Stack | Kind::HomeStack => {
                    all.pieces.push((part.address, part.bytes));
                    all.size += part.bytes.len();
                }
                Kind::CutAtLimit => all.is_cut_at_limit = true,
                Kind::Hinted => all.is_hinted = true,
                Kind::Spared => all.is_spared = true,
            }
            if kind == Kind::HomeStack {
                let start = if all.home.is_empty() { part.address } else { all.home.start };
                all.home = start..part.address.saturating_add(part.bytes.len() as u64);
            }
        }
        all
    }

    fn word(&self, address: u64) -> Option<u64> {
        let first = self.last_read.get();
        let (index, word) = (first..self.pieces.len()).chain(0..first).find_map(|index| {
            let (start, bytes) = self.pieces[index];
            Some((index, word_in(start, bytes, address)?))
        })?;
        self.last_read.set(index);
        self.highest_read.update(|highest| highest.max(address));
        self.went_home.update(|went| went || self.home.contains(&address));
        Some(word)
    }
}

fn word_in(start: u64, bytes: &[u8], address: u64) -> Option<u64> {
    let offset = usize::try_from(address.wrapping_sub(start)).ok()?;
    bytes.get(offset..)?.first_chunk().map(|&word| u64::from_ne_bytes(word))
}
