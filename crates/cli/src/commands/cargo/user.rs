//! Under sudo, only sampling needs root. Root has no toolchain, and would leave a `target` that its owner cannot write.

use std::env;
use std::ffi::{CStr, OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::ptr::NonNull;

use crate::sudo;

pub(super) struct SudoUser {
    uid: u32,
    gid: u32,
    home: Option<PathBuf>,
}

impl SudoUser {
    /// In a folder of root's, as after `sudo -i`, the project is root's too.
    pub(super) fn who_owns_working_folder() -> Option<Self> {
        let (uid, gid) = (sudo::uid()?, sudo::gid()?);
        (std::fs::metadata(".").ok()?.uid() == uid).then(|| Self { uid, gid, home: home_of(uid) })
    }

    pub(super) fn runs(&self, command: &mut Command) {
        command.uid(self.uid).gid(self.gid);
        if let Some(name) = env::var_os("SUDO_USER") {
            command.env("USER", &name).env("LOGNAME", name);
        }
        if let Some(home) = &self.home {
            let cargo_home = env::var_os("CARGO_HOME").map_or_else(|| home.join(".cargo"), PathBuf::from);
            let path = [cargo_home.join("bin").into(), env::var_os("PATH").unwrap_or_default()];
            command.env("HOME", home).env("PATH", <[OsString]>::join(&path, OsStr::new(":")));
        }
    }
}

fn home_of(uid: u32) -> Option<PathBuf> {
    // SAFETY: prof has one thread so far, so the entry stays valid until it is copied. Each pointer is checked.
    let home = unsafe { CStr::from_ptr(NonNull::new(libc::getpwuid(uid).as_ref()?.pw_dir)?.as_ptr()) };
    Some(OsStr::from_bytes(home.to_bytes()).into())
}
