//! Where the runtime of a process lists the code that it generates.

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use prof_symbols::Root;
use rustix::time::ClockId;

use super::listing;
use crate::records::Task;
use crate::{SECOND, machine};

pub(crate) struct JitSource {
    /// The process's own `/tmp`, held open because the map may appear only as the process exits.
    folder: Option<Root>,
    /// As the process itself knows it.
    inner_pid: u32,
    owner: Option<u32>,
    /// In Unix seconds.
    started: Option<i64>,
    pub keeps_frame_pointers: bool,
}

impl JitSource {
    pub(super) fn of_live(task: Task, root: Option<&Root>) -> Self {
        let last_of = |label| listing::status(task.tid, label)?.split_whitespace().last()?.parse().ok();
        let mentions = |file: &str, word: &str| {
            let contents = fs::read(format!("/proc/{}/{file}", task.tid)).unwrap_or_default();
            memchr::memmem::find(&contents, word.as_bytes()).is_some()
        };
        // Other runtimes always keep them. A JVM that does not still leaves a chain, which skips compiled methods.
        let is_asked_to = |file| mentions(file, "+PreserveFramePointer");
        Self {
            folder: root.and_then(|root| root.open_folder(Path::new("/tmp")).ok()),
            inner_pid: last_of("NStgid").unwrap_or(task.pid),
            owner: last_of("Uid"),
            started: start_time(task.pid),
            keeps_frame_pointers: !mentions("maps", "/libjvm.so") || is_asked_to("cmdline") || is_asked_to("environ"),
        }
    }

    pub(super) fn of_recorded(pid: u32) -> Self {
        let folder = Root::open(Path::new("/tmp")).ok();
        Self { folder, inner_pid: pid, owner: None, started: None, keeps_frame_pointers: true }
    }

    pub(crate) fn perf_map_path(&self) -> String {
        format!("/tmp/perf-{}.map", self.inner_pid)
    }

    /// Not a map that an earlier process of this id left behind, or that another user put there.
    pub(crate) fn perf_map(&self) -> Option<File> {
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

fn start_time(pid: u32) -> Option<i64> {
    const FIELDS_AFTER_NAME: usize = 19;
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let fields = str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?;
    let ticks: u64 = fields.split_whitespace().nth(FIELDS_AFTER_NAME)?.parse().ok()?;
    let boot = machine::nanoseconds(ClockId::Realtime).checked_sub(machine::nanoseconds(ClockId::Boottime))? / SECOND;
    i64::try_from(boot + ticks.checked_div(rustix::param::clock_ticks_per_second())?).ok()
}

impl std::fmt::Debug for JitSource {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.perf_map_path())
    }
}
