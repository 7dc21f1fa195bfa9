//! The one way in which a runtime reads a process outside a sample.

use std::fs::File;
use std::path::Path;

/// The process runs on meanwhile, and may have exited.
pub trait Memory: Send + Sync {
    /// Fills all of `into`, or gives `None`.
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()>;

    /// A regular file, by the path that the process knows it by.
    fn open(&self, _: &Path) -> Option<File> {
        None
    }

    /// On the clock of the samples. Memory that was kept for a replay is later than them all.
    fn now(&self) -> u64 {
        u64::MAX
    }
}

impl dyn Memory + '_ {
    pub fn array<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        self.array(address).map(u64::from_ne_bytes)
    }

    /// The caller bounds `size`, if that comes from the process.
    pub fn bytes(&self, address: u64, size: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.read(address, &mut bytes).map(|()| bytes)
    }
}
