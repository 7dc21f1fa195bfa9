//! Where the runtime of a process lists the code that it generates.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use prof_symbols::Root;

pub struct JitSource {
    /// The process's own `/tmp`, held open because the map may appear only as the process exits.
    pub folder: Option<Root>,
    /// As the process itself knows it.
    pub inner_pid: u32,
    pub owner: Option<u32>,
    /// Of a live process. It stays with the program that it was opened for, through exec and the reuse of ids.
    pub memory: Option<File>,
    /// In Unix seconds.
    pub started: Option<i64>,
    pub keeps_frame_pointers: bool,
}

impl JitSource {
    pub fn perf_map_path(&self) -> String {
        format!("/tmp/perf-{}.map", self.inner_pid)
    }

    /// Not a map that an earlier process of this id left behind, or that another user put there.
    pub fn perf_map(&self) -> Option<File> {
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

impl std::fmt::Debug for JitSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.perf_map_path())
    }
}
