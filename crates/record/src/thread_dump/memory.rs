//! A process as its runtimes read it.

use std::fmt::Display;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use prof_pipeline::records::Task;
use prof_runtimes::Memory;
use prof_symbols::Root;

use crate::{SECOND, machine};

pub(super) struct OpenMemory {
    tid: u32,
    file: Option<File>,
    /// A container that was restored from a checkpoint has a monotonic clock of its own.
    clock_offset: i64,
}

impl OpenMemory {
    pub(super) fn of(Task { tid, .. }: Task) -> Self {
        let clock_offset = monotonic_offset(tid).unwrap_or(0) - monotonic_offset("self").unwrap_or(0);
        Self { tid, file: File::open(format!("/proc/{tid}/mem")).ok(), clock_offset }
    }
}

fn monotonic_offset(process: impl Display) -> Option<i64> {
    let offsets = fs::read_to_string(format!("/proc/{process}/timens_offsets")).ok()?;
    let mut fields = offsets.strip_prefix("monotonic")?.split_whitespace().map(|field| field.parse::<i64>().ok());
    fields.next()??.checked_mul(SECOND.cast_signed())?.checked_add(fields.next()??)
}

impl Memory for OpenMemory {
    fn read(&self, address: u64, into: &mut [u8]) -> Option<()> {
        self.file.as_ref()?.read_exact_at(into, address).ok()
    }

    fn now(&self) -> u64 {
        machine::now().saturating_add_signed(self.clock_offset)
    }

    fn open(&self, path: &Path) -> Option<File> {
        Root::open(Path::new(&format!("/proc/{}/root", self.tid))).ok()?.open_file(path).ok()
    }
}
