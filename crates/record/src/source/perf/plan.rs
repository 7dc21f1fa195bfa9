//! A mode, compiled into a list of rings, and what to give up when the kernel will not have them.

use std::sync::Arc;

use prof_model::CallGraph;

use crate::source::bpf::{Scheduler, StackCopier, Trigger};
use crate::source::heap::Heap;
use crate::source::trace::{Prices, Probes, Trace};
use crate::{Event, Rate};

/// Enough of the stack for CFI to get past the functions of libc, which keep no frame pointer.
const FRAME_POINTER_DUMP: u32 = 1024;

/// Each role has rings of its own, so that a flood of one costs no other. They are opened and enabled in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Mappings and tasks, which wake the reader at once: a process's files vanish with it.
    Changes,
    /// The names that all processes take, since one may be the target's.
    Names,
    /// The stacks on which threads leave the CPU.
    SwitchStacks,
    /// The same from the scheduler's BPF programs, and the stacks of wakers.
    Snapshots,
    /// Their word of wake-ups and switches.
    Reports,
    /// Of an event, by its track.
    Samples(usize),
    /// From the heap's BPF program. They make the first track, what is held.
    Releases,
    /// The same, with their stacks.
    Allocations,
}

impl Role {
    /// The first event's samples. It alone is compared with the target's CPU time, or joined with its waits.
    pub(super) const TICKS: Self = Self::Samples(0);

    pub(super) fn is_of_scheduler(self) -> bool {
        matches!(self, Self::Snapshots | Self::Reports)
    }

    /// Its records are no samples, and wake the reader at once.
    pub(super) fn is_of_tasks(self) -> bool {
        matches!(self, Self::Changes | Self::Names)
    }

    /// Whether one of our BPF programs writes its records.
    pub(super) fn is_bpf_output(self) -> bool {
        self.is_of_scheduler() || matches!(self, Self::Releases | Self::Allocations)
    }

    pub(super) fn track(self) -> usize {
        match self {
            Self::Samples(track) => track,
            Self::Allocations => 1,
            _ => 0,
        }
    }
}

/// How an event is sampled, which may be less than was asked for.
#[derive(Clone)]
pub(crate) struct Sampling {
    pub event: Event,
    pub rate: Rate,
    pub in_kernel: bool,
    pub call_graph: CallGraph,
    /// Present if whole stacks are copied.
    pub(super) copier: Option<Arc<StackCopier>>,
    /// Present for a tracepoint or a probe.
    pub(super) trace: Option<Arc<Trace>>,
}

#[derive(Clone)]
pub(super) struct Waits {
    pub has_wakers: bool,
    pub scheduler: Option<Arc<Scheduler>>,
    /// Present if the whole stacks of wakers are copied.
    pub waker_copier: Option<Arc<StackCopier>>,
}

/// Events that replace others start from a copy, and so keep their BPF programs, with all that those have been told.
#[derive(Clone, Default)]
pub(super) struct Plan {
    /// By track.
    pub events: Vec<Sampling>,
    pub waits: Option<Waits>,
    pub heap: Option<Arc<Heap>>,
    /// Present if the recording has any.
    pub probes: Option<Arc<Probes>>,
    /// Present if the probes of events have a budget.
    pub prices: Option<Prices>,
    pub watches_names: bool,
    /// Whether samples carry the id of their cgroup, which came with Linux 5.7.
    pub has_cgroup_ids: bool,
    /// Samples may stay in their rings for a second. Each wake-up finds the caches cold, so fewer cost much less.
    pub has_long_rounds: bool,
    pub concessions: Concessions,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Concessions {
    /// The ticks report the changes too, which needs half the descriptors.
    pub changes_with_ticks: bool,
    /// How often the rings have been halved.
    pub halvings: u32,
    /// It came with Linux 6.0.
    pub no_lost_count: bool,
    /// Records of it came with Linux 5.1.
    pub no_kernel_code: bool,
}

impl Plan {
    pub(super) fn roles(&self) -> Vec<Role> {
        let roles = [
            (Role::Changes, !self.concessions.changes_with_ticks),
            (Role::Names, self.watches_names),
            (Role::SwitchStacks, self.perf_reports_switches()),
            (Role::Snapshots, self.has_wakers() || self.scheduler().is_some_and(|it| it.takes_over)),
            (Role::Reports, self.scheduler().is_some()),
            (Role::Releases, self.heap.is_some()),
            (Role::Allocations, self.heap.is_some()),
        ];
        let wanted = roles.into_iter().filter(|&(_, is_wanted)| is_wanted).map(|(role, _)| role);
        wanted.chain((0..self.events.len()).map(Role::Samples)).collect()
    }

