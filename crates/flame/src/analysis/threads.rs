//! Follows a thread through its changes of name and labels.

use indexmap::IndexSet;
use prof_model::{Profile, Sample, Thread, ThreadId};

/// A thread under all its names, and in any profile that is made from this one.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Identity {
    host: Option<String>,
    pid: Option<u32>,
    /// Without an id, its name.
    tid: Result<u32, String>,
}

/// The index of an [`Identity`].
pub(crate) type Who = Option<usize>;

pub(crate) struct Threads {
    pub identities: IndexSet<Identity>,
    by_row: Vec<usize>,
}

impl Threads {
    pub(crate) fn of(profile: &Profile) -> Self {
        let mut identities = IndexSet::new();
        let number = |(_, thread): (ThreadId, &Thread)| {
            let process = &profile[thread.process];
            let host = process.host.map(|host| profile[host].to_owned());
            let tid = thread.tid.ok_or_else(|| profile[thread.name].to_owned());
            identities.insert_full(Identity { host, pid: process.pid, tid }).0
        };
        let by_row = profile.threads().map(number).collect();
        Self { identities, by_row }
    }

    pub(crate) fn who(&self, sample: &Sample) -> Who {
        Some(self.by_row[sample.thread?.index()])
    }
}
