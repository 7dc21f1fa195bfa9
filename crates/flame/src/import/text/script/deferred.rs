//! With `--call-graph fp,defer` the kernel walks a thread's user stack once, on its way out, for all samples taken
//! meanwhile. `perf script --no-merge-callchains` ends those in a cookie, and prints that chain later under a header.

use std::collections::BTreeMap;

use prof_model::Sample;

use super::chain::Entry;

/// A sample with its track, and its kernel frames from the leaf.
pub(super) type Waiting = (usize, Sample, Vec<Entry>);

#[derive(Default)]
pub(super) struct Deferred {
    by_cookie: BTreeMap<u64, Vec<Waiting>>,
    /// About how many samples would take as much memory.
    pub rows: usize,
}

impl Deferred {
    pub(super) fn hold(&mut self, cookie: u64, waiting: Waiting) {
        self.rows += rows_of(&waiting);
        self.by_cookie.entry(cookie).or_default().push(waiting);
    }

    pub(super) fn release(&mut self, cookie: u64) -> Vec<Waiting> {
        let released = self.by_cookie.remove(&cookie).unwrap_or_default();
        self.rows -= released.iter().map(rows_of).sum::<usize>();
        released
    }

    /// Those whose user frames never came.
    pub(super) fn release_all(&mut self) -> impl Iterator<Item = Waiting> + use<> {
        std::mem::take(&mut self.by_cookie).into_values().flatten()
    }
}

fn rows_of((.., entries): &Waiting) -> usize {
    2 + entries.len() / 3
}

/// The cookie in the header of a deferred chain.
pub(super) fn cookie_of(header: &str) -> Option<u64> {
    u64::from_str_radix(header.strip_suffix(']')?.split_once("DEFERRED CALLCHAIN [cookie: ")?.1, 16).ok()
}
