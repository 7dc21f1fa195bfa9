//! The file behind a mapping: the very one that was mapped, or none.

use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use prof_model::Problem;
use prof_symbols::{Binary, Root, open_regular};
use rustix::io::Errno;

use crate::records::Identity;

pub struct MappedFile {
    /// In the process's own root.
    pub path: PathBuf,
    pub identity: Identity,
    pub root: Option<Arc<Root>>,
    /// The process had gone, and `root` is that of another.
    pub root_is_borrowed: bool,
    /// Opened as soon as the mapping was seen. Reading it is left to whoever first needs it.
    pub(super) held: Option<(File, Route)>,
    /// It was closed again for want of descriptors, and can be found only by its path.
    pub(super) was_let_go: bool,
    pub(super) proof: Proof,
    pub(super) binary: OnceLock<Result<Arc<Binary>, Problem>>,
    /// Whoever reads it first says so. Nearly every process maps a C library that is large enough to be one.
    pub is_runtime: OnceLock<bool>,
}

/// An inode can be written over, and its number given out again. This tells whether it holds what was mapped.
#[derive(Clone, Copy)]
pub(super) enum Proof {
    None,
    /// It has not been written since the `perf.data` was.
    RecordedAt(SystemTime),
    /// It has not changed since it was mapped, a moment ago.
    MappedAt(SystemTime),
    /// It still has the size and the date with which it passed that test. Renaming or removing it changes neither.
    Version(u64, Option<SystemTime>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Mapping,
    ProcessRoot,
    Host,
}

impl MappedFile {
    pub fn binary(&self) -> Result<Arc<Binary>, Problem> {
        self.binary.get_or_init(|| self.read()).clone()
    }

    pub fn lacked_descriptor(&self) -> bool {
        self.was_let_go || File::open("/").is_err_and(|error| Errno::from_io_error(&error) == Some(Errno::MFILE))
    }

    /// A runtime maps its jitdump only to tell profilers where it is.
    pub fn is_jitdump(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        name.strip_prefix("jit-").is_some_and(|rest| rest.ends_with(".dump"))
    }

    pub fn growing_file(&self) -> Option<File> {
        self.candidates().find(|(file, route)| self.has_right_inode(file, *route)).map(|(file, _)| file)
    }

    /// Holds on to the first of `mapping` and the files at its path that is the one mapped at `time`. Says whether
    /// there was one.
    pub fn hold(&mut self, mapping: Option<File>, time: SystemTime, may_stay_open: impl Fn(&File) -> bool) -> bool {
        self.proof = Proof::MappedAt(time);
        let mut candidates = mapping.map(|file| (file, Route::Mapping)).into_iter().chain(self.by_path());
        let held = candidates.find(|(file, route)| self.has_right_inode(file, *route));
        drop(candidates);
        if let Some((file, route)) = &held
            && let Ok(metadata) = file.metadata()
            && self.proof.holds(&metadata, *route)
        {
            self.proof = Proof::Version(metadata.len(), metadata.modified().ok());
        }
        self.was_let_go = held.as_ref().is_some_and(|(file, _)| !may_stay_open(file));
        self.held = held.filter(|_| !self.was_let_go);
        self.held.is_some() || self.was_let_go
    }

    pub(super) fn require_unwritten_since(&mut self, time: SystemTime) {
        self.proof = Proof::RecordedAt(time);
    }

    /// Whether another mapping of the same identity, made at `time`, can use this too.
    pub fn serves(&self, time: SystemTime) -> bool {
        let metadata = match &self.held {
            Some((file, _)) => file.metadata().ok(),
            None => self.was_let_go.then(|| self.growing_file()?.metadata().ok()).flatten(),
        };
        let proofs = [self.proof, Proof::MappedAt(time)];
        !matches!(self.binary.get(), Some(Err(Problem::Replaced | Problem::Unreadable)))
            && metadata.is_some_and(|metadata| proofs.iter().all(|proof| proof.holds(&metadata, Route::Mapping)))
    }

