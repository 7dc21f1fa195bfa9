//! The attributes of our events, and what to give up when the kernel will not have them.

use std::sync::Arc;

use perf_event_open::config::{
    CallChain, Clock, Inherit, OnExecve, Opts, RegsMask, SampleOn, SampleSkid, Size, UseBuildId, WakeUpOn,
};
use perf_event_open::event::sw::Software;
use prof_model::CallGraph;
use prof_pipeline::records::{Layout, field};
use prof_unwind::REGISTER_MASK;

use super::resources::Resources;
use super::scope::{Scope, Tasks};
use crate::event::Counted;
use crate::source::bpf::{Scheduler, StackCopier, Trigger};
use crate::{Event, Options, Rate, SECOND};

/// Enough of the stack for CFI to get past the functions of libc, which keep no frame pointer.
const FRAME_POINTER_DUMP: u32 = 1024;
/// A sample's header, registers and a chain of ordinary depth.
const SAMPLE_OVERHEAD: u64 = 600;
/// What a copy of a whole stack is taken to need. Most need a tenth of it, and a compiler's several times as much.
const USUAL_COPY: u64 = 64 << 10;
/// For the rings of one role on all CPUs together.
const RING_BUDGET: u64 = 256 << 20;
const LARGEST_RING: u64 = 16 << 20;
const RELEASE_RING: u64 = 2 << 20;
const SMALLEST_RING: u64 = 16 << 10;

/// Each role has rings of its own. They are opened and enabled in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// Mappings and tasks, which wake the reader at once: a process's files vanish with it.
    Changes,
    /// The stacks on which threads leave the CPU. A flood of them must not cost the switches themselves.
    SwitchStacks,
    /// The same from the scheduler's BPF programs, and the stacks of wakers.
    Snapshots,
    /// Their word of wake-ups and switches.
    Reports,
    Ticks,
    /// The samples of another event, by its track. To its own plan they are the ticks.
    Further(usize),
}

impl Role {
    pub(super) fn is_of_scheduler(self) -> bool {
        matches!(self, Self::Snapshots | Self::Reports)
    }

    pub(super) fn track(self) -> usize {
        if let Self::Further(track) = self { track } else { 0 }
    }
}

pub(super) struct Plan {
    pub event: Event,
    pub rate: Rate,
    pub wall: bool,
    pub wakers: bool,
    pub scheduler: Option<Scheduler>,
    pub in_kernel: bool,
    /// Without, one event does both, and half the descriptors are needed.
    pub changes_apart: bool,
    /// Another plan follows the changes.
    pub is_further: bool,
    pub resources: Resources,
    /// How often the rings have been halved.
    pub shrunk: u32,
    pub dump_size: u32,
    cpus: u64,
    starts_at_exec: bool,
    attaches: bool,
    /// The lost count (Linux 6.0) and generated kernel code (5.1) are given up in this order.
    features_given_up: u8,
}

impl Plan {
    pub(super) fn new(options: &Options, scope: &Scope, rate: Rate, resources: Resources) -> Self {
        Self {
            event: options.event.clone(),
            rate,
            wall: options.wall,
            wakers: options.wall && options.wakers,
            scheduler: None,
            in_kernel: options.event.in_kernel,
            changes_apart: true,
            is_further: false,
            shrunk: 0,
            dump_size: match resources.call_graph {
                CallGraph::Dwarf { dump_size } => dump_size.clamp(8, CallGraph::LARGEST_DUMP).next_multiple_of(8),
                _ => FRAME_POINTER_DUMP,
            },
            cpus: scope.online_cpus.len() as u64,
            starts_at_exec: matches!(scope.tasks, Tasks::Children),
            attaches: matches!(scope.tasks, Tasks::Listed { .. }),
            features_given_up: 0,
            resources,
        }
    }

    /// For events that belong to CPUs, whatever the target is.
    pub(super) fn leave_tasks(&mut self) {
        (self.starts_at_exec, self.attaches) = (false, false);
    }

    pub(super) fn copier(&self, role: Role) -> Option<(&Arc<StackCopier>, Trigger)> {
        let copier = self.resources.copier.as_ref().filter(|_| role != Role::Changes && !role.is_of_scheduler())?;
        let trigger = match self.event.counter {
            _ if role == Role::SwitchStacks => Trigger::Switch,
            Counted::Traced(_) => Trigger::Probe,
            Counted::Allocations => Trigger::Allocation,
            _ => Trigger::Tick,
        };
        Some((copier, trigger))
    }

