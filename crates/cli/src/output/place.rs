//! What the path of an output stands for.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{PROC_SUPER_MAGIC, statfs};

use crate::sudo;

pub(crate) enum Place {
    /// A file that is replaced by renaming, with its links followed. It need not exist.
    File(PathBuf),
    /// `-`, a device, a pipe or an open descriptor, which is written as it is.
    Stream,
}

impl Place {
    pub(crate) fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stream);
        }
        // The kernel finds a loop of links.
        let is_special = match fs::metadata(path) {
            Ok(facts) if facts.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Ok(facts) => !facts.is_file(),
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            Err(error) => return Err(error),
        };
        let mut path = path.to_path_buf();
        while let Some(link) = fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_symlink) {
            // `/dev/stdout` leads here, and the text of such a link need not be a path.
            if statfs(folder_of(&path)).is_ok_and(|system| system.f_type == PROC_SUPER_MAGIC) {
                return Ok(Self::Stream);
            }
            // prof often runs as root, in a folder where a service could lay a link to any file.
            if ![Some(0), Some(rustix::process::geteuid().as_raw()), sudo::uid()].contains(&Some(link.uid())) {
                return Err(io::Error::other("it is another user's link, which prof does not follow"));
            }
            path = path.with_file_name(fs::read_link(&path)?);
        }
        Ok(if is_special { Self::Stream } else { Self::File(path) })
    }
}

pub(crate) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A recorder holds a lock on its file. Replacing that would take its samples away.
pub(crate) fn check_not_recorded_into(path: &Path) -> io::Result<()> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Err(TryLockError::WouldBlock)) => {
            Err(io::Error::new(io::ErrorKind::ResourceBusy, "another prof is recording into it"))
        }
        _ => Ok(()),
    }
}
