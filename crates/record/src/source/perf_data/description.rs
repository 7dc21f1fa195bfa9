//! What a `perf.data` says about its events and its machine.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use linux_perf_data::linux_perf_event_reader::{
    AttrFlags, BranchSampleFormat, PerfEventAttr, PerfEventType, SamplingPolicy, SoftwareCounterType,
};
use linux_perf_data::{AttributeDescription, PerfFile};
use prof_model::{CallGraph, Clock, Run, Unit, event_matches, event_name};

use super::group::Member;
use super::header::RawAttributes;
use super::{PerfDataError, deferred};
use crate::machine;
use crate::pipeline::{Settings, Walking};
use crate::records::{Layout, field};

const NO_CALL_GRAPHS: &str =
    "perf recorded no callers, so each stack is one frame: record with -g or --call-graph dwarf.";

pub(super) struct Description {
    /// For each event: its layout, and whether its samples are wanted.
    pub events: Vec<(Layout, bool)>,
    /// Present if the wanted event has no samples of its own, but is counted in those of another.
    pub member: Option<Member>,
    pub build_ids: HashMap<PathBuf, Vec<u8>>,
}

pub(super) fn describe(
    file: &PerfFile,
    raw: &[RawAttributes],
    wanted: Option<&str>,
) -> Result<(Description, Settings), PerfDataError> {
    let all = file.event_attributes();
    let name = |event: &AttributeDescription| event_name(event.name().unwrap_or_default()).into_owned();
    let has_samples = |event: &AttributeDescription| !matches!(event.attr.sampling_policy, SamplingPolicy::NoSampling);
    let is_sampled = |event: &&AttributeDescription| {
        !matches!(event.attr.type_, PerfEventType::Software(SoftwareCounterType::Dummy))
            && (has_samples(event) || event.attr.sample_format.bits() & field::READ != 0)
    };
    let sampled = || all.iter().filter(is_sampled);
    let mut names: Vec<String> = sampled().map(name).collect();
    names.sort();
    names.dedup();
    let is_wanted = |event: &&AttributeDescription| {
        wanted.is_none_or(|wanted| event_matches(event.name().unwrap_or_default(), wanted))
    };
    let chosen = sampled().find(is_wanted).ok_or_else(|| PerfDataError::NoSuchEvent { present: names.join(", ") })?;

    let build_ids = file.build_ids().unwrap_or_default().into_values();
    let build_ids: HashMap<PathBuf, Vec<u8>> =
        build_ids.map(|dso| (OsStr::from_bytes(&dso.path).into(), dso.build_id)).collect();
    // perf lists a group's leader before its members.
    let position = all.iter().position(|event| std::ptr::eq(event, chosen)).unwrap_or(0);
    let leader = all[..=position].iter().rposition(has_samples).unwrap_or(position);
    let raw = |index: usize| raw.get(index).copied().unwrap_or_default();
    let mut attributes =
        PerfEventAttr { type_: chosen.attr.type_, sampling_policy: chosen.attr.sampling_policy, ..all[leader].attr };
    if raw(leader).defers_chains() {
        attributes.sample_max_stack = deferred::MAX_STACK;
    }
    let mut settings = settings(file, &attributes, name(chosen), &build_ids);
    names.retain(|other| *other != settings.run.event);
    if wanted.is_none() && !names.is_empty() {
        let (event, others) = (&settings.run.event, names.join(", "));
        settings.run.notes.push(format!("Only the event {event} is shown; --event-filter picks another: {others}."));
    }
    let events =
        all.iter().enumerate().map(|(at, event)| (layout(&event.attr, raw(at)), name(event) == settings.run.event));
    let member = (leader != position).then(|| {
        let ids = all.iter().filter(|event| name(event) == settings.run.event).flat_map(|event| &event.event_ids);
        Member::new(ids.copied(), attributes.flags.contains(AttrFlags::INHERIT))
    });
    Ok((Description { events: events.collect(), member, build_ids }, settings))
}

fn layout(attributes: &PerfEventAttr, raw: RawAttributes) -> Layout {
    Layout {
        fields: attributes.sample_format.bits(),
        read_format: raw.read_format,
        register_mask: attributes.sample_regs_user,
        branches_have_index: attributes.branch_sample_format.contains(BranchSampleFormat::HW_INDEX),
        all_stamped: attributes.flags.contains(AttrFlags::SAMPLE_ID_ALL),
    }
}

fn settings(
    file: &PerfFile,
    attributes: &PerfEventAttr,
    event: String,
    build_ids: &HashMap<PathBuf, Vec<u8>>,
) -> Settings {
    let has = |field: u64| attributes.sample_format.bits() & field != 0;
    let has_user_chain = has(field::CALLCHAIN) && !attributes.flags.contains(AttrFlags::EXCLUDE_CALLCHAIN_USER);
    let is_native = file.arch().ok().flatten().is_none_or(|arch| arch == std::env::consts::ARCH);
    let walking = Walking {
        register_mask: if is_native { attributes.sample_regs_user } else { 0 },
        has_callers: has_user_chain || has(field::STACK_USER),
        has_user_chain,
        max_stack: if attributes.sample_max_stack > 0 {
            attributes.sample_max_stack.into()
        } else {
            machine::max_stack()
        },
        relies_on_chain: !has(field::STACK_USER),
    };
    let dwarf = CallGraph::Dwarf { dump_size: attributes.sample_stack_user };
    let is_clock = matches!(
        attributes.type_,
        PerfEventType::Software(SoftwareCounterType::CpuClock | SoftwareCounterType::TaskClock)
    );
    let (frequency, period) = match attributes.sampling_policy {
        SamplingPolicy::Frequency(frequency) => (Some(frequency), 0),
        SamplingPolicy::Period(period) => (None, period.get()),
        SamplingPolicy::NoSampling => (None, 0),
    };
    let clock = file.clock_data().ok().flatten();
    let run = Run {
        host: file.hostname().ok().flatten().unwrap_or_default().to_owned(),
        event,
        unit: if is_clock { Unit::Nanoseconds } else { Unit::Events },
        frequency,
        call_graph: walking.has_callers.then_some(if walking.relies_on_chain {
            CallGraph::FramePointer
        } else {
            dwarf
        }),
        max_stack: Some(walking.max_stack),
        clock: if clock.is_some() { Clock::Unix } else { Clock::Relative },
        notes: (!walking.has_callers).then(|| NO_CALL_GRAPHS.to_owned()).into_iter().collect(),
        ..Run::default()
    };
    let kernel_build_id = build_ids.get(Path::new("[kernel.kallsyms]"));
    let kernel_is_running = match kernel_build_id.zip(prof_symbols::kernel_build_id()) {
        Some((recorded, running)) => *recorded == running,
        None => {
            run.host == machine::host_name() && file.os_release().ok().flatten() == Some(&machine::kernel_release())
        }
    };
    Settings {
        run,
        walking,
        // perf shows them, and the counts should agree.
        keeps_idle: true,
        period,
        clock_offset: clock.map_or(0, |clock| clock.wall_clock_ns.wrapping_sub(clock.clockid_time_ns)),
        kernel_build_id: kernel_build_id.cloned().unwrap_or_default(),
        kernel_is_running,
        watched: None,
    }
}
