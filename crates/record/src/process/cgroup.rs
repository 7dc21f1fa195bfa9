//! Where cgroups are in the file system.

use std::fs;
use std::path::{Component, Path, PathBuf};

pub(crate) struct Hierarchy {
    pub root: PathBuf,
    pub is_first_version: bool,
    /// The cgroup that is mounted at `root`. In a container it is the container's own.
    top: PathBuf,
}

impl Hierarchy {
    pub(crate) fn with(controller: &str) -> Option<Self> {
        Self::among(&fs::read_to_string("/proc/self/mountinfo").ok()?, controller)
    }

    /// A controller belongs to the second version unless a hierarchy of the first has taken it.
    fn among(mounts: &str, controller: &str) -> Option<Self> {
        let candidates = mounts.lines().filter_map(|line| {
            let (mount, file_system) = line.split_once(" - ")?;
            let is_first_version = match file_system.split(' ').collect::<Vec<_>>()[..] {
                ["cgroup", _, flags] if flags.split(',').any(|flag| flag == controller) => true,
                ["cgroup2", ..] => false,
                _ => return None,
            };
            let mut paths = mount.split(' ').skip(3).map(PathBuf::from);
            Some(Self { top: paths.next()?, root: paths.next()?, is_first_version })
        });
        // A later mount at the same place hides the earlier one.
        let replaces =
            |next: &Self, kept: &Self| next.root == kept.root || next.is_first_version && !kept.is_first_version;
        candidates.reduce(|kept, next| if replaces(&next, &kept) { next } else { kept })
    }

    /// A cgroup and those above it, as far as they are mounted here, each with its folder.
    ///
    /// A container that sees the host's processes does not see their cgroups. It has them as `/../name`, or by paths
    /// that its mount does not reach.
    pub(crate) fn lineage(&self, cgroup: &Path) -> impl Iterator<Item = (PathBuf, PathBuf)> {
        let is_below = |rest: &&Path| !rest.components().any(|part| part == Component::ParentDir);
        let rests = cgroup.strip_prefix(&self.top).ok().filter(is_below).into_iter().flat_map(Path::ancestors);
        rests.map(|rest| (self.top.iter().chain(rest).collect(), self.root.join(rest)))
    }

    /// As our cgroup namespace names it, starting with a slash.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cgroups_that_are_mounted_here_have_folders() {
        let folders = |top: &str, cgroup: &str| {
            let mounts =
                format!("1 0 0:1 /hidden /cg rw - cgroup2 none rw\n2 1 0:1 {top} /cg rw shared:1 - cgroup2 none rw");
            let hierarchy = Hierarchy::among(&mounts, "cpu").unwrap();
            Vec::from_iter(hierarchy.lineage(Path::new(cgroup)).map(|(_, folder)| folder.display().to_string()))
        };
        assert_eq!(folders("/", "/a/b"), ["/cg/a/b", "/cg/a", "/cg/"]);
        assert_eq!(folders("/docker/own", "/docker/own/a"), ["/cg/a", "/cg/"]);
        assert_eq!(folders("/..", "/../other"), ["/cg/other", "/cg/"]);
        for (top, cgroup) in [("/", "/../other"), ("/", "/.."), ("/docker/own", "/docker/other"), ("/docker/own", "/")]
        {
            assert!(folders(top, cgroup).is_empty(), "{cgroup} under {top}");
        }
    }
}
