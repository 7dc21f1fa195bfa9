//! The folder of a continuous recording: one file an interval, named by its start.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use prof_model::Profile;
use prof_model::file::MAGIC;

use super::Sink;
use super::file::{GrowingFile, is_at};
use crate::{interval_name, messages, output};

pub(super) struct Folder {
    path: PathBuf,
    keep: Option<Duration>,
    /// Two recorders in one folder would count each sample twice.
    lock: File,
    interval: Option<GrowingFile>,
}

impl Folder {
    pub(super) fn open(path: &Path, keep: Option<Duration>) -> anyhow::Result<Self> {
        let folder = Self { path: path.to_path_buf(), keep, lock: make_and_lock(path)?, interval: None };
        // They may be what fills the disk. A failure is told with the first interval.
        let _ = folder.delete_expired();
        output::check_writable(&path.join(interval_name::starting_at(0)))?;
        Ok(folder)
    }

    fn is_in_place(&self) -> bool {
        self.lock.metadata().is_ok_and(|folder| is_at(&folder, &self.path))
    }

    fn make_again_if_gone(&mut self) -> anyhow::Result<()> {
        if !self.is_in_place() {
            self.lock = make_and_lock(&self.path)?;
            let path = self.path.display();
            messages::warning(format_args!("{path} was deleted or moved with its recordings; prof has made it again"));
        }
        Ok(())
    }

    fn file_for(&self, profile: &Profile) -> GrowingFile {
        if let Err(error) = self.delete_expired() {
            messages::warning(format_args!("cannot delete expired recordings: {error}"));
        }
        let start = profile.span().map_or(0, |span| span.start);
        GrowingFile::new(self.path.join(interval_name::starting_at(start)))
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

impl Sink for Folder {
    fn grow(&mut self, profile: &Profile) {
        if self.interval.is_none() && self.is_in_place() {
            self.interval = Some(self.file_for(profile));
        }
        self.interval.iter_mut().for_each(|file| file.grow(profile));
    }

    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let file = self.interval.take();
        self.make_again_if_gone()?;
        file.unwrap_or_else(|| self.file_for(profile)).finish(profile)
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}

fn make_and_lock(path: &Path) -> anyhow::Result<File> {
    let new_folders: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    let open = || DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| File::open(path));
    let lock = open().map_err(|error| output::write_error(path, error))?;
    new_folders.into_iter().flat_map(File::open).for_each(|folder| output::give_to_sudo_user(&folder));
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        anyhow::bail!("another prof is recording into {}; stop it, or choose another folder", path.display());
    }
    Ok(lock)
}

/// A full disk can leave one with less than its header.
fn is_recording(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start)).is_ok()
        && MAGIC.starts_with(&start)
}
