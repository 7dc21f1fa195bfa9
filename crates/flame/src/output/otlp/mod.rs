//! OpenTelemetry's profiles, as an `ExportProfilesServiceRequest`. Each process is a resource, with a profile an event.

pub mod conventions;
mod dictionary;

use std::io::{self, Write};
use std::ops::Range;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceRequest;
use opentelemetry_proto::tonic::common::v1::{InstrumentationScope, KeyValue};
use opentelemetry_proto::tonic::profiles::v1development as proto;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prof_model::{LabelsId, Measure, ProcessId, Profile, Run, Sample, StackId, State, ThreadId, union_of_spans};
use prost::Message;

use self::dictionary::{Dictionary, Value};
use super::pprof::{Description, schema};
use crate::Weight;

/// The signal is in development, and its messages change. This is the release of OpenTelemetry's definitions that the
/// crate `opentelemetry-proto` has, and so the one that prof reads and writes.
pub const RELEASE: &str = "1.10.0";
/// What a request calls that release's messages, so that a server which expects others refuses it.
pub const DEVELOPMENT_VERSION: &str = "1";

/// How the samples of one event are written.
pub struct Event<'a> {
    name: Option<&'a str>,
    period_type: Option<(&'a str, &'a str)>,
    /// What a value is.
    weight: Weight,
    has_times: bool,
    has_states: bool,
}

impl<'a> Event<'a> {
    /// The one that `profile` has selected.
    pub fn of(profile: &'a Profile) -> Self {
        let Description { period_type, has_periods, .. } = Description::of(profile, Weight::Samples);
        let period_type = match profile.event() {
            Some(Run::HEAP_HELD) => ("inuse_space", "bytes"),
            Some(Run::HEAP_ALLOCATED) => ("alloc_space", "bytes"),
            Some(Run::WAKEUPS) => (Run::WAKEUPS, period_type.1),
            _ => period_type,
        };
        // OpenTelemetry's own profiler sends CPU time as counts and their period, so that is what servers know.
        let is_even = profile.measure() == Some(Measure::CpuTime) && !profile.runs.iter().any(|run| run.uneven_periods);
        Self {
            name: profile.event(),
            period_type: has_periods.then_some(period_type),
            weight: if has_periods && !is_even { Weight::Period } else { Weight::Samples },
            has_times: profile.samples.iter().all(|sample| sample.time.is_some()),
            has_states: profile.is_wall_clock(),
        }
    }

    pub fn weight(&self) -> Weight {
        self.weight
    }

    /// What each count stands for, or 0.
    fn period_of(&self, sample: &Sample) -> i64 {
        let is_known = self.weight == Weight::Samples && self.period_type.is_some() && sample.count > 0.0;
        if is_known { (sample.period as f64 / sample.count).round() as i64 } else { 0 }
    }
}

/// What a resource is made of.
type Owner = Option<(ProcessId, Option<LabelsId>)>;

/// Observations that agree in this are one sample.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Identity {
    thread: Option<ThreadId>,
    stack: Option<StackId>,
    cpu: Option<u32>,
    state: State,
    /// Of each observation, where its value is a period.
    count: i64,
}

type Map<K, V> = IndexMap<K, V, RandomState>;

/// A request that is being put together.
pub struct Request<'a> {
    profile: &'a Profile,
    dictionary: Dictionary<'a>,
    /// Each with one of its threads.
    resources: Map<Owner, (Option<ThreadId>, Vec<proto::Profile>)>,
}

impl<'a> Request<'a> {
    pub fn new(profile: &'a Profile) -> Self {
        Self { profile, dictionary: Dictionary::new(profile), resources: Map::default() }
    }

    /// Adds samples that were taken in `span`, in which `lost` more were lost.
    pub fn add(&mut self, event: &Event<'a>, samples: &[Sample], span: Option<Range<u64>>, mut lost: u64) {
        let instants = samples.iter().filter_map(|sample| sample.time).map(|time| time..time.saturating_add(1));
        let span = union_of_spans(instants.chain(span)).unwrap_or_default();
        let mut profiles: Map<(Owner, i64), Map<Identity, proto::Sample>> = Map::default();
        for sample @ &Sample { thread, stack, cpu, state, .. } in samples {
            let owner = thread.map(|thread| (self.profile[thread].process, self.profile[thread].labels));
            let count = if event.weight == Weight::Period { sample.count.round() as i64 } else { 1 };
            let rows = profiles.entry((owner, event.period_of(sample))).or_default();
            let row = rows.entry(Identity { thread, stack, cpu, state, count }).or_default();
            row.values.push(match event.weight {
                Weight::Samples => sample.count.round() as i64,
                Weight::Period => sample.period.try_into().unwrap_or(i64::MAX),
            });
            row.timestamps_unix_nano.extend(sample.time.filter(|_| event.has_times));
        }
        for ((owner, period), rows) in profiles {
            let thread = rows.keys().find_map(|identity| identity.thread);
            let sample_type = event.period_type.filter(|_| event.weight == Weight::Period);
            let lost = i64::try_from(std::mem::take(&mut lost)).ok().filter(|&lost| lost > 0).map(Value::Number);
            let attributes = [(conventions::EVENT, event.name.map(Value::from)), (conventions::LOST, lost)];
            let profile = proto::Profile {
                sample_type: Some(self.dictionary.value_type(sample_type.unwrap_or(("samples", "count")))),
                period_type: event.period_type.map(|period_type| self.dictionary.value_type(period_type)),
                period,
                time_unix_nano: span.start,
                duration_nano: span.end.saturating_sub(span.start),
                attribute_indices: self.dictionary.attributes(attributes),
                samples: rows.into_iter().map(|(identity, row)| self.sample(event, identity, row)).collect(),
                ..proto::Profile::default()
            };
            self.resources.entry(owner).or_insert((thread, Vec::new())).1.push(profile);
        }
    }