    /// A probe has an event for each of its sites.
    pub(super) fn sites(&self, role: Role) -> usize {
        self.resources.trace.as_ref().filter(|_| role == Role::Ticks).map_or(1, |trace| trace.ids.len())
    }

    pub(super) fn perf_reports_switches(&self) -> bool {
        self.wall && !self.scheduler.as_ref().is_some_and(|scheduler| scheduler.takes_over)
    }

    /// Whether the events of a role belong to CPUs, whatever the target is. A waker may be any process.
    pub(super) fn is_machine_wide(&self, role: Role) -> bool {
        role.is_of_scheduler() || (role == Role::Changes && self.wakers)
    }

    pub(super) fn roles(&self) -> Vec<Role> {
        let has_changes = self.changes_apart && !self.is_further;
        let roles = [
            (Role::Changes, has_changes),
            (Role::SwitchStacks, self.perf_reports_switches()),
            (Role::Snapshots, self.wakers || (self.wall && !self.perf_reports_switches())),
            (Role::Reports, self.scheduler.is_some()),
            (Role::Ticks, true),
        ];
        roles.into_iter().filter(|&(_, wanted)| wanted).map(|(role, _)| role).collect()
    }

    /// Returns whether there was anything left to give up.
    pub(super) fn give_up_feature(&mut self) -> bool {
        self.features_given_up += 1;
        self.features_given_up <= 2
    }

    /// Returns whether any ring could be made smaller.
    pub(super) fn shrink(&mut self) -> bool {
        let before = self.ring_memory();
        self.shrunk += 1;
        self.ring_memory() < before
    }

    pub(super) fn ring_memory(&self) -> u64 {
        self.roles().into_iter().map(|role| self.ring_size(role) * self.cpus).sum()
    }

    /// A power of two that holds about half a second of records.
    pub(super) fn ring_size(&self, role: Role) -> u64 {
        let copy = if let CallGraph::Full { size } = self.resources.call_graph { u64::from(size) } else { 0 };
        let largest = u64::from(self.dump_size) + SAMPLE_OVERHEAD + copy + copy / 8;
        let sample = u64::from(self.dump_size) + SAMPLE_OVERHEAD + copy.min(USUAL_COPY);
        let ticks_a_second = match self.rate {
            Rate::Frequency(frequency) if self.event.is_clock() => frequency,
            Rate::Period(period) if self.event.is_clock() => SECOND / period.max(1),
            // Other events come in bursts.
            Rate::Frequency(frequency) => frequency.max(4000),
            Rate::Period(_) => 20_000,
        };
        let (wanted, least) = match role {
            Role::Changes => (256 << 10, SMALLEST_RING),
            Role::SwitchStacks | Role::Snapshots => (LARGEST_RING, largest),
            Role::Reports => (4 << 20, SMALLEST_RING),
            _ if matches!(self.event.counter, Counted::Releases) => (RELEASE_RING, SMALLEST_RING),
            _ if self.event.is_of_heap() => (LARGEST_RING, largest),
            Role::Ticks if self.perf_reports_switches() => {
                ((sample.saturating_mul(ticks_a_second) / 2).max(4 << 20), largest)
            }
            Role::Ticks | Role::Further(_) => ((sample.saturating_mul(ticks_a_second) / 2).max(128 << 10), largest),
        };
        let share = 1 << (RING_BUDGET / self.cpus.max(1)).max(1).ilog2();
        let most = if copy > 0 { 2 * LARGEST_RING } else { LARGEST_RING };
        // Until a thread has hints, each of its samples may need the largest copy.
        let wanted = if role == Role::Changes { wanted } else { wanted.max(8 * copy) };
        let size = wanted.min(most).next_power_of_two().min(share).checked_shr(self.shrunk).unwrap_or(0);
        size.max(least.next_power_of_two()).max(SMALLEST_RING).max(rustix::param::page_size() as u64)
    }

    pub(super) fn counted(&self, role: Role) -> Counted {
        match role {
            Role::Changes => Counted::Software(Software::Dummy),
            Role::SwitchStacks => Counted::Software(Software::CtxSwitch),
            Role::Snapshots | Role::Reports => Counted::Software(Software::BpfOutput),
            Role::Ticks | Role::Further(_) => self.event.counter.clone(),
        }
    }

    pub(super) fn layout(&self, role: Role) -> Layout {
        let mut fields =
            field::TID | field::TIME | field::CPU | field::CALLCHAIN | field::REGS_USER | field::STACK_USER;
        if self.attaches {
            fields |= field::ID;
        }
        if self.asks_for_period(role) {
            fields |= field::PERIOD;
        }
        match self.counted(role) {
            Counted::Allocations => fields |= field::RAW,
            Counted::Releases => {
                fields = fields & !(field::CALLCHAIN | field::REGS_USER | field::STACK_USER) | field::RAW
            }
            _ => {}
        }
        Layout { fields, register_mask: REGISTER_MASK, all_stamped: true, ..Layout::default() }
    }

