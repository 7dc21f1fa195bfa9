//! A folder for what is costly to work out and the same on every run. Any failure only means doing without.

use std::fs::{self, DirBuilder, FileTimes};
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};

use crate::extent::Extent;
use crate::open_regular;

const LARGEST_ENTRY: usize = 64 << 20;
const LARGEST_TOTAL: u64 = 256 << 20;
/// A server that is short of space needs it for other things.
const LEAST_FREE_SPACE: u64 = 1 << 30;
/// Marks our files, so that no other in the folder is ever deleted.
const EXTENSION: &str = ".prof-cache";

/// Each entry is a file that ends with the CRC-32 of its key and its contents.
#[derive(Clone)]
pub(crate) struct Cache(PathBuf);

impl Cache {
    pub(crate) fn from_environment() -> Option<Self> {
        let folder = std::env::var_os("PROF_CACHE_DIR").map(PathBuf::from).or_else(|| Some(of_user()?.join("prof")));
        folder.filter(|folder| !folder.as_os_str().is_empty()).map(Self)
    }

    /// For an entry of which only parts will be read.
    pub(crate) fn get(&self, key: &str) -> Option<Extent> {
        let ((contents, stated), mut checksum) = (self.unchecked(key)?, checksum_of(key));
        for piece in contents.pieces(256 << 10) {
            checksum.update(&piece.ok()?);
        }
        (checksum.finalize() == stated).then_some(contents)
    }

    pub(crate) fn load(&self, key: &str) -> Option<Vec<u8>> {
        let ((contents, stated), mut checksum) = (self.unchecked(key)?, checksum_of(key));
        let contents = contents.load().ok()?.into_vec();
        checksum.update(&contents);
        (checksum.finalize() == stated).then_some(contents)
    }

    fn unchecked(&self, key: &str) -> Option<(Extent, u32)> {
        let (_held, folder) = self.open().ok()?;
        let file = open_regular(&folder.join(format!("{key}{EXTENSION}"))).ok()?;
        // Not the time of modification, which would tell another reader that the file was overwritten.
        file.set_times(FileTimes::new().set_accessed(SystemTime::now())).ok();
        let file = Extent::of_file(file).ok()?;
        let contents = file.part(0, file.len().checked_sub(4).filter(|&len| len <= LARGEST_ENTRY as u64)?).ok()?;
        let stated = u32::from_le_bytes(*file.read(contents.len(), 4).ok()?.first_chunk()?);
        Some((contents, stated))
    }

    pub(crate) fn put(&self, key: &str, contents: &[u8]) {
        if contents.len() <= LARGEST_ENTRY {
            self.create().and_then(|()| self.write(key, contents)).ok();
        }
    }

    fn write(&self, key: &str, contents: &[u8]) -> io::Result<()> {
        let (held, folder) = self.open()?;
        let space = rustix::fs::fstatvfs(&held)?;
        // Past its limit on file sizes, a process is killed.
        let largest_file = rustix::process::getrlimit(rustix::process::Resource::Fsize).current;
        if space.f_bavail.saturating_mul(space.f_frsize) < LEAST_FREE_SPACE || largest_file.is_some() {
            return Ok(());
        }
        make_room(&folder, LARGEST_TOTAL - contents.len() as u64)?;
        let mut checksum = checksum_of(key);
        checksum.update(contents);
        let mut file = tempfile::Builder::new().suffix(EXTENSION).tempfile_in(&folder)?;
        file.write_all(contents)?;
        file.write_all(&checksum.finalize().to_le_bytes())?;
        file.persist(folder.join(format!("{key}{EXTENSION}"))).map(drop).map_err(|failure| failure.error)
    }

    /// Under sudo, `HOME` can be another user's, where root must leave nothing.
    fn create(&self) -> io::Result<()> {
        let nearest = self.0.ancestors().find_map(|folder| folder.metadata().ok());
        if nearest.is_none_or(|folder| folder.uid() != rustix::process::geteuid().as_raw()) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)
    }

    /// The folder, if nobody else can read or write it, and a path to it that holds while it is open.
    fn open(&self) -> io::Result<(std::os::fd::OwnedFd, PathBuf)> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let folder = rustix::fs::open(&self.0, flags, Mode::empty())?;
        let status = rustix::fs::fstat(&folder)?;
        if status.st_uid != rustix::process::geteuid().as_raw() || status.st_mode & 0o077 != 0 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let path = format!("/proc/self/fd/{}", folder.as_raw_fd()).into();
        Ok((folder, path))
    }
}

fn checksum_of(key: &str) -> crc32fast::Hasher {
    let mut checksum = crc32fast::Hasher::new();
    checksum.update(key.as_bytes());
    checksum
}

/// Deletes the entries that have gone unused the longest, until the rest fit in `room`.
fn make_room(folder: &Path, mut room: u64) -> io::Result<()> {
    let ours = fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name().to_string_lossy().ends_with(EXTENSION));
    let mut entries: Vec<_> = ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    entries.sort_by_key(|(facts, _)| std::cmp::Reverse(facts.accessed().ok()));
    for (facts, path) in entries {
        match room.checked_sub(facts.len()) {
            Some(rest) => room = rest,
            None => fs::remove_file(path)?,
        }
    }
    Ok(())
}

/// `$XDG_CACHE_HOME`, or `~/.cache`.
pub(crate) fn of_user() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    stated.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn read(cache: &Cache, key: &str) -> Option<Vec<u8>> {
        let contents = cache.load(key);
        assert_eq!(cache.get(key).map(|contents| contents.load().unwrap().to_vec()), contents);
        contents
    }

    #[test]
    fn an_entry_counts_only_if_it_is_whole_and_private() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache(home.path().join("cache/prof"));
        let entry = cache.0.join(format!("key{EXTENSION}"));
        cache.put("key", b"contents");
        assert_eq!(read(&cache, "key").unwrap(), b"contents");
        assert_eq!([&cache.0, &entry].map(|path| path.metadata().unwrap().mode() & 0o777), [0o700, 0o600]);

        let whole = fs::read(&entry).unwrap();
        for damaged in [&whole[..0], &whole[..8], &[b"C", &whole[1..]].concat()] {
            fs::write(&entry, damaged).unwrap();
            assert_eq!(read(&cache, "key"), None);
        }
        cache.put("key", b"again");
        assert_eq!(read(&cache, "key").unwrap(), b"again");

        fs::set_permissions(&cache.0, fs::Permissions::from_mode(0o755)).unwrap();
        cache.put("other", b"secret");
        assert_eq!((read(&cache, "key"), fs::read_dir(&cache.0).unwrap().count()), (None, 1));
    }

    #[test]
    fn the_entry_that_was_used_longest_ago_makes_room() {
        let home = tempfile::tempdir().unwrap();
        let cache = Cache(home.path().join("prof"));
        cache.put("small", b"kept");
        for (age, name) in [(1, "new.prof-cache"), (2, "old.prof-cache"), (3, "not-ours")] {
            let file = fs::File::create(cache.0.join(name)).unwrap();
            file.set_len(LARGEST_TOTAL * 2 / 3).unwrap();
            file.set_times(FileTimes::new().set_accessed(SystemTime::now() - std::time::Duration::from_secs(age)))
                .unwrap();
        }
        cache.put("next", b"contents");
        let names = ["small.prof-cache", "new.prof-cache", "old.prof-cache", "not-ours"];
        assert_eq!(names.map(|name| cache.0.join(name).exists()), [true, true, false, true]);
    }
}
