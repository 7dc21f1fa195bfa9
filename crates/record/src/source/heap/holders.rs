//! The perf events that keep the breakpoints in the target's processes.

use std::io;

use perf_event_open::config::{Cpu, Inherit, OnExecve, Opts, Proc};
use perf_event_open::count::Counter;
use perf_event_open::event::sw::Software;
use perf_event_open::event::tp::Tracepoint;
use perf_event_open::sample::Sampler;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::machine;

/// Each new thread copies the events of the one that starts it.
const MOST_EVENTS: u64 = 16384;

#[derive(Default)]
pub(super) struct Holders(Vec<InheritedEvents>);

/// The events of a thread, which pass to all that it starts.
struct InheritedEvents {
    events: Vec<Counter>,
    /// It hangs up once they have all exited. Only an event with a ring tells that.
    exit_watch: Option<(Counter, Sampler)>,
}

impl Holders {
    /// One thread's events set the breakpoints of its whole process. The other threads get theirs while there is room,
    /// so that the breakpoints outlive the first, and pass to whatever each starts. Thread 0 stands for the programs
    /// that this thread will run.
    pub(super) fn open(&mut self, ids: &[u64], processes: &[Vec<u32>]) -> io::Result<()> {
        let mut threads: Vec<(usize, u32)> = processes.iter().flat_map(|it| it.iter().copied().enumerate()).collect();
        threads.sort_unstable();
        for (rank, tid) in threads {
            if rank > 0 && !self.has_room_for(2 * ids.len()) {
                break;
            }
            match InheritedEvents::open(ids, tid) {
                // The thread has exited since it was listed.
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                opened => self.0.push(opened?),
            }
        }
        Ok(())
    }

    pub(super) fn close_ended(&mut self) {
        self.0.retain(|inherited| !inherited.has_ended());
    }

    pub(super) fn has_room_for(&self, more: usize) -> bool {
        let open: usize = self.0.iter().map(|inherited| inherited.events.len() + 1).sum();
        (open + more) as u64 <= MOST_EVENTS.min(machine::raise_descriptor_limit() / 2)
    }
}

impl InheritedEvents {
    fn open(ids: &[u64], tid: u32) -> io::Result<Self> {
        let on_execve = (tid == 0).then_some(OnExecve::Enable);
        let opts = Opts { inherit: Some(Inherit::NewChild), on_execve, ..Opts::default() };
        let exit_watch = Counter::new(Software::Dummy, (Proc(tid), Cpu(0)), &opts).ok();
        let exit_watch = exit_watch.and_then(|event| event.sampler(0).ok().map(|ring| (event, ring)));
        let events = ids.iter().map(|&id| Counter::new(Tracepoint { id }, (Proc(tid), Cpu::ALL), &opts));
        Ok(Self { events: events.collect::<io::Result<_>>()?, exit_watch })
    }

    fn has_ended(&self) -> bool {
        let Some((exit_watch, _)) = &self.exit_watch else { return false };
        let mut polled = [PollFd::new(exit_watch.file(), PollFlags::empty())];
        poll(&mut polled, Some(&Timespec::default())).is_ok() && polled[0].revents().contains(PollFlags::HUP)
    }
}
