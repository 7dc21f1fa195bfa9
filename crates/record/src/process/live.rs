//! Reaches what a process has mapped through `/proc`, while the process is still there to ask.

use std::fs;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use prof_pipeline::files::{JitSource, MappedFile, Mapping, Origin};
use prof_pipeline::records::{Change, Region, Task};
use prof_runtimes::{ListedCode, PerfMap};
use prof_symbols::{Root, open_regular};
use rustix::time::ClockId;

use super::{StatusFile, listing};
use crate::{SECOND, machine};

#[derive(Default)]
pub(crate) struct Live {
    /// By mount namespace, device and inode.
    roots: HashMap<(u64, u64, u64), Weak<Root>>,
}

impl Origin for Live {
    fn is_this_kernel(&self) -> bool {
        true
    }

    fn can_reuse(&self, file: &MappedFile, time: u64) -> bool {
        file.serves(date_of(time))
    }

    fn open(&mut self, file: &mut MappedFile, time: u64, task: Task, region: &Region) {
        // A thread can be gone while its process lives, and so can the main thread.
        let ids = [task.tid, task.pid];
        let (start, end) = (region.addresses.start, region.addresses.end);
        let open = |path: String| open_regular(Path::new(&path)).ok();
        // An ordinary user cannot follow `map_files`, but can still reach a deleted program.
        let as_program = |id| {
            let link = format!("/proc/{id}/exe");
            (fs::read_link(&link).ok()? == region.path).then(|| open(link))?
        };
        let mapped = ids.iter().find_map(|id| open(format!("/proc/{id}/map_files/{start:x}-{end:x}")));
        file.root = self.root(task);
        let can_spare_descriptor = |file: &_| !machine::is_among_last_descriptors(file);
        if file.hold(mapped.or_else(|| as_program(task.tid)), date_of(time), can_spare_descriptor)
            || file.root.is_some()
        {
            return;
        }
        // The process has gone. If it was in a container, others there still lead to the file.
        for root in self.roots.values().filter_map(Weak::upgrade) {
            (file.root, file.root_is_borrowed) = (Some(root), true);
            if file.hold(None, date_of(time), can_spare_descriptor) {
                return;
            }
        }
        (file.root, file.root_is_borrowed) = (None, false);
    }

    fn jit(&mut self, task: Task) -> JitSource {
        let root = self.root(task);
        let status = StatusFile::read(task.tid);
        let last_of = |label| status.as_ref()?.last(label);
        let mentions = |file: &str, word: &str| {
            let contents = fs::read(format!("/proc/{}/{file}", task.tid)).unwrap_or_default();
            memchr::memmem::find(&contents, word.as_bytes()).is_some()
        };
        // Other runtimes always keep them. A JVM that does not still leaves a chain, which skips compiled methods.
        let is_asked_to = |file| mentions(file, "+PreserveFramePointer");
        let perf_map = PerfMap {
            folder: root.and_then(|root| root.open_folder(Path::new("/tmp")).ok()),
            inner_pid: last_of("NStgid").unwrap_or(task.pid),
            owner: last_of("Uid"),
            started: start_time(task.pid),
        };
        let keeps_frame_pointers = !mentions("maps", "/libjvm.so") || is_asked_to("cmdline") || is_asked_to("environ");
        let memory = fs::File::open(format!("/proc/{}/mem", task.tid)).ok();
        JitSource { listed: ListedCode::new(perf_map, keeps_frame_pointers), memory }
    }

    fn root(&mut self, task: Task) -> Option<Arc<Root>> {
        self.root_of(task.tid).or_else(|| self.root_of(task.pid))
    }

    /// Reading `/proc` for each of a JIT compiler's mappings would cost too much, so only its large ones are checked.
    fn copied_text(&self, task: Task, region: &Region, has_compiler: bool) -> Option<Region> {
        const HUGE_PAGE: u64 = 2 << 20;
        let Range { start, end } = region.addresses;
        let may_be_copy =
            region.is_anonymous() && region.path.starts_with("/") && (!has_compiler || end - start >= HUGE_PAGE);
        let copies = may_be_copy.then(|| listing::copied_text(task.tid))?;
        copies.into_iter().find(|copy| copy.addresses.start <= start && end <= copy.addresses.end)
    }

    fn sweep(&mut self) {
        self.roots.retain(|_, root| root.strong_count() > 0);
    }
}

impl Live {
    fn root_of(&mut self, id: u32) -> Option<Arc<Root>> {
        let path = PathBuf::from(format!("/proc/{id}/root"));
        let (namespace, folder) = (fs::metadata(format!("/proc/{id}/ns/mnt")).ok()?, fs::metadata(&path).ok()?);
        let known = self.roots.entry((namespace.ino(), folder.dev(), folder.ino())).or_default();
        known.upgrade().or_else(|| Root::open(&path).ok().map(Arc::new).inspect(|root| *known = Arc::downgrade(root)))
    }
}

pub(crate) fn kernel_modules() -> impl Iterator<Item = Change<Mapping>> {
    let task = Task { pid: Task::GONE, tid: 0 };
    let modules = machine::kernel_modules().into_iter();
    modules.map(move |region| Change::Map { task, region: Mapping::unopened(region) })
}

fn date_of(time: u64) -> SystemTime {
    SystemTime::now() - Duration::from_nanos(machine::now().saturating_sub(time))
}

fn start_time(pid: u32) -> Option<i64> {
    const FIELDS_AFTER_NAME: usize = 19;
    let line = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let fields = str::from_utf8(line.rsplit(|&byte| byte == b')').next()?).ok()?;
    let ticks: u64 = fields.split_whitespace().nth(FIELDS_AFTER_NAME)?.parse().ok()?;
    let boot = machine::nanoseconds(ClockId::Realtime).checked_sub(machine::nanoseconds(ClockId::Boottime))? / SECOND;
    i64::try_from(boot + ticks.checked_div(rustix::param::clock_ticks_per_second())?).ok()
}
