//! Turns a profile into requests that a server with the default limits takes.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::io::Read;
use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::bufread::GzEncoder;
use prof_flame::Weight;
use prof_flame::pprof::{self, Description};
use prof_model::{ProcessId, Profile, Sample, StackId, State, event_matches};
use serde_json::{Value, json};

use super::PushArgs;

/// The least that any release of Pyroscope allows by default in one pprof.
const MAX_STACKS: usize = 2000;
const MAX_PPROF_SIZE: usize = 2 << 20;
/// A request is sent once it has this many bytes, since proxies limit the size of a body.
const REQUEST_SIZE: usize = 512 << 10;
/// Pyroscope shows a profile as one point in time, so a longer one is sent in slices of this many nanoseconds.
const SLICE: u64 = 60_000_000_000;
const MILLISECOND: u64 = 1_000_000;
const CPU_TIME: (&str, &str) = ("cpu", "nanoseconds");
/// Events whose samples, taken at a frequency, each stand for the same CPU time.
const CYCLES: [&str; 3] = ["cycles", "cpu-cycles", "ref-cycles"];

pub(super) struct Request {
    pub body: Vec<u8>,
    pub samples: f64,
    pub attempts: u32,
}

pub(super) fn parse_label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').filter(|(_, value)| !value.is_empty()).ok_or("write it as KEY=VALUE")?;
    if key.starts_with("__") {
        return Err("keys that start with __ are Pyroscope's own");
    } else if !key.starts_with(|c: char| !c.is_ascii_digit()) || key != identifier(key) {
        return Err("a key has letters, digits and _, and does not start with a digit");
    }
    Ok((key.to_owned(), value.to_owned()))
}

fn identifier(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub(super) struct Labels {
    /// They win over those that a profile gives.
    given: Vec<(String, String)>,
}

impl Labels {
    pub(super) fn new(args: &PushArgs) -> Self {
        let service = args.service.clone().map(|service| ("service_name".to_owned(), service));
        Self { given: args.label.iter().cloned().chain(service).collect() }
    }

    fn of(&self, series: &Series, name: &str) -> Vec<Value> {
        let mut labels = BTreeMap::from([
            ("__name__", name),
            ("service_name", if series.process.is_empty() { "prof" } else { series.process }),
            ("host", series.host),
            ("process", series.process),
            ("state", series.state.map_or("", State::name)),
        ]);
        labels.extend(self.given.iter().map(|(key, value)| (key.as_str(), value.as_str())));
        labels.retain(|_, value| !value.is_empty());
        labels.into_iter().map(|(name, value)| json!({ "name": name, "value": value })).collect()
    }
}

/// The samples that go into one pprof. Ids are left out: each new value of a label costs the server a new series.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Series<'a> {
    slice: u64,
    host: &'a str,
    process: &'a str,
    /// Set in a series of wall-clock time.
    state: Option<State>,
}

type Sums = BTreeMap<Option<StackId>, Sample>;

pub(super) fn for_each(profile: &Profile, labels: &Labels, send: impl FnMut(Request)) {
    let mut whole = Description::of(profile, Weight::Samples);
    let hertz = profile.runs.iter().find_map(|run| run.frequency).filter(|&hertz| hertz > 0);
    let cycles_hertz = hertz.filter(|_| CYCLES.iter().any(|cycles| event_matches(whole.period_type.0, cycles)));
    let counted = identifier(whole.period_type.0);
    let (name, period_type) = match whole.period_type {
        (_, "count") if cycles_hertz.is_none() => (counted.as_str(), (counted.as_str(), "count")),
        _ => ("process_cpu", CPU_TIME),
    };
    whole.has_periods |= cycles_hertz.is_some();
    let now = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |now| now.as_nanos() as u64);
    let start = whole.start.unwrap_or(now.saturating_sub(whole.duration));

    let mut batch = Batch { profile, series: Vec::new(), size: 0, samples: 0.0, send };
    for (series, sums) in sum_by_series(profile, cycles_hertz) {
        let mut description = whole.clone();
        description.start = Some(start.saturating_add(series.slice * SLICE));
        description.duration = whole.duration.saturating_sub(series.slice * SLICE).min(SLICE);
        let name = if series.state.is_some() { "wall" } else { name };
        if series.state.is_none() {
            description.period_type = period_type;
        }
        // Running time is sent twice, and counted once.
        let is_counted = series.state.is_some() || !profile.is_wall_clock();
        let labels = labels.of(&series, name);
        for samples in sums.into_values().collect::<Vec<_>>().chunks(MAX_STACKS) {
            batch.add(&labels, samples, &mut description, is_counted);
        }
    }
    batch.flush();
}

