//! The thread that empties the rings. It copies records and opens files, and never waits for one to be parsed.

use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::Duration;

use prof_model::Notice;
use prof_pipeline::files::{Mapping, Opener};
use prof_pipeline::records::{Change, ExistingProcess, Record, Stamp};
use rustix::event::{EventfdFlags, eventfd};

use super::Events;
use super::arrivals::Arrivals;
use super::coverage::Coverage;
use super::descendants::Descendants;
use super::hotplug::Hotplug;
use super::plan::Role;
use super::poller::{Poller, Readiness};
use super::probe_cost::Meter;
use super::reader::Reader;
use super::scope::Tasks;
use super::waiters::Waiters;
use crate::duty_cycle::DutyCycle;
use crate::process::{CgroupNames, Describer, Live, Quotas, kernel_modules, listing};
use crate::source::collector::{Collector, Occasion, Queue};
use crate::source::runtimes::Watcher;
use crate::source::trace::Probes;
use crate::{Error, Options, SECOND, Target, machine};

/// The longest that a sample stays in its ring.
const ROUND: u64 = SECOND / 4;
/// The same, if the plan has long rounds.
const LONG_ROUND: u64 = SECOND;
const LEAST_QUEUE_BUDGET: u64 = 64 << 20;
const LONGEST_SNAPSHOT_PAUSE: u64 = 2 * SECOND;

/// Ends a recording, from any thread.
#[derive(Clone)]
pub struct Stopper {
    request: Arc<OwnedFd>,
    probes: Option<Arc<Probes>>,
}

impl Stopper {
    pub fn stop(&self) {
        // It fails only if the count is full, and then the drain has been told already.
        let _ = rustix::io::write(&*self.request, &1_u64.to_ne_bytes());
    }

    /// To be called before the process exits. In a container, it waits until the recording's probes are removed.
    pub fn close(&self) {
        self.stop();
        self.probes.iter().for_each(|probes| probes.close());
    }
}

pub(crate) struct Drain {
    reader: Reader,
    options: Options,
    round: u64,
    poller: Poller,
    /// Closing the last copy would take a request to stop out of the epoll set, unseen.
    stopper: Stopper,
    hotplug: Hotplug,
    /// Ticking events whose tasks have not all exited.
    live_events: usize,
    /// Reading all of `/proc` is itself a load, on a machine that is already too busy.
    snapshots: DutyCycle,
}

impl Drain {
    /// Starts sampling. Gives the time at which it began. `prepare` sees the processes that exist, just before.
    pub(crate) fn start(
        events: Events,
        options: &Options,
        prepare: impl FnOnce(&[ExistingProcess<Mapping>]),
    ) -> Result<(Queue, Stopper, u64), Error> {
        let stop = eventfd(0, EventfdFlags::CLOEXEC).map_err(Error::during("watch the sample buffers"))?;
        let stopper = Stopper { request: Arc::new(stop), probes: events.plan.probes.clone() };
        let poller = Poller::new(&events, &stopper.request)?;
        let round = if events.plan.has_long_rounds { LONG_ROUND } else { ROUND };
        let (mut collector, queue) = Collector::new(events.ring_memory().max(LEAST_QUEUE_BUDGET) as usize);
        collector.watcher = events.copier().map(Watcher::start).transpose().map_err(Error::during("start a thread"))?;
        let live_events =
            events.channels.iter().find(|it| it.role == events.plan.mortal_role()).map_or(0, |it| it.counters.len());
        let coverage = Coverage::new(&events.plan, &events.scope);
        let cgroups = events.plan.has_cgroup_ids.then(CgroupNames::here).flatten();
        let describer = Describer::new(options.command_lines, cgroups.map(CgroupNames::with_existing));
        let descendants = matches!(events.scope.tasks, Tasks::Children).then(Descendants::default);
        let (opener, quotas) = (Opener::new(Live::default()), Quotas::new());
        let (waiters, meter) = (None, None);
        let arrivals = match &options.target {
            Target::Tasks { selector, .. } if selector.is_open_ended() => {
                Some(Arrivals::new(selector.clone(), events.scope.existing_processes()))
            }
            _ => None,
        };
        let mut reader =
            Reader { events, opener, collector, coverage, describer, descendants, waiters, quotas, meter, arrivals };

        kernel_modules().for_each(|change| reader.collector.add_change(0, change));
        let found = reader.find(Events::existing_processes, u64::MAX);
        let (watched, plan) = (reader.events.watched(), &reader.events.plan);
        let interprets = plan.copier(Role::TICKS).is_some();
        reader.waiters =
            plan.waits.is_some().then(|| Waiters::new(&found, &watched, plan.scheduler().is_some(), interprets));
        found.iter().filter(|found| watched.includes(found.holder)).for_each(|found| reader.quotas.meet(found.pid));
        prepare(&found);
        reader.collector.add_change(0, Change::Snapshot(found));
        reader.collector.watcher.iter().for_each(Watcher::catch_up);
        let (start, Events { plan, scope, .. }) = (machine::now(), &reader.events);
        reader.meter = options.budget().and_then(|percent| Meter::new(plan, scope, percent, start));
        if !matches!(reader.events.scope.tasks, Tasks::Children) {
            reader.events.enable()?;
        }
        let after = |time: u64, length: Duration| time.saturating_add(length.as_nanos().try_into().unwrap_or(u64::MAX));
        let end = after(after(start, options.delay), options.duration.unwrap_or(Duration::MAX));
        // A round ends with the delay.
        let first_round = start + (options.delay.as_nanos() % u128::from(round)) as u64;
        let (options, hotplug) = (options.clone(), Hotplug::new(start));
        let snapshots = DutyCycle::one_part_in(10).with_pauses(0..=LONGEST_SNAPSHOT_PAUSE);
        let drain = Self { reader, options, round, poller, stopper: stopper.clone(), hotplug, live_events, snapshots };
        let thread = std::thread::Builder::new().name("prof-drain".to_owned());
        thread.spawn(move || drain.run(first_round, end)).map_err(Error::during("start a thread"))?;
        Ok((queue, stopper, start))
    }

