//! Why a recording cannot start.

use std::io;
use std::path::PathBuf;

use crate::process::cgroup::Hierarchy;
use crate::{BpfObstacle, Refusal};

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("--call-graph full needs BPF, and {0}.\nWithout BPF, --call-graph dwarf,65528 goes deepest")]
    NoBpf(BpfObstacle),
    #[error("cannot sample {event}: {problem}")]
    #[non_exhaustive]
    Untraceable { event: String, problem: String },
    #[error("--wakers needs BPF, and {0}.\nWithout it, --wall still shows the waits")]
    NoBpfForWakers(BpfObstacle),
    #[error("there is no process or thread {0}; find its id with pgrep or ps")]
    NoSuchTask(u32),
    #[error("no process is called {name}. The nearest: {}", nearest.join(", "))]
    NoSuchName { name: String, nearest: Vec<String> },
    #[error("user {0} runs no process; `ps -eo user,comm` shows who does")]
    NoProcessOfUser(u32),
    #[error("{} stands for several cgroups; give one of: {}", name.display(), found.join(", "))]
    AmbiguousCgroup { name: PathBuf, found: Vec<String> },
    #[error("there is no cgroup {}{}", .0.display(), where_cgroups_are_named())]
    NoSuchCgroup(PathBuf),
    #[error("none of the CPUs asked for is online; /sys/devices/system/cpu/online lists those that are")]
    NoCpu,
    #[error(
        "{threads} threads on {cpus} CPUs need about {needed} file descriptors, and the limit is {limit}; \
         raise it with `ulimit -n {needed}`, or sample with -a or -G, which need few"
    )]
    TooFewDescriptors { threads: usize, cpus: usize, needed: u64, limit: u64 },
    #[error(
        "the kernel will not lock enough memory for even the smallest sample buffers; raise the limit with \
         `ulimit -l {needed_kib}`, use a smaller dump, or end other profilers of this user"
    )]
    TooLittleLockedMemory { needed_kib: u64 },
    #[error("cannot {action}")]
    System { action: &'static str, source: io::Error },
}

impl Error {
    pub(crate) fn during<E: Into<io::Error>>(action: &'static str) -> impl FnOnce(E) -> Self {
        move |source| Self::System { action, source: source.into() }
    }
}

fn where_cgroups_are_named() -> String {
    let Some(Hierarchy { root, is_first_version, .. }) = Hierarchy::with("perf_event") else {
        return ": no cgroup file system with the perf_event controller is mounted".to_owned();
    };
    let line = if is_first_version { "perf_event" } else { "0::" };
    format!(
        " in {}, the hierarchy that perf events follow; the line of /proc/PID/cgroup with `{line}` names the cgroup \
         that a process has there",
        root.display()
    )
}
