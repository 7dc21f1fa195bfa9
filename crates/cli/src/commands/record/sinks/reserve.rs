//! The room that a recording leaves on its disk, so that prof never is what fills it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use prof_flame::Amount;
use rustix::fs::{StatVfs, statvfs};
use rustix::io::Errno;

const MOST_BYTES: u64 = 1 << 30;
const MOST_FILES: u64 = 100_000;

#[derive(Clone, Default)]
pub(super) struct Reserve {
    folder: PathBuf,
    bytes: u64,
    files: u64,
    /// The disk was already full for all but root, so what counts is the part that it keeps for root.
    counts_roots_blocks: bool,
}

impl Reserve {
    /// A tenth of the disk, but only half of what is free now: a disk that is nearly full may be the very incident.
    pub(super) fn of(folder: &Path) -> Self {
        let Some(disk) = measure(folder) else { return Self::default() };
        let mut reserve =
            Self { folder: folder.to_owned(), counts_roots_blocks: disk.f_bavail == 0, ..Self::default() };
        reserve.bytes = (disk.f_blocks.saturating_mul(disk.f_frsize) / 10).min(MOST_BYTES).min(reserve.free(&disk) / 2);
        reserve.files = (disk.f_files / 10).min(MOST_FILES).min(disk.f_favail / 2);
        reserve
    }

    pub(super) fn guard<W>(self, output: W) -> Guarded<W> {
        Guarded { output, reserve: self }
    }

    fn free(&self, disk: &StatVfs) -> u64 {
        (if self.counts_roots_blocks { disk.f_bfree } else { disk.f_bavail }).saturating_mul(disk.f_frsize)
    }

    fn check_room_for(&self, bytes: u64) -> io::Result<()> {
        let Some(disk) = measure(&self.folder) else { return Ok(()) };
        let left = match self.free(&disk).checked_sub(bytes.next_multiple_of(disk.f_frsize)) {
            None => return Err(Errno::NOSPC.into()),
            Some(bytes) if bytes < self.bytes => Amount(self.bytes as f64, "B"),
            Some(_) if disk.f_favail < self.files => Amount(self.files as f64, "inodes"),
            Some(_) => return Ok(()),
        };
        Err(io::Error::new(io::ErrorKind::StorageFull, format!("prof leaves the last {left} of a disk free")))
    }
}

/// Some file systems state no size.
fn measure(folder: &Path) -> Option<StatVfs> {
    statvfs(folder).ok().filter(|disk| disk.f_blocks > 0 && disk.f_frsize > 0)
}

/// Refuses, as a whole, a write that would reach into the reserve.
pub(super) struct Guarded<W> {
    output: W,
    reserve: Reserve,
}

impl<W: Write> Write for Guarded<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The disk does not count what is still in a buffer.
        self.output.flush()?;
        self.reserve.check_room_for(bytes.len() as u64)?;
        self.output.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
