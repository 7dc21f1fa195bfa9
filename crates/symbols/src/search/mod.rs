//! Finding the files that a binary's debug information was moved to.
//!
//! A path that comes out of a file is looked up only under the root that the file came from. Whatever is
//! found must prove, by build id or checksum, that it belongs to the binary.

mod debuginfod;
mod recorded;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use prof_model::{Notice, hex};

use self::debuginfod::Debuginfod;
use crate::cache::Cache;
use crate::error::{BinaryError, Result};
use crate::{Binary, Root, open_regular};

const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";
const MAX_LISTED: usize = 10_000;
const MAX_CHECKSUMMED: u64 = 4 << 30;

/// The places, besides a binary's own root, where its debug files may be.
pub struct DebugSearch {
    debug_dirs: Arc<[PathBuf]>,
    /// The build id of each file directly in those folders, read when one is first not found by its name.
    listing: OnceLock<Vec<(Vec<u8>, PathBuf)>>,
    debuginfod: Debuginfod,
    pub(crate) cache: Option<Cache>,
}

/// A file, and the place that the paths in it are relative to.
#[derive(Clone)]
pub(crate) struct Placed {
    pub(crate) binary: Arc<Binary>,
    /// `None` is the host's.
    pub(crate) root: Option<Root>,
    pub(crate) path: PathBuf,
}

impl Placed {
    fn open(root: Option<&Root>, path: PathBuf) -> Option<Self> {
        let file = root.map_or_else(|| open_regular(&path), |root| root.open_file(&path));
        Some(Self { binary: Arc::new(Binary::from_file(file.ok()?).ok()?), root: root.cloned(), path })
    }

    /// Opens a path under the same root; a relative one from this file's folder.
    fn neighbour(&self, path: impl AsRef<Path>) -> Option<Self> {
        Self::open(self.root.as_ref(), self.folder().join(path))
    }

    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("/"))
    }

    /// The path and the identity in a section that holds one after the other.
    fn link(&self, section: &str) -> Option<(PathBuf, Vec<u8>)> {
        let bytes = self.binary.section_extent(section).ok()?.read_up_to(0, 8192).ok()?;
        let end = memchr::memchr(0, &bytes)?;
        Some((OsStr::from_bytes(&bytes[..end]).into(), bytes[end + 1..].to_vec()))
    }
}

impl DebugSearch {
    /// `debuginfod_urls` is the value of `DEBUGINFOD_URLS`; if it is empty, the network is never used.
    pub fn new(debug_dirs: Vec<PathBuf>, debuginfod_urls: &str) -> DebugSearch {
        Self {
            debug_dirs: debug_dirs.into(),
            listing: OnceLock::new(),
            debuginfod: Debuginfod::new(debuginfod_urls),
            cache: None,
        }
    }

    /// With the servers of this process's `DEBUGINFOD_URLS`, and with its user's cache.
    pub fn from_environment(debug_dirs: Vec<PathBuf>) -> DebugSearch {
        let cache = Cache::from_environment();
        Self { cache, ..Self::new(debug_dirs, &std::env::var("DEBUGINFOD_URLS").unwrap_or_default()) }
    }

    /// Keeps downloads in `folder`, not in the cache that gdb and elfutils use.
    pub fn with_cache(mut self, folder: PathBuf) -> Self {
        self.debuginfod.cache = Some(folder);
        self
    }

    /// Sets how long all downloads together may take.
    pub fn with_patience(mut self, total: Duration) -> Self {
        self.debuginfod.patience = total;
        self
    }

    /// A sentence for each debuginfod server that is not used, or no longer.
    pub fn notices(&self) -> Vec<Notice> {
        self.debuginfod.notices()
    }

    /// The separate debug file of a binary. One with DWARF is preferred to one with only symbols.
    pub(crate) fn debug_file(&self, of: &Placed) -> Option<Placed> {
        let id = of.binary.build_id();
        let link = of.link(".gnu_debuglink");
        let checksum = link.as_ref().and_then(|(_, rest)| rest.last_chunk()).map(|bytes| u32::from_le_bytes(*bytes));
        let belongs = |found: &Placed| match (id, found.binary.build_id()) {
            ([], _) | (_, []) => checksum.is_some() && crc32(&found.binary) == checksum,
            (wanted, found) => wanted == found,
        };

        let linked = link.as_ref().and_then(|(path, _)| path.file_name()).map(Path::new);
        let folder = of.folder().strip_prefix("/").unwrap_or(of.folder());
        let beside = linked.into_iter().flat_map(|name| {
            [name.into(), Path::new(".debug").join(name), Path::new(SYSTEM_DEBUG_DIR).join(folder).join(name)]
        });
        // A folder given by the user may also hold the binary as it was before it was stripped.
        let own_name = of.path.file_name().map(PathBuf::from);
        let names =
            [linked.map(PathBuf::from), own_name.as_ref().map(|name| name.with_added_extension("debug")), own_name];
        let given = names.iter().flatten().flat_map(|name| [name.clone(), folder.join(name)]);

        let candidates = self
            .by_build_id(id, of.root.as_ref())
            .chain(given.flat_map(|name| in_debug_dirs(&self.debug_dirs, name)))
            .chain(beside.filter_map(|path: PathBuf| of.neighbour(path)))
            .chain(self.under_any_name(id))
            .chain(std::iter::once_with(|| self.download(id, "debuginfo")).flatten());
        let mut symbols_only = None;
        for found in candidates.filter(|found| found.binary.has_debug_info() || found.binary.has_symbol_table()) {
            match (belongs(&found), found.binary.has_debug_info()) {
                (true, true) => return Some(found),
                (true, false) => symbols_only = symbols_only.or(Some(found)),
                (false, _) => {}
            }
        }
        symbols_only
    }

