//! What is missing from a dump, and why. The command line has the words.

use std::collections::BTreeMap;

use foldhash::HashMap;
use prof_runtimes::{TaskKind, Unlisted};

use super::{DumpedTasks, ThreadState};
use crate::BpfObstacle;
use crate::source::sleepers::Sleepers;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DumpNotice {
    /// The threads that run could not be sampled.
    RunningUnread {
        error: String,
    },
    /// This user may not trace some threads.
    ClosedThreads,
    WithoutBpf {
        threads: WhichThreads,
        obstacle: BpfObstacle,
    },
    /// The processes have their ids and names.
    UnlistedTasks {
        kind: TaskKind,
        why: Unlisted,
        processes: Vec<(u32, String)>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhichThreads {
    All,
    Waiting,
    Running,
}

pub(super) fn of_threads(
    sleepers: &Sleepers,
    obstacle_to_running: Option<&BpfObstacle>,
    states: &HashMap<u32, ThreadState>,
) -> impl Iterator<Item = DumpNotice> {
    let is_closed = |seen: &ThreadState| seen.sample.is_none() && !matches!(seen.status.state, 'R' | 'Z' | 'X');
    let closed = (sleepers.obstacle().is_some() && states.values().any(is_closed)).then_some(DumpNotice::ClosedThreads);
    let lacks = match (sleepers.obstacle(), obstacle_to_running) {
        (Some(_), None) if sleepers.proc_will_do() => None,
        (Some(obstacle @ BpfObstacle::OldKernel { .. }), None) => Some((WhichThreads::Waiting, obstacle)),
        (Some(obstacle), _) => Some((WhichThreads::All, obstacle)),
        (None, obstacle) => obstacle.map(|obstacle| (WhichThreads::Running, obstacle)),
    };
    let lacks = lacks.map(|(threads, obstacle)| DumpNotice::WithoutBpf { threads, obstacle: obstacle.clone() });
    closed.into_iter().chain(lacks)
}

/// Processes that lack the same for the same reason share a notice.
pub(super) fn of_tasks(all: &[DumpedTasks]) -> impl Iterator<Item = DumpNotice> {
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for DumpedTasks { pid, process, list } in all {
        if let Some(why) = &list.unlisted {
            alike.entry((list.kind, why.clone())).or_default().push((*pid, process.clone()));
        }
    }
    alike.into_iter().map(|((kind, why), processes)| DumpNotice::UnlistedTasks { kind, why, processes })
}
