//! Keeps a small file from standing for a huge profile.

use std::hash::BuildHasher;

use crate::{FrameId, Profile, Sample};

/// The memory that an input may take, going by its size as it is stored.
///
/// Compression and shared rows let a few hundred bytes describe billions of frames. Deep and regular stacks
/// come close to that, so the calls in a recording's stacks have a [limit of their own](Self::CALLS). What is past
/// even that, prof [pads](Self::padding) as it writes.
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
    /// For [`Self::limit`]. A recursive merge sort, recorded whole, has about 120 calls for each stored byte.
    pub const CALLS: (u64, u64) = (4 << 20, 256);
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

    /// As [`Self::shortfall`], for a recording.
    pub(crate) fn lack_for(self, needs: Needs) -> usize {
        let (least, for_each_byte) = Self::CALLS;
        let for_calls = needs.calls.saturating_sub(self.limit(least, for_each_byte)).div_ceil(for_each_byte);
        self.shortfall(needs.bytes).max(for_calls as usize)
    }

    pub(crate) fn covers(self, needs: Needs) -> bool {
        self.lack_for(needs) == 0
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
        let Needs { bytes, calls } = Footprint::default().grow(profile, &[]);
        bytes + calls * Self::CALL_SIZE as u64
    }

    pub fn admits(self, profile: &Profile) -> bool {
        self == Self::UNLIMITED || Self::needed_for(profile) <= self.bytes()
    }
}

/// What a recording counts against its allowance.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Needs {
    /// In all rows of the table of stacks, inlined ones included.
    pub calls: u64,
    /// Of memory, for all the rest.
    pub bytes: u64,
}

impl Needs {
    pub(crate) fn plus(self, other: Self) -> Self {
        Self { calls: self.calls + other.calls, bytes: self.bytes + other.bytes }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        Self { calls: self.calls.max(other.calls), bytes: self.bytes.max(other.bytes) }
    }
}

/// Keeps the [`Needs`] of a growing profile up to date, and looks at each row once.
#[derive(Debug, Default)]
pub(crate) struct Footprint {
    /// For each frame that is counted, the number of stacks that end in it.
    uses: Vec<u32>,
    stacks: usize,
    tables: Needs,
}

impl Footprint {
    /// `renamed` are the frames that got names since the last call. Their earlier names still count.
    pub(crate) fn grow(&mut self, profile: &Profile, renamed: &[FrameId]) -> Needs {
        let text = |frame: FrameId| -> u64 {
            profile.calls(frame).map(|call| (call.name.len() + call.file.map_or(0, str::len)) as u64 / 2).sum()
        };
        let inlined = |frame: FrameId| profile.symbols(frame).len().saturating_sub(1) as u64;
        for &frame in renamed {
            if let Some(&uses) = self.uses.get(frame.index()) {
                self.tables = self.tables.plus(Needs { calls: u64::from(uses) * inlined(frame), bytes: text(frame) });
            }
        }
        let (frames, stacks) = (profile.tables.frames.len(), &profile.tables.stacks);
        self.tables.bytes += (self.uses.len()..frames).map(FrameId::at).map(text).sum::<u64>();
        self.uses.resize(frames, 0);
        for stack in stacks.iter().skip(std::mem::replace(&mut self.stacks, stacks.len())) {
            self.uses[stack.frame.index()] += 1;
            self.tables.calls += 1 + inlined(stack.frame);
        }
        let samples = profile.tracks().map(|track| size_of_val(&*track.samples) as u64).sum();
        self.tables.plus(Needs { calls: 0, bytes: samples })
    }
}
