//! Opening files whose paths, and everything along them, a profiled process controls.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{CWD, FileType, Mode, OFlags, fstat, openat, readlinkat};
use rustix::io::Errno;

/// Names a file without opening it, which a FIFO would block on and a device would act on.
const LOCATE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);
const READ: OFlags = OFlags::RDONLY.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);
/// As in the kernel.
const MAX_LINKS: u32 = 40;

/// A folder, held open, that paths cannot leave: `/` and `..` stop at it, in symbolic links too.
#[derive(Clone, Debug)]
pub struct Root(Arc<OwnedFd>);

/// The end of a path: a folder, or something else and where it is.
enum Located {
    Folder(Arc<OwnedFd>),
    Other { handle: OwnedFd, folder: Arc<OwnedFd>, name: OsString },
}

impl Root {
    /// Holds a folder of the host, such as `/proc/PID/root`.
    pub fn open(path: &Path) -> io::Result<Root> {
        Ok(Root(Arc::new(openat(CWD, path, LOCATE | OFlags::DIRECTORY, Mode::empty())?)))
    }

    /// Opens a regular file for reading, and refuses anything else.
    pub fn open_file(&self, path: &Path) -> io::Result<File> {
        match self.locate(path)? {
            Located::Folder(_) => Err(Errno::ISDIR.into()),
            Located::Other { handle, folder, name } => {
                reopen(&handle, || openat(&folder, &name, READ | OFlags::NOFOLLOW, Mode::empty()))
            }
        }
    }

    /// Holds a folder inside this one, as a root of its own.
    pub fn open_folder(&self, path: &Path) -> io::Result<Root> {
        match self.locate(path)? {
            Located::Folder(folder) => Ok(Root(folder)),
            Located::Other { .. } => Err(Errno::NOTDIR.into()),
        }
    }

    /// Does what `openat2` with `RESOLVE_IN_ROOT` does, also on kernels before 5.6 and under seccomp
    /// policies that refuse it. The kernel is never asked to follow a link or `..`, so neither a rename
    /// meanwhile nor a magic link of `/proc` leads out.
    fn locate(&self, path: &Path) -> io::Result<Located> {
        let mut folders: Vec<Arc<OwnedFd>> = Vec::new();
        let mut rest = path.to_owned();
        let mut links = 0;
        loop {
            let folder = folders.last().unwrap_or(&self.0).clone();
            let mut components = rest.components();
            let Some(first) = components.next() else { return Ok(Located::Folder(folder)) };
            let mut after = components.as_path().to_owned();
            match first {
                Component::RootDir => folders.clear(),
                Component::ParentDir => drop(folders.pop()),
                Component::CurDir | Component::Prefix(_) => {}
                Component::Normal(name) => {
                    let handle = openat(&folder, name, LOCATE | OFlags::NOFOLLOW, Mode::empty())?;
                    match FileType::from_raw_mode(fstat(&handle)?.st_mode) {
                        FileType::Directory => folders.push(Arc::new(handle)),
                        FileType::Symlink if links == MAX_LINKS => return Err(Errno::LOOP.into()),
                        FileType::Symlink => {
                            links += 1;
                            let target = readlinkat(&handle, "", Vec::new())?;
                            after = PathBuf::from(OsString::from_vec(target.into_bytes())).join(after);
                        }
                        _ if components.next().is_some() => return Err(Errno::NOTDIR.into()),
                        _ => return Ok(Located::Other { handle, folder, name: name.to_owned() }),
                    }
                }
            }
            rest = after;
        }
    }
}

/// Opens a regular file of the host, such as an entry of `/proc/PID/map_files`, and refuses anything else.
pub fn open_regular(path: &Path) -> io::Result<File> {
    reopen(&openat(CWD, path, LOCATE, Mode::empty())?, || openat(CWD, path, READ, Mode::empty()))
}

/// Opens what `handle` names if it is a regular file. `by_name` serves where `/proc` is not mounted.
fn reopen(handle: &OwnedFd, by_name: impl FnOnce() -> rustix::io::Result<OwnedFd>) -> io::Result<File> {
    let require_regular = |file: &OwnedFd| match FileType::from_raw_mode(fstat(file)?.st_mode) {
        FileType::RegularFile => Ok(()),
        _ => Err(io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")),
    };
    require_regular(handle)?;
    let file = match openat(CWD, format!("/proc/self/fd/{}", handle.as_raw_fd()), READ, Mode::empty()) {
        Err(Errno::NOENT) => by_name()?,
        opened => opened?,
    };
    require_regular(&file)?;
    Ok(file.into())
}
