//! The perf events of one role. Those of one CPU share a ring.

use std::io;
use std::os::fd::AsRawFd;

use foldhash::{HashMap, HashSet};
use perf_event_open::config::{Cgroup, Cpu, Proc, Target};
use perf_event_open::count::Counter;
use perf_event_open::event::sw::Software;
use perf_event_open::event::tp::Tracepoint;
use perf_event_open::sample::Sampler;
use prof_pipeline::records::Layout;

use super::attributes::layout;
use super::plan::{Plan, Role};
use super::scope::{Scope, Tasks, threads_of};
use crate::event::Counted;
use crate::source::bpf::{PendingCopy, Trigger};

/// Threads that keep starting threads cannot keep us attaching for ever. Most new ones inherit their events anyway.
const MOST_ATTACH_PASSES: usize = 4;

pub(super) struct Channel {
    pub role: Role,
    pub layout: Layout,
    pub counters: Vec<Counter>,
    pub rings: HashMap<u32, Ring>,
    pub ring_size: u64,
    /// What the kernel's own records have reported as lost.
    pub lost: u64,
    /// The positions of the counters whose tasks have all exited.
    pub hung_up: HashSet<usize>,
    /// What those that were closed had counted, and how many of their records were refused.
    closed: (u64, u64),
}

pub(super) struct Ring {
    pub sampler: Sampler,
    /// The counter that it was mapped from.
    pub owner: usize,
    /// The event through which the BPF program writes here, and what it has written for the next sample.
    pub output: Option<Counter>,
    pub pending_copy: PendingCopy,
    /// The time of the last record that was read. Whatever the ring loses comes after it.
    pub read_up_to: u64,
    /// It was found full, which has been dealt with. The kernel will report that loss with its next record.
    pub loss_is_known: bool,
}

pub(super) enum Failure {
    Open(io::Error),
    Map(io::Error),
}

impl Channel {
    pub(super) fn open(role: Role, plan: &Plan, scope: &Scope) -> Result<Self, Failure> {
        let (layout, ring_size) =
            (layout(&plan.attributes(role, scope, false)), plan.ring_size(role, scope.online_cpus.len()));
        let (counters, rings, lost, hung_up, closed) = Default::default();
        let mut channel = Self { role, layout, counters, rings, ring_size, lost, hung_up, closed };
        // A sampled task may have mapped its code on another CPU, in another cgroup, or on another thread.
        let follows_all = role == Role::Changes;
        let mut add = |inherits, target: &dyn Fn(Cpu) -> Target| channel.add_on_each_cpu(plan, scope, inherits, target);
        match &scope.tasks {
            _ if plan.is_machine_wide(role) => add(false, &|cpu| (cpu, Proc::ALL).into())?,
            Tasks::Children => add(true, &|cpu| (Proc::CURRENT, cpu).into())?,
            Tasks::Cgroup(folder, _) if !follows_all => add(false, &|cpu| (Cgroup(folder), cpu).into())?,
            Tasks::All | Tasks::Cgroup(..) => add(false, &|cpu| (cpu, Proc::ALL).into())?,
            Tasks::Listed { whole, single, owners } => {
                let mut attached = HashSet::default();
                for _ in 0..MOST_ATTACH_PASSES {
                    let before = attached.len();
                    for tid in threads_of(if follows_all { owners } else { whole }) {
                        if attached.insert(tid) {
                            add(true, &|cpu| (Proc(tid), cpu).into())?;
                        }
                    }
                    if attached.len() == before {
                        break;
                    }
                }
                for &tid in single.iter().filter(|&&tid| attached.insert(tid)) {
                    add(false, &|cpu| (Proc(tid), cpu).into())?;
                }
            }
        }
        Ok(channel)
    }

    /// The records that full rings have refused, reported or not. Linux counts them from 6.0 on.
    pub(super) fn refused(&self) -> Option<u64> {
        let outputs = self.rings.values().filter_map(|ring| ring.output.as_ref());
        let open = self.counters.iter().chain(outputs).map(|counter| counter.stat().ok()?.lost_records);
        open.chain([Some(self.closed.1)]).sum()
    }

    /// Of its event, in all tasks.
    pub(super) fn count(&self) -> u64 {
        self.closed.0 + self.counters.iter().flat_map(Counter::stat).map(|stat| stat.count).sum::<u64>()
    }

    /// Samples more threads, and what they start, from now on.
    pub(super) fn attach(&mut self, plan: &Plan, scope: &Scope, threads: &HashSet<u32>) -> Result<(), Failure> {
        let first = self.counters.len();
        threads.iter().try_for_each(|&tid| self.add_on_each_cpu(plan, scope, true, &|cpu| (Proc(tid), cpu).into()))?;
        self.counters[first..].iter().try_for_each(Counter::enable).map_err(Failure::Open)
    }

