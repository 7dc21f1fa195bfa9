//! What a `perf.data` says about its events and its machine.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use linux_perf_data::linux_perf_event_reader::{
    AttrFlags, BranchSampleFormat, PerfEventAttr, PerfEventType, SamplingPolicy, SoftwareCounterType,
};
use linux_perf_data::{AttributeDescription, PerfFile};
use prof_model::{CallGraph, Clock, Notice, Run, Track, Unit, event_matches, event_name, printable};

use super::group::Member;
use super::header::RawAttributes;
use super::{PerfData, PerfDataError, deferred};
use crate::host;
use crate::pipeline::{Consumers, Settings, TrackSettings, Walking};
use crate::records::{Layout, field};

pub(super) struct Description {
    /// For each event: its layout, and the track that its samples are wanted in.
    pub events: Vec<(Layout, Option<usize>)>,
    /// For each track.
    pub walkings: Vec<Walking>,
    /// The tracks whose events have no samples of their own, but are counted in those of another.
    pub members: Vec<(usize, Member)>,
    pub build_ids: HashMap<PathBuf, Vec<u8>>,
}

pub(super) fn describe(
    file: &PerfFile,
    raw: &[RawAttributes],
    options: &PerfData,
) -> Result<(Description, Settings), PerfDataError> {
    let all = file.event_attributes();
    let name = |event: &AttributeDescription| printable(&event_name(event.name().unwrap_or_default())).into_owned();
    let names: Vec<String> = all.iter().map(name).collect();
    let (chosen, others) = choose(all, &names, options)?;
    let build_ids = file.build_ids().unwrap_or_default().into_values();
    let build_ids: HashMap<PathBuf, Vec<u8>> =
        build_ids.map(|dso| (OsStr::from_bytes(&dso.path).into(), dso.build_id)).collect();
    let raw = |index: usize| raw.get(index).copied().unwrap_or_default();
    let mut members = Vec::new();
    let describe_track = |(track, &position): (usize, &usize)| {
        // perf lists a group's leader before its members.
        let (own, leader) = (&all[position].attr, all[..=position].iter().rposition(has_samples).unwrap_or(position));
        let mut attributes =
            PerfEventAttr { type_: own.type_, sampling_policy: own.sampling_policy, ..all[leader].attr };
        if raw(leader).defers_chains() {
            attributes.sample_max_stack = deferred::MAX_STACK;
        }
        if leader != position {
            let namesakes = all.iter().zip(&names).filter(|&(_, name)| *name == names[position]);
            let ids = namesakes.flat_map(|(event, _)| &event.event_ids).copied();
            members.push((track, Member::new(ids, attributes.flags.contains(AttrFlags::INHERIT))));
        }
        settings(file, &attributes, names[position].clone(), &build_ids)
    };
    let mut tracks: Vec<Settings> = chosen.iter().enumerate().map(describe_track).collect();
    let walkings = tracks.iter().map(|settings| settings.walking).collect();
    let mut all_tracks = tracks.remove(0);
    all_tracks.tracks.extend(tracks.into_iter().flat_map(|settings| settings.tracks));
    if options.event.is_none() && !others.is_empty() {
        let run = &mut all_tracks.tracks[0].run;
        run.notices.push(Notice::OtherEvents { shown: run.event.clone(), others: others.join(", ") });
    }
    let track_of: HashMap<&String, usize> = chosen.iter().enumerate().map(|(track, &at)| (&names[at], track)).collect();
    let events =
        all.iter().enumerate().map(|(at, event)| (layout(&event.attr, raw(at)), track_of.get(&names[at]).copied()));
    Ok((Description { events: events.collect(), walkings, members, build_ids }, all_tracks))
}

fn has_samples(event: &AttributeDescription) -> bool {
    !matches!(event.attr.sampling_policy, SamplingPolicy::NoSampling)
}

/// The position of the first event of each track, and the names of those that are left out.
fn choose<'a>(
    all: &[AttributeDescription],
    names: &'a [String],
    options: &PerfData,
) -> Result<(Vec<usize>, Vec<&'a str>), PerfDataError> {
    let is_sampled = |event: &AttributeDescription| {
        !matches!(event.attr.type_, PerfEventType::Software(SoftwareCounterType::Dummy))
            && (has_samples(event) || event.attr.sample_format.bits() & field::READ != 0)
    };
    let sampled = || (0..all.len()).filter(|&at| is_sampled(&all[at]));
    let mut unchosen: BTreeSet<&str> = sampled().map(|at| names[at].as_str()).collect();
    let is_wanted = |&at: &usize| {
        options.event.as_ref().is_none_or(|wanted| event_matches(all[at].name().unwrap_or_default(), wanted))
    };
    let most = if options.all_events { Track::MOST } else { 1 };
    let chosen: Vec<usize> =
        sampled().filter(is_wanted).filter(|&at| unchosen.remove(&*names[at])).take(most).collect();
    let unchosen = Vec::from_iter(unchosen);
    if chosen.is_empty() {
        Err(PerfDataError::NoSuchEvent { present: unchosen.join(", ") })
    } else {
        Ok((chosen, unchosen))
    }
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
        max_stack: if attributes.sample_max_stack > 0 { attributes.sample_max_stack.into() } else { host::max_stack() },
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
        host: printable(file.hostname().ok().flatten().unwrap_or_default()).into_owned(),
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
        notices: (!walking.has_callers).then_some(Notice::PerfDataWithoutCallers).into_iter().collect(),
        ..Run::default()
    };
    let kernel_build_id = build_ids.get(Path::new("[kernel.kallsyms]"));
    let kernel_is_running = match kernel_build_id.zip(prof_symbols::kernel_build_id()) {
        Some((recorded, running)) => *recorded == running,
        None => run.host == host::name() && file.os_release().ok().flatten() == Some(&host::kernel_release()),
    };
    Settings {
        // perf shows the samples of idle CPUs, and the counts should agree.
        tracks: vec![TrackSettings { run, keeps_idle: true, period }],
        walking,
        clock_offset: clock.map_or(0, |clock| clock.wall_clock_ns.wrapping_sub(clock.clockid_time_ns)),
        kernel_build_id: kernel_build_id.cloned().unwrap_or_default(),
        kernel_is_running,
        consumers: Consumers::Events,
    }
}

#[cfg(test)]
mod tests {
    use super::PerfData;

    #[test]
    fn the_names_of_a_host_and_an_event_cannot_steer_the_terminal() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/deferred-chains.perf");
        let mut bytes = std::fs::read(path).unwrap();
        let event = bytes.windows(9).position(|word| word == b"cpu-clock").unwrap();
        bytes[event + 3] = 0x1b;
        // A feature record of 32 bytes, with the host's name (feature 3) as a string of 12.
        let host = b"\x50\0\0\0\0\0\x20\0\x03\0\0\0\0\0\0\0\x0c\0\0\0web\x1b[2J\0\0\0\0\0";
        let (header, records) = bytes.split_at(16);
        let file = [header, host.as_slice(), records].concat();
        let profile = PerfData::default().read_stream(file.as_slice()).unwrap();
        let run = &profile.runs[0];
        assert_eq!((run.host.as_str(), run.event.as_str()), ("web\u{fffd}[2J", "cpu\u{fffd}clock"));
    }
}