    fn sample(&mut self, event: &Event, mut identity: Identity, mut row: proto::Sample) -> proto::Sample {
        // Without times, the format has one value a sample.
        if !event.has_times {
            let rows = if event.weight == Weight::Period { row.values.len() as i64 } else { 1 };
            identity.count = identity.count.saturating_mul(rows);
            row.values = vec![row.values.iter().fold(0, |sum: i64, &value| sum.saturating_add(value))];
        }
        let (profile, Identity { thread, stack, cpu, state, count }) = (self.profile, identity);
        let attribute_indices = self.dictionary.attributes([
            (conventions::TID, thread.and_then(|thread| profile[thread].tid).map(Value::from)),
            (conventions::THREAD, thread.map(|thread| profile[profile[thread].name].into())),
            (conventions::CPU, cpu.map(Value::from)),
            (conventions::STATE, event.has_states.then(|| state.name().into())),
            (conventions::COUNT, (count != 1).then_some(Value::Number(count))),
        ]);
        proto::Sample { stack_index: self.dictionary.stack(stack), attribute_indices, ..row }
    }

    pub fn finish(self) -> ExportProfilesServiceRequest {
        let (name, version) = ("prof".to_owned(), env!("CARGO_PKG_VERSION").to_owned());
        let scope = Some(InstrumentationScope { name, version, ..InstrumentationScope::default() });
        let resources = self.resources.into_values().map(|(thread, profiles)| proto::ResourceProfiles {
            resource: Some(resource(self.profile, thread)),
            scope_profiles: vec![proto::ScopeProfiles { scope: scope.clone(), profiles, schema_url: String::new() }],
            schema_url: String::new(),
        });
        ExportProfilesServiceRequest {
            resource_profiles: resources.collect(),
            dictionary: Some(self.dictionary.finish()),
        }
    }
}

/// An attribute of a resource.
pub fn attribute(key: &str, text: &str) -> KeyValue {
    key_value((key, text.into()))
}

fn key_value((key, value): (&str, Value)) -> KeyValue {
    KeyValue { key: key.to_owned(), value: Some(value.into()), key_strindex: 0 }
}

/// The service of a process that was given none. Kernel threads such as `kworker/3:1` have ever new names.
pub fn service_of(process: &str) -> &str {
    process.split_once('/').map_or(process, |(family, _)| family)
}

fn resource(profile: &Profile, thread: Option<ThreadId>) -> Resource {
    let process = thread.map(|thread| profile[profile[thread].process]);
    let name = process.map(|process| &profile[process.name]);
    let service = name.map(service_of).filter(|name| !name.is_empty()).unwrap_or(conventions::UNKNOWN_SERVICE);
    let own = [
        (conventions::SERVICE, Some(service.into())),
        (conventions::HOST, process.and_then(|process| process.host).map(|host| profile[host].into())),
        (conventions::PROCESS, name.map(Value::from)),
        (conventions::PID, process.and_then(|process| process.pid).map(Value::from)),
    ];
    let mut attributes: Map<&str, Value> = own.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
    let labels = || thread.into_iter().flat_map(|thread| profile.labels(thread));
    for (key, value) in labels() {
        let key = conventions::LABELS.iter().find(|(label, _)| *label == key).map_or(key, |(_, name)| name);
        // The whole id is in the path of the cgroup, and it is what a Collector looks a container up by.
        let mut words = labels().flat_map(|(_, text)| text.split(['/', '-', '.', ':']));
        let is_whole = |word: &&str| conventions::is_container_id(word) && word.starts_with(value);
        let whole = (key == conventions::CONTAINER).then(|| words.find(is_whole)).flatten();
        attributes.insert(key, whole.unwrap_or(value).into());
    }
    Resource { attributes: attributes.into_iter().map(key_value).collect(), ..Resource::default() }
}

/// Writes every event of `profile`, the selected one first. Times that are no dates stay as they are, and fall in 1970.
pub fn write(output: &mut dyn Write, profile: &Profile) -> io::Result<()> {
    let others = Vec::from_iter(profile.unselected());
    let mut request = Request::new(profile);
    for track in [profile].into_iter().chain(&others) {
        let lost = track.runs.iter().fold(0, |sum: u64, run| sum.saturating_add(run.lost));
        request.add(&Event::of(track), &track.samples, track.span(), lost);
    }
    let message = request.finish();
    if message.encoded_len() as u64 > schema::MAX_SIZE {
        return Err(io::Error::other("it would be past protobuf's limit of 2 GiB: export a part of the profile"));
    }
    output.write_all(&message.encode_to_vec())
}
