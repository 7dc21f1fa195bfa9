//! The cases that the page's scripts pass too.

use std::collections::BTreeMap;

use prof_model::{Process, Profile, Sample, State, Thread};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::analysis::diff::Diff;
use crate::analysis::diff::noise::is_rarer_than;
use crate::select::Filter;
use crate::{Amount, Weight};

fn cases<T: DeserializeOwned>(key: &str) -> Vec<T> {
    let mut all: serde_json::Value = serde_json::from_str(include_str!("../viewer/cases.json")).unwrap();
    serde_json::from_value(all[key].take()).unwrap()
}

/// Each sample has its number as its CPU, by which it is known afterwards.
fn kept(mut profile: Profile, filter: &Filter) -> Vec<Sample> {
    profile.samples.iter_mut().zip(0..).for_each(|(sample, number)| sample.cpu = Some(number));
    filter.apply(&mut profile).map(|_| profile.samples.clone()).unwrap_or_default()
}

#[test]
fn selection() {
    #[derive(Deserialize)]
    struct Row {
        name: String,
        tid: Option<u32>,
        process: String,
        pid: Option<u32>,
    }
    #[derive(Debug, Deserialize)]
    struct Case {
        process: Option<String>,
        thread: Option<String>,
        chosen: Vec<u32>,
    }
    let mut profile = Profile::default();
    for Row { name, tid, process, pid } in cases("threads") {
        let (name, process) = (profile.intern(&name), profile.intern(&process));
        let process = profile.add_process(Process { pid, name: process, host: None });
        let thread = Some(profile.add_thread(Thread::new(process, tid, name)));
        profile.samples.push(Sample { thread, ..Sample::default() });
    }
    for case in cases::<Case>("selection") {
        let [processes, threads] = [case.process.clone(), case.thread.clone()].map(Vec::from_iter);
        let kept = kept(profile.clone(), &Filter { processes, threads, ..Filter::default() });
        assert_eq!(Vec::from_iter(kept.iter().filter_map(|sample| sample.cpu)), case.chosen, "{case:?}");
    }
}

#[test]
fn clipping() {
    #[derive(Deserialize)]
    struct Row {
        time: u64,
        waits: bool,
        period: u64,
    }
    #[derive(Debug, Deserialize)]
    struct Case {
        span: [u64; 2],
        kept: Vec<u64>,
    }
    let mut profile = Profile::default();
    for Row { time, waits, period } in cases("samples") {
        let state = if waits { State::Blocked } else { State::Running };
        profile.samples.push(Sample { time: Some(time), state, period, ..Sample::default() });
    }
    for case in cases::<Case>("clipping") {
        let mut periods = vec![0; profile.samples.len()];
        for sample in kept(profile.clone(), &Filter { time: Some(case.span[0]..case.span[1]), ..Filter::default() }) {
            periods[sample.cpu.unwrap() as usize] += sample.period;
        }
        assert_eq!(periods, case.kept, "{case:?}");
    }
}

/// A span counts from the start of each side. There are no points if it leaves a side empty.
#[test]
fn comparisons() {
    #[derive(Deserialize)]
    struct Side {
        start: u64,
        samples: Vec<(u64, String)>,
    }
    #[derive(Debug, Deserialize)]
    struct Case {
        span: [u64; 2],
        points: Option<BTreeMap<String, f64>>,
    }
    let cut = |Side { start, samples }: &Side, [from, to]: [u64; 2]| {
        let mut profile = Profile::default();
        for (offset, function) in samples {
            let frame = profile.add_named_frame(None, function);
            let stack = Some(profile.stack(None, frame));
            profile.samples.push(Sample { time: Some(start + offset), stack, ..Sample::default() });
        }
        let filter = Filter { time: Some(start + from..start + to), ..Filter::default() };
        filter.apply(&mut profile).is_ok().then_some(profile).filter(|kept| !kept.samples.is_empty())
    };
    let sides: Vec<Side> = cases("sides");
    for case in cases::<Case>("comparisons") {
        let points = cut(&sides[0], case.span).zip(cut(&sides[1], case.span)).map(|(before, after)| {
            let rows = Diff::new(&before, &after, Weight::Samples).rows;
            BTreeMap::from_iter(rows.into_iter().map(|row| (row.name, row.total.points)))
        });
        assert_eq!(points, case.points, "{case:?}");
    }
}

#[test]
fn amounts() {
    for (weight, unit, text) in cases::<(f64, String, String)>("amounts") {
        assert_eq!(Amount(weight, &unit).to_string(), text);
    }
}

/// The chances were worked out in fractions.
#[test]
fn noise() {
    #[derive(Debug, Deserialize)]
    struct Case {
        hits: [f64; 2],
        samples: [f64; 2],
        chance: f64,
    }
    for case in cases::<Case>("noise") {
        let verdicts = [0.999, 1.001].map(|factor| is_rarer_than(case.chance * factor, case.hits, case.samples));
        assert_eq!(verdicts, [false, true], "{case:?}");
    }
}
