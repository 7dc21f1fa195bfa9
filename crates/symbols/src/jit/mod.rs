//! Names for code that a runtime generated, from the files in which it lists that code.

mod dump;
mod index;
mod perf_map;

use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};

use foldhash::HashMap;

use self::index::CodeIndex;
use crate::Name;
use crate::spelling::spell_plain;

/// The generated code of one process.
#[derive(Default)]
pub struct JitNames {
    code: CodeIndex,
    /// How far each file was read, by device and inode.
    bookmarks: HashMap<(u64, u64), Bookmark>,
}

#[derive(Default)]
struct Bookmark {
    offset: u64,
    /// The bytes before `offset`. They change when a file is written anew, as the JVM does on each request.
    preceding: Vec<u8>,
}

impl JitNames {
    /// Reads what is new in a `perf-PID.map`.
    pub fn read_perf_map(&mut self, file: &File) {
        self.read_new(file, perf_map::read);
    }

    /// Reads what is new in a `jit-PID.dump`.
    pub fn read_jitdump(&mut self, file: &File) {
        self.read_new(file, dump::read);
    }

    /// The function that was at an address at a time of `CLOCK_MONOTONIC`, in nanoseconds. A perf map has
    /// no times: its last line for the address wins.
    pub fn lookup(&self, address: u64, monotonic_time: u64) -> Option<Name> {
        let name = String::from_utf8_lossy(self.code.name_at(address, monotonic_time)?);
        Some(Name::bare(spell_plain(&name)))
    }

    /// `read` takes the unread part of the file, and returns where it stopped.
    fn read_new(&mut self, file: &File, read: fn(&File, std::ops::Range<u64>, &mut CodeIndex) -> u64) {
        let Ok(metadata) = file.metadata() else { return };
        let bookmark = self.bookmarks.entry((metadata.dev(), metadata.ino())).or_default();
        let start = if bytes_before(file, bookmark.offset) == bookmark.preceding { bookmark.offset } else { 0 };
        if start < metadata.len() {
            let offset = read(file, start..metadata.len(), &mut self.code);
            *bookmark = Bookmark { offset, preceding: bytes_before(file, offset) };
        }
    }
}

fn bytes_before(file: &File, offset: u64) -> Vec<u8> {
    read_at(file, offset.saturating_sub(256), offset.min(256))
}

/// Up to `size` bytes; none if the file cannot be read.
fn read_at(file: &File, offset: u64, size: u64) -> Vec<u8> {
    let mut bytes = vec![0; size as usize];
    let count = file.read_at(&mut bytes, offset).unwrap_or(0);
    bytes.truncate(count);
    bytes
}
