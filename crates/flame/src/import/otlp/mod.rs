//! OpenTelemetry's profiles: one request, or a file of them as the Collector's file exporter writes it.

mod dictionary;
mod wire;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use opentelemetry_proto::tonic::collector::profiles::v1development::ExportProfilesServiceRequest;
use opentelemetry_proto::tonic::profiles::v1development as proto;
use prof_model::{
    Allowance, Clock, Label, Notice, Process, ProcessId, Profile, Run, Sample, StackId, State, Thread, ThreadId, Track,
    Unit, printable,
};
use prost::Message;

use self::dictionary::{Attribute, Code, Dictionary, row};
pub(super) use self::wire::is_otlp;
use super::tables::Tables;
use super::{Error, Format, Input, units};
use crate::otlp::{conventions, service_of};
use crate::output::pprof::schema::LABEL_COST;

const DAMAGED: Error = Error::Otlp;
/// September 2001. A time before it counts from some other moment than the Unix epoch.
const EARLIEST_DATE: u64 = 1_000_000_000_000_000_000;
/// As prof's label has it.
const SHORT_CONTAINER_ID: usize = 12;

pub(super) fn read(bytes: &[u8], allowance: Allowance) -> Result<Input, Error> {
    let (messages, cut_bytes) = wire::messages(bytes);
    if messages.is_empty() {
        return Err(DAMAGED);
    }
    let mut reader = Reader { allowance, room: allowance.bytes(), ..Reader::default() };
    for message in messages {
        if wire::decoding_cost(message) > allowance.bytes() {
            return Err(Error::PastAllowance);
        }
        reader.add(&ExportProfilesServiceRequest::decode(message).map_err(|_| DAMAGED)?)?;
    }
    let tracks = reader.tracks.into_values().map(|track| Track { runs: joined(track.runs), ..track });
    let damage = (cut_bytes > 0).then_some(Notice::CutShort { bytes: cut_bytes as u64 });
    Ok(Input { damage, ..Input::new(Format::Otlp, reader.tables.finish(tracks)) })
}

/// Each process has brought a run. Those of one host that overlap are one.
fn joined(mut runs: Vec<Run>) -> Vec<Run> {
    let start = |run: &Run| run.span.as_ref().map(|span| span.start);
    runs.sort_by(|a, b| (&a.host, start(a)).cmp(&(&b.host, start(b))));
    runs.dedup_by(|next, run| {
        let overlaps = run.host == next.host && start(next) <= run.span.as_ref().map(|span| span.end);
        if overlaps {
            run.lost = run.lost.saturating_add(next.lost);
            run.span.iter_mut().zip(&next.span).for_each(|(span, next)| span.end = span.end.max(next.end));
        }
        overlaps
    });
    runs
}

#[derive(Default)]
struct Reader {
    allowance: Allowance,
    /// What is left of it for labels and runs.
    room: u64,
    tables: Tables,
    code: Code,
    processes: HashMap<Process, ProcessId>,
    threads: HashMap<Thread, ThreadId>,
    /// By their events.
    tracks: IndexMap<String, Track, RandomState>,
    samples: usize,
}

/// What the profiles of one resource share.
struct Resource<'a> {
    dictionary: &'a Dictionary<'a>,
    stacks: &'a [Option<StackId>],
    attributes: Vec<Attribute<'a>>,
    host: String,
    /// By the attributes of samples.
    threads: HashMap<Vec<i32>, Option<ThreadId>>,
}

impl Reader {
    fn add(&mut self, message: &ExportProfilesServiceRequest) -> Result<(), Error> {
        let dictionary = &Dictionary::new(message.dictionary.as_ref().ok_or(DAMAGED)?)?;
        let stacks = &self.code.stacks(dictionary, &mut self.tables)?;
        for proto::ResourceProfiles { resource, scope_profiles, .. } in &message.resource_profiles {
            let rows = resource.iter().flat_map(|resource| &resource.attributes);
            let attributes: Vec<_> = rows.map(|row| dictionary.of_resource(row)).collect::<Result<_, _>>()?;
            let host = attributes.iter().find(|(key, _)| *key == conventions::HOST);
            let host = host.map_or_else(String::new, |(_, host)| printable(host).into_owned());
            self.spend(host.len() as u64)?;
            let mut resource = Resource { dictionary, stacks, attributes, host, threads: HashMap::default() };
            for profile in scope_profiles.iter().flat_map(|scope| &scope.profiles) {
                self.add_profile(profile, &mut resource)?;
            }
        }
        Ok(())
    }

    fn spend(&mut self, bytes: u64) -> Result<(), Error> {
        self.room = self.room.checked_sub(bytes).ok_or(Error::PastAllowance)?;
        Ok(())
    }

    fn add_profile(&mut self, profile: &proto::Profile, resource: &mut Resource) -> Result<(), Error> {
        let (run, values) = run_of(profile, resource)?;
        self.spend((size_of::<Run>() + run.host.len() + run.event.len()) as u64)?;
        let mut samples = Vec::new();
        for observations in &profile.samples {
            let common = self.sample(observations, resource)?;
            let proto::Sample { values: numbers, timestamps_unix_nano: times, .. } = observations;
            if !numbers.is_empty() && !times.is_empty() && numbers.len() != times.len() {
                return Err(DAMAGED);
            }
            for index in 0..numbers.len().max(times.len()) {
                let value = u64::try_from(numbers.get(index).copied().unwrap_or(1));
                let value = value.map_err(|_| Error::Malformed("an OTLP profile with negative values"))?;
                let (count, period) = match values {
                    Values::Counts { period } => (value as f64, value.saturating_mul(period)),
                    Values::Periods { scale } => (common.count, value.saturating_mul(scale)),
                };
                if value > 0 || common.state != State::Running {
                    samples.push(Sample { time: times.get(index).copied(), count, period, ..common });
                }
            }
        }
        self.samples += samples.len();
        let track = self.tracks.entry(run.event.clone()).or_default();
        track.runs.push(run);
        track.samples.append(&mut samples);
        let fits = self.tracks.len() <= Track::MOST && self.allowance.has_room_for(&self.tables.profile, self.samples);
        fits.then_some(()).ok_or(Error::PastAllowance)
    }

