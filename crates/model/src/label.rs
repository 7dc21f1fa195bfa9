//! Facts about a thread beyond its name and ids.

use crate::{LabelsId, Profile, StrId, ThreadId};

/// A thread has at most one label of each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

impl Profile {
    /// Each label is a key and its value. Of two with one key, the first stays. The empty set has no handle.
    pub fn add_labels<'a>(&mut self, labels: impl IntoIterator<Item = (&'a str, &'a str)>) -> Option<LabelsId> {
        let labels = labels.into_iter().map(|(key, value)| Label { key: self.intern(key), value: self.intern(value) });
        let labels = labels.collect();
        self.add_label_rows(labels)
    }

    pub(crate) fn add_label_rows(&mut self, mut labels: Vec<Label>) -> Option<LabelsId> {
        labels.sort_by_key(|label| label.key);
        labels.dedup_by_key(|label| label.key);
        (!labels.is_empty()).then(|| LabelsId::at(self.tables_mut().labels.insert_full(labels.into()).0))
    }

    /// A thread's keys and their values.
    pub fn labels(&self, thread: ThreadId) -> impl Iterator<Item = (&str, &str)> {
        self.label_rows(thread).iter().map(|label| (&self[label.key], &self[label.value]))
    }

    pub fn label(&self, thread: ThreadId, key: &str) -> Option<&str> {
        self.labels(thread).find(|&(present, _)| present == key).map(|(_, value)| value)
    }

    pub(crate) fn label_rows(&self, thread: ThreadId) -> &[Label] {
        self[thread].labels.map_or(&[], |labels| &self.tables.labels[labels.index()])
    }
}
