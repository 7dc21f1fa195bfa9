//! pprof's format, which `go tool pprof`, Pyroscope and many others read.

mod file;
mod main_binary;
pub(crate) mod schema;

use std::borrow::Cow;
use std::hash::Hash;
use std::iter::{repeat, repeat_n};

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use prof_model::{FrameId, ModuleId, Profile, Run, Sample, StackId, State, ThreadId, Unit, hex};
use prost::Message;

use crate::Weight;
pub use file::{Packing, write};

/// What a file says of its samples as a whole.
#[derive(Clone, Debug)]
pub struct Description<'a> {
    /// What a period measures, as pprof names it: `cpu` and `nanoseconds`.
    pub period_type: (&'a str, &'a str),
    /// Whether each sample has its period as a second value, after its count.
    pub has_periods: bool,
    /// If given, each sample has only one value, of this type: its period if it has one, else its count.
    pub sole_type: Option<(&'a str, &'a str)>,
    /// The value that a reader shows first.
    weight: Weight,
    /// Nanoseconds since the Unix epoch.
    pub start: Option<u64>,
    pub duration: u64,
    pub comments: Vec<&'a str>,
}

impl<'a> Description<'a> {
    pub fn of(profile: &'a Profile, weight: Weight) -> Self {
        let period_type = match profile.event() {
            _ if profile.is_wall_clock() => ("wall", "nanoseconds"),
            Some(event) if unit_of(&profile.runs) != "nanoseconds" => (event, unit_of(&profile.runs)),
            _ => ("cpu", "nanoseconds"),
        };
        let span = profile.span();
        Self {
            period_type,
            has_periods: Weight::Period.is_known_for(profile),
            sole_type: None,
            weight,
            start: span.as_ref().filter(|_| profile.has_dates()).map(|span| span.start),
            duration: span.map_or(0, |span| span.end.saturating_sub(span.start)),
            comments: Vec::new(),
        }
    }
}

fn unit_of(runs: &[Run]) -> &'static str {
    match runs.iter().map(|run| run.unit).find(|&unit| unit != Unit::Events) {
        None => "count",
        Some(Unit::Bytes) => "bytes",
        Some(_) => "nanoseconds",
    }
}

/// These samples of `profile` and just the rows that they use, as a message that is yet to be gzipped.
pub fn encode(profile: &Profile, samples: &[Sample], description: &Description) -> Vec<u8> {
    message(profile, samples, &[], description).encode_to_vec()
}

/// Each of the `others` is one more type of sample, under its event's name.
fn message(profile: &Profile, samples: &[Sample], others: &[Profile], description: &Description) -> schema::Profile {
    let (first_sums, mut tables) = (sums(samples), Tables::new(profile));
    let (count, period) = first_sums.values().fold((0.0, 0.0), |all, sum| (all.0 + sum.0, all.1 + sum.1 as f64));
    let counts = tables.value_type(("samples", "count"));
    let periods = tables.value_type(description.period_type);
    let sole_type = description.sole_type.map(|sole_type| tables.value_type(sole_type));
    let usual_types = || [counts].into_iter().chain(description.has_periods.then_some(periods)).collect();
    let mut sample_types: Vec<_> = sole_type.map_or_else(usual_types, |sole_type| vec![sole_type]);
    let omits_counts = sole_type.is_some() && description.has_periods;
    let width = sample_types.len() + others.len();
    tables.modules.extend(main_binary::of(profile, samples));
    let mut rows = Vec::new();
    for (key, (count, period)) in first_sums {
        let values = [count.round() as i64].into_iter().chain(description.has_periods.then(|| signed(period)));
        rows.push(tables.sample(key, values.skip(omits_counts.into()), width));
    }
    for track in others {
        let has_periods = Weight::Period.is_known_for(track);
        for (key, (count, period)) in sums(&track.samples) {
            let value = if has_periods { signed(period) } else { count.round() as i64 };
            rows.push(tables.sample(key, repeat_n(0, sample_types.len()).chain([value]), width));
        }
        let unit = if has_periods { unit_of(&track.runs) } else { "count" };
        sample_types.push(tables.value_type((track.event().unwrap_or_default(), unit)));
    }
    let is_by_period = description.weight == Weight::Period && description.has_periods;
    let message = schema::Profile {
        samples: rows,
        sample_types,
        default_sample_type: sole_type.unwrap_or(if is_by_period { periods } else { counts }).name,
        period_type: Some(periods),
        period: (period / count).round() as i64,
        time_nanos: description.start.map_or(0, signed),
        duration_nanos: signed(description.duration),
        comments: description.comments.iter().map(|&comment| tables.string(comment)).collect(),
        ..schema::Profile::default()
    };
    tables.add_to(message)
}

type SumKey = (Option<ThreadId>, State, Option<StackId>);