    /// Counters change their positions, but not those that own rings.
    pub(super) fn close_hung_up(&mut self) {
        let last_owner = self.rings.values().map(|ring| ring.owner).max().unwrap_or(0);
        let mut positions: Vec<usize> = self.hung_up.drain().filter(|&position| position > last_owner).collect();
        positions.sort_unstable();
        for stat in positions.into_iter().rev().flat_map(|position| self.counters.swap_remove(position).stat()) {
            self.closed = (self.closed.0 + stat.count, self.closed.1 + stat.lost_records.unwrap_or(0));
        }
    }

    fn add_on_each_cpu(
        &mut self,
        plan: &Plan,
        scope: &Scope,
        inherits: bool,
        target: &dyn Fn(Cpu) -> Target,
    ) -> Result<(), Failure> {
        let cpus = if self.role == Role::Changes { &scope.online_cpus } else { &scope.sampled_cpus };
        let sites = plan.sites(self.role);
        for (cpu, site) in cpus.iter().flat_map(|&cpu| (0..sites).map(move |site| (cpu, site))) {
            let (target, attributes) = (target(Cpu(cpu)), plan.attributes(self.role, scope, inherits));
            let opened = match plan.sampling(self.role).map(|sampling| (&sampling.event.counter, &sampling.trace)) {
                Some((_, Some(trace))) => Counter::new(Tracepoint { id: trace.ids[site] }, target, attributes),
                Some((Counted::Software(event), _)) => Counter::new(event, target, attributes),
                Some((Counted::Hardware(event), _)) => Counter::new(event, target, attributes),
                _ if self.role.is_bpf_output() => Counter::new(Software::BpfOutput, target, attributes),
                _ if self.role == Role::SwitchStacks => Counter::new(Software::CtxSwitch, target, attributes),
                _ => Counter::new(Software::Dummy, target, attributes),
            };
            match opened {
                // The thread has exited since it was listed.
                Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                opened => self.add(plan, scope, opened.map_err(Failure::Open)?, cpu)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, plan: &Plan, scope: &Scope, counter: Counter, cpu: u32) -> Result<(), Failure> {
        self.connect_programs(plan, &counter, cpu).map_err(Failure::Open)?;
        if let Some(ring) = self.rings.get(&cpu) {
            share_ring(&counter, &self.counters[ring.owner]).map_err(Failure::Map)?;
        } else {
            let pages = self.ring_size / rustix::param::page_size() as u64;
            let sampler = counter.sampler(pages.ilog2() as u8).map_err(Failure::Map)?;
            let output = self.output(plan, scope, &counter, cpu).map_err(Failure::Open)?;
            let (owner, pending_copy) = (self.counters.len(), PendingCopy::default());
            self.rings.insert(cpu, Ring { sampler, owner, output, pending_copy, read_up_to: 0, loss_is_known: false });
        }
        self.counters.push(counter);
        Ok(())
    }

    fn connect_programs(&self, plan: &Plan, counter: &Counter, cpu: u32) -> io::Result<()> {
        match (self.role, &plan.heap, plan.scheduler(), plan.copier(self.role)) {
            (Role::Allocations, Some(heap), ..) => heap.rings.allocations.connect(cpu, counter),
            (Role::Releases, Some(heap), ..) => heap.rings.releases.connect(cpu, counter),
            (role, _, Some(it), _) if role.is_of_scheduler() => it.connect(role == Role::Snapshots, cpu, counter),
            // A probe got its program when it was defined.
            (.., Some((copier, trigger))) if trigger != Trigger::Probe => copier.attach(trigger, counter),
            _ => Ok(()),
        }
    }

    fn output(&self, plan: &Plan, scope: &Scope, ring_owner: &Counter, cpu: u32) -> io::Result<Option<Counter>> {
        let Some((copier, trigger)) = plan.copier(self.role) else { return Ok(None) };
        let output = Counter::new(Software::BpfOutput, (Cpu(cpu), Proc::ALL), plan.output_attributes(scope))?;
        share_ring(&output, ring_owner)?;
        copier.connect(trigger, cpu, &output)?;
        Ok(Some(output))
    }
}

fn share_ring(counter: &Counter, owner: &Counter) -> io::Result<()> {
    const SET_OUTPUT: libc::Ioctl = 0x2405;
    let (counter, owner) = (counter.file().as_raw_fd(), libc::c_long::from(owner.file().as_raw_fd()));
    // SAFETY: this request takes a descriptor by value and touches none of our memory. Both descriptors are open.
    if unsafe { libc::ioctl(counter, SET_OUTPUT, owner) } == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}
