//! Opens perf events and their rings: as much of what was asked for as this machine allows.

use std::io;
use std::os::fd::AsRawFd;

use foldhash::{HashMap, HashSet};
use perf_event_open::config::{Cgroup, Cpu, Proc, Target};
use perf_event_open::count::Counter;
use perf_event_open::event::sw::Software;
use perf_event_open::event::tp::Tracepoint;
use perf_event_open::sample::Sampler;
use prof_pipeline::records::{Layout, Watched};

use super::anchors::Anchors;
use super::plan::{Plan, Role};
use super::refusal;
use super::resources::Resources;
use super::scope::{Scope, Tasks, threads_of};
use crate::event::Counted;
use crate::source::bpf::PendingCopy;
use crate::{Error, Options, Rate, machine};

/// For mapped files, debug files and the output.
const SPARE_DESCRIPTORS: u64 = 64;
/// Threads that keep starting threads cannot keep us attaching for ever. Most new ones inherit their events anyway.
const MOST_ATTACH_PASSES: usize = 4;

pub(crate) struct Events {
    pub(super) channels: Vec<Channel>,
    pub(super) scope: Scope,
    pub(super) plan: Plan,
    pub(super) further: Vec<Plan>,
    pub(super) anchors: Anchors,
    /// Sentences on where the recording differs from what was asked for.
    pub notices: Vec<String>,
}

/// The events of one role. Those of one CPU share a ring.
pub(super) struct Channel {
    pub role: Role,
    pub layout: Layout,
    pub counters: Vec<Counter>,
    pub rings: HashMap<u32, Ring>,
    /// What the kernel's own records have reported as lost.
    pub lost: u64,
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

enum Failure {
    Open(io::Error),
    Map(io::Error),
}

impl Events {
    pub(super) fn open_one(options: &Options, resources: Resources, is_further: bool) -> Result<Self, Error> {
        let mut notices = Vec::new();
        let scope = Scope::of(options, &mut notices)?;
        let mut plan = Plan::new(options, &scope, allowed_rate(options, &mut notices), resources);
        plan.is_further = is_further;
        plan.scheduler = super::scheduling::load(options, &scope, plan.dump_size)?;
        let limit = machine::raise_descriptor_limit();
        let (threads, cpus) = match &scope.tasks {
            Tasks::Listed { owners, .. } => (threads_of(owners).len(), scope.online_cpus.len()),
            _ => (1, scope.online_cpus.len()),
        };
        let needed = |plan: &Plan| {
            let each_cpu = plan
                .roles()
                .into_iter()
                .map(|role| plan.sites(role) * if plan.is_machine_wide(role) { 1 } else { threads });
            (cpus * each_cpu.sum::<usize>()) as u64 + SPARE_DESCRIPTORS
        };
        let samples_all_it_follows =
            options.cpus.is_none() && matches!(&scope.tasks, Tasks::Listed { single, .. } if single.is_empty());
        plan.changes_apart =
            needed(&plan) <= limit || !samples_all_it_follows || is_further || options.heap || plan.wakers;

        let channels = loop {
            let too_few_descriptors = Error::TooFewDescriptors { threads, cpus, needed: needed(&plan), limit };
            if threads > 1 && needed(&plan) > limit {
                return Err(too_few_descriptors);
            }
            let failure = match plan.roles().into_iter().map(|role| Channel::open(role, &plan, &scope)).collect() {
                Ok(channels) => break channels,
                Err(failure) => failure,
            };
            let may_leave_kernel = plan.in_kernel && !plan.wall && !plan.event.needs_kernel();
            match failure {
                Failure::Open(error) => match error.raw_os_error().unwrap_or(0) {
                    libc::EINVAL if plan.give_up_feature() => {}
                    libc::EACCES | libc::EPERM if may_leave_kernel => plan.in_kernel = false,
                    libc::EMFILE => return Err(too_few_descriptors),
                    _ => return Err(refusal::explain(error, options, &scope)),
                },
                Failure::Map(error) => match error.raw_os_error().unwrap_or(0) {
                    libc::EPERM | libc::ENOMEM if plan.shrink() => {}
                    libc::EPERM => return Err(Error::TooLittleLockedMemory { needed_kib: plan.ring_memory() >> 9 }),
                    _ => return Err(Error::System { action: "map a sample buffer", source: error }),
                },
            }
        };
        if plan.in_kernel != options.event.in_kernel {
            let notice = "Only user space is sampled: time in the kernel is left out. \
                          For that too, use sudo or `sysctl kernel.perf_event_paranoid=1`.";
            notices.push(notice.to_owned());
        }
        let events = Self { channels, scope, plan, further: Vec::new(), anchors: Anchors::default(), notices };
        match &events.scope.tasks {
            Tasks::Listed { whole, single, .. }
                if events.channels.iter().any(|channel| channel.counters.is_empty()) =>
            {
                Err(Error::NoSuchTask(whole.iter().chain(single).copied().next().unwrap_or(0)))
            }
            _ => Ok(events),
        }
    }

    pub(super) fn enable(&self) -> Result<(), Error> {
        let mut counters = self.channels.iter().flat_map(|channel| &channel.counters);
        counters.try_for_each(Counter::enable).map_err(Error::during("start sampling"))
    }

    pub(super) fn disable(&self) {
        for counter in self.channels.iter().rev().flat_map(|channel| &channel.counters) {
            // An event that cannot be stopped is closed in a moment.
            let _ = counter.disable();
        }
    }

