//! What one process holds, and how far the kernel says that it grew.

use std::ops::Range;

use foldhash::HashMap;
use prof_model::Sample;

use super::mappings::{Mapping, Mappings};
use crate::records::{HeapAction, Residence};

/// Less is what any program needs for its stack, its data and the allocator's own.
const LEAST_UNSEEN: u64 = 2 << 20;
/// A smaller block is taken to be touched.
const LARGE_BLOCK: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Account {
    mappings: Mappings,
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
    shared: Option<(u64, u64)>,
}

#[derive(Clone, Copy)]
struct Block {
    sample: Sample,
    size: u64,
    arena: u64,
    /// The share of it at the last look.
    touched: f64,
}

pub(super) struct Statement {
    pub blocks: Vec<Sample>,
    pub mappings: Vec<Mapping>,
    /// Present if the process grew by much more than those.
    pub unseen: Option<Sample>,
    /// As much was allocated and freed again, which the allocator may have kept.
    pub may_be_free: bool,
    /// The growth of its shared memory, if that is large beside the rest.
    pub shared: Option<u64>,
}

impl Account {
    pub(super) fn note_anonymous(&mut self, bytes: u64) {
        self.anonymous = Some((self.anonymous.map_or(bytes, |(first, _)| first), bytes));
    }

    /// Those of which to ask how much has been touched.
    pub(super) fn ranges(&self) -> Vec<Range<u64>> {
        let large = self.blocks.iter().filter(|(_, block)| block.size >= LARGE_BLOCK);
        large.map(|(&start, block)| start..start.saturating_add(block.size)).chain(self.mappings.ranges()).collect()
    }

    pub(super) fn note_residence(&mut self, Residence { anonymous, shared, touched }: Residence) {
        self.note_anonymous(anonymous);
        self.shared = Some((self.shared.map_or(shared, |(first, _)| first), shared));
        for (start, share) in touched {
            self.mappings.note_touched(start, share);
            self.blocks.entry(start).and_modify(|block| block.touched = share);
        }
    }

    /// `sample` has the stack and the weight of an allocation.
    pub(super) fn apply(&mut self, tid: u32, action: HeapAction, sample: Sample) {
        match action {
            HeapAction::Allocated { address: Some(address), size, arena, .. } => {
                self.mappings.forget_arena_around(address);
                self.add_block(address, Block { sample, size, arena, touched: 1.0 });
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
        let in_memory = self.blocks.values().map(|it| it.sample.period as f64 * it.touched).sum::<f64>() as u64;
        let mappings = self.mappings.into_held(growth.map(|growth| growth.saturating_sub(in_memory)));
        let seen = mappings.iter().fold(in_memory, |sum, mapping| sum.saturating_add(mapping.sample.period));
        let rest = growth.unwrap_or(0).saturating_sub(seen);
        let is_notable = |bytes: &u64| *bytes >= LEAST_UNSEEN.max(seen / 2);
        let unseen = self.unseen.filter(|_| is_notable(&rest));
        Statement {
            blocks: self.blocks.into_values().map(|block| block.sample).collect(),
            mappings,
            unseen: unseen.map(|row| Sample { period: rest, ..row }),
            may_be_free: self.peak - self.in_blocks >= rest / 2,
            shared: self.shared.map(|(first, last)| last.saturating_sub(first)).filter(is_notable),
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
