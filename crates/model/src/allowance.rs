//! Keeps a small file from standing for a huge profile.

use crate::{FrameId, Profile, Sample};

/// The memory that an input may take, going by its size as it is stored.
///
/// Compression and shared rows let a few hundred bytes describe billions of frames. Real inputs stay far below this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allowance(u64);

impl Default for Allowance {
    fn default() -> Self {
        Self::UNLIMITED
    }
}

impl Allowance {
    pub const UNLIMITED: Self = Self(u64::MAX);
    const LEAST: u64 = 128 << 20;
    const FOR_EACH_BYTE: u64 = 512;
    /// A node of a tree, which is what each call of each stack becomes.
    pub const CALL_SIZE: u64 = 32;

    pub fn for_stored(bytes: u64) -> Self {
        Self(bytes.saturating_mul(Self::FOR_EACH_BYTE).saturating_add(Self::LEAST))
    }

    pub fn bytes(self) -> u64 {
        self.0
    }

    /// That of one input as large as both.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0 - Self::LEAST))
    }

    /// Whether it has room for a profile's samples, and for its frames and stacks with every call spelled out.
    pub fn admits(self, profile: &Profile) -> bool {
        let text = |frame: FrameId| profile.calls(frame).map(|call| call.name.len() + call.file.map_or(0, str::len));
        let names: u64 = profile.frames().flat_map(|(frame, _)| text(frame)).map(|bytes| bytes as u64 / 2).sum();
        let calls: u64 = profile.stacks.iter().map(|stack| profile.symbols(stack.frame).len().max(1) as u64).sum();
        let samples: u64 = profile.tracks().map(|(_, samples)| size_of_val::<[Sample]>(samples) as u64).sum();
        names + calls * Self::CALL_SIZE + samples <= self.0
    }
}
