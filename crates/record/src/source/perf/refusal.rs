//! Tells apart the reasons for which `perf_event_open` fails with the same few errnos.

use std::{fs, io};

use rustix::thread::CapabilitySet;

use super::plan::{Plan, Role};
use super::scope::{Scope, Tasks};
use crate::event::Counted;
use crate::process::StatusFile;
use crate::{Error, Event, machine};

const GRANT: &str = "run prof with sudo, or grant it the capabilities: \
                     sudo setcap cap_perfmon,cap_sys_ptrace,cap_syslog,cap_ipc_lock+ep \"$(command -v prof)\"";

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error(
        "the kernel refuses: kernel.perf_event_paranoid is {level}, and {wish} needs {needed} or less.\n\
         Run `sudo sysctl kernel.perf_event_paranoid={needed}`, {}",
        if *level > 2 { "or run prof with sudo: at this level CAP_PERFMON is not enough" } else { GRANT }
    )]
    Paranoid { level: i32, needed: i32, wish: &'static str },
    #[error(
        "the kernel refuses: prof runs as root but without the capability CAP_PERFMON, as in a container, and \
         kernel.perf_event_paranoid is {level}.\n\
         Add it (docker run --cap-add PERFMON --cap-add SYS_PTRACE), or run prof on the host"
    )]
    MissingCapability { level: i32 },
    #[error(
        "the kernel refuses: process {pid} belongs to another user or is not dumpable, and prof has neither \
         CAP_PERFMON nor CAP_SYS_PTRACE.\nBecome that user, {GRANT}"
    )]
    ForeignProcess { pid: u32 },
    #[error(
        "the kernel refuses: a seccomp filter blocks perf_event_open.\n\
         In a container, add the capability that unblocks it (docker run --cap-add PERFMON), or run prof on the \
         host. In a systemd unit, add SystemCallFilter=perf_event_open"
    )]
    Seccomp,
    #[error(
        "the kernel refuses by a hardening policy of its own: kernel.perf_event_paranoid is {level}, which would \
         allow this, so changing it will not help.\nInstead, {GRANT}"
    )]
    HardenedKernel { level: i32 },
    #[error(
        "the kernel refuses although prof has CAP_PERFMON or CAP_SYS_ADMIN: a security module or the kernel's own \
         policy forbids it.\nTry sudo; failing that, look for the denial in `dmesg` or the audit log"
    )]
    SecurityPolicy,
    #[error(
        "this machine cannot sample {event}: it has no PMU, as is usual in a virtual machine, or none that counts \
         this.\nLeave out -e to sample cpu-clock, which always works"
    )]
    NoPmu { event: String },
    #[error("the kernel refuses: it has no perf events.\nBoot one built with CONFIG_PERF_EVENTS; gVisor has none")]
    NoPerfEvents,
}

pub(super) fn explain(error: io::Error, plan: &Plan, role: Role, scope: &Scope) -> Error {
    let event = plan.events.get(role.track()).map(|sampling| sampling.event.clone()).unwrap_or_default();
    let is_hardware = matches!(event.counter, Counted::Hardware(_));
    let refusal = match error.raw_os_error().unwrap_or(0) {
        libc::EACCES | libc::EPERM | libc::ENOSYS if is_filtered() => Refusal::Seccomp,
        libc::ENOSYS => Refusal::NoPerfEvents,
        libc::EACCES | libc::EPERM => denial(plan, &event, scope),
        libc::ENOENT | libc::ENODEV | libc::EOPNOTSUPP | libc::EINVAL if is_hardware => {
            Refusal::NoPmu { event: event.to_string() }
        }
        _ => return Error::System { action: "open a perf event; `prof doctor` may say more", source: error },
    };
    refusal.into()
}

fn denial(plan: &Plan, event: &Event, scope: &Scope) -> Refusal {
    let level = machine::paranoid_level().unwrap_or(2);
    let (needed, wish) = match scope.tasks {
        Tasks::All | Tasks::Cgroup(..) => (0, "sampling every process"),
        _ if plan.waits.is_some() => (1, "sampling context switches"),
        _ if event.needs_kernel() => (1, "sampling in the kernel"),
        _ => (2, "sampling your own programs"),
    };
    // The kernel checks this as it checks `ptrace`.
    let is_foreign = |pid: &&u32| {
        fs::metadata(format!("/proc/{pid}/root")).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    };
    let foreign = if let Tasks::Listed { owners, .. } = &scope.tasks { owners.iter().find(is_foreign) } else { None };
    match foreign {
        _ if machine::holds(CapabilitySet::SYS_ADMIN) => Refusal::SecurityPolicy,
        // The levels that Debian and Ubuntu add yield only to CAP_SYS_ADMIN.
        _ if machine::holds(CapabilitySet::PERFMON) && level > 2 => {
            Refusal::Paranoid { level, needed: 2, wish: "sampling without CAP_SYS_ADMIN" }
        }
        _ if machine::holds(CapabilitySet::PERFMON) => Refusal::SecurityPolicy,
        _ if rustix::process::geteuid().is_root() => Refusal::MissingCapability { level },
        Some(&pid) => Refusal::ForeignProcess { pid },
        None if level > needed && !withholds_stacks() => Refusal::Paranoid { level, needed, wish },
        None => Refusal::HardenedKernel { level },
    }
}

/// Whether the kernel refuses even what the paranoid level allows: user-space stacks of our own.
fn withholds_stacks() -> bool {
    use perf_event_open::config::{CallChain, Cpu, Opts, Proc};
    let mut opts = Opts::default();
    (opts.exclude.kernel, opts.exclude.hv) = (true, true);
    opts.sample_format.call_chain =
        Some(CallChain { exclude_user: false, exclude_kernel: true, defer_user: false, max_stack_frames: 0 });
    let event = perf_event_open::event::sw::Software::CpuClock;
    machine::paranoid_level().is_some_and(|level| level <= 2)
        && perf_event_open::count::Counter::new(event, (Proc::CURRENT, Cpu::ALL), opts).is_err()
}

/// The kernel checks flags before permissions, so only a filter answers nonsense with anything but EINVAL.
fn is_filtered() -> bool {
    // SAFETY: the kernel rejects these flags before it reads any other argument, and a null pointer is only EFAULT.
    unsafe { libc::syscall(libc::SYS_perf_event_open, std::ptr::null::<u8>(), 0, -1, -1, libc::c_ulong::MAX) };
    io::Error::last_os_error().raw_os_error() != Some(libc::EINVAL)
        && StatusFile::read("self").and_then(|status| status.first::<u8>("Seccomp")).is_some_and(|mode| mode != 0)
}
