//! What the BPF program is told of a process: which runtime it has, and where that keeps things.

/// `struct runtime` of `runtime.h`.
pub type LayoutWords = [u32; 64];

#[derive(Clone, Copy)]
pub struct Layout(LayoutWords);

impl Layout {
    /// The runtime's own structure has its 64-bit fields first.
    pub(crate) fn new(runtime: u8, wide: &[u64], narrow: impl IntoIterator<Item = u32>) -> Self {
        let halves = |field: u64| [field as u32, (field >> 32) as u32];
        let mut words = halves(runtime.into()).into_iter().chain(wide.iter().copied().flat_map(halves)).chain(narrow);
        Self(std::array::from_fn(|_| words.next().unwrap_or(0)))
    }

    /// The id that `runtime.h` gives its runtime.
    pub fn runtime(&self) -> u8 {
        self.0[0] as u8
    }

    pub fn words(&self) -> LayoutWords {
        self.0
    }
}
