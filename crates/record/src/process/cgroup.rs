//! Where cgroups are in the file system.

use std::fs;
use std::path::{Path, PathBuf};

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

    /// Below the root, and starting with a slash.
    pub(crate) fn cgroup_of(&self, pid: u32, controller: &str) -> Option<PathBuf> {
        let wanted = if self.is_first_version { controller } else { "" };
        fs::read_to_string(format!("/proc/{pid}/cgroup")).ok()?.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == wanted).then(|| path.into())
        })
    }
}

/// The threads of the cgroup in this folder, and of those below it.
pub(crate) fn threads_below(folder: &Path) -> Vec<u32> {
    let list = ["cgroup.threads", "tasks"].iter().find_map(|name| fs::read_to_string(folder.join(name)).ok());
    let mut tids: Vec<u32> = list.unwrap_or_default().lines().filter_map(|tid| tid.parse().ok()).collect();
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let children = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    tids.extend(children.flat_map(|child| threads_below(&child.path())));
    tids
}
