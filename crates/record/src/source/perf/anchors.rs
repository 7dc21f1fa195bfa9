//! Keeps probes in the processes that inherit them.
//!
//! To switch faster, the kernel lets two tasks with the same inherited events trade them. But a probe's event stays
//! bound to the task that it was made for, so when a child exits with its parent's, the parent loses its breakpoints.

use foldhash::{HashMap, HashSet};
use perf_event_open::config::{Cpu, Inherit, Opts, Proc};
use perf_event_open::count::Counter;
use perf_event_open::event::sw::Software;
use perf_event_open::event::tp::Tracepoint;
use prof_model::Notice;
use prof_pipeline::records::Change;

use super::scope::{Scope, Tasks, threads_of};
use crate::machine;

#[derive(Default)]
pub(super) struct Anchors {
    /// From Linux 6.12 on, tasks that inherit one of these do not trade.
    guards: Vec<Counter>,
    /// Before that, each new process gets these probes once more, in events that it cannot take with it.
    anchored: Vec<u64>,
    anchors: HashMap<u32, Vec<Counter>>,
}

impl Anchors {
    pub(super) fn new(scope: &Scope, probes: Vec<u64>, notices: &mut Vec<Notice>) -> Self {
        let tasks: Vec<Proc> = match &scope.tasks {
            _ if probes.is_empty() => Vec::new(),
            Tasks::Children => vec![Proc::CURRENT],
            Tasks::Listed { whole, .. } => threads_of(whole).into_iter().map(Proc).collect(),
            Tasks::All | Tasks::Cgroup(..) => Vec::new(),
        };
        let guards: Vec<Counter> = tasks.iter().copied().filter_map(guard).collect();
        if guards.is_empty() && !tasks.is_empty() {
            notices.push(Notice::ProbesMissFirstCalls);
            return Self { anchored: probes, ..Self::default() };
        }
        Self { guards, ..Self::default() }
    }

    /// For the threads of a process that joins the recording.
    pub(super) fn guard(&mut self, threads: &HashSet<u32>) {
        if !self.guards.is_empty() {
            self.guards.extend(threads.iter().filter_map(|&tid| guard(Proc(tid))));
        }
    }

    pub(super) fn observe(&mut self, change: &Change) {
        match *change {
            _ if self.anchored.is_empty() => {}
            Change::Fork { child: task, .. } | Change::Exec { task, .. } if task.pid == task.tid => {
                let anchor = |&id: &u64| {
                    let event = Counter::new(Tracepoint { id }, (Proc(task.pid), Cpu::ALL), Opts::default()).ok();
                    event.filter(|event| !machine::is_among_last_descriptors(event.file()))
                };
                self.anchors.entry(task.pid).or_insert_with(|| self.anchored.iter().filter_map(anchor).collect());
            }
            Change::Exit(task) if task.pid == task.tid => drop(self.anchors.remove(&task.pid)),
            _ => {}
        }
    }
}

fn guard(task: Proc) -> Option<Counter> {
    let mut opts = Opts { inherit: Some(Inherit::NewChild), ..Opts::default() };
    (opts.sample_format.stat, opts.record_id_format.task) = (true, true);
    Counter::new(Software::Dummy, (task, Cpu::ALL), opts).ok()
}