    /// The size of the rings, if the limit on locked memory made them smaller.
    pub(crate) fn shrunken_rings(&self) -> Option<u64> {
        (self.plan.shrunk > 0).then(|| self.plan.ring_size(Role::Ticks))
    }

    /// Opens timers on the CPUs, in place of those of the tasks. They are not yet enabled.
    pub(super) fn ticks_on_cpus(&mut self) -> Option<Channel> {
        self.plan.leave_tasks();
        Channel::open(Role::Ticks, &self.plan, &self.scope.of_all_tasks()).ok()
    }

    /// The processes whose stacks may be wanted from the start.
    pub(super) fn existing_processes(&self) -> Vec<u32> {
        if self.plan.wakers { crate::process::listing::all() } else { self.scope.existing_processes() }
    }

    pub(crate) fn watched(&self) -> Watched {
        self.scope.watched()
    }
}

fn allowed_rate(options: &Options, notices: &mut Vec<String>) -> Rate {
    const SHORTEST_TICK: u64 = 10_000;
    match (options.rate, machine::max_frequency()) {
        (rate, _) if options.heap => rate,
        (Rate::Frequency(frequency), Some(most)) if frequency > most => {
            notices.push(format!(
                "The frequency is {most} Hz, not {frequency}: that is the limit in kernel.perf_event_max_sample_rate."
            ));
            Rate::Frequency(most)
        }
        (Rate::Period(..SHORTEST_TICK), _) if options.event.is_clock() => {
            notices.push(format!("The period is {SHORTEST_TICK} ns: the kernel's timer goes no faster."));
            Rate::Period(SHORTEST_TICK)
        }
        (rate, _) => rate,
    }
}

impl Channel {
    /// The records that full rings have refused, reported or not. Linux counts them from 6.0 on.
    pub(super) fn refused(&self) -> Option<u64> {
        let outputs = self.rings.values().filter_map(|ring| ring.output.as_ref());
        self.counters.iter().chain(outputs).map(|counter| counter.stat().ok()?.lost_records).sum()
    }

    fn open(role: Role, plan: &Plan, scope: &Scope) -> Result<Self, Failure> {
        let mut channel =
            Self { role, layout: plan.layout(role), counters: Vec::new(), rings: HashMap::default(), lost: 0 };
        // A sampled task may have mapped its code on another CPU, in another cgroup, or on another thread.
        let follows_all = role == Role::Changes;
        let cpus = if follows_all { &scope.online_cpus } else { &scope.sampled_cpus };
        let mut add = |inherits: bool, target: &dyn Fn(Cpu) -> Target| {
            let mut places = cpus.iter().flat_map(|&cpu| (0..plan.sites(role)).map(move |site| (cpu, site)));
            places.try_for_each(|(cpu, site)| channel.add(plan, target(Cpu(cpu)), (cpu, site), inherits))
        };
        match &scope.tasks {
            _ if plan.event.is_of_heap() && !follows_all => add(false, &|cpu| (cpu, Proc::ALL).into())?,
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

    fn add(&mut self, plan: &Plan, target: Target, (cpu, site): (u32, usize), inherits: bool) -> Result<(), Failure> {
        let attributes = plan.attributes(self.role, inherits);
        let copier = plan.copier(self.role);
        let opened = match plan.counted(self.role) {
            Counted::Software(event) => Counter::new(event, target, attributes),
            Counted::Hardware(event) => Counter::new(event, target, attributes),
            Counted::Allocations | Counted::Releases => Counter::new(Software::BpfOutput, target, attributes),
            Counted::Traced(_) => Counter::new(
                Tracepoint { id: plan.resources.trace.as_ref().map_or(0, |trace| trace.ids[site]) },
                target,
                attributes,
            ),
        };
        let counter = match opened {
            // The thread has exited since it was listed.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => return Ok(()),
            opened => opened.map_err(Failure::Open)?,
        };
        if let Some((copier, trigger)) = copier.filter(|_| plan.resources.trace.is_none()) {
            copier.attach(trigger, &counter).map_err(Failure::Open)?;
        }
        match (plan.counted(self.role), &plan.resources.heap) {
            (Counted::Allocations, Some(heap)) => {
                heap.rings.allocations.connect(cpu, &counter).map_err(Failure::Open)?
            }
            (Counted::Releases, Some(heap)) => heap.rings.releases.connect(cpu, &counter).map_err(Failure::Open)?,
            _ => {}
        }
        if let Some(scheduler) = plan.scheduler.as_ref().filter(|_| self.role.is_of_scheduler()) {
            scheduler.connect(self.role == Role::Snapshots, cpu, &counter).map_err(Failure::Open)?;
        }
        if let Some(ring) = self.rings.get(&cpu) {
            share_ring(&counter, &self.counters[ring.owner]).map_err(Failure::Map)?;
        } else {
            let pages = plan.ring_size(self.role) / rustix::param::page_size() as u64;
            let sampler = counter.sampler(pages.ilog2() as u8).map_err(Failure::Map)?;
            let output = self.output(plan, &counter, cpu).map_err(Failure::Open)?;
            let (owner, pending_copy) = (self.counters.len(), PendingCopy::default());
            self.rings.insert(cpu, Ring { sampler, owner, output, pending_copy, read_up_to: 0, loss_is_known: false });
        }
        self.counters.push(counter);
        Ok(())
    }

    fn output(&self, plan: &Plan, ring_owner: &Counter, cpu: u32) -> io::Result<Option<Counter>> {
        let Some((copier, trigger)) = plan.copier(self.role) else { return Ok(None) };
        let output = Counter::new(Software::BpfOutput, (Cpu(cpu), Proc::ALL), plan.output_attributes(self.role))?;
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