    fn run(mut self, start: u64, end: u64) {
        let mut next_round = if self.options.delay.is_zero() { start + self.round } else { start };
        // A delivery that is postponed passes its occasion on to the next.
        let mut occasion = Occasion::Early;
        loop {
            let has_unread = self.reader.waiters.as_ref().is_some_and(Waiters::has_unread)
                || self.reader.arrivals.as_ref().is_some_and(Arrivals::has_suspects);
            let deadline = next_round.min(end).min(self.reader.collector.pace.due());
            let Readiness { ring_is_filling, stop_is_requested, hangups } =
                self.poller.wait(&mut self.reader.events, if has_unread { 0 } else { deadline });
            self.live_events = self.live_events.saturating_sub(hangups);
            let now = machine::now();
            if stop_is_requested || now >= end || (self.options.ends_with_target && self.live_events == 0) {
                return self.finish();
            }
            if self.reader.arrivals.is_some() && self.reader.adopt_arrivals() {
                self.watch_again();
            }
            if self.reader.coverage.calls_for_cpu_timers() {
                self.move_timers_to_cpus();
            }
            let round_is_over = now >= next_round;
            let is_early = !round_is_over && now >= self.reader.collector.pace.due();
            if round_is_over {
                occasion = Occasion::EndOfRound;
                self.reader.catch_up();
            } else if !self.reader.read_sleepers() && !ring_is_filling && !is_early {
                self.reader.read(Role::Changes, now, u64::MAX);
                continue;
            }
            // A record is in its ring before its consequences can be sampled, so nothing older than `now` is missed.
            let now = machine::now();
            self.reader.read_all(now);
            self.reader.collector.pace.last_delivery = now;
            if let Some(overrun) = self.reader.meter.as_mut().filter(|_| round_is_over).and_then(|it| it.look(now)) {
                self.reader.collector.overrun = Some(overrun);
                return self.finish();
            }
            if self.reader.coverage.is_worth_counting(now) {
                self.count_unsampled(now);
            }
            if self.reader.collector.has_lost_changes() && !self.snapshots.is_due(now) {
                self.reader.collector.postpone();
            } else if !self.deliver(now, std::mem::replace(&mut occasion, Occasion::Early)) {
                return;
            }
            if round_is_over {
                next_round = now + self.round - (now - start) % self.round;
                self.reader.opener.sweep(now);
                self.reader.describer.sweep(now);
                self.reader.descendants.iter_mut().for_each(|descendants| descendants.sweep(now));
                self.follow_machine();
            }
        }
    }

