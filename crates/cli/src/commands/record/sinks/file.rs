//! A recording on disk that keeps up with the profile in memory.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use prof_model::Profile;
use prof_model::file::Writer;

use super::{Sink, rescue, write_whole};
use crate::messages;
use crate::output::{self, Draft, Readers};

pub(super) struct GrowingFile {
    path: PathBuf,
    is_begun: bool,
    /// At the end, `path` named this recording.
    is_in_place: bool,
    /// Locked for as long as it is open, so that no other prof replaces it.
    file: Option<File>,
    /// Gone after a failed write. What was written before stays readable.
    writer: Option<Writer<File>>,
}

impl GrowingFile {
    /// Touches nothing yet: a command that cannot be run leaves the last recording alone.
    pub(super) fn new(path: PathBuf) -> Self {
        Self { path, is_begun: false, is_in_place: false, file: None, writer: None }
    }

    /// Moves a file that is in the way to `.old`.
    fn begin(&mut self) -> io::Result<Writer<File>> {
        let draft = Draft::beside(&self.path, Readers::Owner)?;
        // Some file systems have no locks, and there the end still finds a file that was replaced.
        let _ = draft.file.try_lock();
        let writer = Writer::new(draft.file.try_clone()?)?;
        let old = self.path.with_added_extension("old");
        output::check_not_recorded_into(&self.path)?;
        match fs::rename(&self.path, old) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => self.file = Some(draft.publish(&self.path)?),
        }
        Ok(writer)
    }

    /// Completes the file, and writes it anew if that failed or it is gone.
    pub(super) fn finish(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let is_finished = self.writer.take().is_some_and(|writer| writer.finish(profile).is_ok());
        let own = self.file.take().and_then(|file| file.metadata().ok());
        self.is_in_place = own.as_ref().is_some_and(|own| is_at(own, &self.path));
        let path = self.path.display();
        match own {
            Some(_) if self.is_in_place && is_finished => return Ok(()),
            // There may be room by now.
            Some(_) if self.is_in_place => {
                let kept = |error| anyhow::anyhow!("{error:#}. What was written before that is kept, and can be read");
                return write_whole(&self.path, profile).map_err(kept);
            }
            Some(own) if own.nlink() > 0 && is_finished => {
                messages::note(format_args!("{path} was moved meanwhile, and is complete under its new name"));
                return Ok(());
            }
            Some(_) => {
                messages::warning(format_args!("{path} was deleted or replaced meanwhile, and is written again"))
            }
            None => {}
        }
        let written = self.begin().and_then(|writer| writer.finish(profile));
        self.is_in_place = written.is_ok();
        written.map(drop).map_err(|error| output::write_error(&self.path, error))
    }
}

impl Sink for GrowingFile {
    fn grow(&mut self, profile: &Profile) {
        let writer =
            if std::mem::replace(&mut self.is_begun, true) { self.writer.take().map(Ok) } else { Some(self.begin()) };
        match writer.map(|writer| writer.and_then(|mut writer| writer.append(profile).map(|()| writer))) {
            Some(Ok(writer)) => self.writer = Some(writer),
            Some(Err(error)) => {
                let error = output::write_error(&self.path, error);
                messages::warning(format_args!("{error:#}. Sampling goes on, and prof will try again at the end"));
            }
            None => {}
        }
    }

    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        self.finish(profile).map_err(|error| if self.is_in_place { error } else { rescue(error, profile) })
    }

    fn path(&self) -> Option<&Path> {
        self.is_in_place.then_some(&self.path)
    }
}

pub(super) fn is_at(file: &Metadata, path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|there| (there.dev(), there.ino()) == (file.dev(), file.ino()))
}
