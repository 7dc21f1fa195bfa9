//! Keeps a small file from standing for a huge profile.

use crate::{FrameId, Profile, Sample};

/// The memory that an input may take, going by its size as it is stored.
///
/// Compression and shared rows let a few hundred bytes describe billions of frames. Real inputs stay far below this.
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

    pub const fn for_stored(stored_bytes: u64) -> Self {
        Self { stored_bytes }
    }

    /// A limit that any input is granted, and that grows with each stored byte.
    pub fn limit(self, least: u64, for_each_byte: u64) -> u64 {
        self.stored_bytes.saturating_mul(for_each_byte).saturating_add(least)
    }

    /// The limit on memory.
    pub fn bytes(self) -> u64 {
        self.limit(128 << 20, 512)
    }

    /// That of one input as large as both.
    pub fn plus(self, other: Self) -> Self {
        Self::for_stored(self.stored_bytes.saturating_add(other.stored_bytes))
    }

    /// A quick test of a profile that is being read, and of samples that are not yet in it.
    pub fn has_room_for(self, profile: &Profile, samples: usize) -> bool {
        let rows = 4 * (profile.strings.len() + profile.frames.len() + profile.threads.len()) + profile.stacks.len();
        (profile.text_size + (rows + profile.symbols.len()) * Self::CALL_SIZE + samples * size_of::<Sample>()) as u64
            <= self.bytes()
    }

    /// Whether it has room for a profile's samples, and for its frames and stacks with every call spelled out.
    pub fn admits(self, profile: &Profile) -> bool {
        if self == Self::UNLIMITED {
            return true;
        }
        let text = |frame: FrameId| profile.calls(frame).map(|call| call.name.len() + call.file.map_or(0, str::len));
        let names: u64 = profile.frames().flat_map(|(frame, _)| text(frame)).map(|bytes| bytes as u64 / 2).sum();
        let calls: u64 = profile.stacks.iter().map(|stack| profile.symbols(stack.frame).len().max(1) as u64).sum();
        let samples: u64 = profile.tracks().map(|(_, samples)| size_of_val::<[Sample]>(samples) as u64).sum();
        names + calls * Self::CALL_SIZE as u64 + samples <= self.bytes()
    }
}
