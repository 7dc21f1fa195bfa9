//! What the events of each role ask the kernel for, and so how their records are laid out.

use perf_event_open::config::{
    CallChain, Clock, Inherit, OnExecve, Opts, RegsMask, SampleOn, SampleSkid, Size, UseBuildId, WakeUpOn,
};
use prof_pipeline::records::{Layout, field};
use prof_unwind::REGISTER_MASK;

use super::plan::{Plan, Role, Sampling};
use super::scope::{Scope, Tasks};
use crate::Rate;

impl Plan {
    pub(super) fn attributes(&self, role: Role, scope: &Scope, inherits: bool) -> Opts {
        let mut opts = self.common_attributes(scope);
        let is_command = matches!(scope.tasks, Tasks::Children);
        let starts_at_exec = is_command && !self.is_machine_wide(role);
        opts.inherit = inherits.then_some(Inherit::NewChild);
        opts.on_execve = starts_at_exec.then_some(OnExecve::Enable);
        opts.enable = !starts_at_exec && (role.is_of_tasks() || is_command);
        opts.wake_up.on = WakeUpOn::Bytes(self.watermark(role, scope.online_cpus.len()) as u32);
        opts.exclude.kernel = role.is_of_tasks() || self.sampling(role).is_some_and(|it| !it.in_kernel);
        opts.exclude.hv = opts.exclude.kernel;
        opts.sample_format.raw = role.is_bpf_output();
        opts.extra_record.comm = role == Role::Names;
        opts.extra_record.ctx_switch = role == Role::TICKS && self.perf_reports_switches();

        if role == Role::Changes || (role == Role::TICKS && self.concessions.changes_with_ticks) {
            let records = &mut opts.extra_record;
            (records.task, records.comm, records.mmap.code) = (true, true, true);
            // Asked for build ids, Linux 6.1 flags the records of every other recorder as holding one, which kills perf.
            records.mmap.ext = Some(UseBuildId(false));
            records.cgroup = self.has_cgroup_ids;
            records.ksymbol = self.in_kernel(role) && !self.concessions.no_kernel_code;
        }
        if matches!(role, Role::SwitchStacks | Role::Samples(_) | Role::Allocations) {
            let (format, exclude_kernel) = (&mut opts.sample_format, !self.in_kernel(role));
            // A depth of 0 means as deep as the kernel allows.
            format.call_chain =
                Some(CallChain { exclude_user: false, exclude_kernel, defer_user: false, max_stack_frames: 0 });
            (format.user_regs, format.user_stack) = (Some(RegsMask(REGISTER_MASK)), Some(Size(self.dump_size(role))));
        }
        if let Some(sampling) = self.sampling(role) {
            opts.sample_format.cgroup = self.has_cgroup_ids;
            sample_as(sampling, &mut opts);
        }
        opts
    }

    /// Of the event through which copies enter a ring. It may be the one to report a loss, so it stamps as the others do.
    pub(super) fn output_attributes(&self, scope: &Scope) -> Opts {
        let mut opts = Opts { enable: true, ..self.common_attributes(scope) };
        opts.sample_format.raw = true;
        opts
    }

    fn common_attributes(&self, scope: &Scope) -> Opts {
        let (timer, sample_on) = (Some(Clock::Monotonic), SampleOn::Count(1));
        let mut opts = Opts { record_id_all: true, timer, sample_on, ..Opts::default() };
        let (stamp, attaches) = (&mut opts.record_id_format, matches!(scope.tasks, Tasks::Listed { .. }));
        (stamp.task, stamp.time, stamp.cpu, stamp.id) = (true, true, true, attaches);
        (opts.stat_format.lost_records, opts.stat_format.time_enabled) = (!self.concessions.no_lost_count, true);
        opts
    }
}

fn sample_as(Sampling { event, rate, .. }: &Sampling, opts: &mut Opts) {
    opts.exclude.user = !event.in_user;
    // Asked to report a fixed period, a software event would take a sample every time. That is what a tracepoint should
    // do, of which some count thousands at each hit.
    (opts.sample_on, opts.sample_format.period) = match *rate {
        Rate::Frequency(frequency) => (SampleOn::Freq(frequency), true),
        Rate::Period(period) => (SampleOn::Count(period), event.is_tracepoint() && period == 1),
    };
    opts.sample_skid = match event.precision {
        0 => SampleSkid::Arbitrary,
        1 => SampleSkid::Const,
        2 => SampleSkid::ReqZero,
        _ => SampleSkid::Zero,
    };
}

pub(super) fn layout(Opts { record_id_format, sample_format, .. }: &Opts) -> Layout {
    let optional = [
        (field::ID, record_id_format.id),
        (field::PERIOD, sample_format.period),
        (field::CALLCHAIN | field::REGS_USER | field::STACK_USER, sample_format.call_chain.is_some()),
        (field::RAW, sample_format.raw),
        (field::CGROUP, sample_format.cgroup),
    ];
    let present = optional.into_iter().filter(|&(_, is_present)| is_present);
    let fields = present.fold(field::TID | field::TIME | field::CPU, |all, (fields, _)| all | fields);
    Layout { fields, register_mask: REGISTER_MASK, all_stamped: true, ..Layout::default() }
}
