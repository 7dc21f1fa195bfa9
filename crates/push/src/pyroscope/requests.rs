//! Turns a profile into requests that a server with the default limits takes.
//!
//! A request holds one pprof. Of several the server would store those that fit its rate limit and refuse the whole,
//! without saying which, so that neither sending it again nor dropping it would be right.

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use prof_flame::Weight;
use prof_flame::pprof::{self, Description};
use prof_model::{Profile, Sample};
use serde_json::{Value, json};
use uuid::Uuid;

use super::series;
use super::types::{CPU_TIME, ProfileType};
use crate::compression::gzip;
use crate::queue::Request;
use crate::rounding::scale_for;
use crate::{Notice, SLICE};

/// The least that any release of Pyroscope allows by default in one pprof.
const MAX_STACKS: usize = 2000;
/// Before compression. It is half of the burst that the server allows, which the labels count against too.
const MAX_PPROF_SIZE: usize = 1 << 20;
const MILLISECOND: u64 = 1_000_000;

/// Each event is a profile type of its own.
pub(crate) fn for_each(profile: &Profile, given: &series::Labels, tell: fn(Notice), mut send: impl FnMut(Request)) {
    let mut has_cpu_time = false;
    profile.by_event().for_each(|event| for_event(&event, given, &mut has_cpu_time, tell, &mut send));
}

fn for_event(
    profile: &Profile,
    given: &series::Labels,
    has_cpu_time: &mut bool,
    tell: fn(Notice),
    send: &mut impl FnMut(Request),
) {
    let mut whole = Description::of(profile, Weight::Samples);
    let profile_type = ProfileType::of(profile, &whole, *has_cpu_time);
    let (name, period_type, cycles_hertz) = match &profile_type {
        &ProfileType::Cpu { cycles_hertz } => ("process_cpu", CPU_TIME, cycles_hertz),
        &ProfileType::Memory(sample_type, unit) => {
            whole.sole_type = Some((sample_type, unit));
            ("memory", ("space", "bytes"), None)
        }
        ProfileType::Other(name) => (name.as_str(), (name.as_str(), whole.period_type.1), None),
    };
    *has_cpu_time |= matches!(profile_type, ProfileType::Cpu { .. });
    whole.has_periods |= cycles_hertz.is_some();
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |now| now.as_nanos() as u64);
    let mut start = whole.start.unwrap_or(now.saturating_sub(whole.duration));
    if profile_type.is_snapshot() {
        start = start.saturating_add(std::mem::take(&mut whole.duration));
    }

    let period_of = |sample: &Sample| cycles_hertz.map_or(sample.period, |hz| (sample.count * 1e9 / hz as f64) as u64);
    let all = series::sum(profile, given, !profile_type.is_snapshot(), period_of);
    // Where there are periods, they hold the weight.
    let counts = all.values().flatten().map(|sum| sum.count).filter(|_| !whole.has_periods);
    let scale = scale_for(counts).inspect(|&scale| tell(Notice::Rounded { scale })).unwrap_or(1.0);
    for (mut series, mut sums) in all {
        let mut description = whole.clone();
        description.start = Some(start.saturating_add(series.slice * SLICE));
        description.duration = whole.duration.saturating_sub(series.slice * SLICE).min(SLICE);
        if !series.is_wall_clock {
            description.period_type = period_type;
        }
        series.labels.insert("__name__", if series.is_wall_clock { "wall" } else { name });
        if matches!(profile_type, ProfileType::Memory(..)) {
            // Else the server takes allocations for running totals: it drops the first, and subtracts each from the next.
            series.labels.insert("__delta__", "false");
        }
        let labels: Vec<Value> =
            series.labels.iter().map(|(name, value)| json!({ "name": name, "value": value })).collect();
        // Running time is sent twice, and counted once.
        let is_counted = series.is_wall_clock == profile.is_wall_clock();
        sums.iter_mut().for_each(|sum| sum.count *= scale);
        for part in sums.chunks(MAX_STACKS) {
            encode(profile, part, &mut description, &mut |pprof, part| {
                let samples = part.iter().filter(|_| is_counted).map(|sum| sum.count / scale).sum();
                send(Request { body: body(&labels, pprof), samples, attempts: 0 });
            });
        }
    }
}

/// Gives as many pprofs as it takes for each to be small enough, each with its samples.
fn encode(
    profile: &Profile,
    samples: &[Sample],
    description: &mut Description,
    give: &mut impl FnMut(&[u8], &[Sample]),
) {
    let encoded = pprof::encode(profile, samples, description);
    if encoded.len() > MAX_PPROF_SIZE && samples.len() > 1 {
        drop(encoded);
        return samples.chunks(samples.len().div_ceil(2)).for_each(|half| encode(profile, half, description, give));
    }
    // The parts of a series have the same labels, so they must differ in time.
    description.start = description.start.map(|start| start.saturating_add(MILLISECOND));
    give(&encoded, samples);
}

fn body(labels: &[Value], pprof: &[u8]) -> Vec<u8> {
    let gzipped = gzip(pprof, Compression::default());
    let samples = json!([{ "ID": Uuid::new_v4().to_string(), "rawProfile": STANDARD.encode(gzipped) }]);
    json!({ "series": [{ "labels": labels, "samples": samples }] }).to_string().into_bytes()
}
