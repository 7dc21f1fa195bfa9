//! Where data goes: stdout, or a file that is replaced in one step.

mod draft;
mod place;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::Context;
use prof_model::Profile;
use prof_model::file::Writer;

use crate::messages;
pub(crate) use draft::Draft;
pub(crate) use place::{Place, check_not_recorded_into, folder_of};

const BUFFER_SIZE: usize = 128 << 10;

/// Who may read a file.
#[derive(Clone, Copy)]
pub(crate) enum Readers {
    /// A recording shows what every process on the machine was doing.
    Owner,
    /// As the umask allows.
    Anyone,
}

pub(crate) fn to_stdout(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> anyhow::Result<()> {
    buffered(io::stdout().lock(), write).context("cannot write to stdout")
}

/// Writes `path` so that it is never seen half written. `-` is stdout; a device or a pipe is written as it is.
pub(crate) fn to_file(
    path: &Path,
    readers: Readers,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> anyhow::Result<()> {
    if path == Path::new("-") {
        return to_stdout(write);
    }
    let replace = || match Place::of(path)? {
        Place::Stream => buffered(File::options().write(true).open(path)?, write),
        Place::File(path) => {
            let draft = Draft::beside(&path, readers)?;
            buffered(&draft.file, write)?;
            check_not_recorded_into(&path)?;
            draft.publish(&path).map(drop)
        }
    };
    replace().map_err(|error| write_error(path, error))
}

/// Writes a whole recording, which only its owner may read.
pub(crate) fn to_recording(path: &Path, profile: &Profile) -> anyhow::Result<()> {
    to_file(path, Readers::Owner, |file| Writer::new(file)?.finish(profile).map(drop))
}

/// Finds out now whether [`to_file`] will be able to write `path`.
pub(crate) fn check_writable(path: &Path) -> anyhow::Result<()> {
    let check = || match Place::of(path)? {
        Place::Stream => Ok(()),
        // A full disk still has room for an empty file.
        Place::File(path) => {
            check_not_recorded_into(&path)?;
            Draft::beside(&path, Readers::Owner)?.file.write_all(&[0])
        }
    };
    check().map_err(|error| write_error(path, error))
}

/// Refuses to put something else in the place of a profile that is read. With no input named, that is a default one.
pub(crate) fn check_not_read(path: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
    let is_output = |input: &Path| match input {
        _ if input == Path::new("-") => identity(Path::new("/dev/stdin")) == identity(path),
        _ if input.is_dir() => {
            let in_folder = path.file_name().and_then(|name| identity(&input.join(name)));
            path.extension().is_some_and(|extension| extension == "data") && in_folder == identity(path)
        }
        _ => identity(input) == identity(path),
    };
    let defaults = ["prof.data", "-"].map(PathBuf::from);
    let inputs = if inputs.is_empty() { &defaults } else { inputs };
    if path != Path::new("-") && path.is_file() && inputs.iter().any(|input| is_output(input)) {
        let problem = format!("{} is an input, and would be overwritten: choose another output", path.display());
        return Err(messages::wrong_usage(&problem));
    }
    Ok(())
}

pub(crate) fn write_error(path: &Path, error: io::Error) -> anyhow::Error {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir());
    match (error.kind(), folder) {
        (io::ErrorKind::BrokenPipe, _) => error.into(),
        (io::ErrorKind::NotFound | io::ErrorKind::NotADirectory, Some(folder)) => anyhow::anyhow!(
            "cannot write {}: there is no folder {}; make it, or choose another path",
            path.display(),
            folder.display()
        ),
        (io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded, _) => {
            anyhow::anyhow!("cannot write {}: {error}; free some space, or choose another disk", path.display())
        }
        (io::ErrorKind::ResourceBusy, _) => {
            anyhow::anyhow!("cannot write {}: {error}; stop it, or choose another name with -o", path.display())
        }
        _ => anyhow::anyhow!("cannot write {}: {error}; choose another path", path.display()),
    }
}

/// Whether `path` is something that renaming must not replace, such as `/dev/null` or `/dev/stdout`.
pub(crate) fn is_stream(path: &Path) -> bool {
    matches!(Place::of(path), Ok(Place::Stream))
}

fn buffered(output: impl Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER_SIZE, output);
    write(&mut output)?;
    output.flush()
}
