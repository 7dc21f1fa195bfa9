//! Asks the kernel how much memory a process has, and which of its mappings it has touched.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use prof_pipeline::records::{Residence, words};

use crate::process::{StatusFile, listing};

/// In memory, or swapped out.
const HAS_PAGE: u64 = 3 << 62;
const PAGES_A_READ: u64 = 4096;
/// Of a larger mapping, evenly spread parts stand for the whole.
const MOST_READS: u64 = 256;

pub(super) fn of(pid: u32, mappings: &[Range<u64>]) -> Option<Residence> {
    // The main thread has no memory once it has exited.
    let with_memory = |tid| Some((tid, anonymous_and_shared(tid)?));
    let found = with_memory(pid).or_else(|| listing::threads(pid).into_iter().find_map(with_memory));
    let (tid, (anonymous, shared)) = found?;
    let pagemap = File::open(format!("/proc/{tid}/pagemap")).ok();
    let share = |mapping: &Range<u64>| Some((mapping.start, touched_share(pagemap.as_ref()?, mapping)?));
    Some(Residence { anonymous, shared, touched: mappings.iter().filter_map(share).collect() })
}

/// In bytes.
fn anonymous_and_shared(tid: u32) -> Option<(u64, u64)> {
    let status = StatusFile::read(tid)?;
    let kibibytes = |label| status.first::<u64>(label);
    let shared = kibibytes("RssShmem")? + kibibytes("HugetlbPages").unwrap_or(0);
    Some(((kibibytes("RssAnon")? + kibibytes("VmSwap")?) << 10, shared << 10))
}

fn touched_share(pagemap: &File, mapping: &Range<u64>) -> Option<f64> {
    let page_size = rustix::param::page_size() as u64;
    let pages = mapping.start / page_size..mapping.end.div_ceil(page_size);
    let stride = ((pages.end - pages.start) / MOST_READS).max(PAGES_A_READ);
    let (mut entries, mut read, mut touched) = (Vec::new(), 0, 0);
    for first in pages.clone().step_by(stride as usize) {
        let count = (pages.end - first).min(PAGES_A_READ);
        entries.resize(count as usize * 8, 0);
        pagemap.read_exact_at(&mut entries, first * 8).ok()?;
        (read, touched) = (read + count, touched + words(&entries).filter(|entry| entry & HAS_PAGE != 0).count());
    }
    (read > 0).then(|| touched as f64 / read as f64)
}
