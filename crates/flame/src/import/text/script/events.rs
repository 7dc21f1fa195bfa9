//! Sorts the samples of a text by event, and picks the events that are read.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prof_model::{Measure, Run, Sample, Track, Unit, event_matches, event_name, printable, union_of_spans};

use crate::import::tables::Samples;
use crate::import::{self, Error, Options};

/// More than a message should list.
const MAX_OTHERS: usize = 20;

pub(super) struct Events {
    wanted: Option<String>,
    most: usize,
    keeps_each: bool,
    /// A track's number is its place here. The first is there even if no header names an event.
    tracks: Vec<Growing>,
    names: IndexSet<String, RandomState>,
    others: IndexSet<String>,
    pub rows: usize,
}

struct Growing {
    run: Run,
    first_period: Option<u64>,
    samples: Samples,
}

impl Growing {
    fn new(keeps_each: bool) -> Self {
        Self { run: Run::default(), first_period: None, samples: Samples::new(keeps_each) }
    }
}

impl Events {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            wanted: options.events.name().map(str::to_owned),
            most: if options.events == import::Events::All { Track::MOST } else { 1 },
            keeps_each: options.times,
            tracks: vec![Growing::new(options.times)],
            names: IndexSet::default(),
            others: IndexSet::new(),
            rows: 0,
        }
    }

    /// The event's track, if it is read. Where one is, a filter that matches several takes just the first.
    pub(super) fn track_of(&mut self, event: &str) -> Option<usize> {
        if self.wanted.as_ref().is_none_or(|wanted| event_matches(event, wanted)) {
            let name = event_name(event);
            if self.names.len() < self.most && !self.names.contains(&*name) {
                self.names.insert(name.to_string());
                self.tracks.resize_with(self.names.len(), || Growing::new(self.keeps_each));
            }
            if let Some(track) = self.names.get_index_of(&*name) {
                return Some(track);
            }
        }
        if self.others.len() < MAX_OTHERS && !self.others.contains(event) {
            self.others.insert(event.to_owned());
        }
        None
    }

    pub(super) fn add(&mut self, track: usize, sample: Sample) {
        let Growing { run, first_period, samples } = &mut self.tracks[track];
        run.uneven_periods |= *first_period.get_or_insert(sample.period) != sample.period;
        run.span = union_of_spans(run.span.take().into_iter().chain(sample.time.map(|time| time..time)));
        let before = samples.rows.len();
        samples.add(sample);
        self.rows += samples.rows.len() - before;
    }

    /// The tracks and the events that were left out, or the error if all were. `common` holds for each run.
    pub(super) fn finish(self, common: &Run) -> Result<(Vec<Track>, Vec<String>), Error> {
        let present: Vec<String> = self.others.into_iter().collect();
        if let Some(wanted) = self.wanted.filter(|_| self.names.is_empty() && !present.is_empty()) {
            return Err(Error::NoSuchEvent { wanted, present });
        }
        let finish = |(index, Growing { run, samples, .. }): (usize, Growing)| {
            let event = printable(self.names.get_index(index).map_or("", String::as_str)).into_owned();
            let is_time = matches!(Measure::of(&event), Some(Measure::CpuTime | Measure::WallTime));
            let unit = if is_time { Unit::Nanoseconds } else { Unit::Events };
            let run = Run { event, unit, span: run.span, uneven_periods: run.uneven_periods, ..common.clone() };
            Track::new(vec![run], samples.rows)
        };
        Ok((self.tracks.into_iter().enumerate().map(finish).collect(), present))
    }
}