    /// All but its values and times.
    fn sample(&mut self, observations: &proto::Sample, resource: &mut Resource) -> Result<Sample, Error> {
        let mut sample = Sample { stack: *row(resource.stacks, observations.stack_index)?, ..Sample::default() };
        let mut of_thread = Vec::new();
        for &index in &observations.attribute_indices {
            let (key, text) = resource.dictionary.attribute(index)?;
            match *key {
                conventions::CPU => sample.cpu = text.parse().ok(),
                conventions::COUNT => sample.count = text.parse::<u64>().map_or(1.0, |count| count as f64),
                conventions::STATE => {
                    let waits = [State::Blocked, State::Preempted];
                    sample.state = waits.into_iter().find(|state| state.name() == &**text).unwrap_or(State::Running);
                }
                _ => of_thread.push(index),
            }
        }
        if let Some(&thread) = resource.threads.get(&of_thread) {
            return Ok(Sample { thread, ..sample });
        }
        let own = of_thread.iter().flat_map(|&index| resource.dictionary.attribute(index));
        let attributes: Vec<_> = own.chain(&resource.attributes).map(|(key, text)| (*key, &**text)).collect();
        self.spend(attributes.iter().map(|(key, text)| LABEL_COST + (key.len() + text.len()) as u64).sum())?;
        sample.thread = self.thread(attributes);
        resource.threads.insert(of_thread, sample.thread);
        Ok(sample)
    }

    /// What says nothing of the thread's identity stays, as its labels.
    fn thread(&mut self, mut attributes: Vec<(&str, &str)>) -> Option<ThreadId> {
        use conventions::{HOST, PID, PROCESS, SERVICE, THREAD, TID};
        attributes.retain(|&pair| !pair.1.is_empty() && pair != (SERVICE, conventions::UNKNOWN_SERVICE));
        attributes.first()?;
        let mut take = |key| attributes.iter().position(|&(own, _)| own == key).map(|at| attributes.remove(at).1);
        let [host, service, process, pid, thread, tid] = [HOST, SERVICE, PROCESS, PID, THREAD, TID].map(&mut take);
        let name = process.or(service).or(thread).unwrap_or(Profile::UNKNOWN);
        attributes.extend(service.filter(|&service| service != service_of(name)).map(|service| (SERVICE, service)));
        let (profile, id) = (&mut self.tables.profile, |id: Option<&str>| id?.parse().ok());
        let process = Process { pid: id(pid), name: profile.intern(name), host: host.map(|host| profile.intern(host)) };
        let process = *self.processes.entry(process).or_insert_with(|| profile.add_process(process));
        let labels = profile.add_labels(attributes.into_iter().map(|(key, text)| {
            match conventions::LABELS.iter().find(|(_, name)| *name == key).map_or(key, |(label, _)| label) {
                Label::CONTAINER if conventions::is_container_id(text) => {
                    (Label::CONTAINER, &text[..SHORT_CONTAINER_ID])
                }
                key => (key, text),
            }
        }));
        let thread = Thread { process, tid: id(tid), name: profile.intern(thread.unwrap_or(name)), labels };
        Some(*self.threads.entry(thread).or_insert_with(|| profile.add_thread(thread)))
    }
}

/// What the values of a profile's samples are.
#[derive(Clone, Copy)]
enum Values {
    /// Of samples, which each stand for this period, or for none that is known.
    Counts { period: u64 },
    /// In a unit that is this many of ours.
    Periods { scale: u64 },
}

fn run_of(profile: &proto::Profile, resource: &Resource) -> Result<(Run, Values), Error> {
    let dictionary = resource.dictionary;
    let sample_type = dictionary.value_type(profile.sample_type)?;
    let are_counts = sample_type.0 == "samples";
    let (name, unit) = if are_counts { dictionary.value_type(profile.period_type)? } else { sample_type };
    let (unit, scale) = units::convert(unit).map_or((Unit::Events, 1), |(unit, scale)| (unit, scale as u64));
    let attribute = |key| dictionary.find(&profile.attribute_indices, key);
    let event = attribute(conventions::EVENT).unwrap_or(units::event_name(name, unit));
    let (start, period) = (profile.time_unix_nano, u64::try_from(profile.period).unwrap_or(0).saturating_mul(scale));
    let run = Run {
        host: resource.host.clone(),
        uneven_periods: !are_counts,
        clock: if start >= EARLIEST_DATE { Clock::Unix } else { Clock::Relative },
        span: Some(start..start.saturating_add(profile.duration_nano)).filter(|span| span.end > 0),
        lost: attribute(conventions::LOST).and_then(|lost| lost.parse().ok()).unwrap_or(0),
        ..units::weighed_run(event, unit)
    };
    Ok((run, if are_counts { Values::Counts { period } } else { Values::Periods { scale } }))
}
