//! The user who ran prof under sudo, and who should own what it writes.

use std::fs::File;
use std::os::unix::fs::fchown;

pub(crate) fn uid() -> Option<u32> {
    id_in("SUDO_UID")
}

pub(crate) fn gid() -> Option<u32> {
    id_in("SUDO_GID")
}

pub(crate) fn give_to_user(file: &File) {
    if let Some(user) = uid() {
        // Some file systems have no owners, and there the file is still worth having.
        let _ = fchown(file, Some(user), gid());
    }
}

fn id_in(variable: &str) -> Option<u32> {
    std::env::var(variable).ok().filter(|_| rustix::process::geteuid().is_root())?.parse().ok()
}
