//! Several events in one recording. Each has a plan and rings of its own, so a flood of one costs no other.

use std::collections::BTreeSet;
use std::sync::Arc;

use prof_model::CallGraph;

use super::Events;
use super::anchors::Anchors;
use super::events::Channel;
use super::plan::{Plan, Role};
use super::resources::{Resources, TRACEPOINT_DUMP};
use crate::source::bpf::StackCopier;
use crate::source::heap::Heap;
use crate::source::trace::Probes;
use crate::{Error, Event, Options, Rate};

/// How an event is sampled, which may be less than was asked for.
pub(crate) struct Sampling<'a> {
    pub event: &'a Event,
    pub rate: Rate,
    pub call_graph: CallGraph,
    pub in_kernel: bool,
}

impl<'a> Sampling<'a> {
    fn by(plan: &'a Plan) -> Self {
        Self { event: &plan.event, rate: plan.rate, call_graph: plan.resources.call_graph, in_kernel: plan.in_kernel }
    }
}

impl Events {
    pub(crate) fn open(options: &Options) -> Result<Self, Error> {
        Self::open_with(options, Resources::for_all(options)?)
    }

    /// Events that replace others keep their BPF programs, with all that those have been told.
    pub(super) fn open_again(&self, options: &Options) -> Result<Self, Error> {
        Self::open_with(options, self.plans().map(|plan| plan.resources.clone()).collect())
    }

    fn open_with(options: &Options, mut resources: Vec<Resources>) -> Result<Self, Error> {
        let probes: BTreeSet<u64> = resources.iter().flat_map(Resources::probe_ids).collect();
        let mut events = Self::open_one(options, resources.remove(0), false)?;
        events.anchors = Anchors::new(&events.scope, probes.into_iter().collect(), &mut events.notices);
        for (((event, rate), resources), track) in options.further_events.iter().cloned().zip(resources).zip(1..) {
            let Self { mut channels, plan, mut notices, .. } = Self::open_one(
                &Options { event, rate, wall: false, wakers: false, ..options.clone() },
                resources,
                true,
            )?;
            channels.iter_mut().for_each(|channel| channel.role = Role::Further(track));
            notices.retain(|notice| !events.notices.contains(notice));
            events.channels.append(&mut channels);
            events.notices.append(&mut notices);
            events.further.push(plan);
        }
        if matches!(options.call_graph, CallGraph::Full { .. }) && events.plans().any(|plan| plan.event.is_tracepoint())
        {
            events.notices.push(format!(
                "Tracepoints are walked as by --call-graph dwarf,{TRACEPOINT_DUMP}, without an interpreter's frames."
            ));
        }
        Ok(events)
    }

    pub(crate) fn first(&self) -> Sampling<'_> {
        Sampling::by(&self.plan)
    }

    pub(crate) fn further(&self) -> impl Iterator<Item = Sampling<'_>> {
        self.further.iter().map(Sampling::by)
    }

    /// The first, which passes on what it is told.
    pub(crate) fn copier(&self) -> Option<Arc<StackCopier>> {
        self.plans().find_map(|plan| plan.resources.copier.clone())
    }

    pub(crate) fn heap(&self) -> Option<Arc<Heap>> {
        self.plan.resources.heap.clone()
    }

    pub(super) fn probes(&self) -> Option<Arc<Probes>> {
        self.plan.resources.probes.clone()
    }

    pub(crate) fn attached_processes(&self) -> Vec<u32> {
        self.scope.existing_processes()
    }

    /// That of the events which hang up when their tasks have exited.
    pub(super) fn mortal_role(&self) -> Role {
        if self.plan.event.is_of_heap() { Role::Changes } else { Role::Ticks }
    }

    pub(super) fn ticks(&self) -> Option<&Channel> {
        self.channels.iter().find(|channel| channel.role == Role::Ticks)
    }

    pub(super) fn ring_size(&self, role: Role) -> u64 {
        self.plans().nth(role.track()).map_or(0, |plan| plan.ring_size(role))
    }

    pub(super) fn ring_memory(&self) -> u64 {
        self.plans().map(Plan::ring_memory).sum()
    }

    pub(super) fn plans(&self) -> impl Iterator<Item = &Plan> {
        std::iter::once(&self.plan).chain(&self.further)
    }
}
