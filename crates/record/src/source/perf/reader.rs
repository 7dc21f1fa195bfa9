//! Copies records from the rings to the collector, and works out when a ring has lost some.

use std::ops::Range;

use foldhash::HashSet;
use prof_pipeline::files::{Mapping, Opener};
use prof_pipeline::records::{Change, ExistingProcess, Message, Record, Stamp, parse_report, words};

use super::Events;
use super::arrivals::Arrivals;
use super::coverage::Coverage;
use super::descendants::Descendants;
use super::plan::Role;
use super::probe_cost::Meter;
use super::waiters::Waiters;
use crate::machine;
use crate::process::{Describer, Live, Quotas, listing};
use crate::source::collector::Collector;

/// A ring with less room than this, beyond its largest record, may have refused one.
const SPARE_ROOM: usize = 1024;

pub(super) struct Reader {
    pub events: Events,
    pub opener: Opener<Live>,
    pub collector: Collector,
    pub coverage: Coverage,
    pub describer: Describer,
    /// Present if the target is a command.
    pub descendants: Option<Descendants>,
    /// Present if waits are recorded.
    pub waiters: Option<Waiters>,
    pub quotas: Quotas,
    /// Present if probes may slow the target only so much.
    pub meter: Option<Meter>,
    /// Present if the target is a name or a user.
    pub arrivals: Option<Arrivals>,
}

impl Reader {
    pub(super) fn read_all(&mut self, until: u64) {
        let mut roles: Vec<Role> = self.events.channels.iter().map(|channel| channel.role).collect();
        // A report may be dated before it is written. Its snapshot is written first, so it must be read last.
        roles.sort_by_key(|&role| role == Role::Snapshots);
        for role in roles {
            self.read(role, until, until);
        }
    }

    /// Reads each ring up to its first record after `until`, so that a busy one cannot keep us from the others.
    pub(super) fn read(&mut self, role: Role, until: u64, end_of_batch: u64) {
        let is_of_probe = self.events.plan.sampling(role).is_some_and(|sampling| sampling.event.is_probe());
        let Some(channel) = self.events.channels.iter_mut().find(|channel| channel.role == role) else { return };
        let (mut gaps, mut full, mut room) = (Vec::new(), Vec::new(), Vec::new());
        for (&cpu, ring) in &mut channel.rings {
            let Some(mut records) = ring.sampler.iter().map(|records| records.into_cow()) else { continue };
            let (mut bytes, mut largest) = (0, 0);
            while let Some(raw) = records.lending_next() {
                (bytes, largest) = (bytes + raw.as_raw().len(), largest.max(raw.as_raw().len()));
                let is_shared = ring.output.is_some() || role.is_of_scheduler();
                let of_program = is_shared.then(|| channel.layout.raw_bytes(raw.as_raw())).flatten();
                let parsed = match of_program.map(|(task, bytes)| (task, bytes, Message::of(bytes))) {
                    Some((task, _, Some(message))) => {
                        ring.pending_copy.add(task.tid, &message);
                        continue;
                    }
                    Some((_, bytes, None)) if role.is_of_scheduler() => parse_report(bytes, &mut room),
                    _ => channel.layout.parse(raw.as_raw()),
                };
                let copy = ring.pending_copy.take(parsed.as_ref().map(|(stamp, _)| stamp.task.tid));
                let Some((mut stamp, mut record)) = parsed else { continue };
                if let (Some(arrivals), Record::Change(change)) = (&mut self.arrivals, &record) {
                    arrivals.observe(stamp.time, change, !self.events.plan.is_machine_wide(role));
                }
                if role == Role::Names {
                    continue;
                }
                stamp.track = role.track();
                let before = ring.read_up_to;
                ring.read_up_to = before.max(stamp.time);
                let loss_is_known = std::mem::take(&mut ring.loss_is_known);
                match &mut record {
                    Record::Sample(sample)
                        if role == Role::TICKS
                            && self.descendants.as_ref().is_some_and(|it| !it.owns(stamp, sample)) =>
                    {
                        continue;
                    }
                    Record::Sample(sample) => {
                        sample.facts.at_switch |= role == Role::SwitchStacks;
                        (sample.facts.in_allocator, sample.copy) = (role == Role::Allocations, copy);
                        sample.facts.site = words(sample.user_chain).next().filter(|_| is_of_probe);
                        if role == Role::TICKS {
                            self.quotas.meet(stamp.task.pid);
                        }
                        self.coverage.ticks += u64::from(role == Role::TICKS);
                    }
                    Record::Change(change) => {
                        self.coverage.exits += u64::from(matches!(**change, Change::Exit(_)));
                        self.descendants.iter_mut().for_each(|descendants| descendants.observe(stamp.time, change));
                        self.events.anchors.observe(change);
                        if let (Change::Exec { task, .. }, Some(_), false) =
                            (&**change, &self.descendants, self.events.plan.has_wakers())
                        {
                            // A program that moves itself into a cgroup tends to call exec next.
                            self.quotas.meet_again(task.pid);
                        }
                    }
                    Record::Lost(count) => {
                        channel.lost += *count;
                        gaps.extend((!loss_is_known).then_some((cpu, before..stamp.time)));
                        bytes = 0;
                        if role == Role::Changes {
                            continue;
                        }
                    }
                    Record::Switch(_) | Record::Throttled => {}
                }
                self.meter.iter_mut().for_each(|meter| meter.observe(role, stamp.task, &record));
                self.waiters.iter_mut().for_each(|waiters| waiters.observe(stamp.task, &record));
                let described = self.describer.observe(stamp, &record);
                self.collector.add(stamp, self.opener.open(stamp.time, record), stamp.time > end_of_batch);
                if let Some((time, change)) = described {
                    self.collector.add(Stamp { time, ..stamp }, Record::Change(Box::new(change)), time > end_of_batch);
                }
                if stamp.time > until {
                    break;
                }
            }
            if (bytes + largest + SPARE_ROOM) as u64 > channel.ring_size && ring.read_up_to <= until {
                full.push(cpu);
            }
        }
        // The kernel reports a loss only with the ring's next record, which may never come.
        if !full.is_empty() && channel.refused().is_none_or(|refused| refused > channel.lost) {
            for (&cpu, ring) in channel.rings.iter_mut().filter(|(cpu, _)| full.contains(cpu)) {
                ring.loss_is_known = true;
                gaps.push((cpu, ring.read_up_to..machine::now()));
            }
        }
        gaps.into_iter().for_each(|(cpu, gap)| self.lose(role, cpu, gap));
    }

