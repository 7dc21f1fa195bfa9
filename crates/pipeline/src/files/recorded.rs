//! Records that come from a file, whose process ids mean nothing now.

use std::path::Path;
use std::time::SystemTime;

use prof_runtimes::{ListedCode, PerfMap};
use prof_symbols::Root;

use super::{JitSource, MappedFile, Origin};
use crate::records::{Region, Task};

#[derive(Clone, Copy, Default)]
pub struct Recorded {
    pub at: Option<SystemTime>,
    pub by_this_kernel: bool,
}

impl Origin for Recorded {
    fn is_this_kernel(&self) -> bool {
        self.by_this_kernel
    }

    fn can_reuse(&self, _: &MappedFile, _: u64) -> bool {
        true
    }

    fn open(&mut self, file: &mut MappedFile, _: u64, _: Task, _: &Region) {
        self.at.into_iter().for_each(|time| file.require_unwritten_since(time));
    }

    fn jit(&mut self, task: Task) -> JitSource {
        let folder = Root::open(Path::new("/tmp")).ok();
        let perf_map = PerfMap { folder, inner_pid: task.pid, owner: None, started: None };
        JitSource { listed: ListedCode::new(perf_map, true), memory: None }
    }
}
