//! The events that only count, in a group such as `{a,b}:S`. Each sample of the leader carries their totals.

use foldhash::{HashMap, HashSet};

/// One such event.
pub(super) struct Member {
    /// It has one for each CPU or thread that it was opened on.
    ids: HashSet<u64>,
    /// Threads that inherit it share its ids, and each has totals of its own.
    is_inherited: bool,
    /// By id and thread.
    totals: HashMap<(u64, Option<u32>), u64>,
}

impl Member {
    pub(super) fn new(ids: impl Iterator<Item = u64>, is_inherited: bool) -> Self {
        Self { ids: ids.collect(), is_inherited, totals: HashMap::default() }
    }

    /// How often it occurred since the leader's last sample, if at all. `counts` are ids and totals.
    pub(super) fn increase(&mut self, tid: u32, mut counts: impl Iterator<Item = (u64, u64)>) -> Option<u64> {
        let (id, total) = counts.find(|(id, _)| self.ids.contains(id))?;
        let before = self.totals.insert((id, self.is_inherited.then_some(tid)), total).unwrap_or(0);
        // A total that has fallen is that of a new thread with an old one's id.
        Some(total.checked_sub(before).unwrap_or(total)).filter(|&increase| increase > 0)
    }
}
