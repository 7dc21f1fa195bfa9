//! Sets the scheduler's BPF programs up for a target.

use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use prof_model::CallGraph;

use super::plan::{Plan, Role, Waits};
use super::scope::{Scope, Tasks, threads_of};
use crate::Error;
use crate::source::bpf::{Scheduler, Targets, Tracing};

/// Without them `--wall` goes on, and the verdict tells what that hides.
pub(super) fn load(plan: &mut Plan, scope: &Scope) -> Result<(), Error> {
    let (call_graph, dump_size) = (plan.call_graph(Role::TICKS), plan.dump_size(Role::TICKS));
    let Some(Waits { has_wakers, scheduler, waker_copier }) = &mut plan.waits else { return Ok(()) };
    let targets = match &scope.tasks {
        Tasks::Children | Tasks::Listed { .. } => Targets::Listed,
        Tasks::All => Targets::All,
        Tasks::Cgroup(folder, _) => Targets::Cgroup(folder.metadata().map_err(Error::during("read the cgroup"))?.ino()),
    };
    let is_full = matches!(call_graph, CallGraph::Full { .. });
    // Wakers need every wait on its own, and larger stacks are left to perf.
    let takes_over = !*has_wakers && !is_full && dump_size <= Scheduler::LARGEST_DUMP;
    let dump_size = if is_full { Scheduler::LARGEST_DUMP } else { dump_size };
    *scheduler = match Scheduler::load(targets, dump_size, takes_over, *has_wakers, waker_copier.as_deref()) {
        Err(obstacle) if *has_wakers => return Err(Error::NoBpfForWakers(obstacle)),
        loaded => loaded.ok().filter(|scheduler| follow(scheduler, &scope.tasks).is_ok()).map(Arc::new),
    };
    Ok(())
}

fn follow(scheduler: &Scheduler, tasks: &Tasks) -> std::io::Result<()> {
    match tasks {
        Tasks::Children => scheduler.follow(rustix::thread::gettid().as_raw_pid() as u32, Tracing::Launcher),
        Tasks::Listed { whole, single, .. } => {
            single.iter().try_for_each(|&tid| scheduler.follow(tid, Tracing::Alone))?;
            // A thread may start another before its own turn.
            (0..2).flat_map(|_| threads_of(whole)).try_for_each(|tid| scheduler.follow(tid, Tracing::WithChildren))
        }
        Tasks::All | Tasks::Cgroup(..) => Ok(()),
    }
}
