//! Generated code that no runtime claims. Its process may list it, in a perf map or a jitdump.
//!
//! A list can come long after a sample, so these frames are named later and more than once.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use prof_model::Problem;
use prof_symbols::{JitNames, Name, Root};
use prof_unwind::Rule;

/// That of one process.
pub struct ListedCode {
    /// How all of its frames are left.
    pub rule: Rule,
    perf_map: PerfMap,
    jitdump: OnceLock<Option<File>>,
    /// The perf map that was last seen, and all that has been read.
    read: Mutex<(Option<File>, JitNames)>,
}

/// Where a perf map would be, and whose.
pub struct PerfMap {
    /// The process's own `/tmp`, held open because the map may appear only as the process exits.
    pub folder: Option<Root>,
    /// As the process itself knows it.
    pub inner_pid: u32,
    pub owner: Option<u32>,
    /// In Unix seconds.
    pub started: Option<i64>,
}

impl ListedCode {
    pub fn new(perf_map: PerfMap, keeps_frame_pointers: bool) -> Self {
        let rule = if keeps_frame_pointers { Rule::GENERATED } else { Rule::GENERATED_FRAMELESS };
        Self { rule, perf_map, jitdump: OnceLock::new(), read: Mutex::default() }
    }

    pub fn path(&self) -> String {
        format!("/tmp/perf-{}.map", self.perf_map.inner_pid)
    }

    pub fn add_jitdump(&self, open: impl FnOnce() -> Option<File>) {
        self.jitdump.get_or_init(open);
    }

    /// Then an address has a name for each time.
    pub fn has_jitdump(&self) -> bool {
        self.jitdump.get().is_some()
    }

    /// Gives the function at each address and time, by the lists as they are now, or says that there is no list.
    pub fn names(&self, wanted: impl Iterator<Item = (u64, u64)>) -> Result<Vec<Option<Name>>, Problem> {
        let (perf_map, names) = &mut *self.read.lock().unwrap_or_else(PoisonError::into_inner);
        // The map can be removed, and another can take its place.
        *perf_map = self.perf_map.open().or(perf_map.take());
        let (perf_map, jitdump) = (perf_map.as_ref(), self.jitdump.get().and_then(Option::as_ref));
        perf_map.or(jitdump).ok_or(Problem::NoJitMap)?;
        perf_map.inspect(|file| names.read_perf_map(file));
        jitdump.inspect(|file| names.read_jitdump(file));
        Ok(wanted.map(|(address, time)| names.lookup(address, time)).collect())
    }
}

impl PerfMap {
    /// Not a map that an earlier process of this id left behind, or that another user put there.
    fn open(&self) -> Option<File> {
        let name = format!("perf-{}.map", self.inner_pid);
        let file = self.folder.as_ref()?.open_file(Path::new(&name)).ok()?;
        let metadata = file.metadata().ok()?;
        // Agents hand their maps to root, as perf demands. But a process must not point us at another file of root's.
        let is_linked = || {
            let opened = fs::read_link(format!("/proc/self/fd/{}", file.as_raw_fd()));
            metadata.nlink() > 1 || !opened.is_ok_and(|path| path.ends_with(&name))
        };
        let is_own = self.owner.is_none_or(|owner| metadata.uid() == owner || (metadata.uid() == 0 && !is_linked()));
        (is_own && self.started.is_none_or(|started| metadata.mtime() >= started - 1)).then_some(file)
    }
}
