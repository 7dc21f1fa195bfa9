//! A recording on disk that keeps up with the profile in memory.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use prof_model::Profile;
use prof_model::file::Writer;

use super::gap::{Extent, Gap};
use super::reserve::{Guarded, Reserve};
use super::{Sink, rescue, write_whole};
use crate::messages;
use crate::output::{self, Draft, Readers};

pub(super) struct GrowingFile {
    path: PathBuf,
    /// That of its folder. A file on its own takes a new one for each attempt to write it.
    reserve: Option<Reserve>,
    is_begun: bool,
    /// At the end, `path` named this recording.
    is_in_place: bool,
    /// Locked for as long as it is open, so that no other prof replaces it.
    file: Option<File>,
    /// Gone after a failed write. What was written before stays readable.
    writer: Option<Writer<Guarded<File>>>,
    written: Extent,
    unkept: f64,
}

impl GrowingFile {
    /// Touches nothing yet: a command that cannot be run leaves the last recording alone.
    pub(super) fn new(path: PathBuf, reserve: Option<Reserve>) -> Self {
        let (is_begun, is_in_place, file, writer, written, unkept) = Default::default();
        Self { path, reserve, is_begun, is_in_place, file, writer, written, unkept }
    }

    fn reserve(&self) -> Reserve {
        self.reserve.clone().unwrap_or_else(|| Reserve::of(output::folder_of(&self.path)))
    }

    /// After a failure, it does nothing.
    pub(super) fn append(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let is_begun = std::mem::replace(&mut self.is_begun, true);
        let Some(writer) = (if is_begun { self.writer.take().map(Ok) } else { Some(self.begin()) }) else {
            return Ok(());
        };
        let writer = writer.and_then(|mut writer| self.whole_or_not_at_all(|| writer.append(profile)).map(|()| writer));
        self.writer = Some(writer.map_err(|error| output::write_error(&self.path, error))?);
        self.written = Extent::of(profile);
        Ok(())
    }

    /// So that `written` says exactly what the file holds.
    fn whole_or_not_at_all<T>(&self, write: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let before = self.file.as_ref().and_then(|file| Some((file, file.metadata().ok()?.len())));
        write().inspect_err(|_| before.into_iter().for_each(|(file, length)| _ = file.set_len(length)))
    }

    /// For a file that could not be finished: what it lacks. It is removed if it holds no sample.
    pub(super) fn give_up(self, profile: &Profile) -> Gap {
        if self.is_in_place && self.written.has_samples() {
            return Gap::after(&self.written, profile);
        } else if self.is_in_place {
            let _ = fs::remove_file(&self.path);
        }
        Gap::after(&Extent::default(), profile)
    }

    /// Moves a file that is in the way to `.old`.
    fn begin(&mut self) -> io::Result<Writer<Guarded<File>>> {
        let draft = Draft::beside(&self.path, Readers::Owner)?;
        // Some file systems have no locks, and there the end still finds a file that was replaced.
        let _ = draft.file.try_lock();
        let writer = Writer::new(self.reserve().guard(draft.file.try_clone()?))?;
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
        let is_finished =
            self.writer.take().is_some_and(|writer| self.whole_or_not_at_all(|| writer.finish(profile)).is_ok());
        let own = self.file.take().and_then(|file| file.metadata().ok());
        self.is_in_place = own.as_ref().is_some_and(|own| is_at(own, &self.path));
        let path = self.path.display();
        match own {
            Some(_) if self.is_in_place && is_finished => return Ok(()),
            // There may be room by now.
            Some(_) if self.is_in_place => return write_whole(&self.path, profile, self.reserve()),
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
        if !self.is_in_place && self.file.take().is_some() {
            // It is of no use without its names, and takes the room that ran out.
            let _ = fs::remove_file(&self.path);
        }
        written.map(drop).map_err(|error| output::write_error(&self.path, error))
    }
}

impl Sink for GrowingFile {
    fn grow(&mut self, profile: &Profile) {
        if let Err(error) = self.append(profile) {
            messages::warning(format_args!("{error:#}. Sampling goes on, and prof will try again at the end"));
        }
    }

    fn complete(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let Err(error) = self.finish(profile) else { return Ok(()) };
        let (error, unkept) = if self.is_in_place {
            let error = anyhow::anyhow!("{error:#}. What was written before that is kept, and can be read");
            (error, Gap::after(&self.written, profile).samples)
        } else {
            rescue(error, profile)
        };
        self.unkept = unkept;
        Err(error)
    }

    fn unkept(&self) -> f64 {
        self.unkept
    }

    fn path(&self) -> Option<&Path> {
        self.is_in_place.then_some(&self.path)
    }
}

pub(super) fn is_at(file: &Metadata, path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|there| (there.dev(), there.ino()) == (file.dev(), file.ino()))
}
