//! The folder of a continuous recording: one file an interval, named by its start.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use prof_model::file::MAGIC;

use crate::{interval_name, output};

pub(super) struct Folder {
    path: PathBuf,
    keep: Option<Duration>,
    /// Two recorders in one folder would count each sample twice.
    _lock: File,
}

impl Folder {
    pub(super) fn open(path: &Path, keep: Option<Duration>) -> anyhow::Result<Self> {
        let new_folders: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
        let open = || DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| File::open(path));
        let lock = open().map_err(|error| output::write_error(path, error))?;
        new_folders.into_iter().flat_map(File::open).for_each(|folder| output::give_to_sudo_user(&folder));
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            anyhow::bail!("another prof is recording into {}; stop it, or choose another folder", path.display());
        }
        let folder = Self { path: path.to_path_buf(), keep, _lock: lock };
        output::check_writable(&folder.file_starting_at(0))?;
        Ok(folder)
    }

    pub(super) fn file_starting_at(&self, unix_nanoseconds: u64) -> PathBuf {
        self.path.join(interval_name::starting_at(unix_nanoseconds))
    }

    /// Deletes only what has our name, our content, and has not been written for longer than we keep files.
    pub(super) fn delete_expired(&self) -> io::Result<()> {
        let Some(cutoff) = self.keep.and_then(|keep| SystemTime::now().checked_sub(keep)) else { return Ok(()) };
        for entry in fs::read_dir(&self.path)? {
            let entry = entry?;
            let start = interval_name::start_of(&entry.file_name());
            let is_old_file = || {
                entry.metadata().is_ok_and(|facts| facts.is_file() && facts.modified().is_ok_and(|time| time < cutoff))
            };
            if start.is_some_and(|start| SystemTime::from(start) < cutoff)
                && is_old_file()
                && is_recording(&entry.path())
            {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(())
    }
}

/// A full disk can leave one with less than its header.
fn is_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start)).is_ok()
        && MAGIC.starts_with(&start)
}
