//! The cases that the page's scripts pass too.

use std::collections::BTreeMap;

use prof_model::{Attributes, Process, Profile, Run, Sample, State, Symbol, Thread};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::analysis::diff::Diff;
use crate::analysis::diff::noise::is_rarer_than;
use crate::calls::Calls;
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

const MILLISECOND: u64 = 1_000_000;

/// Each thread repeats lists of steps under `main`. A timer sample comes at the end of its time.
fn played(threads: &[Vec<(usize, String)>]) -> Profile {
    let (mut profile, mut frames) = (Profile::default(), BTreeMap::new());
    profile.runs.push(Run { frequency: Some(100), ..Run::default() });
    for (script, tid) in threads.iter().zip(1..) {
        let name = profile.intern(&format!("thread {tid}"));
        let process = profile.add_process(Process { pid: Some(1), name, host: None });
        let (thread, mut now) = (Some(profile.add_thread(Thread::new(process, Some(tid), name))), 0);
        for step in script.iter().flat_map(|(times, steps)| steps.split(", ").collect::<Vec<_>>().repeat(*times)) {
            let [length, state, stack]: [&str; 3] = step.rsplitn(3, ' ').collect::<Vec<_>>()[..].try_into().unwrap();
            let stack = ["main"].into_iter().chain(stack.split(';')).fold(None, |parent, name| {
                let frame = *frames.entry(name).or_insert_with(|| profile.add_named_frame(None, name));
                Some(profile.stack(parent, frame))
            });
            let states = [State::Running, State::Blocked, State::Preempted];
            let state = states.into_iter().find(|it| it.name() == state).unwrap();
            let period = length.parse::<u64>().unwrap() * MILLISECOND;
            let wait = Attributes { wait_count: 1, wait_length: period, ..Attributes::default() };
            let attributes = (state != State::Running).then(|| profile.add_attributes(wait));
            let time = Some(if attributes.is_some() { now } else { now + period });
            profile.samples.push(Sample { time, thread, stack, period, state, attributes, ..Sample::default() });
            now += period;
        }
    }
    profile
}

#[test]
fn calls() {
    #[derive(Deserialize)]
    struct Case {
        why: String,
        threads: Vec<Vec<(usize, String)>>,
        bins: Vec<(u64, u64)>,
        unclear: u64,
        in_last_bin: u64,
    }
    for case in cases::<Case>("calls") {
        let (profile, mut chosen) = (played(&case.threads), played(&case.threads));
        let calls = Calls::of(&profile, "handle");
        let bins = calls.histogram();
        calls.keep(Some(&calls.of_lengths(&bins.last().unwrap().lengths)), &mut chosen);
        let bins = bins.iter().filter(|bin| bin.count > 0).map(|bin| (bin.lengths.start / MILLISECOND, bin.count));
        let in_last_bin = chosen.samples.iter().map(|sample| sample.period).sum::<u64>() / MILLISECOND;
        let found = (Vec::from_iter(bins), calls.unclear(0).map_or(0, |it| it.count), in_last_bin);
        assert_eq!(found, (case.bins, case.unclear, case.in_last_bin), "{}", case.why);
    }
}

/// The page has no such table, but the same way of writing a case serves.
#[test]
fn a_difference_is_named_where_the_slow_calls_part() {
    let usual = (40, "idle blocked 1, handle;fetch blocked 4".to_owned());
    let slow = |steps: &str| [usual.clone(), (3, steps.to_owned())];
    let script = [
        slow("handle;route;sign;hash running 10, handle;route;sign;copy running 10"),
        slow("handle;route;load;sleep blocked 10"),
    ];
    let profile = played(&[script.concat()]);
    let calls = Calls::of(&profile, "handle");
    let (differences, _) = calls.differences(&calls.longer_than(20 * MILLISECOND), &(20 * MILLISECOND..u64::MAX));
    assert_eq!(Vec::from_iter(differences.iter().map(|it| it.function.as_str())), ["sign", "load"]);
}

/// Calls that never wait, of which too many are slow for their path to be rare.
fn with_unclear_stretches() -> Profile {
    let request = |work: &str, ticks| {
        format!(
            "serve;read blocked 2, {}idle blocked 1",
            format!("serve;route;handle;{work} running 10, ").repeat(ticks)
        )
    };
    played(&[vec![(20, request("parse", 1)), (12, request("refresh", 8))]])
}

#[test]
fn unclear_stretches_are_compared_and_lead_to_the_nearest_clear_caller() {
    let (profile, limit) = (with_unclear_stretches(), 50 * MILLISECOND);
    let calls = Calls::of(&profile, "handle");
    let unclear = calls.unclear_stretches(limit);
    assert_eq!((calls.longer_than(limit).len(), unclear.len()), (0, 12));
    let (differences, _) = calls.differences(&unclear, &(limit..u64::MAX));
    let found = Vec::from_iter(differences.iter().map(|it| (it.function.as_str(), it.leads, it.slow, it.usual)));
    assert_eq!(found, [("refresh", 12, 80e6, 0.0)]);
    assert_eq!(calls.into_clear_caller(&unclear), Some("serve"));

    let profile = played(&[vec![(12, "handle running 10, ".repeat(8) + "idle blocked 1")]]);
    let calls = Calls::of(&profile, "handle");
    let unclear = calls.unclear_stretches(limit);
    assert_eq!((unclear.len(), calls.into_clear_caller(&unclear)), (12, None));
}

#[test]
fn calls_are_compared_by_line() {
    let (mut profile, limit) = (with_unclear_stretches(), 50 * MILLISECOND);
    let leaf = profile.samples.iter().rfind(|sample| sample.state == State::Running).unwrap().stack.unwrap();
    let (frame, name, file) = (profile[leaf].frame, profile.intern("refresh"), profile.intern("/srv/shop.c"));
    profile.name_frame(frame, &[Symbol { file: Some(file), line: Some(7), ..Symbol::named(name) }]);
    let mut calls = Calls::of(&profile, "serve");
    for (compares_lines, function) in [(false, "refresh"), (true, "refresh shop.c:7")] {
        calls.compares_lines = compares_lines;
        let (differences, _) = calls.differences(&calls.longer_than(limit), &(limit..u64::MAX));
        assert_eq!((differences[0].function.as_str(), differences[0].leads), (function, 12));
    }
}

#[test]
fn broken_stacks_count_where_they_may_hide_or_split_calls() {
    let cases = [
        ("[truncated];hash", Some(("running", 50.0, "hash"))),
        ("[gap];serve;handle;hash", Some(("running", 50.0, "hash"))),
        ("[gap];serve;hash", None),
        ("serve;handle;[gap];hash", None),
    ];
    for (stack, expected) in cases {
        let with_calls = vec![(10, format!("idle blocked 900, serve;handle running 10, {stack} running 10"))];
        let profile = played(&[with_calls, vec![(50, "[truncated];other running 10".to_owned())]]);
        let broken = Calls::of(&profile, "handle").broken_stacks();
        assert_eq!(broken.as_ref().map(|it| (it.state, it.percent, it.function.as_str())), expected, "{stack}");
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
