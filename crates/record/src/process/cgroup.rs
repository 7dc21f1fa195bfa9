//! Where cgroups are in the file system.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, Path, PathBuf};

pub(crate) struct Hierarchy {
    pub root: PathBuf,
    pub is_first_version: bool,
    /// The cgroup that is mounted at `root`. In a container it is the container's own.
    pub(super) top: PathBuf,
}

impl Hierarchy {
    pub(crate) fn with(controller: &str) -> Option<Self> {
        Self::among(&fs::read("/proc/self/mountinfo").ok()?, controller)
    }

    /// A controller belongs to the second version unless a hierarchy of the first has taken it.
    fn among(mounts: &[u8], controller: &str) -> Option<Self> {
        let candidates = split(mounts, b'\n').filter_map(|line| {
            let file_system: Vec<&[u8]> = split(line, b' ').skip_while(|&field| field != b"-").collect();
            let is_first_version = match file_system[..] {
                [_, b"cgroup", _, flags] if split(flags, b',').any(|flag| flag == controller.as_bytes()) => true,
                [_, b"cgroup2", ..] => false,
                _ => return None,
            };
            let mut paths = split(line, b' ').skip(3).map(unescape);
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
        split(&fs::read(format!("/proc/{pid}/cgroup")).ok()?, b'\n').find_map(|line| {
            let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
            let (controllers, path) = (fields.next()?, fields.next()?);
            split(controllers, b',').any(|name| name == wanted.as_bytes()).then(|| OsStr::from_bytes(path).into())
        })
    }
}

/// These files are read as bytes, since any user's mount or cgroup may have a name that is not UTF-8.
fn split(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    text.split(move |&byte| byte == separator)
}

/// In `mountinfo`, white space and the backslash are written as three octal digits, as in `\040`.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = split(field, b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.extend(str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 8).ok()));
        path.extend(rest);
    }
    OsString::from_vec(path).into()
}

/// The outermost cgroups below a folder that are a systemd unit of this name, or a container whose id starts so.
pub(crate) fn called(name: &str, folder: &Path) -> Vec<PathBuf> {
    /// A container's id has 64 digits, and `docker ps` shows 12.
    const SHORTEST_ID: usize = 4;
    let is_id = |word: &str| word.len() >= 32 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_meant = |own: &str| {
        let is_container = name.len() >= SHORTEST_ID
            && !own.contains("conmon")
            && own.split(['-', '.', ':']).any(|word| is_id(word) && word.starts_with(name));
        is_container || own.strip_prefix(name).is_some_and(|rest| ["", ".service", ".scope"].contains(&rest))
    };
    let search = |child: fs::DirEntry| {
        if is_meant(&child.file_name().to_string_lossy()) { vec![child.path()] } else { called(name, &child.path()) }
    };
    children(folder).flat_map(search).collect()
}

pub(super) fn children(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
}

/// The threads of the cgroup in this folder, and of those below it.
pub(crate) fn threads_below(folder: &Path) -> Vec<u32> {
    let list = ["cgroup.threads", "tasks"].iter().find_map(|name| fs::read_to_string(folder.join(name)).ok());
    let mut tids: Vec<u32> = list.unwrap_or_default().lines().filter_map(|tid| tid.parse().ok()).collect();
    tids.extend(children(folder).flat_map(|child| threads_below(&child.path())));
    tids
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mount_may_have_any_name() {
        let mounts =
            b"1 0 0:1 / /caf\xe9 rw - tmpfs none rw\n2 1 0:2 /a\\134x2db /my\\040cgroups rw - cgroup2 none rw\n";
        let Hierarchy { top, root, .. } = Hierarchy::among(mounts, "cpu").unwrap();
        assert_eq!((top.to_str(), root.to_str()), (Some(r"/a\x2db"), Some("/my cgroups")));
    }

    #[test]
    fn only_cgroups_that_are_mounted_here_have_folders() {
        let folders = |top: &str, cgroup: &str| {
            let mounts =
                format!("1 0 0:1 /hidden /cg rw - cgroup2 none rw\n2 1 0:1 {top} /cg rw shared:1 - cgroup2 none rw");
            let hierarchy = Hierarchy::among(mounts.as_bytes(), "cpu").unwrap();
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