/// Counts and periods.
fn sums(samples: &[Sample]) -> IndexMap<SumKey, (f64, u64), RandomState> {
    let mut sums: IndexMap<_, (f64, u64), RandomState> = IndexMap::default();
    for sample in samples {
        let (count, period) = sums.entry((sample.thread, sample.state, sample.stack)).or_default();
        (*count, *period) = (*count + sample.count, period.saturating_add(sample.period));
    }
    sums
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

/// Ids count from 1.
fn id<T: Hash + Eq>(table: &mut IndexSet<T, RandomState>, row: T) -> u64 {
    table.insert_full(row).0 as u64 + 1
}

struct Tables<'a> {
    profile: &'a Profile,
    is_wall_clock: bool,
    strings: IndexSet<Cow<'a, str>, RandomState>,
    frames: IndexSet<FrameId, RandomState>,
    modules: IndexSet<ModuleId, RandomState>,
    /// A name, a file and a first line.
    functions: IndexSet<(i64, i64, i64), RandomState>,
}

impl<'a> Tables<'a> {
    fn new(profile: &'a Profile) -> Self {
        Self {
            profile,
            is_wall_clock: profile.is_wall_clock(),
            strings: IndexSet::from_iter([Cow::Borrowed("")]),
            frames: IndexSet::default(),
            modules: IndexSet::default(),
            functions: IndexSet::default(),
        }
    }

    fn string(&mut self, text: impl Into<Cow<'a, str>>) -> i64 {
        self.strings.insert_full(text.into()).0 as i64
    }

    fn value_type(&mut self, (name, unit): (&'a str, &'a str)) -> schema::ValueType {
        schema::ValueType { name: self.string(name), unit: self.string(unit) }
    }

    /// It has zeros after `values`, up to `width`.
    fn sample(&mut self, key: SumKey, values: impl Iterator<Item = i64>, width: usize) -> Vec<u8> {
        let (thread, state, stack) = key;
        schema::Sample {
            locations: self.profile.frames_from_leaf(stack).map(|frame| id(&mut self.frames, frame)).collect(),
            values: values.chain(repeat(0)).take(width).collect(),
            labels: thread.map_or_else(Vec::new, |thread| self.labels(thread, state)),
        }
        .encode_to_vec()
    }

    fn labels(&mut self, thread: ThreadId, state: State) -> Vec<schema::Label> {
        let profile = self.profile;
        let further = profile.labels(thread).map(|(key, value)| (key, Some(value.into())));
        let (thread, process) = (profile[thread], profile[profile[thread].process]);
        // pprof would take a number for a size in bytes.
        let text = |id: u32| Cow::Owned(id.to_string());
        let labels = [
            ("host", process.host.map(|host| profile[host].into())),
            ("process", Some(profile[process.name].into())),
            ("pid", process.pid.map(text)),
            ("thread", Some(profile[thread.name].into())),
            ("tid", thread.tid.map(text)),
            ("state", self.is_wall_clock.then(|| state.name().into())),
        ];
        (labels.into_iter().chain(further))
            .filter_map(|(key, value)| {
                Some(schema::Label { value: self.string(value?), key: self.string(key), number: 0 })
            })
            .collect()
    }

    fn location(&mut self, own_id: u64, frame: FrameId) -> schema::Location {
        let profile = self.profile;
        let lines = profile.calls(frame).rev().map(|call| {
            let start_line = call.start_line.map_or(0, |line| line.get().into());
            let function = (self.string(call.function), self.string(call.file.unwrap_or_default()), start_line);
            schema::Line { function: id(&mut self.functions, function), line: call.line.unwrap_or(0).into() }
        });
        schema::Location {
            id: own_id,
            lines: lines.collect(),
            mapping: profile[frame].module.map_or(0, |module| id(&mut self.modules, module)),
            address: profile[frame].address.unwrap_or(0),
        }
    }

    /// It claims to have every name, so that pprof does not look for the binary, which may have changed.
    fn mapping(&mut self, id: u64, module: ModuleId) -> schema::Mapping {
        let (profile, module) = (self.profile, &self.profile[module]);
        schema::Mapping {
            id,
            memory_limit: u64::MAX,
            file: self.string(&profile[module.path]),
            build_id: self.string(hex(&module.build_id)),
            has_functions: true,
            has_files: true,
            has_lines: true,
            has_inlined: true,
        }
    }

    fn add_to(mut self, message: schema::Profile) -> schema::Profile {
        let frames = std::mem::take(&mut self.frames);
        let locations = (1..).zip(frames).map(|(id, frame)| self.location(id, frame)).collect();
        let modules = std::mem::take(&mut self.modules);
        let mappings = (1..).zip(modules).map(|(id, module)| self.mapping(id, module)).collect();
        let functions = (1..).zip(self.functions).map(|(id, (name, file, start_line))| schema::Function {
            id,
            name,
            file,
            start_line,
        });
        let strings = self.strings.into_iter().map(|text| text.into_owned().into_bytes()).collect();
        schema::Profile { locations, mappings, functions: functions.collect(), strings, ..message }
    }
}
