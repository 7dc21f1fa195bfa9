//! Keeps a small file from standing for a huge profile.

use std::hash::BuildHasher;

use crate::{FrameId, Profile, Sample};

/// The memory that an input may take, going by its size as it is stored.
///
/// Compression and shared rows let a few hundred bytes describe billions of frames. Deep and regular stacks
/// come close to that, so prof [pads](Self::padding) what it writes of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance {
    stored_bytes: u64,
}

impl Default for Allowance {
    fn default() -> Self {
        Self::UNLIMITED
    }
}

impl Allowance {
    pub const UNLIMITED: Self = Self::for_stored(u64::MAX);
    /// That of a node in a tree, which is what each call of each stack becomes.
    const CALL_SIZE: usize = 32;
    const FOR_EACH_BYTE: u64 = 512;

    pub const fn for_stored(stored_bytes: u64) -> Self {
        Self { stored_bytes }
    }

    /// A limit that any input is granted, and that grows with each stored byte.
    pub fn limit(self, least: u64, for_each_byte: u64) -> u64 {
        self.stored_bytes.saturating_mul(for_each_byte).saturating_add(least)
    }

    /// The limit on memory.
    pub fn bytes(self) -> u64 {
        self.limit(128 << 20, Self::FOR_EACH_BYTE)
    }

    /// How many more bytes the input would need to be granted this much memory.
    pub fn shortfall(self, memory: u64) -> usize {
        memory.saturating_sub(self.bytes()).div_ceil(Self::FOR_EACH_BYTE) as usize
    }

    /// Bytes that no compressor shrinks, with which a writer makes up a [shortfall](Self::shortfall).
    pub fn padding(size: usize) -> Vec<u8> {
        let hasher = foldhash::quality::FixedState::default();
        (0_u64..).flat_map(|index| hasher.hash_one(index).to_le_bytes()).take(size).collect()
    }

    /// That of one input as large as both.
    pub fn plus(self, other: Self) -> Self {
        Self::for_stored(self.stored_bytes.saturating_add(other.stored_bytes))
    }

    /// A quick test of a profile that is being read, and of samples that are not yet in it.
    pub fn has_room_for(self, profile: &Profile, samples: usize) -> bool {
        let rows = 4 * (profile.tables.strings.len() + profile.tables.frames.len() + profile.tables.threads.len())
            + profile.tables.stacks.len();
        (profile.tables.text_size
            + (rows + profile.tables.symbols.len()) * Self::CALL_SIZE
            + samples * size_of::<Sample>()) as u64
            <= self.bytes()
    }

    /// The memory for a profile's samples, and for its frames and stacks with every call spelled out.
    pub fn needed_for(profile: &Profile) -> u64 {
        Footprint::default().grow(profile, &[])
    }

    pub fn admits(self, profile: &Profile) -> bool {
        self == Self::UNLIMITED || Self::needed_for(profile) <= self.bytes()
    }
}

/// Keeps [`Allowance::needed_for`] a growing profile up to date, and looks at each row once.
#[derive(Debug, Default)]
pub(crate) struct Footprint {
    /// For each frame that is counted, the number of stacks that end in it.
    uses: Vec<u32>,
    stacks: usize,
    tables: u64,
}

impl Footprint {
    /// `renamed` are the frames that got names since the last call. Their earlier names still count.
    pub(crate) fn grow(&mut self, profile: &Profile, renamed: &[FrameId]) -> u64 {
        let text = |frame: FrameId| -> u64 {
            profile.calls(frame).map(|call| (call.name.len() + call.file.map_or(0, str::len)) as u64 / 2).sum()
        };
        let inlined = |frame: FrameId| (profile.symbols(frame).len().saturating_sub(1) * Allowance::CALL_SIZE) as u64;
        for &frame in renamed {
            self.tables +=
                self.uses.get(frame.index()).map_or(0, |&uses| text(frame) + u64::from(uses) * inlined(frame));
        }
        self.tables += (self.uses.len()..profile.tables.frames.len()).map(FrameId::at).map(text).sum::<u64>();
        self.uses.resize(profile.tables.frames.len(), 0);
        for stack in profile.tables.stacks.iter().skip(std::mem::replace(&mut self.stacks, profile.tables.stacks.len()))
        {
            self.uses[stack.frame.index()] += 1;
            self.tables += Allowance::CALL_SIZE as u64 + inlined(stack.frame);
        }
        self.tables + profile.tracks().map(|track| size_of_val(&*track.samples) as u64).sum::<u64>()
    }
}
