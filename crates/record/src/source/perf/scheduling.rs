//! Sets the scheduler's BPF programs up for a target.

use std::os::unix::fs::MetadataExt;

use prof_model::CallGraph;

use super::scope::{Scope, Tasks, threads_of};
use crate::source::bpf::{Scheduler, Targets, Tracing};
use crate::{Error, Options};

/// Without them `--wall` goes on, and the verdict tells what that hides.
pub(super) fn load(options: &Options, scope: &Scope, dump_size: u32) -> Result<Option<Scheduler>, Error> {
    if options.wakers && (options.cpus.is_some() || !options.further_events.is_empty()) {
        return Err(Error::WakersNotAlone);
    }
    if !options.wall || options.cpus.is_some() {
        return Ok(None);
    }
    let targets = match &scope.tasks {
        Tasks::Children | Tasks::Listed { .. } => Targets::Listed,
        Tasks::All => Targets::All,
        Tasks::Cgroup(folder, _) => Targets::Cgroup(folder.metadata().map_err(Error::during("read the cgroup"))?.ino()),
    };
    let is_full = matches!(options.call_graph, CallGraph::Full { .. });
    // Wakers need every wait on its own, and larger stacks are left to perf.
    let takes_over = !options.wakers && !is_full && dump_size <= Scheduler::LARGEST_DUMP;
    let dump_size = if is_full { Scheduler::LARGEST_DUMP } else { dump_size };
    match Scheduler::load(targets, dump_size, takes_over, options.wakers) {
        Err(obstacle) if options.wakers => Err(Error::NoBpfForWakers(obstacle)),
        loaded => Ok(loaded.ok().filter(|scheduler| follow(scheduler, &scope.tasks).is_ok())),
    }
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
