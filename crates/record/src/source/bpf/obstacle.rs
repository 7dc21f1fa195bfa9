//! Why the kernel will not run our BPF programs.

use std::error::Error;
use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use aya::programs::ProgramType;
use aya::sys::{BpfHelper, is_helper_supported};
use prof_model::CallGraph;
use rustix::thread::CapabilitySet;

use super::hazard::Hazard;
use super::kernel::Kernel;
use super::{StackCopier, Trigger};
use crate::machine;

/// The first version of Linux that has all that most of the programs need.
const OLDEST_KERNEL: (u32, u32) = (5, 10);

/// Each says its cause and its fix.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BpfObstacle {
    #[error(
        "prof lacks the capabilities CAP_BPF and CAP_PERFMON.\n\
         Run it with sudo, or grant both; in a container, docker run --cap-add BPF --cap-add PERFMON"
    )]
    Privilege,
    #[error("Linux {release} is too old for this BPF program.\nBoot Linux {}.{} or later", needed.0, needed.1)]
    OldKernel { release: String, needed: (u32, u32) },
    #[error("Linux {version} has a fault by which this BPF program could {harm} the machine.\n{fix}")]
    FaultyKernel { version: String, harm: &'static str, fix: &'static str },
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
    #[error(
        "this kernel counts BPF's memory against `ulimit -l`, which prof may not raise.\n\
         Use sudo; in a systemd unit, LimitMEMLOCK=infinity; in a container, docker run --ulimit memlock=-1"
    )]
    LockedMemory,
    #[error("the kernel rejects prof's BPF program: {reason}.\nPlease report that, with the output of `uname -a`")]
    Rejected { reason: String },
}

impl BpfObstacle {
    /// Blames a rejection on the kernel's age, if it is older than `needed`. The number alone refuses nothing, since
    /// distributions add newer helpers to old kernels.
    pub(crate) fn on_kernel_before(self, needed: (u32, u32)) -> Self {
        let kernel = Kernel::running();
        let is_old = kernel.version().is_some_and(|(major, minor, _)| (major, minor) < needed);
        match self {
            Self::Rejected { .. } | Self::OldKernel { .. } if is_old => {
                Self::OldKernel { release: kernel.release, needed }
            }
            other => other,
        }
    }
}

/// What stands in the way of `--call-graph full` here. Nothing is attached to find out.
pub fn bpf_obstacle() -> Option<BpfObstacle> {
    static TRIED: LazyLock<Option<BpfObstacle>> = LazyLock::new(|| {
        // Loading the real program takes a tenth of a second, which advice should not add to each recording.
        if is_plainly_allowed() { None } else { StackCopier::load(CallGraph::LARGEST_COPY, &[Trigger::Tick]).err() }
    });
    TRIED.clone()
}

/// Tries a helper that is newer than all that the program needs, and the one that lockdown hides.
fn is_plainly_allowed() -> bool {
    let is_offered = |helper| is_helper_supported(ProgramType::PerfEvent, helper).unwrap_or(false);
    plain().is_none()
        && Hazard::ReadInInterrupt.rule_out().is_ok()
        && [BpfHelper::BPF_FUNC_task_pt_regs, BpfHelper::BPF_FUNC_probe_read_kernel].into_iter().all(is_offered)
}

/// What shows without loading a program.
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
        Some(libc::EPERM | libc::ENOSYS) => BpfObstacle::Policy,
        Some(libc::EACCES) if !text.contains("processed ") => BpfObstacle::Policy,
        _ => BpfObstacle::Rejected { reason: reason.to_owned() }.on_kernel_before(OLDEST_KERNEL),
    }
}
