//! A run of bytes in a file or in memory, read piece by piece.

use std::fs::{File, Metadata};
use std::ops::{Deref, Range};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;

use crate::error::{BinaryError, Result};

/// The most that is read or decompressed in one piece.
pub(crate) const MAX_PIECE: u64 = 512 << 20;
pub(crate) const MAX_STRING: u64 = 64 << 10;

/// Bytes in memory that are cheap to clone and to slice.
#[derive(Clone, Default)]
pub(crate) struct Bytes {
    buffer: Arc<Vec<u8>>,
    range: Range<usize>,
}

impl From<Vec<u8>> for Bytes {
    fn from(buffer: Vec<u8>) -> Self {
        Self { range: 0..buffer.len(), buffer: Arc::new(buffer) }
    }
}

impl Bytes {
    /// Copies nothing if these are all that was read.
    pub(crate) fn into_vec(self) -> Vec<u8> {
        if self.range.len() == self.buffer.len() { Arc::unwrap_or_clone(self.buffer) } else { self.to_vec() }
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

#[derive(Clone)]
pub(crate) struct Extent {
    store: Store,
    start: u64,
    len: u64,
}

#[derive(Clone)]
enum Store {
    Memory(Arc<Vec<u8>>),
    File(Arc<File>, Version),
}

/// Size and modification time. A `cp` over a binary keeps its inode, and so our descriptor.
type Version = (u64, i64, i64);

fn version(metadata: &Metadata) -> Version {
    (metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

impl Default for Extent {
    fn default() -> Self {
        Bytes::default().into()
    }
}

impl From<Bytes> for Extent {
    fn from(Bytes { buffer, range }: Bytes) -> Self {
        Self { store: Store::Memory(buffer), start: range.start as u64, len: range.len() as u64 }
    }
}

impl From<Vec<u8>> for Extent {
    fn from(buffer: Vec<u8>) -> Self {
        Bytes::from(buffer).into()
    }
}

impl Extent {
    pub(crate) fn of_file(file: File) -> Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self { store: Store::File(Arc::new(file), version(&metadata)), start: 0, len: metadata.len() })
    }

    pub(crate) fn len(&self) -> u64 {
        self.len
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        match &self.store {
            Store::Memory(_) => true,
            Store::File(file, opened) => file.metadata().is_ok_and(|now| version(&now) == *opened),
        }
    }

    /// Differs between any two files or versions of one, whatever they claim about themselves.
    pub(crate) fn identity(&self) -> Option<String> {
        let Store::File(file, _) = &self.store else { return None };
        let facts = file.metadata().ok().filter(|_| self.is_unchanged())?;
        Some(format!("{:x}-{:x}-{:x}-{:x}", facts.dev(), facts.ino(), facts.ctime(), facts.ctime_nsec()))
    }

    pub(crate) fn part(&self, offset: u64, len: u64) -> Result<Self> {
        match offset.checked_add(len) {
            Some(end) if end <= self.len => Ok(Self { store: self.store.clone(), start: self.start + offset, len }),
            _ => Err(BinaryError::Damaged),
        }
    }

    pub(crate) fn load(&self) -> Result<Bytes> {
        if self.len > MAX_PIECE {
            return Err(BinaryError::TooLarge);
        }
        match &self.store {
            Store::Memory(buffer) => {
                Ok(Bytes { buffer: buffer.clone(), range: self.start as usize..(self.start + self.len) as usize })
            }
            Store::File(file, _) => {
                let mut buffer = vec![0; self.len as usize];
                let outcome = file.read_exact_at(&mut buffer, self.start);
                if !self.is_unchanged() {
                    return Err(BinaryError::Changed);
                }
                outcome?;
                Ok(buffer.into())
            }
        }
    }

    pub(crate) fn read(&self, offset: u64, len: u64) -> Result<Bytes> {
        self.part(offset, len)?.load()
    }

    /// Like [`Extent::read`], but stops at the end.
    pub(crate) fn read_up_to(&self, offset: u64, len: u64) -> Result<Bytes> {
        self.read(offset, len.min(self.len.saturating_sub(offset)))
    }

    /// Reads the whole extent in pieces of `size` bytes.
    pub(crate) fn pieces(&self, size: usize) -> impl Iterator<Item = Result<Bytes>> {
        (0..self.len).step_by(size).map(move |offset| self.read_up_to(offset, size as u64))
    }

    /// The NUL-terminated string at `offset`, or as much of it as anyone would read.
    pub(crate) fn string_at(&self, offset: u64) -> Result<String> {
        for len in [512, 4096, MAX_STRING] {
            let bytes = self.read_up_to(offset, len)?;
            if let Some(end) = memchr::memchr(0, &bytes).or((bytes.len() as u64 == MAX_STRING).then_some(bytes.len())) {
                return Ok(String::from_utf8_lossy(&bytes[..end]).into_owned());
            }
        }
        Err(BinaryError::Damaged)
    }
}
