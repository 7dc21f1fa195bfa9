//! Before Linux 5.11, maps and programs count against `ulimit -l`, even root's.

use std::error::Error;
use std::sync::{LazyLock, Mutex};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::kernel::Kernel;
use super::obstacle::{BpfObstacle, behind};

/// Lifts the limit only while `create` runs, so that a command of ours does not inherit that.
pub(super) fn with_locked_memory<T, E: Error + 'static>(
    create: impl FnOnce() -> Result<T, E>,
) -> Result<T, BpfObstacle> {
    static IS_COUNTED: LazyLock<bool> =
        LazyLock::new(|| Kernel::running().version().is_some_and(|version| version < (5, 11, 0)));
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    if !*IS_COUNTED {
        return create().map_err(behind);
    }
    let (_turn, limit) = (ONE_AT_A_TIME.lock(), getrlimit(Resource::Memlock));
    let set = |most| setrlimit(Resource::Memlock, Rlimit { current: most, maximum: most });
    let is_lifted = set(None).is_ok();
    if !is_lifted {
        let _ = set(limit.maximum);
    }
    let created = create();
    // Lowering a limit cannot fail.
    let _ = setrlimit(Resource::Memlock, limit);
    created.map_err(|error| match behind(error) {
        // The kernel gives the same errno for both.
        BpfObstacle::Policy if !is_lifted => BpfObstacle::LockedMemory,
        other => other,
    })
}