    fn by_path(&self) -> impl Iterator<Item = (File, Route)> {
        let in_root = || Some((self.root.as_ref()?.open_file(&self.path).ok()?, Route::ProcessRoot));
        let on_host = || Some((open_regular(&self.path).ok()?, Route::Host));
        std::iter::once_with(in_root).chain(std::iter::once_with(on_host)).flatten()
    }

    fn candidates(&self) -> impl Iterator<Item = (File, Route)> {
        let held = self.held.as_ref().and_then(|(file, route)| Some((file.try_clone().ok()?, *route)));
        held.into_iter().chain(self.by_path()).chain(std::iter::once_with(|| self.in_perf_cache()).flatten())
    }

    /// `perf record` keeps a copy of each binary that it sampled.
    fn in_perf_cache(&self) -> Option<(File, Route)> {
        let Identity::BuildId(build_id) = &self.identity else { return None };
        let digits = prof_model::hex(build_id);
        let (folder, rest) = digits.split_at_checked(2)?;
        let path = std::env::home_dir()?.join(format!(".debug/.build-id/{folder}/{rest}/elf"));
        Some((open_regular(&path).ok()?, Route::Host))
    }

    fn read(&self) -> Result<Arc<Binary>, Problem> {
        let mut problem = Problem::Unreadable;
        for (file, route) in self.candidates() {
            problem = Problem::Replaced;
            if let Identity::BuildId(build_id) = &self.identity {
                if let Some(binary) = Binary::from_file(file).ok().filter(|binary| is_same_build(binary, build_id)) {
                    return Ok(Arc::new(binary));
                }
            } else if self.has_right_inode(&file, route)
                && file.metadata().is_ok_and(|facts| self.proof.holds(&facts, route))
            {
                return Binary::from_file(file).map(Arc::new).map_err(|error| error.problem());
            }
        }
        Err(problem)
    }

    fn has_right_inode(&self, file: &File, route: Route) -> bool {
        const OVERLAYFS: u32 = 0x794c_7630;
        const BTRFS: u32 = 0x9123_683e;
        let Identity::Inode { device: (major, minor), inode, .. } = self.identity else { return true };
        let Ok(metadata) = file.metadata() else { return false };
        // These two tell `stat` another device than they tell the mapping, and overlayfs may add high bits.
        let is_layered = || match rustix::fs::fstatfs(file).map(|facts| facts.f_type as u32) {
            Ok(OVERLAYFS) => true,
            // Snapshots keep the inode of a file that is written over.
            Ok(BTRFS) => !self.root_is_borrowed,
            _ => false,
        };
        let is_in_own_root = route == Route::ProcessRoot || self.root.is_none();
        (metadata.ino() == inode && metadata.dev() == rustix::fs::makedev(major, minor))
            || (metadata.ino() as u32 == inode as u32 && (route == Route::Mapping || (is_in_own_root && is_layered())))
    }
}

impl Proof {
    fn holds(self, metadata: &Metadata, route: Route) -> bool {
        let since_epoch = Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32);
        let changed = SystemTime::UNIX_EPOCH.checked_add(since_epoch).unwrap_or(SystemTime::UNIX_EPOCH);
        // A build machine's clock can put `mtime` in the future, and `rm` moves `ctime`. Writing moves both.
        let written = metadata.modified().map_or(changed, |modified| modified.min(changed));
        match self {
            Self::None => true,
            Self::RecordedAt(time) => written <= time,
            Self::MappedAt(time) => {
                // `cp -p` puts `mtime` back. Only what is still mapped, or has no name left, is safe from that.
                let last = if route == Route::Mapping || metadata.nlink() == 0 { written } else { changed };
                // A date in the future comes from another clock, and says nothing.
                last <= time || last > SystemTime::now()
            }
            Self::Version(size, modified) => (metadata.len(), metadata.modified().ok()) == (size, modified),
        }
    }
}

/// Records cut a build id at 20 bytes, and old versions of perf pad a shorter one with zeros.
pub(super) fn is_same_build(binary: &Binary, recorded: &[u8]) -> bool {
    let own = binary.build_id();
    let own = own.get(..20).unwrap_or(own);
    !own.is_empty() && recorded.strip_prefix(own).is_some_and(|padding| padding.iter().all(|&byte| byte == 0))
}

impl std::fmt::Debug for MappedFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(formatter)
    }
}
