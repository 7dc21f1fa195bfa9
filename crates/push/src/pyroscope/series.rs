//! Sorts samples into series, which the server tells apart by their labels and their time alone.

use std::collections::{BTreeMap, HashMap};

use prof_flame::otlp::service_of;
use prof_model::{Profile, Sample, StackId, State, ThreadId};

use crate::SLICE;

pub(super) fn check_key(key: &str) -> Result<(), &'static str> {
    if key.starts_with("__") {
        return Err("the keys of labels that start with __ are Pyroscope's own");
    } else if !key.starts_with(|c: char| !c.is_ascii_digit()) || key != identifier(key) {
        return Err("for Pyroscope the key of a label has letters, digits and _, and does not start with a digit");
    }
    Ok(())
}

pub(crate) fn identifier(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// What the user asked to be sent with each sample.
pub(crate) struct Labels {
    pub fixed: Vec<(String, String)>,
    /// Keys.
    pub of_threads: Vec<&'static str>,
}

/// Of two profiles with the same labels and time the server keeps one, so the labels here are the final ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Series<'a> {
    pub slice: u64,
    pub is_wall_clock: bool,
    pub labels: BTreeMap<&'a str, &'a str>,
}

/// Each series with one sample a stack, which has the sum of the counts and of `period_of`.
pub(crate) fn sum<'a>(
    profile: &'a Profile,
    given: &'a Labels,
    is_sliced: bool,
    period_of: impl Fn(&Sample) -> u64,
) -> BTreeMap<Series<'a>, Vec<Sample>> {
    let (span, is_wall_clock) = (profile.span().unwrap_or_default(), profile.is_wall_clock());
    let mut numbers: BTreeMap<Series, usize> = BTreeMap::new();
    let mut known = HashMap::new();
    let mut sums: BTreeMap<(usize, Option<StackId>), Sample> = BTreeMap::new();
    for sample in &profile.samples {
        let slice = sample.time.filter(|_| is_sliced).map_or(0, |time| time.saturating_sub(span.start) / SLICE);
        // Elapsed time goes by its state, and the running part of it is CPU time too.
        let stateless = (!is_wall_clock || sample.state == State::Running).then_some(None);
        for state in is_wall_clock.then_some(Some(sample.state)).into_iter().chain(stateless) {
            let number = *known.entry((slice, sample.thread, state)).or_insert_with(|| {
                let (labels, next) = (labels(profile, sample.thread, state, given), numbers.len());
                *numbers.entry(Series { slice, is_wall_clock: state.is_some(), labels }).or_insert(next)
            });
            let nothing = Sample { stack: sample.stack, count: 0.0, ..Sample::default() };
            let sum = sums.entry((number, sample.stack)).or_insert(nothing);
            (sum.count, sum.period) = (sum.count + sample.count, sum.period.saturating_add(period_of(sample)));
        }
    }
    let samples_of = |number: usize| sums.range((number, None)..(number + 1, None)).map(|(_, sum)| *sum).collect();
    numbers.into_iter().map(|(series, number)| (series, samples_of(number))).collect()
}

/// Ids are left out: each new value of a label costs the server a new series.
fn labels<'a>(
    profile: &'a Profile,
    thread: Option<ThreadId>,
    state: Option<State>,
    given: &'a Labels,
) -> BTreeMap<&'a str, &'a str> {
    let process = thread.map(|thread| &profile[profile[thread].process]);
    let name = process.map_or("", |process| &profile[process.name]);
    let name = service_of(name);
    let mut labels = BTreeMap::from([
        ("service_name", if name.is_empty() { "prof" } else { name }),
        ("host", process.and_then(|process| process.host).map_or("", |host| &profile[host])),
        ("process", name),
        ("state", state.map_or("", State::name)),
    ]);
    labels.extend(given.of_threads.iter().filter_map(|&key| Some((key, profile.label(thread?, key)?))));
    labels.extend(given.fixed.iter().map(|(key, value)| (key.as_str(), value.as_str())));
    labels.retain(|_, value| !value.is_empty());
    labels
}
