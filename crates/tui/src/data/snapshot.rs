//! The figures of the selected samples.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use prof_flame::Weight;
use prof_flame::outline::Outline;
use prof_flame::select::Filter;
use prof_model::{Profile, Thread};

use super::timeline::{cpu_time, measures_cpu};
use super::{CallFigures, CallQuery, History, SECOND, Timeline};
use crate::{Host, Selection};

#[derive(Clone, Default, PartialEq, Eq)]
pub(crate) struct Query {
    pub range: Option<Range<u64>>,
    pub process: Option<ProcessKey>,
    /// Without one, the first.
    pub event: Option<String>,
    pub calls: Option<CallQuery>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ProcessKey {
    pub name: String,
    pub pid: Option<u32>,
}

impl ProcessKey {
    /// As `--process` would have it.
    fn wanted(&self) -> String {
        self.pid.map_or_else(|| self.name.clone(), |pid| pid.to_string())
    }

    pub(super) fn selects(&self, profile: &Profile, thread: &Thread) -> bool {
        let process = &profile[thread.process];
        if self.pid.is_some() { self.pid == process.pid } else { self.name == profile[process.name] }
    }
}

pub(crate) struct ProcessRow {
    pub key: ProcessKey,
    /// Of all processes, from 0 to 1.
    pub share: f64,
    pub cores: Option<f64>,
}

pub(crate) struct Snapshot {
    pub query: Query,
    pub selection: Selection,
    pub outline: Outline,
    /// The entries of the functions, the greatest first: by own weight, and by total.
    pub ranked: [Vec<u32>; 2],
    /// In this time, whichever process is chosen. The heaviest come first.
    pub processes: Vec<ProcessRow>,
    pub time: Option<Range<u64>>,
    pub timeline: Option<Timeline>,
    pub cores: Option<f64>,
    /// In this time and process.
    pub calls: Option<CallFigures>,
}

impl Snapshot {
    pub(crate) fn of(history: &History, query: Query, host: &dyn Host) -> Self {
        let history = &query.event.as_ref().map_or_else(|| history.clone(), |event| history.of_event(event, host));
        let time = query.range.clone().or_else(|| history.latest());
        let weight = history.whole.as_ref().map(|whole| whole.weight);
        let select = |profile, filter| {
            let (profile, verdict) = host.select(profile, &filter);
            Selection {
                weight: weight.unwrap_or_else(|| Weight::default_for(&profile)),
                profile: Arc::new(profile),
                verdict,
            }
        };
        let mut selection = match &history.whole {
            Some(whole) if query.range.is_none() => whole.clone(),
            _ => select(history.around(time.as_ref()), Filter { time: time.clone(), ..Filter::default() }),
        };
        let seconds = time.as_ref().map(|time| (time.end - time.start) as f64 / SECOND as f64);
        let seconds = seconds.filter(|_| measures_cpu(&selection.profile));
        let processes = processes(&selection, seconds);
        if let Some(process) = &query.process {
            let filter = Filter { processes: vec![process.wanted()], ..Filter::default() };
            selection = select(Arc::unwrap_or_clone(selection.profile), filter);
        }
        let calls = query.calls.as_ref().map(|calls| calls.apply(&mut selection));
        let outline = Outline::of(&selection.profile, selection.weight);
        Self {
            cores: seconds
                .map(|seconds| selection.profile.samples.iter().map(cpu_time).fold(0.0, |a, b| a + b) / seconds),
            timeline: Timeline::of(history, query.process.as_ref()),
            ranked: ranked(&outline),
            query,
            selection,
            outline,
            processes,
            time,
            calls,
        }
    }

    pub(crate) fn unit(&self) -> &str {
        self.selection.weight.unit(&self.selection.profile)
    }
}

fn ranked(outline: &Outline) -> [Vec<u32>; 2] {
    let functions = (0..).zip(&outline.entries).filter(|(_, entry)| !entry.name.is_heading && entry.total > 0.0);
    let mut functions: Vec<_> = functions.collect();
    let mut list = |weight: fn(&prof_flame::outline::Entry) -> f64| {
        functions.sort_by(|a, b| weight(b.1).total_cmp(&weight(a.1)));
        functions.iter().map(|&(place, _)| place).collect()
    };
    let by_total = list(|entry| entry.total);
    [list(|entry| entry.own), by_total]
}

fn processes(Selection { profile, weight, .. }: &Selection, seconds: Option<f64>) -> Vec<ProcessRow> {
    let mut by_row = vec![(0.0, 0.0); profile.processes().len()];
    for sample in &profile.samples {
        let Some(sums) = sample.thread.map(|thread| &mut by_row[profile[thread].process.index()]) else { continue };
        *sums = (sums.0 + weight.of(sample), sums.1 + cpu_time(sample));
    }
    let mut by_key: BTreeMap<ProcessKey, (f64, f64)> = BTreeMap::new();
    for ((_, process), (weight, cpu)) in profile.processes().zip(by_row).filter(|(_, sums)| sums.0 > 0.0) {
        let sums = by_key.entry(ProcessKey { name: profile[process.name].to_owned(), pid: process.pid }).or_default();
        *sums = (sums.0 + weight, sums.1 + cpu);
    }
    let whole = weight.total(profile);
    let row =
        |(key, (weight, cpu))| ProcessRow { key, share: weight / whole, cores: seconds.map(|seconds| cpu / seconds) };
    let mut rows: Vec<ProcessRow> = by_key.into_iter().map(row).collect();
    // Under --wall, a process of many sleeping threads has the greatest share.
    rows.sort_by(|a, b| b.cores.unwrap_or(b.share).total_cmp(&a.cores.unwrap_or(a.share)));
    rows
}