fn sum_by_series(profile: &Profile, cycles_hertz: Option<u64>) -> BTreeMap<Series<'_>, Sums> {
    let (span, is_wall_clock) = (profile.span().unwrap_or_default(), profile.is_wall_clock());
    let mut all: BTreeMap<Series, Sums> = BTreeMap::new();
    for sample in &profile.samples {
        let (host, process) = sample.thread.map_or(("", ""), |thread| names(profile, profile[thread].process));
        let slice = sample.time.map_or(0, |time| time.saturating_sub(span.start) / SLICE);
        let period = cycles_hertz.map_or(sample.period, |hertz| (sample.count * 1e9 / hertz as f64) as u64);
        let as_cpu_time = (sample.state == State::Running).then_some(None);
        for state in is_wall_clock.then_some(Some(sample.state)).into_iter().chain(as_cpu_time) {
            let sums = all.entry(Series { slice, host, process, state }).or_default();
            let sum =
                sums.entry(sample.stack).or_insert(Sample { stack: sample.stack, count: 0.0, ..Sample::default() });
            (sum.count, sum.period) = (sum.count + sample.count, sum.period.saturating_add(period));
        }
    }
    all
}

/// A host and a process. Kernel threads such as `kworker/3:1` come and go under ever new names.
fn names(profile: &Profile, process: ProcessId) -> (&str, &str) {
    let name = &profile[profile[process].name];
    let host = profile[process].host.map_or("", |host| &profile[host]);
    (host, name.split_once('/').map_or(name, |(family, _)| family))
}

/// The request that is being filled.
struct Batch<'a, F> {
    profile: &'a Profile,
    series: Vec<Value>,
    size: usize,
    samples: f64,
    send: F,
}

impl<F: FnMut(Request)> Batch<'_, F> {
    fn add(&mut self, labels: &[Value], samples: &[Sample], description: &mut Description, is_counted: bool) {
        let encoded = pprof::encode(self.profile, samples, description);
        if encoded.len() > MAX_PPROF_SIZE && samples.len() > 1 {
            drop(encoded);
            return samples
                .chunks(samples.len().div_ceil(2))
                .for_each(|half| self.add(labels, half, description, is_counted));
        }
        // The server may take two profiles with the same labels and time for copies of one.
        description.start = description.start.map(|start| start.saturating_add(MILLISECOND));
        let mut gzipped = Vec::new();
        // Neither side of this is a file, so it cannot fail.
        let _ = GzEncoder::new(encoded.as_slice(), Compression::default()).read_to_end(&mut gzipped);
        let raw = STANDARD.encode(gzipped);
        self.size += raw.len();
        self.series.push(json!({ "labels": labels, "samples": [{ "ID": uuid(), "rawProfile": raw }] }));
        self.samples += samples.iter().filter(|_| is_counted).map(|sample| sample.count).sum::<f64>();
        if self.size >= REQUEST_SIZE {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if std::mem::take(&mut self.size) > 0 {
            let body = json!({ "series": std::mem::take(&mut self.series) }).to_string().into_bytes();
            (self.send)(Request { body, samples: std::mem::take(&mut self.samples), attempts: 0 });
        }
    }
}

/// A random one, of version 4.
fn uuid() -> String {
    let random = || RandomState::new().hash_one(());
    let hex = format!("{:016x}{:016x}", random(), random());
    format!("{}-{}-4{}-8{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