    /// What follows a loss of changes goes with what `/proc` says now.
    fn deliver(&mut self, now: u64, occasion: Occasion) -> bool {
        if let Some(gap) = self.reader.collector.take_lost_changes() {
            let (began, found) = (machine::now(), self.reader.find(|_| listing::all(), now));
            let loss = Change::LostChanges { until: gap.end, confirmed_by: found.clone() };
            self.reader.collector.add_change(gap.start.min(now), loss);
            self.reader.collector.add_change(now, Change::Snapshot(found));
            self.snapshots.ran(began, machine::now());
        }
        self.reader.collector.deliver(now, occasion)
    }

    fn follow_machine(&mut self) {
        let Some(shortfall) = self.hotplug.look(&self.reader.events, &self.options, machine::now()) else { return };
        let notice = match shortfall.can_reopen.then(|| self.reopen(shortfall.blind_since)) {
            Some(Err(error)) => Notice::CannotFollowMachine { error: error.to_string() },
            Some(Ok(())) | None => shortfall.notice,
        };
        self.reader.collector.notices.push(notice);
    }

    /// The new events follow changes before the old ones stop, so that none is missed.
    fn reopen(&mut self, blind_since: Option<u64>) -> Result<(), Error> {
        let events = self.reader.events.open_again(&self.options)?;
        self.poller = Poller::new(&events, &self.stopper.request)?;
        let stopped_at = machine::now();
        self.reader.events.disable();
        let enabled = events.enable();
        let now = machine::now();
        self.reader.read_all(u64::MAX);
        self.count_unreported_losses(now);
        blind_since.into_iter().for_each(|since| self.reader.collector.lose_changes(since..now));
        if events.plan.waits.is_some() {
            self.reader.lose_switches(None, blind_since.unwrap_or(stopped_at)..now);
        }
        (self.reader.events, self.hotplug) = (events, Hotplug::new(now));
        enabled
    }

    fn finish(mut self) {
        self.reader.catch_up();
        while self.reader.read_sleepers() {}
        self.reader.events.disable();
        let now = machine::now();
        self.reader.events.heap().iter().for_each(|heap| heap.take_out());
        self.reader.read_all(now);
        self.count_unreported_losses(now);
        let (cpu_time, lost) = self.count_unsampled(now);
        self.reader.collector.notices.extend(self.reader.coverage.shortfall(cpu_time, lost));
        self.deliver(now, Occasion::Last);
        // The pipeline goes on at once: closing events can take the kernel tens of milliseconds.
        drop(self.reader.collector);
    }

    /// A ring that is still full has not written its record of loss.
    fn count_unreported_losses(&mut self, now: u64) {
        for channel in self.reader.events.channels.iter_mut().filter(|channel| !channel.role.is_of_tasks()) {
            let unreported = channel.refused().unwrap_or(0).saturating_sub(channel.lost);
            let stamp = Stamp { time: now, track: channel.role.track(), ..Stamp::default() };
            channel.lost += unreported;
            self.reader.collector.add(stamp, Record::Lost(unreported), false);
        }
    }

    /// Gives the target's CPU time, and how many of its ticks were lost.
    fn count_unsampled(&mut self, now: u64) -> (u64, u64) {
        let Some(ticks) = self.reader.events.ticks() else { return (0, 0) };
        let cpu_time = ticks.count();
        if let Some(change) = self.reader.coverage.unsampled(cpu_time, ticks.lost) {
            self.reader.collector.add_change(now.saturating_sub(1), change);
        }
        (cpu_time, ticks.lost)
    }

    /// A CPU's timer runs on from one task to the next. Without the privilege for that, nothing changes.
    fn move_timers_to_cpus(&mut self) {
        let Some(mut ticks) = self.reader.events.ticks_on_cpus() else { return };
        // What cannot be stopped is closed in a moment, and what cannot be started is on a CPU that has gone.
        self.reader
            .events
            .ticks()
            .into_iter()
            .flat_map(|old| &old.counters)
            .for_each(|counter| drop(counter.disable()));
        ticks.counters.iter().for_each(|counter| drop(counter.enable()));
        self.reader.read(Role::TICKS, u64::MAX, u64::MAX);
        let old = self.reader.events.channels.iter_mut().filter(|channel| channel.role == Role::TICKS);
        old.for_each(|old| std::mem::swap(old, &mut ticks));
        self.reader.descendants.iter_mut().for_each(|descendants| descendants.is_among_strangers = true);
        self.reader.coverage.is_now_complete();
        self.watch_again();
    }

    fn watch_again(&mut self) {
        if let Ok(poller) = Poller::new(&self.reader.events, &self.stopper.request) {
            self.poller = poller;
        }
    }
}
