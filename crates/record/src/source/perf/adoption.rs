//! Adds processes to a recording that is under way.

use std::io;

use prof_model::Notice;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{Change, ExistingProcess, Task};

use super::channel::Failure;
use super::plan::Role;
use super::reader::Reader;
use super::scope::threads_of;
use crate::machine;
use crate::process::listing;
use crate::source::bpf::Tracing;

impl Reader {
    /// Says whether there are new events to watch.
    pub(super) fn adopt_arrivals(&mut self) -> bool {
        let began = machine::now();
        self.read(Role::Names, began, u64::MAX);
        let Some(candidates) = self.arrivals.as_mut().and_then(|arrivals| arrivals.candidates(began)) else {
            return false;
        };
        self.read(Role::Changes, machine::now(), u64::MAX);
        let new = self.arrivals.as_mut().map(|arrivals| arrivals.admit(candidates, began)).unwrap_or_default();
        for &pid in &new {
            if let Err(error) = self.adopt(pid) {
                self.collector.notices.push(Notice::LateProcessLeftOut { pid: pid.into(), error: error.to_string() });
            }
            let (time, children) = (machine::now(), listing::children(pid));
            if let Some(arrivals) = &mut self.arrivals {
                arrivals.note_attached(pid, time, children);
            }
        }
        !new.is_empty()
    }

    fn adopt(&mut self, pid: u32) -> io::Result<()> {
        let (time, threads, events) = (machine::now(), threads_of(&[pid]), &mut self.events);
        for channel in events.channels.iter_mut().filter(|channel| !events.plan.is_machine_wide(channel.role)) {
            channel.close_hung_up();
            channel
                .attach(&events.plan, &events.scope, &threads)
                .map_err(|(Failure::Open(it) | Failure::Map(it))| it)?;
        }
        if let Some(scheduler) = events.plan.scheduler() {
            threads.iter().try_for_each(|&tid| scheduler.follow(tid, Tracing::WithChildren))?;
        }
        events.anchors.guard(&threads);
        events.plan.heap.iter().try_for_each(|heap| heap.attach(&[pid])).map_err(io::Error::other)?;
        self.waiters.iter_mut().for_each(|waiters| waiters.meet(threads.iter().map(|&tid| Task { pid, tid })));
        if let Some(process) = listing::find(pid).filter(|_| !events.plan.is_machine_wide(Role::Changes)) {
            let process = process.map_regions(|task, region| self.opener.mapping(time, task, region));
            history(process).for_each(|change| self.collector.add_change(time, change));
        }
        Ok(())
    }
}

/// The changes that would have made it what it is.
fn history(
    ExistingProcess { pid, threads, regions, .. }: ExistingProcess<Mapping>,
) -> impl Iterator<Item = Change<Mapping>> {
    let task = Task { pid, tid: pid };
    let exec = threads.first().map(|(_, name)| Change::Exec { task, name: name.clone() });
    let names = threads.into_iter().map(move |(tid, name)| Change::Rename { task: Task { pid, tid }, name });
    let maps = regions.into_iter().map(move |region| Change::Map { task, region });
    exec.into_iter().chain([Change::Adopted(task)]).chain(names).chain(maps)
}
