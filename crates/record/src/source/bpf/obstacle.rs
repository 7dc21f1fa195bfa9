//! Why the kernel will not run our BPF programs.

use std::error::Error;
use std::path::Path;
use std::{fs, io};

use aya::util::KernelVersion;
use rustix::thread::CapabilitySet;

use crate::machine;

/// Each says its cause and its fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BpfObstacle {
    #[error(
        "prof lacks the capabilities CAP_BPF and CAP_PERFMON.\n\
         Run it with sudo, or grant both; in a container, docker run --cap-add BPF --cap-add PERFMON"
    )]
    Privilege,
    #[error("Linux {release} is too old for prof's BPF programs.\nBoot Linux 6.1 or later")]
    OldKernel { release: String },
    #[error(
        "the kernel does not describe its types in /sys/kernel/btf/vmlinux.\n\
         Mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF"
    )]
    NoBtf,
    #[error(
        "the kernel is locked down for confidentiality, which forbids BPF to read its memory.\n\
         Boot with lockdown=integrity"
    )]
    Lockdown,
    #[error(
        "a seccomp filter or a security module forbids BPF.\n\
         In a systemd unit, add SystemCallFilter=bpf; otherwise look for the denial in `dmesg` or the audit log"
    )]
    Policy,
    #[error("the kernel rejects prof's BPF program: {reason}.\nPlease report that, with the output of `uname -a`")]
    Rejected { reason: String },
}

/// What stands in the way of BPF here, as far as that shows without loading a program.
pub fn bpf_obstacle() -> Option<BpfObstacle> {
    if is_old() { Some(BpfObstacle::OldKernel { release: machine::kernel_release() }) } else { plain() }
}

/// What no kernel gets past. An old one may have had the helpers added, so it is given a try.
pub(super) fn plain() -> Option<BpfObstacle> {
    let lockdown = fs::read_to_string("/sys/kernel/security/lockdown").unwrap_or_default();
    let holds = |one| machine::holds(one | CapabilitySet::SYS_ADMIN);
    if !Path::new("/sys/kernel/btf/vmlinux").exists() {
        Some(BpfObstacle::NoBtf)
    } else if lockdown.contains("[confidentiality]") {
        Some(BpfObstacle::Lockdown)
    } else {
        (!holds(CapabilitySet::BPF) || !holds(CapabilitySet::PERFMON)).then_some(BpfObstacle::Privilege)
    }
}

pub(crate) fn behind(error: impl Error + 'static) -> BpfObstacle {
    let causes = || std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
    let errno = causes().find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    let text = error.to_string();
    // The verifier's log ends with its objection and a line of statistics.
    let reason = text.lines().rfind(|line| !line.is_empty() && !line.starts_with("processed ")).unwrap_or_default();
    match errno {
        // Lockdown hides this helper, and securityfs need not be mounted to say so.
        _ if reason.contains("bpf_probe_read_kernel") => BpfObstacle::Lockdown,
        _ if is_old() => BpfObstacle::OldKernel { release: machine::kernel_release() },
        Some(libc::EPERM | libc::ENOSYS) => BpfObstacle::Policy,
        Some(libc::EACCES) if !text.contains("processed ") => BpfObstacle::Policy,
        _ => BpfObstacle::Rejected { reason: reason.to_owned() },
    }
}

fn is_old() -> bool {
    KernelVersion::current().is_ok_and(|version| version < KernelVersion::new(6, 1, 0))
}