    /// Asked to report a fixed period, a software event would take a sample every time. That is what a tracepoint
    /// should do, of which some count thousands at each hit.
    fn asks_for_period(&self, role: Role) -> bool {
        let takes_every_hit = self.event.is_tracepoint() && self.rate == Rate::Period(1);
        role == Role::Ticks && !self.event.is_of_heap() && (takes_every_hit || matches!(self.rate, Rate::Frequency(_)))
    }

    /// Of the event through which copies enter a ring. It may be the one to report a loss, so it stamps as the others do.
    pub(super) fn output_attributes(&self, role: Role) -> Opts {
        let Opts { record_id_all, record_id_format, timer, stat_format, .. } = self.attributes(role, false);
        let (enable, sample_on) = (true, SampleOn::Count(1));
        let mut opts =
            Opts { record_id_all, record_id_format, timer, stat_format, enable, sample_on, ..Opts::default() };
        opts.sample_format.raw = true;
        opts
    }

    /// Must agree with [`Self::layout`].
    pub(super) fn attributes(&self, role: Role, inherits: bool) -> Opts {
        let mut opts = Opts { record_id_all: true, timer: Some(Clock::Monotonic), ..Opts::default() };
        let stamp = &mut opts.record_id_format;
        (stamp.task, stamp.time, stamp.cpu, stamp.id) = (true, true, true, self.attaches);
        opts.inherit = inherits.then_some(Inherit::NewChild);
        let starts_at_exec = self.starts_at_exec && !self.is_machine_wide(role);
        opts.on_execve = starts_at_exec.then_some(OnExecve::Enable);
        opts.enable = !starts_at_exec && (role == Role::Changes || self.starts_at_exec);
        opts.stat_format.lost_records = self.features_given_up < 1;
        opts.stat_format.time_enabled = true;
        let wake_up_at = if role == Role::Changes { 1 } else { self.ring_size(role) / 4 };
        opts.wake_up.on = WakeUpOn::Bytes(wake_up_at as u32);
        opts.exclude.kernel = role == Role::Changes || (role == Role::Ticks && !self.in_kernel);
        opts.exclude.hv = opts.exclude.kernel;
        opts.sample_on = SampleOn::Count(1);

        if role == Role::Changes || (role == Role::Ticks && !self.changes_apart) {
            let records = &mut opts.extra_record;
            (records.task, records.comm, records.mmap.code) = (true, true, true);
            // Asked for build ids, Linux 6.1 flags the records of every other recorder as holding one, which kills perf.
            records.mmap.ext = Some(UseBuildId(false));
            records.ksymbol = self.in_kernel && self.features_given_up < 2;
        }
        if role.is_of_scheduler() {
            opts.sample_format.raw = true;
        } else if role != Role::Changes {
            let (format, exclude_kernel) = (&mut opts.sample_format, !self.in_kernel);
            // A depth of 0 means as deep as the kernel allows.
            format.call_chain =
                Some(CallChain { exclude_user: false, exclude_kernel, defer_user: false, max_stack_frames: 0 });
            (format.user_regs, format.user_stack) = (Some(RegsMask(REGISTER_MASK)), Some(Size(self.dump_size)));
            format.period = self.asks_for_period(role);
        }
        if role == Role::Ticks {
            opts.exclude.user = !self.event.in_user;
            opts.extra_record.ctx_switch = self.perf_reports_switches();
            opts.sample_on = match self.rate {
                Rate::Frequency(frequency) => SampleOn::Freq(frequency),
                Rate::Period(period) => SampleOn::Count(period),
            };
            opts.sample_skid = match self.event.precision {
                0 => SampleSkid::Arbitrary,
                1 => SampleSkid::Const,
                2 => SampleSkid::ReqZero,
                _ => SampleSkid::Zero,
            };
        }
        if role == Role::Ticks && self.event.is_of_heap() {
            // They belong to CPUs, and hold only what our program writes.
            (opts.on_execve, opts.enable, opts.sample_on) = (None, self.starts_at_exec, SampleOn::Count(1));
            opts.sample_format.raw = true;
        }
        if matches!(self.counted(role), Counted::Releases) {
            let format = &mut opts.sample_format;
            (format.call_chain, format.user_regs, format.user_stack) = (None, None, None);
        }
        opts
    }
}
