//! pprof's format, as Go and many others write it. Each type of sample is an event.

use std::borrow::Cow;

use foldhash::HashMap;
use prof_model::{
    Allowance, Clock, FrameId, Process, ProcessId, Profile, Run, Sample, State, Symbol, Thread, ThreadId, Track, Unit,
};
use prost::Message;

use super::lines::decode;
use super::modules::module_kind;
use super::tables::Tables;
use super::{Error, units};
use crate::output::pprof::schema;

const DAMAGED: Error = Error::Malformed("a pprof profile that is damaged or cut short");

/// The format has no magic. It does have bytes that text has not, in fields that are all a profile's.
pub(super) fn is_pprof(start: &[u8]) -> bool {
    let is_known = |&(key, _): &(usize, usize)| match key >> 3 {
        1..=6 | 11 => key & 7 == 2,
        7..=10 | 12 | 14 | 15 => key & 7 == 0,
        tag => tag == 13,
    };
    let first: Vec<_> = schema::fields(start).take(8).collect();
    first.len() >= 3 && first.iter().all(is_known) && start.iter().take(32).any(|&byte| byte < b'\t')
}

pub(super) fn read(bytes: &[u8], allowance: Allowance) -> Result<Profile, Error> {
    let mut room = allowance.bytes().checked_sub(schema::decoding_cost(bytes)).ok_or(Error::PastAllowance)?;
    let message = schema::Profile::decode(bytes).map_err(|_| DAMAGED)?;
    let types = message.sample_types.len();
    if !(1..=Track::MOST).contains(&types) || message.strings.first().is_none_or(|first| !first.is_empty()) {
        return Err(DAMAGED);
    }
    let strings: Vec<Cow<str>> = message.strings.iter().map(|text| decode(text)).collect();
    let mut reader =
        Reader { message: &message, strings: &strings, tables: Tables::default(), processes: HashMap::default() };
    let (frames, mut events) = (reader.frames()?, reader.events()?);
    let rows = || message.samples.iter().map(|row| schema::Sample::decode(row.as_slice()).map_err(|_| DAMAGED));
    let has_labels = rows().flatten().any(|row| !row.labels.is_empty());
    let (mut threads, mut samples) = (HashMap::default(), 0);
    for row in rows() {
        let row = row?;
        if row.values.len() != types {
            return Err(DAMAGED);
        } else if row.values.iter().any(|&value| value < 0) {
            return Err(Error::Malformed("a pprof profile with negative values: give `prof diff` its two sides"));
        }
        let mut stack = None;
        for id in row.locations.iter().rev() {
            stack = Some(reader.tables.profile.stack(stack, *frames.get(id).ok_or(DAMAGED)?));
        }
        let key: Vec<_> = row.labels.iter().map(|label| (label.key, label.value, label.number)).collect();
        if has_labels && !threads.contains_key(&key) {
            room = room.checked_sub(key.len() as u64 * schema::LABEL_COST).ok_or(Error::PastAllowance)?;
            threads.insert(key.clone(), reader.thread(&row.labels)?);
        }
        let (thread, state) = threads.get(&key).copied().unzip();
        let sample = Sample { stack, thread, state: state.unwrap_or(State::Running), ..Sample::default() };
        events.iter_mut().zip(&row.values).for_each(|(event, &value)| event.add(sample, value, &row.values));
        samples += row.values.iter().filter(|&&value| value > 0).count();
        if !allowance.has_room_for(&reader.tables.profile, samples) {
            return Err(Error::PastAllowance);
        }
    }
    let first = reader.first_event(&events);
    events[..=first].rotate_right(1);
    Ok(reader.tables.finish(events.into_iter().map(|event| event.track)))
}

struct Event {
    track: Track,
    /// What a value is in the unit of periods. Without that, it is a count of samples.
    scale: Option<f64>,
    /// The type that counts the samples of this one.
    counts: Option<usize>,
}

impl Event {
    fn add(&mut self, sample: Sample, value: i64, values: &[i64]) {
        let count = self.counts.map_or(1, |at| values[at].max(1)) as f64;
        match self.scale {
            _ if value == 0 => {}
            None => self.track.samples.push(Sample { count: value as f64, ..sample }),
            Some(scale) => {
                self.track.samples.push(Sample { count, period: (value as u64).saturating_mul(scale as u64), ..sample })
            }
        }
    }
}

struct Reader<'a> {
    message: &'a schema::Profile,
    strings: &'a [Cow<'a, str>],
    tables: Tables,
    processes: HashMap<Process, ProcessId>,
}

