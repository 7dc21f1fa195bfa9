//! A recording on disk that keeps up with the profile in memory.

use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use prof_model::Profile;
use prof_model::file::Writer;

use crate::messages;
use crate::output::{self, Readers};

pub(super) struct GrowingFile {
    path: PathBuf,
    /// Gone after a failed write. What was written before stays readable.
    writer: Option<Writer<File>>,
}

impl GrowingFile {
    /// Moves a file that is in the way to `.old`. A failure is not final: [`Self::finish`] tries again.
    pub(super) fn create(path: PathBuf) -> Self {
        let writer = open(&path).and_then(Writer::new).map_err(|error| warn(&path, error)).ok();
        Self { path, writer }
    }

    pub(super) fn append(&mut self, profile: &Profile) {
        if let Some(Err(error)) = self.writer.as_mut().map(|writer| writer.append(profile)) {
            self.writer = None;
            warn(&self.path, error);
        }
    }

    pub(super) fn finish(&mut self, profile: &Profile) -> anyhow::Result<()> {
        let finished = self.writer.take().map(|writer| writer.finish(profile));
        if let Some(Ok(_)) = finished {
            return Ok(());
        }
        // There may be room by now.
        let whole = output::to_file(&self.path, Readers::Owner, |file| Writer::new(file)?.finish(profile).map(drop));
        whole.map_err(|error| anyhow::anyhow!("{error:#}. What was written before that is kept, and can be read"))
    }
}

fn open(path: &Path) -> io::Result<File> {
    if path == Path::new("-") {
        return Ok(io::stdout().as_fd().try_clone_to_owned()?.into());
    }
    if output::is_special(path) {
        return File::options().write(true).open(path);
    }
    let file = output::create_beside(path, Readers::Owner)?;
    match fs::rename(path, path.with_added_extension("old")) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => file.persist(path).map_err(|failure| failure.error),
    }
}

fn warn(path: &Path, error: io::Error) {
    let error = output::write_error(path, error);
    messages::warning(format_args!("{error:#}. Sampling goes on, and prof will try again at the end"));
}
