//! The thread that empties the rings. It copies records and opens files, and never waits for one to be parsed.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use rustix::buffer::spare_capacity;
use rustix::event::epoll::{self, EventData, EventFlags};
use rustix::event::{EventfdFlags, Timespec, eventfd};

use super::Events;
use super::coverage::Coverage;
use super::plan::Role;
use super::scope::Tasks;
use crate::process::{Mapping, Opener, listing};
use crate::records::{Change, Record, Stamp, Task};
use crate::source::collector::{Collector, Queue};
use crate::{Error, Options, SECOND, machine};

/// The longest that a sample stays in its ring.
const ROUND: u64 = SECOND / 4;
const LEAST_QUEUE_BUDGET: u64 = 64 << 20;
/// Reading all of `/proc` is itself a load, on a machine that is already too busy.
const SNAPSHOT_PAUSE: u64 = 2 * SECOND;
const STOP: u64 = u64::MAX;

/// Ends a recording, from any thread.
#[derive(Clone, Debug)]
pub struct Stopper(Arc<OwnedFd>);

impl Stopper {
    pub fn stop(&self) {
        // It fails only if the count is full, and then the drain has been told already.
        let _ = rustix::io::write(&*self.0, &1_u64.to_ne_bytes());
    }
}

pub(crate) struct Drain {
    events: Events,
    epoll: OwnedFd,
    /// Closing the last copy would take a request to stop out of the epoll set, unseen.
    _stopper: Stopper,
    opener: Opener,
    collector: Collector,
    coverage: Coverage,
    /// What the kernel's own records have reported as lost.
    lost: u64,
    /// Ticking events whose tasks have not all exited.
    live_events: usize,
    ends_with_target: bool,
}

impl Drain {
    /// Starts sampling. Gives the time at which it began.
    pub(crate) fn start(events: Events, options: &Options) -> Result<(Queue, Stopper, u64), Error> {
        let (epoll, stopper) = watch(&events).map_err(Error::during("watch the sample buffers"))?;
        let (collector, queue) = Collector::new(events.plan.ring_memory().max(LEAST_QUEUE_BUDGET) as usize);
        let live_events = events.channels.last().map_or(0, |ticks| ticks.counters.len());
        let (opener, ends_with_target) = (Opener::live(), options.ends_with_target);
        let coverage = Coverage::new(&events.plan, &events.scope);
        let mut drain = Self {
            events,
            epoll,
            _stopper: stopper.clone(),
            opener,
            collector,
            coverage,
            lost: 0,
            live_events,
            ends_with_target,
        };

        for region in machine::kernel_modules() {
            let region = Mapping { region, file: None, jit: None };
            drain.add_change(0, Change::Map { task: Task { pid: Task::GONE, tid: 0 }, region });
        }
        // Changes are already being recorded, and will be played on top of this.
        drain.snapshot(0, &drain.events.scope.existing_processes());
        let start = machine::now();
        if !matches!(drain.events.scope.tasks, Tasks::Children) {
            let mut counters = drain.events.channels.iter().flat_map(|channel| &channel.counters);
            counters.try_for_each(|counter| counter.enable()).map_err(Error::during("start sampling"))?;
        }
        let duration = options.duration.and_then(|duration| duration.as_nanos().try_into().ok());
        let end = start.saturating_add(duration.unwrap_or(u64::MAX));
        let thread = std::thread::Builder::new().name("prof-drain".to_owned());
        thread.spawn(move || drain.run(start, end)).map_err(Error::during("start a thread"))?;
        Ok((queue, stopper, start))
    }

    fn run(mut self, start: u64, end: u64) {
        let (mut next_round, mut next_snapshot) = (start + ROUND, start);
        loop {
            let (ring_is_filling, stopped) = self.wait(next_round.min(end));
            let now = machine::now();
            if stopped || now >= end || (self.ends_with_target && self.live_events == 0) {
                return self.finish();
            }
            if now < next_round && !ring_is_filling {
                self.read(Role::Changes, now, false);
                continue;
            }
            // A record is in its ring before its consequences can be sampled, so nothing older than `now` is missed.
            self.read_all(now);
            if !self.collector.deliver(now) {
                return;
            }
            if self.collector.missed_changes && now >= next_snapshot {
                self.collector.missed_changes = false;
                self.snapshot(now, &listing::all());
                next_snapshot = machine::now() + SNAPSHOT_PAUSE;
            }
            if now >= next_round {
                next_round = now + ROUND - (now - start) % ROUND;
                self.opener.sweep(now);
            }
        }
    }

