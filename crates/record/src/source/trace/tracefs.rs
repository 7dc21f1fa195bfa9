//! The kernel's tracing file system, reached without changing anybody's mounts.

use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;

use rustix::fs::{CWD, Mode, OFlags, openat};
use rustix::mount::{FsMountFlags, FsOpenFlags, MountAttrFlags, fsconfig_create, fsmount, fsopen};

pub(crate) struct Tracefs(OwnedFd);

impl Tracefs {
    /// The error is a clause with its fix.
    pub(crate) fn open() -> Result<Self, String> {
        let root = openat(CWD, "/sys/kernel/tracing", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        if let Some(mounted) = root.ok().map(Self).filter(|root| root.file("events", OFlags::DIRECTORY).is_ok()) {
            return Ok(mounted);
        }
        Self::mount_nowhere().map_err(|error| match error {
            rustix::io::Errno::NODEV => "this kernel has no tracefs. Boot one built with CONFIG_FTRACE".to_owned(),
            rustix::io::Errno::NOSYS => "tracefs is not mounted. Mount it at /sys/kernel/tracing".to_owned(),
            _ => "this user may neither read /sys/kernel/tracing nor mount tracefs. Use sudo; in a container, add \
                  --cap-add SYS_ADMIN"
                .to_owned(),
        })
    }

    /// A mount that is attached to no folder, and ends with its descriptor.
    fn mount_nowhere() -> rustix::io::Result<Self> {
        let context = fsopen("tracefs", FsOpenFlags::FSOPEN_CLOEXEC)?;
        fsconfig_create(&context)?;
        fsmount(&context, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::empty()).map(Self)
    }

    /// Of `group:event`.
    pub(crate) fn id(&self, name: &str) -> Option<u64> {
        let (group, event) = name.split_once(':')?;
        self.read(&format!("events/{group}/{event}/id"))?.trim().parse().ok()
    }

    /// Sorted.
    pub(crate) fn tracepoints(&self) -> Vec<String> {
        let listing = self.read("available_events").unwrap_or_default();
        let others = listing.lines().filter(|name| !name.starts_with(super::probes::GROUP_PREFIX));
        let mut names: Vec<String> = others.map(str::to_owned).collect();
        names.sort_unstable();
        names
    }

    pub(super) fn defined_probes(&self) -> String {
        self.read("uprobe_events").unwrap_or_default()
    }

    /// How often the probes whose names start so have been hit, by any task.
    pub(super) fn hits(&self, prefix: &str) -> u64 {
        let of_line = |line: &str| {
            let mut words = line.split_whitespace().rev();
            let (count, name) = words.next().zip(words.next())?;
            count.parse::<u64>().ok().filter(|_| name.starts_with(prefix))
        };
        self.read("uprobe_profile").unwrap_or_default().lines().filter_map(of_line).sum()
    }

    /// Never truncated: that would remove everybody's probes.
    pub(super) fn probe_definitions(&self) -> io::Result<File> {
        self.file("uprobe_events", OFlags::WRONLY | OFlags::APPEND)
    }

    fn read(&self, path: &str) -> Option<String> {
        io::read_to_string(self.file(path, OFlags::RDONLY).ok()?).ok()
    }

    fn file(&self, path: &str, flags: OFlags) -> io::Result<File> {
        Ok(openat(&self.0, path, flags | OFlags::CLOEXEC, Mode::empty())?.into())
    }
}
