//! The folder of a continuous recording: one file an interval, named by its start.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use prof_flame::Amount;
use prof_model::Profile;
use prof_model::file::MAGIC;

use super::Sink;
use super::file::{GrowingFile, is_at};
use super::marks::Marks;
use super::reserve::Reserve;
use crate::{interval_name, messages, output, sudo};

pub(super) struct Folder {
    path: PathBuf,
    keep: Option<Duration>,
    /// Two recorders in one folder would count each sample twice.
    lock: File,
    interval: Option<GrowingFile>,
    reserve: Reserve,
    marks: Marks,
    /// A failure has been told, and no interval has been written since.
    is_failing: bool,
    /// The samples of all gaps, if there were any.
    unkept: Option<f64>,
}

impl Folder {
    pub(super) fn open(path: &Path, keep: Option<Duration>) -> anyhow::Result<Self> {
        let (lock, (interval, reserve, marks, is_failing, unkept)) = (make_and_lock(path)?, Default::default());
        let mut folder = Self { path: path.to_path_buf(), keep, lock, interval, reserve, marks, is_failing, unkept };
        // They may be what fills the disk. A failure is told with the first interval.
        let _ = folder.delete_expired();
        output::check_writable(&path.join(interval_name::starting_at(0)))?;
        folder.marks.set_room_aside(path);
        folder.reserve = Reserve::of(path);
        Ok(folder)
    }

    /// Once, however long it lasts: the log may be on the same disk.
    fn tell_of_failure(&mut self, error: &anyhow::Error) {
        if !std::mem::replace(&mut self.is_failing, true) {
            messages::warning(format_args!("{error:#}. Sampling goes on, and prof tries again with each interval"));
        }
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
        GrowingFile::new(self.path.join(interval_name::starting_at(start)), Some(self.reserve.clone()))
    }

    /// Deletes only what has our name, our content, and has not been written for longer than we keep files.
    fn delete_expired(&self) -> io::Result<()> {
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
        if let Some(Err(error)) = self.interval.as_mut().map(|file| file.append(profile)) {
            self.tell_of_failure(&error);
        }
    }

    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let (file, is_there) = (self.interval.take(), self.make_again_if_gone());
        let mut file = file.unwrap_or_else(|| self.file_for(profile));
        if let Err(error) = is_there.and_then(|()| file.finish(profile)) {
            self.tell_of_failure(&error);
            let gap = file.give_up(profile);
            *self.unkept.get_or_insert(0.0) += gap.samples;
            self.marks.add(gap);
        } else if std::mem::take(&mut self.is_failing) {
            messages::note(format_args!("recordings are written to {} again", self.path.display()));
            self.marks.set_room_aside(&self.path);
        }
        // What has taken its place may be another recorder's.
        if self.is_in_place() {
            self.marks.write(&self.path);
        }
        Ok(())
    }

    fn close(&mut self) -> anyhow::Result<()> {
        let Some(unkept) = self.unkept else { return Ok(()) };
        let marks =
            if self.marks.are_written() { "its reports tell of the gap" } else { "the gap could not be marked" };
        anyhow::bail!("{} could not be written to {}; {marks}", Amount(unkept, "samples"), self.path.display())
    }

    fn unkept(&self) -> f64 {
        self.unkept.unwrap_or_default()
    }

    fn path(&self) -> Option<&Path> {
        Some(&self.path)
    }
}

fn make_and_lock(path: &Path) -> anyhow::Result<File> {
    let new_folders: Vec<&Path> = path.ancestors().take_while(|folder| !folder.exists()).collect();
    let open = || DirBuilder::new().recursive(true).mode(0o700).create(path).and_then(|()| File::open(path));
    let lock = open().map_err(|error| output::write_error(path, error))?;
    new_folders.into_iter().flat_map(File::open).for_each(|folder| sudo::give_to_user(&folder));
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