    fn finish(mut self) {
        for counter in self.events.channels.iter().rev().flat_map(|channel| &channel.counters) {
            // An event that cannot be stopped is closed in a moment.
            let _ = counter.disable();
        }
        let now = machine::now();
        self.read_all(now);
        // A ring that is still full has not written its record of loss.
        let (mut lost, mut cpu_time) = (0, 0);
        for channel in self.events.channels.iter().filter(|channel| channel.role != Role::Changes) {
            let outlets = channel.rings.values().filter_map(|ring| ring.outlet.as_ref()?.stat().ok());
            lost += outlets.filter_map(|counts| counts.lost_records).sum::<u64>();
            for counts in channel.counters.iter().filter_map(|counter| counter.stat().ok()) {
                lost += counts.lost_records.unwrap_or(0);
                cpu_time += if channel.role == Role::Ticks { counts.count } else { 0 };
            }
        }
        let unreported = lost.saturating_sub(self.lost);
        self.collector.note = self.coverage.shortfall(cpu_time, self.lost + unreported);
        self.collector.add(Stamp { time: now, ..Stamp::default() }, Record::Lost(unreported), false);
        self.collector.deliver(now);
        // The pipeline goes on at once: closing events can take the kernel tens of milliseconds.
        drop(self.collector);
    }

    /// Says whether a ring of samples has reached its watermark, and whether we were told to stop.
    fn wait(&mut self, deadline: u64) -> (bool, bool) {
        let timeout = Timespec::try_from(Duration::from_nanos(deadline.saturating_sub(machine::now()))).ok();
        let mut ready = Vec::with_capacity(64);
        // Interrupted by a debugger or by SIGSTOP, it has nothing to report.
        let _ = epoll::wait(&self.epoll, spare_capacity(&mut ready), timeout.as_ref());
        let (mut ring_is_filling, mut stopped) = (false, false);
        for event in ready {
            let (key, flags) = (event.data.u64(), event.flags);
            let Some(channel) = self.events.channels.get((key >> 32) as usize) else {
                stopped = true;
                continue;
            };
            ring_is_filling |= channel.role != Role::Changes && flags.contains(EventFlags::IN);
            // Its task has exited. The other events of its ring go on, and will wake us in its place.
            if flags.contains(EventFlags::HUP)
                && epoll::delete(&self.epoll, channel.counters[key as u32 as usize].file()).is_ok()
            {
                self.live_events -= usize::from(channel.role == Role::Ticks);
            }
        }
        (ring_is_filling, stopped)
    }

    fn read_all(&mut self, until: u64) {
        self.events.plan.roles().into_iter().for_each(|role| self.read(role, until, true));
    }

    /// Reads each ring up to its first record after `until`, so that a busy one cannot keep us from the others.
    fn read(&mut self, role: Role, until: u64, ends_batch: bool) {
        let Some(channel) = self.events.channels.iter_mut().find(|channel| channel.role == role) else { return };
        let has_changes = role == Role::Changes || !self.events.plan.changes_apart;
        for ring in channel.rings.values_mut() {
            let Some(mut records) = ring.sampler.iter().map(|records| records.into_cow()) else { continue };
            while let Some(raw) = records.lending_next() {
                if let Some(message) = ring.outlet.as_ref().and_then(|_| channel.layout.message(raw.as_raw())) {
                    ring.arrivals.add(&message);
                    continue;
                }
                let copy = ring.arrivals.take();
                let Some((stamp, mut record)) = channel.layout.parse(raw.as_raw()) else { continue };
                match &mut record {
                    Record::Sample(sample) => {
                        (sample.facts.at_switch, sample.copy) = (role == Role::SwitchStacks, copy);
                        self.coverage.ticks += u64::from(role == Role::Ticks);
                    }
                    Record::Change(change) => self.coverage.exits += u64::from(matches!(**change, Change::Exit(_))),
                    Record::Lost(count) => {
                        self.collector.missed_changes |= has_changes;
                        if role == Role::Changes {
                            continue;
                        }
                        self.lost += *count;
                    }
                    Record::Switch(_) | Record::Throttled => {}
                }
                self.collector.add(stamp, self.opener.open(stamp.time, record), ends_batch && stamp.time > until);
                if stamp.time > until {
                    break;
                }
            }
        }
    }

    fn snapshot(&mut self, time: u64, pids: &[u32]) {
        let mut found = Vec::new();
        for some in pids.chunks(64) {
            for process in some.iter().filter_map(|&pid| listing::find(pid)) {
                found.push(process.map_regions(|task, region| self.opener.mapping(machine::now(), task, region)));
            }
            self.read(Role::Changes, machine::now(), false);
        }
        self.add_change(time, Change::Snapshot(found));
    }

    fn add_change(&mut self, time: u64, change: Change<Mapping>) {
        self.collector.add(Stamp { time, ..Stamp::default() }, Record::Change(Box::new(change)), false);
    }
}

fn watch(events: &Events) -> rustix::io::Result<(OwnedFd, Stopper)> {
    let (epoll, stop) = (epoll::create(epoll::CreateFlags::CLOEXEC)?, eventfd(0, EventfdFlags::CLOEXEC)?);
    epoll::add(&epoll, &stop, EventData::new_u64(STOP), EventFlags::IN)?;
    for (channel, number) in events.channels.iter().zip(0_u64..) {
        for (counter, index) in channel.counters.iter().zip(0..) {
            epoll::add(&epoll, counter.file(), EventData::new_u64(number << 32 | index), EventFlags::IN)?;
        }
    }
    Ok((epoll, Stopper(Arc::new(stop))))
}