    pub(super) fn scheduler(&self) -> Option<&Scheduler> {
        self.waits.as_ref()?.scheduler.as_deref()
    }

    pub(super) fn has_wakers(&self) -> bool {
        self.waits.as_ref().is_some_and(|waits| waits.has_wakers)
    }

    pub(super) fn perf_reports_switches(&self) -> bool {
        self.waits.is_some() && !self.scheduler().is_some_and(|scheduler| scheduler.takes_over)
    }

    /// The event that a role samples.
    pub(super) fn sampling(&self, role: Role) -> Option<&Sampling> {
        if let Role::Samples(track) = role { self.events.get(track) } else { None }
    }

    /// Waits are walked as the clock's samples are.
    pub(super) fn call_graph(&self, role: Role) -> CallGraph {
        let of_event = || self.events.get(role.track()).map(|sampling| sampling.call_graph);
        self.heap.as_ref().map(|heap| heap.call_graph).or_else(of_event).unwrap_or(CallGraph::FramePointer)
    }

    pub(super) fn dump_size(&self, role: Role) -> u32 {
        match self.call_graph(role) {
            CallGraph::Dwarf { dump_size } => dump_size.clamp(8, CallGraph::LARGEST_DUMP).next_multiple_of(8),
            _ => FRAME_POINTER_DUMP,
        }
    }

    pub(super) fn in_kernel(&self, role: Role) -> bool {
        self.events.get(role.track()).is_none_or(|sampling| sampling.in_kernel)
    }

    pub(super) fn copier(&self, role: Role) -> Option<(&Arc<StackCopier>, Trigger)> {
        let of_event = || self.events.get(role.track())?.copier.as_ref();
        match role {
            Role::Allocations => Some((self.heap.as_ref()?.copier.as_ref()?, Trigger::Allocation)),
            Role::Snapshots => Some((self.waits.as_ref()?.waker_copier.as_ref()?, Trigger::Waking)),
            Role::SwitchStacks => Some((of_event()?, Trigger::Switch)),
            Role::Samples(_) if self.sampling(role)?.event.is_probe() => Some((of_event()?, Trigger::Probe)),
            Role::Samples(_) => Some((of_event()?, Trigger::Tick)),
            _ => None,
        }
    }

    /// A probe has an event for each of its sites.
    pub(super) fn sites(&self, role: Role) -> usize {
        self.sampling(role).and_then(|sampling| sampling.trace.as_ref()).map_or(1, |trace| trace.ids.len())
    }

    /// Whether the events of a role belong to CPUs, whatever the target is. A waker may be any process.
    pub(super) fn is_machine_wide(&self, role: Role) -> bool {
        role.is_bpf_output() || role == Role::Names || (role == Role::Changes && self.has_wakers())
    }

    /// That of the events which hang up when their tasks have exited.
    pub(super) fn mortal_role(&self) -> Role {
        if self.events.is_empty() { Role::Changes } else { Role::TICKS }
    }

    pub(super) fn probe_ids(&self) -> Vec<u64> {
        let traces = self.events.iter().filter_map(|sampling| sampling.trace.as_ref());
        let own = traces.filter(|trace| trace.trap.is_some()).flat_map(|trace| &trace.ids);
        own.chain(self.heap.iter().flat_map(|heap| &heap.foreseen)).copied().collect()
    }

    /// Returns whether there was anything left to give up.
    pub(super) fn give_up_feature(&mut self) -> bool {
        let Concessions { no_lost_count, no_kernel_code, .. } = &mut self.concessions;
        let give_up = |is_given_up: &mut bool| !std::mem::replace(is_given_up, true);
        let has_given_up =
            give_up(no_lost_count) || std::mem::take(&mut self.has_cgroup_ids) || give_up(no_kernel_code);
        self.has_long_rounds &= self.has_cgroup_ids;
        has_given_up
    }

    /// Returns whether the role's event could do without, and had not yet.
    pub(super) fn give_up_kernel(&mut self, role: Role) -> bool {
        let is_of_waits = self.waits.is_some() && role.track() == 0;
        let sampling = self.events.get_mut(role.track()).filter(|it| !is_of_waits && !it.event.needs_kernel());
        sampling.is_some_and(|sampling| std::mem::take(&mut sampling.in_kernel))
    }
}