    /// The file into which dwz moved what several debug files have in common.
    pub(crate) fn supplement(&self, of: &Placed) -> Result<Option<Arc<Binary>>> {
        let link = of.link(".gnu_debugaltlink").or_else(|| dwarf5_supplement_link(&of.binary));
        let Some((path, id)) = link else { return Ok(None) };
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let belongs = |found: &Placed| {
            found.binary.build_id() == id || dwarf5_supplement_link(&found.binary).is_some_and(|link| link.1 == id)
        };
        let found = [path, Path::new(SYSTEM_DEBUG_DIR).join(".dwz").join(&name), name.clone()]
            .into_iter()
            .filter_map(|path| of.neighbour(path))
            .chain(self.by_build_id(&id, of.root.as_ref()))
            .chain(in_debug_dirs(&self.debug_dirs, Path::new(".dwz").join(&name)))
            .chain(in_debug_dirs(&self.debug_dirs, name))
            .chain(std::iter::once_with(|| self.download(&id, "debuginfo")).flatten())
            .find(belongs);
        found.map(|found| Some(found.binary)).ok_or(BinaryError::PartMissing)
    }

    pub(crate) fn split_files(&self, of: &Placed) -> SplitFiles {
        SplitFiles { of: of.clone(), debug_dirs: self.debug_dirs.clone() }
    }

    fn by_build_id(&self, id: &[u8], root: Option<&Root>) -> impl Iterator<Item = Placed> {
        let name =
            id.split_first().map(|(first, rest)| PathBuf::from(format!(".build-id/{first:02x}/{}.debug", hex(rest))));
        name.into_iter().flat_map(move |name| {
            let system = Path::new(SYSTEM_DEBUG_DIR).join(&name);
            let roots = root.map(Some).into_iter().chain([None]);
            // A folder may be where a debug package was unpacked.
            let unpacked = system.strip_prefix("/").unwrap_or(&system).to_owned();
            in_debug_dirs(&self.debug_dirs, name)
                .chain(in_debug_dirs(&self.debug_dirs, unpacked))
                .chain(roots.filter_map(move |root| Placed::open(root, system.clone())))
        })
    }

    fn under_any_name(&self, id: &[u8]) -> impl Iterator<Item = Placed> {
        let list = || {
            let entries = self.debug_dirs.iter().flat_map(std::fs::read_dir).flat_map(|all| all.take(MAX_LISTED));
            let files = entries.flatten().filter_map(|entry| Placed::open(None, entry.path()));
            files.map(|file| (file.binary.build_id().to_vec(), file.path)).collect()
        };
        let listed = std::iter::once_with(move || self.listing.get_or_init(list)).flatten();
        listed.filter(move |file| !id.is_empty() && file.0 == id).filter_map(|file| Placed::open(None, file.1.clone()))
    }

    fn download(&self, id: &[u8], kind: &str) -> Option<Placed> {
        let mut found = Placed::open(None, self.debuginfod.fetch(id, kind)?)?;
        // A server has no say about the host's files either.
        found.root = Some(Root::open(found.folder()).ok()?);
        Some(found)
    }
}

/// Where the `.dwo` and `.dwp` files of one binary may be. The reader checks their ids.
pub(crate) struct SplitFiles {
    of: Placed,
    debug_dirs: Arc<[PathBuf]>,
}

impl SplitFiles {
    pub(crate) fn packages(&self) -> impl Iterator<Item = Arc<Binary>> {
        self.objects(self.of.path.with_added_extension("dwp"))
    }

    /// `path` is where the compiler wrote the file, which may since have been moved.
    pub(crate) fn objects(&self, path: PathBuf) -> impl Iterator<Item = Arc<Binary>> {
        let name = PathBuf::from(path.file_name().unwrap_or_default());
        let near = [path, name.clone()].into_iter().filter_map(|path| self.of.neighbour(path));
        near.chain(in_debug_dirs(&self.debug_dirs, name)).map(|found| found.binary)
    }
}

fn in_debug_dirs(folders: &[PathBuf], name: PathBuf) -> impl Iterator<Item = Placed> {
    let stays_inside = name.components().all(|part| matches!(part, std::path::Component::Normal(_)));
    folders.iter().filter(move |_| stays_inside).filter_map(move |folder| Placed::open(None, folder.join(&name)))
}

/// Reads `.debug_sup`: a version, a flag, a path, and a checksum after its length.
fn dwarf5_supplement_link(binary: &Binary) -> Option<(PathBuf, Vec<u8>)> {
    let section = binary.section_extent(".debug_sup").ok()?.read_up_to(3, 8192).ok()?;
    let end = memchr::memchr(0, &section)?;
    Some((OsStr::from_bytes(&section[..end]).into(), section.get(end + 2..)?.to_vec()))
}

fn crc32(binary: &Binary) -> Option<u32> {
    let mut hasher = (binary.file().len() <= MAX_CHECKSUMMED).then(crc32fast::Hasher::new)?;
    for piece in binary.file().pieces(256 << 10) {
        hasher.update(&piece.ok()?);
    }
    Some(hasher.finalize())
}
