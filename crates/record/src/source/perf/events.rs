//! Opens perf events and their rings: as much of what was asked for as this machine allows.

use std::sync::Arc;

use perf_event_open::count::Counter;
use prof_model::Notice;
use prof_pipeline::records::Watched;

use super::anchors::Anchors;
use super::channel::{Channel, Failure};
use super::plan::{Plan, Role, Sampling};
use super::scope::{Scope, Tasks, threads_of};
use super::{refusal, scheduling};
use crate::source::bpf::StackCopier;
use crate::source::heap::Heap;
use crate::{Error, Options, machine};

/// For mapped files, debug files and the output.
const SPARE_DESCRIPTORS: u64 = 64;

pub(crate) struct Events {
    pub(super) channels: Vec<Channel>,
    pub(super) scope: Scope,
    pub(super) plan: Plan,
    pub(super) anchors: Anchors,
    /// Sentences on where the recording differs from what was asked for.
    pub notices: Vec<Notice>,
}

impl Events {
    pub(crate) fn open(options: &Options) -> Result<Self, Error> {
        let mut notices = Vec::new();
        Self::open_as(options, Plan::prepare(options, &mut notices)?, notices)
    }

    pub(super) fn open_again(&self, options: &Options) -> Result<Self, Error> {
        Self::open_as(options, self.plan.clone(), Vec::new())
    }

    fn open_as(options: &Options, mut plan: Plan, mut notices: Vec<Notice>) -> Result<Self, Error> {
        let scope = Scope::of(options, &mut notices)?;
        scheduling::load(&mut plan, &scope)?;
        let channels = open_channels(&mut plan, &scope)?;
        if plan.events.iter().any(|sampling| sampling.in_kernel != sampling.event.in_kernel) {
            notices.push(Notice::OnlyUserSpace);
        }
        if let Tasks::Listed { whole, single, .. } = &scope.tasks
            && channels.iter().any(|channel| channel.counters.is_empty())
        {
            return Err(Error::NoSuchTask(whole.iter().chain(single).copied().next().unwrap_or(0)));
        }
        let anchors = Anchors::new(&scope, plan.probe_ids(), &mut notices);
        notices.dedup();
        Ok(Self { channels, scope, plan, anchors, notices })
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

    /// The size of the rings of samples, if the limit on locked memory made them smaller.
    pub(crate) fn shrunken_rings(&self) -> Option<u64> {
        let sampled = self.channels.iter().filter(|it| matches!(it.role, Role::Samples(_) | Role::Allocations));
        sampled.map(|channel| channel.ring_size).max().filter(|_| self.plan.concessions.halvings > 0)
    }

    pub(super) fn ring_memory(&self) -> u64 {
        self.plan.ring_memory(self.scope.online_cpus.len())
    }

    pub(super) fn ticks(&self) -> Option<&Channel> {
        self.channels.iter().find(|channel| channel.role == Role::TICKS)
    }

    /// Opens timers on the CPUs, in place of those of the tasks. They are not yet enabled.
    pub(super) fn ticks_on_cpus(&self) -> Option<Channel> {
        Channel::open(Role::TICKS, &self.plan, &self.scope.of_all_tasks()).ok()
    }

    /// The processes whose stacks may be wanted from the start.
    pub(crate) fn existing_processes(&self) -> Vec<u32> {
        if self.plan.has_wakers() { crate::process::listing::all() } else { self.scope.existing_processes() }
    }

    pub(crate) fn watched(&self) -> Watched {
        self.scope.watched()
    }

    /// By track.
    pub(crate) fn samplings(&self) -> &[Sampling] {
        &self.plan.events
    }

    /// The first, which passes on what it is told.
    pub(crate) fn copier(&self) -> Option<Arc<StackCopier>> {
        self.channels.iter().find_map(|channel| Some(self.plan.copier(channel.role)?.0.clone()))
    }

    pub(crate) fn heap(&self) -> Option<Arc<Heap>> {
        self.plan.heap.clone()
    }
}

/// Gives up in the plan what the kernel will not have.
fn open_channels(plan: &mut Plan, scope: &Scope) -> Result<Vec<Channel>, Error> {
    let (limit, cpus) = (machine::raise_descriptor_limit(), scope.online_cpus.len());
    let (threads, samples_all_it_follows) = match &scope.tasks {
        Tasks::Listed { owners, single, .. } => {
            (threads_of(owners).len(), single.is_empty() && scope.sampled_cpus == scope.online_cpus)
        }
        _ => (1, false),
    };
    let needed = |plan: &Plan| {
        let events = |role| plan.sites(role) * if plan.is_machine_wide(role) { 1 } else { threads };
        (cpus * plan.roles().into_iter().map(events).sum::<usize>()) as u64 + SPARE_DESCRIPTORS
    };
    let can_share = samples_all_it_follows && !plan.events.is_empty() && plan.sites(Role::TICKS) == 1;
    plan.concessions.changes_with_ticks = needed(plan) > limit && can_share && !plan.has_wakers();
    loop {
        let too_few_descriptors = Error::TooFewDescriptors { threads, cpus, needed: needed(plan), limit };
        if threads > 1 && needed(plan) > limit {
            return Err(too_few_descriptors);
        }
        let open = |role| Channel::open(role, plan, scope).map_err(|failure| (role, failure));
        match plan.roles().into_iter().map(open).collect() {
            Ok(channels) => return Ok(channels),
            Err((role, Failure::Open(error))) => match error.raw_os_error().unwrap_or(0) {
                libc::EINVAL if plan.give_up_feature() => {}
                libc::EACCES | libc::EPERM if role == Role::Names => plan.watches_names = false,
                libc::EACCES | libc::EPERM if plan.give_up_kernel(role) => {}
                libc::EMFILE => return Err(too_few_descriptors),
                _ => return Err(refusal::explain(error, plan, role, scope)),
            },
            Err((_, Failure::Map(error))) => match error.raw_os_error().unwrap_or(0) {
                libc::EPERM | libc::ENOMEM if plan.shrink(cpus) => {}
                libc::EPERM => return Err(Error::TooLittleLockedMemory { needed_kib: plan.ring_memory(cpus) >> 9 }),
                _ => return Err(Error::System { action: "map a sample buffer", source: error }),
            },
        }
    }
}