    fn lose(&mut self, role: Role, cpu: u32, gap: Range<u64>) {
        // The last record before the gap is whole, and goes first.
        let gap = gap.start.saturating_add(1)..gap.end;
        if role == Role::Changes || (role == Role::TICKS && self.events.plan.concessions.changes_with_ticks) {
            self.collector.lose_changes(gap.clone());
            self.descendants.iter_mut().for_each(|descendants| descendants.check_alive(gap.end));
        }
        if role == Role::Reports || (role == Role::TICKS && self.events.plan.perf_reports_switches()) {
            // Reports are about threads on any CPU.
            self.lose_switches((role == Role::TICKS).then_some(cpu), gap);
        }
    }

    pub(super) fn lose_switches(&mut self, cpu: Option<u32>, gap: Range<u64>) {
        self.collector.lose_switches(cpu, gap);
        self.waiters.iter_mut().for_each(Waiters::read_all_again);
    }

    /// Asks for what no record tells. To be called before each round ends.
    pub(super) fn catch_up(&mut self) {
        let scheduler = self.events.plan.scheduler();
        self.waiters.iter_mut().for_each(|waiters| waiters.catch_up(scheduler, &mut self.collector));
        let now = machine::now();
        self.quotas
            .look()
            .into_iter()
            .for_each(|starvation| self.collector.add_change(now, Change::Starved(starvation)));
    }

    /// Says whether there were any.
    pub(super) fn read_sleepers(&mut self) -> bool {
        self.waiters.as_mut().is_some_and(|waiters| waiters.read_some(&mut self.collector))
    }

    /// Reads `/proc`, and meanwhile the changes that will be played on top of it.
    pub(super) fn find(
        &mut self,
        list: impl Fn(&Events) -> Vec<u32>,
        end_of_batch: u64,
    ) -> Vec<ExistingProcess<Mapping>> {
        let (mut found, mut tried) = (Vec::new(), HashSet::default());
        // A process may fork and exit between the listing and its turn.
        for _ in 0..2 {
            let pids: Vec<u32> = list(&self.events).into_iter().filter(|&pid| tried.insert(pid)).collect();
            for some in pids.chunks(64) {
                for process in some.iter().filter_map(|&pid| listing::find(pid)) {
                    found.push(process.map_regions(|task, region| self.opener.mapping(machine::now(), task, region)));
                }
                self.read(Role::Changes, machine::now(), end_of_batch);
            }
        }
        found
    }
}
