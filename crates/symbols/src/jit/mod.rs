//! Names for code that a runtime generated, from the files in which it lists that code.

mod dump;
mod index;
mod perf_map;

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, SystemTime};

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
    /// Of the bytes before `offset`. They change when a file is written anew, as the JVM does on each request.
    checksum: u32,
    /// The file's size and modification time when it was read.
    size: u64,
    modified: Option<SystemTime>,
}

/// One kind of file.
struct Format {
    /// Takes the unread part of the file, and returns where it stopped.
    read: fn(&File, Range<u64>, &mut CodeIndex) -> u64,
    /// How many bytes must be as they were for a file that has grown to count as appended to.
    compared: u64,
}

const PERF_MAP: Format = Format { read: perf_map::read, compared: 4 << 20 };
/// Its records are dated, so no two files have the same ones.
const JITDUMP: Format = Format { read: dump::read, compared: 256 };

impl JitNames {
    /// Reads what is new in a `perf-PID.map`.
    pub fn read_perf_map(&mut self, file: &File) {
        self.read_new(file, &PERF_MAP);
    }

    /// Reads what is new in a `jit-PID.dump`.
    pub fn read_jitdump(&mut self, file: &File) {
        self.read_new(file, &JITDUMP);
    }

    /// The function that was at an address at a time of `CLOCK_MONOTONIC`, in nanoseconds. A perf map has
    /// no times: its last line for the address wins.
    pub fn lookup(&self, address: u64, monotonic_time: u64) -> Option<Name> {
        let name = String::from_utf8_lossy(self.code.name_at(address, monotonic_time)?);
        Some(Name::bare(spell_plain(&name)))
    }

    fn read_new(&mut self, file: &File, format: &Format) {
        let Ok(metadata) = file.metadata() else { return };
        let (size, modified) = (metadata.len(), metadata.modified().ok());
        let bookmark = self.bookmarks.entry((metadata.dev(), metadata.ino())).or_default();
        // File times are coarse, so a write soon after the last one may leave the time as it is.
        let is_recent = modified.is_some_and(|time| time.elapsed().is_ok_and(|age| age < Duration::from_secs(1)));
        let is_untouched = (size, modified) == (bookmark.size, bookmark.modified);
        if is_untouched && !is_recent {
            return;
        }
        let checksum_before = |offset: u64| {
            crc32fast::hash(&read_at(file, offset.saturating_sub(format.compared), offset.min(format.compared)))
        };
        let is_continued =
            (is_untouched || size > bookmark.size) && checksum_before(bookmark.offset) == bookmark.checksum;
        let start = if is_continued { bookmark.offset } else { 0 };
        let offset = (format.read)(file, start..size, &mut self.code);
        let checksum = if is_continued && offset == start { bookmark.checksum } else { checksum_before(offset) };
        *bookmark = Bookmark { offset, checksum, size, modified };
    }
}

/// Up to `size` bytes; none if the file cannot be read.
fn read_at(file: &File, offset: u64, size: u64) -> Vec<u8> {
    let mut bytes = vec![0; size as usize];
    let count = file.read_at(&mut bytes, offset).unwrap_or(0);
    bytes.truncate(count);
    bytes
}
