//! Our BPF programs, which read what perf's records do not hold.
//!
//! Their source is in `programs/`, beside the objects that `cargo xtask bpf` compiles from it. They are attached
//! through descriptors alone, so they end with prof however it ends.

mod hazard;
mod kernel;
mod object;
mod obstacle;
mod scheduler;
mod stack_copier;
mod task_reader;

use std::os::unix::fs::MetadataExt;

use aya::{Ebpf, EbpfLoader, VerifierLogLevel};
pub(crate) use object::{Outlets, load_probe, take_map};
pub(crate) use obstacle::behind;
pub use obstacle::{BpfObstacle, bpf_obstacle};
pub(crate) use scheduler::{Audience, OpenWait, Scheduler, Standing};
pub(crate) use stack_copier::{Arrivals, StackCopier, Trigger};
pub(crate) use task_reader::TaskReader;

/// Creates an object's maps and sets its constants. Each of its programs is then loaded when it is needed.
pub(crate) fn load(object: &[u8], constants: &[(&str, u32)]) -> Result<Ebpf, BpfObstacle> {
    obstacle::plain().map_or(Ok(()), Err)?;
    let pid_namespace = std::fs::metadata("/proc/self/ns/pid").map_or(0, |namespace| namespace.ino() as u32);
    let mut loader = EbpfLoader::new();
    loader.verifier_log_level(VerifierLogLevel::DEBUG).override_global("own_pid_namespace", &pid_namespace, false);
    for (name, value) in constants {
        loader.override_global(name, value, true);
    }
    loader.load(object).map_err(obstacle::behind)
}
