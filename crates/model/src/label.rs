//! Facts about a thread beyond its name and ids.

use crate::{Profile, StrId, Thread, ThreadId};

/// A thread has at most one label of each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Label {
    pub key: StrId,
    pub value: StrId,
}

/// The keys that prof records. A profile may have others.
impl Label {
    /// The path of the process's cgroup, from the root of its hierarchy.
    pub const CGROUP: &str = "cgroup";
    /// Its systemd unit.
    pub const UNIT: &str = "unit";
    pub const CONTAINER: &str = "container";
    pub const POD: &str = "pod";
    /// Its title, as `ps` shows it.
    pub const COMMAND_LINE: &str = "command_line";
}

/// A position among a profile's distinct sets of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct LabelSet(u32);

impl Profile {
    /// Each label is a key and its value. Of two with one key, the first stays.
    pub fn add_labelled_thread<'a>(
        &mut self,
        thread: Thread,
        labels: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> ThreadId {
        let labels = labels.into_iter().map(|(key, value)| Label { key: self.intern(key), value: self.intern(value) });
        let labels = labels.collect();
        self.add_thread_with(thread, labels)
    }

    pub(crate) fn add_thread_with(&mut self, thread: Thread, mut labels: Vec<Label>) -> ThreadId {
        labels.sort_by_key(|label| label.key);
        labels.dedup_by_key(|label| label.key);
        let labels = LabelSet(self.label_sets.insert_full(labels.into()).0 as u32);
        self.push_thread(thread, labels)
    }

    pub(crate) fn push_thread(&mut self, thread: Thread, labels: LabelSet) -> ThreadId {
        self.threads.push(thread);
        self.thread_labels.push(labels);
        ThreadId::at(self.threads.len() - 1)
    }

    /// A thread's keys and their values.
    pub fn labels(&self, thread: ThreadId) -> impl Iterator<Item = (&str, &str)> {
        self.label_rows(thread).iter().map(|label| (&self[label.key], &self[label.value]))
    }

    pub fn label(&self, thread: ThreadId, key: &str) -> Option<&str> {
        self.labels(thread).find(|&(present, _)| present == key).map(|(_, value)| value)
    }

    pub(crate) fn label_rows(&self, thread: ThreadId) -> &[Label] {
        &self.label_sets[self.thread_labels[thread.index()].0 as usize]
    }
}