impl<'a> Reader<'a> {
    fn string(&self, index: i64) -> Result<&'a str, Error> {
        /// One string can be referred to from a million rows.
        const LONGEST: usize = 16 << 10;
        let text = usize::try_from(index).ok().and_then(|index| self.strings.get(index)).ok_or(DAMAGED)?;
        Ok(&text[..text.floor_char_boundary(LONGEST)])
    }

    fn program(&self) -> &'a str {
        self.message.mappings.first().and_then(|mapping| self.string(mapping.file).ok()).unwrap_or_default()
    }

    fn events(&self) -> Result<Vec<Event>, Error> {
        let schema::Profile { sample_types, time_nanos, duration_nanos, .. } = self.message;
        let counts = sample_types.iter().position(|kind| self.string(kind.name).is_ok_and(|name| name == "samples"));
        let start = u64::try_from(*time_nanos).ok().filter(|&start| start > 0);
        let span = start.map(|start| start..start.saturating_add(u64::try_from(*duration_nanos).unwrap_or(0)));
        let event = |(index, kind): (usize, &schema::ValueType)| {
            let (unit, scale) = units::convert(self.string(kind.unit)?).unwrap_or((Unit::Events, 1.0));
            let name = units::event_name(self.string(kind.name)?, unit);
            let own_counts = counts.filter(|_| unit == Unit::Nanoseconds);
            let is_count = counts == Some(index);
            let run = Run {
                uneven_periods: own_counts.is_none() && !is_count,
                clock: if span.is_some() { Clock::Unix } else { Clock::Relative },
                span: span.clone(),
                ..units::weighed_run(name, unit)
            };
            Ok(Event {
                track: Track::new(vec![run], Vec::new()),
                scale: (!is_count).then_some(scale),
                counts: own_counts,
            })
        };
        sample_types.iter().enumerate().map(event).collect()
    }

    /// pprof shows the default type, or else the last. A time that comes with its counts says more than those alone.
    fn first_event(&self, events: &[Event]) -> usize {
        let types = &self.message.sample_types;
        let shown =
            types.iter().position(|kind| kind.name == self.message.default_sample_type).unwrap_or(types.len() - 1);
        events.iter().position(|event| event.counts == Some(shown)).unwrap_or(shown)
    }

    /// By the ids of locations.
    fn frames(&mut self) -> Result<HashMap<u64, FrameId>, Error> {
        let (message, mut modules, mut functions) = (self.message, HashMap::default(), HashMap::default());
        for mapping in &message.mappings {
            let path = self.string(mapping.file)?;
            modules.extend((!path.is_empty()).then(|| (mapping.id, self.tables.module(path, || module_kind(path)))));
        }
        for function in &message.functions {
            let (name, file) = (self.string(function.name)?, self.string(function.file)?);
            let file = (!file.is_empty()).then(|| self.tables.profile.intern(file));
            let start_line = u32::try_from(function.start_line).ok().and_then(|line| line.try_into().ok());
            functions.insert(function.id, self.tables.symbol(name).map(|symbol| Symbol { file, start_line, ..symbol }));
        }
        let mut frames = HashMap::default();
        for location in &message.locations {
            let symbols = location.lines.iter().rev().map(|row| {
                let line = u32::try_from(row.line).ok().filter(|&line| line > 0);
                Ok(functions.get(&row.function).ok_or(DAMAGED)?.map(|symbol| Symbol { line, ..symbol }))
            });
            // With one function missing, the others would seem to call each other.
            let symbols: Option<Vec<Symbol>> = symbols.collect::<Result<_, Error>>()?;
            let address = Some(location.address).filter(|&address| address > 0);
            let frame = self.tables.profile.add_frame(modules.get(&location.mapping).copied(), address);
            self.tables.profile.name_frame(frame, &symbols.unwrap_or_default());
            frames.insert(location.id, frame);
        }
        Ok(frames)
    }

    /// The labels that prof's own export writes become the thread again, and the others stay labels.
    fn thread(&mut self, rows: &[schema::Label]) -> Result<(ThreadId, State), Error> {
        let mut labels: Vec<(&str, String)> = Vec::new();
        for row in rows {
            let value = if row.value == 0 { row.number.to_string() } else { self.string(row.value)?.to_owned() };
            labels.push((self.string(row.key)?, value));
        }
        let mut take = |key| labels.iter().position(|(own, _)| *own == key).map(|at| labels.remove(at).1);
        let [host, process, pid, thread, tid, state] =
            ["host", "process", "pid", "thread", "tid", "state"].map(&mut take);
        let program = self.program().rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or(Profile::UNKNOWN);
        let (profile, id) = (&mut self.tables.profile, |id: Option<String>| id?.parse().ok());
        let name = profile.intern(process.as_deref().unwrap_or(program));
        let process = Process { pid: id(pid), name, host: host.map(|host| profile.intern(&host)) };
        let process = *self.processes.entry(process).or_insert_with(|| profile.add_process(process));
        let thread = Thread::new(process, id(tid), thread.map_or(name, |thread| profile.intern(&thread)));
        let state = [State::Blocked, State::Preempted].into_iter().find(|known| Some(known.name()) == state.as_deref());
        let labels = profile.add_labels(labels.iter().map(|(key, value)| (*key, value.as_str())));
        let thread = profile.add_thread(Thread { labels, ..thread });
        Ok((thread, state.unwrap_or(State::Running)))
    }
}
