//! What one process holds, and how far the kernel says that it grew.

use foldhash::HashMap;
use prof_model::Sample;

use super::mappings::{Mapping, Mappings};
use crate::records::HeapAction;

/// Less is what any program needs for its stack, its data and the allocator's own.
const LEAST_UNSEEN: u64 = 2 << 20;

#[derive(Default)]
pub(super) struct Account {
    pub mappings: Mappings,
    pub exited_at: Option<u64>,
    /// The row for what was not seen, but for its stack and its weight.
    pub unseen: Option<Sample>,
    blocks: HashMap<u64, Block>,
    /// The weight of the blocks, now and at its most.
    in_blocks: u64,
    peak: u64,
    /// By thread, in case its `realloc` fails.
    last_freed: HashMap<u32, Block>,
    /// In bytes, when it was first and last heard of.
    anonymous: Option<(u64, u64)>,
}

#[derive(Clone, Copy)]
struct Block {
    sample: Sample,
    arena: u64,
}

pub(super) struct Statement {
    pub blocks: Vec<Sample>,
    pub mappings: Vec<Mapping>,
    /// Present if the process grew by much more than those.
    pub unseen: Option<Sample>,
    /// As much was allocated and freed again, which the allocator may have kept.
    pub may_be_free: bool,
}

impl Account {
    pub(super) fn note_anonymous(&mut self, bytes: u64) {
        self.anonymous = Some((self.anonymous.map_or(bytes, |(first, _)| first), bytes));
    }

    /// `sample` has the stack and the weight of an allocation.
    pub(super) fn apply(&mut self, tid: u32, action: HeapAction, sample: Sample) {
        match action {
            HeapAction::Allocated { address: Some(address), arena, .. } => {
                self.mappings.forget_arena_around(address);
                self.add_block(address, Block { sample, arena });
            }
            HeapAction::Mapped { addresses, is_reserve, .. } => {
                self.mappings.map(addresses.start, Mapping { end: addresses.end, sample, is_reserve, touched: None });
            }
            HeapAction::Freed(address) => match self.remove_block(address) {
                Some(block) => drop(self.last_freed.insert(tid, block)),
                None => drop(self.last_freed.remove(&tid)),
            },
            HeapAction::Kept(address) => {
                if let Some(block) = self.last_freed.remove(&tid) {
                    self.add_block(address, block);
                }
            }
            HeapAction::Unmapped(addresses) => drop(self.mappings.unmap(&addresses)),
            HeapAction::Moved { from, to } => self.mappings.remap(&from, to),
            HeapAction::Destroyed(arena) => {
                let freed = self.blocks.extract_if(|_, block| arena != 0 && block.arena == arena);
                self.in_blocks = freed.fold(self.in_blocks, |sum, (_, it)| sum.saturating_sub(it.sample.period));
            }
            HeapAction::Allocated { address: None, .. } | HeapAction::Exiting | HeapAction::Slowed(_) => {}
        }
    }

    pub(super) fn close(self) -> Statement {
        let growth = self.anonymous.map(|(first, last)| last.saturating_sub(first));
        let mappings = self.mappings.into_held(growth.map(|growth| growth.saturating_sub(self.in_blocks)));
        let seen = mappings.iter().fold(self.in_blocks, |sum, mapping| sum.saturating_add(mapping.sample.period));
        let rest = growth.unwrap_or(0).saturating_sub(seen);
        let unseen = self.unseen.filter(|_| rest >= LEAST_UNSEEN.max(seen / 2));
        Statement {
            blocks: self.blocks.into_values().map(|block| block.sample).collect(),
            mappings,
            unseen: unseen.map(|row| Sample { period: rest, ..row }),
            may_be_free: self.peak - self.in_blocks >= rest / 2,
        }
    }

    fn add_block(&mut self, address: u64, block: Block) {
        self.remove_block(address);
        self.blocks.insert(address, block);
        self.in_blocks = self.in_blocks.saturating_add(block.sample.period);
        self.peak = self.peak.max(self.in_blocks);
    }

    fn remove_block(&mut self, address: u64) -> Option<Block> {
        self.blocks
            .remove(&address)
            .inspect(|block| self.in_blocks = self.in_blocks.saturating_sub(block.sample.period))
    }
}
