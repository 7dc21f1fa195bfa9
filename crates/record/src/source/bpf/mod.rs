//! Our BPF programs, which read what perf's records do not hold.
//!
//! Their source is in `programs/`, beside the objects that `cargo xtask bpf` compiles from it. They are attached
//! through descriptors alone, so they end with prof however it ends.

mod hazard;
mod kernel;
mod locked_memory;
mod object;
mod obstacle;
mod scheduler;
mod stack_copier;
mod task_reader;
mod variants;

use std::os::unix::fs::MetadataExt;

use aya::programs::ProgramType;
use aya::sys::{BpfHelper, is_helper_supported};
use aya::{Ebpf, EbpfLoader, VerifierLogLevel};
use locked_memory::with_locked_memory;
pub(crate) use object::{BpfOutputs, as_file, load_probe, take_map};
pub(crate) use obstacle::behind;
pub use obstacle::{BpfObstacle, bpf_obstacle};
pub(crate) use scheduler::{OpenWait, Scheduler, Targets, Tracing};
pub(crate) use stack_copier::{PendingCopy, StackCopier, Trigger};
pub(crate) use task_reader::TaskReader;

/// Creates an object's maps and sets its constants. Each of its programs is then loaded when it is needed.
pub(crate) fn load(object: &[u8], constants: &[(&str, u32)]) -> Result<Ebpf, BpfObstacle> {
    obstacle::plain().map_or(Ok(()), Err)?;
    let pid_namespace = std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino() as u32);
    let try_helper = || is_helper_supported(ProgramType::PerfEvent, BpfHelper::BPF_FUNC_task_pt_regs);
    let has_task_helpers = u32::from(with_locked_memory(try_helper)?);
    let mut loader = EbpfLoader::new();
    loader.verifier_log_level(VerifierLogLevel::DEBUG).override_global("own_pid_namespace", &pid_namespace, false);
    loader.override_global("has_task_helpers", &has_task_helpers, true);
    for (name, value) in constants {
        loader.override_global(name, value, true);
    }
    with_locked_memory(|| loader.load(object))
}
