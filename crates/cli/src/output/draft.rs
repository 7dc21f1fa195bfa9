//! A file that gets its name once it is complete, and leaves nothing behind if prof ends before that.

use std::fs::{File, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, linkat};
use tempfile::{Builder, TempPath};

use super::Readers;
use super::place::folder_of;
use crate::signals::Signals;
use crate::sudo;

const HIDDEN: &str = ".prof-";

pub(crate) struct Draft {
    pub file: File,
    /// Only where the file system has no files without names. It is removed before the signals are let through.
    name: Option<(TempPath, Postponed)>,
}

impl Draft {
    /// A new file in the folder of `path`, which belongs to the user who ran sudo.
    pub(crate) fn beside(path: &Path, readers: Readers) -> io::Result<Self> {
        let mode = match readers {
            Readers::Owner => 0o600,
            Readers::Anyone => 0o666,
        };
        let nameless = File::options().write(true).mode(mode).custom_flags(libc::O_TMPFILE).open(folder_of(path));
        let draft = match nameless {
            Ok(file) if link_to(&file).exists() => Self { file, name: None },
            _ => {
                let postponed = Postponed(Signals::block());
                let named = Builder::new()
                    .prefix(HIDDEN)
                    .permissions(Permissions::from_mode(mode))
                    .tempfile_in(folder_of(path));
                // The temporary name would only confuse.
                let (file, name) = named.map_err(|error| io::Error::from(error.kind()))?.into_parts();
                Self { file, name: Some((name, postponed)) }
            }
        };
        sudo::give_to_user(&draft.file);
        Ok(draft)
    }

    /// Takes the place of whatever has this name, in one step.
    pub(crate) fn publish(self, path: &Path) -> io::Result<File> {
        let (name, _postponed) = match self.name {
            Some(name) => name,
            None => {
                let postponed = Postponed(Signals::block());
                let link = |name: &Path| Ok(linkat(CWD, link_to(&self.file), CWD, name, AtFlags::SYMLINK_FOLLOW)?);
                (Builder::new().prefix(HIDDEN).make_in(folder_of(path), link)?.into_temp_path(), postponed)
            }
        };
        name.persist(path).map_err(|failure| failure.error)?;
        Ok(self.file)
    }
}

fn link_to(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

/// While it lives, the signals that would end prof wait.
struct Postponed(Signals);

impl Drop for Postponed {
    fn drop(&mut self) {
        self.0.restore();
    }
}
