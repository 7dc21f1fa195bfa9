//! Where cgroups are in the file system.

use std::fs;
use std::path::PathBuf;

pub(crate) struct Hierarchy {
    pub root: PathBuf,
    pub is_first_version: bool,
}

impl Hierarchy {
    /// A controller belongs to the second version unless a hierarchy of the first has taken it.
    pub(crate) fn with(controller: &str) -> Option<Self> {
        let mounts = fs::read_to_string("/proc/self/mounts").ok()?;
        let candidates = mounts.lines().filter_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
            [_, root, "cgroup", flags, ..] if flags.split(',').any(|flag| flag == controller) => Some((root, true)),
            [_, root, "cgroup2", ..] => Some((root, false)),
            _ => None,
        });
        let (root, is_first_version) = candidates.min_by_key(|&(_, is_first_version)| !is_first_version)?;
        Some(Self { root: root.into(), is_first_version })
    }
}
