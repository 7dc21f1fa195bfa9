//! The paths of cgroups by the ids that samples carry, so that a process need not live until prof has read its sample.

use std::fs;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::Path;

use foldhash::HashMap;

use super::cgroup::{Hierarchy, children};

/// Past it, the table is made anew from the cgroups that still exist.
const MOST_CGROUPS: usize = 1 << 16;

pub(crate) struct CgroupNames {
    hierarchy: Hierarchy,
    paths: HashMap<u64, String>,
    has_listed: bool,
}

impl CgroupNames {
    /// The kernel's records spell paths for its first namespace. With the first version of cgroups, an id is that of a
    /// hierarchy which systemd does not use.
    pub(crate) fn here() -> Option<Self> {
        const FIRST_NAMESPACE: u64 = 0xefff_fffb;
        let is_in_first = fs::metadata("/proc/self/ns/cgroup").is_ok_and(|it| it.ino() == FIRST_NAMESPACE);
        let hierarchy = Hierarchy::with("perf_event").filter(|it| is_in_first && !it.is_first_version)?;
        (hierarchy.top == Path::new("/")).then(|| Self { hierarchy, paths: HashMap::default(), has_listed: false })
    }

    /// With those that exist now, which may be gone when their first samples are read.
    pub(crate) fn with_existing(mut self) -> Self {
        self.list_all();
        self
    }

    pub(crate) fn add(&mut self, id: u64, path: &str) {
        if self.paths.len() >= MOST_CGROUPS {
            (self.paths, self.has_listed) = Default::default();
        }
        self.paths.insert(id, path.to_owned());
    }

    /// Gives nothing for the root, since another hierarchy may say more.
    pub(crate) fn path(&mut self, id: u64) -> Option<&str> {
        const ROOT: u64 = 1;
        if id != ROOT && !self.paths.contains_key(&id) && !self.has_listed {
            self.list_all();
        }
        self.paths.get(&id).map(String::as_str)
    }

    fn list_all(&mut self) {
        self.has_listed = true;
        self.list(&self.hierarchy.root.clone(), "");
    }

    /// A cgroup's id is the inode of its folder.
    fn list(&mut self, folder: &Path, path: &str) {
        for child in children(folder) {
            let path = format!("{path}/{}", child.file_name().to_string_lossy());
            self.list(&child.path(), &path);
            self.paths.insert(child.ino(), path);
        }
    }
}
