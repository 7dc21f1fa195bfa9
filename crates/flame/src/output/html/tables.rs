//! All of a page's data but its nodes, as JSON. `viewer/page/data/profile.js` declares the same shape.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prof_model::{FrameKind, Label, Language, Profile, Sample, State, ThreadId, Unit};
use serde::Serialize;

use super::Page;
use super::calls::{Calls, Site};
use super::packing::pack;
use crate::analysis::calls::can_cut;
use crate::analysis::diff::counts_samples;
use crate::{Verdict, Weight};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tables<'a> {
    title: Option<&'a str>,
    subtitle: Option<&'a str>,
    reverse: bool,
    inverted: bool,
    event: Option<&'a str>,
    /// All that the page has, if they are several.
    events: &'a [&'a str],
    unit: &'a str,
    /// Whether the weights are counts of samples, so that noise can be judged.
    counted: bool,
    verdict: &'a Verdict,
    languages: Vec<LanguageFacts>,
    node_count: usize,
    #[serde(flatten)]
    code: Code<'a>,
    samples: Samples<'a>,
    baseline: Option<Samples<'a>>,
}

#[derive(Serialize)]
struct LanguageFacts {
    kind: String,
    name: &'static str,
    hue: u16,
}

impl LanguageFacts {
    fn of(language: Language) -> Self {
        Self { kind: language.key(), name: language.name(), hue: language.traits().hue }
    }
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Code<'a> {
    /// Of functions and threads, sorted: the order of siblings in the graph.
    names: Vec<&'a str>,
    paths: Vec<&'a str>,
    site_name: Vec<usize>,
    site_kind: Vec<Cow<'static, str>>,
    site_module: Vec<Option<usize>>,
    site_file: Vec<Option<usize>>,
    site_line: Vec<Option<u32>>,
}

/// A column for each field, in order of time.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Samples<'a> {
    threads: Vec<ThreadFacts<'a>>,
    node: Vec<u32>,
    weight: Vec<f64>,
    thread: Vec<Option<usize>>,
    times: Option<Times>,
    waits: Option<Waits>,
}

/// In nanoseconds. Steps are small numbers, which JavaScript holds exactly.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Times {
    unix_start_ms: Option<u64>,
    duration: u64,
    /// Between the samples of a busy thread, if the input says.
    interval: Option<u64>,
    /// Since the sample before, or since the start.
    step: Vec<u64>,
}

#[derive(Serialize)]
struct Waits {
    /// Running, blocked and preempted are 0, 1 and 2.
    state: Vec<u8>,
    length: Vec<u64>,
    /// How many waits begin in each. It is absent unless the time can be cut into calls.
    count: Option<Vec<u64>>,
}

#[derive(Serialize)]
struct ThreadFacts<'a> {
    name: &'a str,
    tid: Option<u32>,
    process: &'a str,
    pid: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cgroup: Option<&'a str>,
    /// What people call that cgroup.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
}

impl<'a> Tables<'a> {
    /// The tables, and the packed nodes that they refer to.
    pub(super) fn of(page: &Page<'a>, events: &'a [&'a str]) -> (Self, Vec<u8>) {
        let mut calls = Calls::new();
        let leaves = calls.add(page.profile);
        let baseline = page.baseline.map(|baseline| (baseline, calls.add(baseline)));
        let packed = pack(&calls.nodes, calls.sites.len());
        let samples = |profile, leaves: Vec<u32>| {
            Samples::of(profile, page.weight, leaves.into_iter().map(|leaf| packed.numbers[leaf as usize]))
        };
        let tables = Self {
            title: page.title.or_else(|| common_target(page.profile)),
            subtitle: page.subtitle,
            reverse: page.reverse,
            inverted: page.inverted,
            event: page.profile.event(),
            events,
            unit: page.weight.unit(page.profile),
            counted: page.weight == Weight::Samples
                && counts_samples(page.profile)
                && page.baseline.is_none_or(counts_samples),
            verdict: page.verdict,
            languages: Language::ALL.iter().map(|&language| LanguageFacts::of(language)).collect(),
            node_count: calls.nodes.len(),
            code: Code::of(&calls),
            samples: samples(page.profile, leaves),
            baseline: baseline.map(|(profile, leaves)| samples(profile, leaves)),
        };
        (tables, packed.bytes)
    }
}

/// What all runs sampled, if they say so and agree.
fn common_target(profile: &Profile) -> Option<&str> {
    let target = profile.runs.first()?.target.as_str();
    (!target.is_empty() && profile.runs.iter().all(|run| run.target == target)).then_some(target)
}

impl<'a> Code<'a> {
    fn of(calls: &Calls<'a>) -> Self {
        // A thread and a function of one name are two things.
        let key = |site: &Site<'a>| (site.name, site.kind == FrameKind::Heading);
        let mut names: IndexSet<_, RandomState> = calls.sites.iter().map(key).collect();
        names.sort_unstable();
        let mut paths: IndexSet<_, RandomState> = IndexSet::default();
        let mut code = Self::default();
        for site in &calls.sites {
            code.site_name.extend(names.get_index_of(&key(site)));
            code.site_kind.push(match site.kind {
                FrameKind::User => "user".into(),
                FrameKind::Inlined => "inlined".into(),
                FrameKind::Kernel => "kernel".into(),
                FrameKind::Jit => "jit".into(),
                FrameKind::Interpreted(language) => language.key().into(),
                FrameKind::Heading => "thread".into(),
                FrameKind::Marker => "marker".into(),
            });
            code.site_module.push(site.module.map(|path| paths.insert_full(path).0));
            code.site_file.push(site.file.map(|path| paths.insert_full(path).0));
            code.site_line.push(site.line);
        }
        Self { names: names.into_iter().map(|(name, _)| name).collect(), paths: paths.into_iter().collect(), ..code }
    }
}

impl<'a> Samples<'a> {
    fn of(profile: &'a Profile, weight: Weight, leaves: impl Iterator<Item = u32>) -> Self {
        let mut rows: Vec<(&Sample, u32)> = profile.samples.iter().zip(leaves).collect();
        rows.sort_by_key(|(sample, _)| sample.time);
        let (samples, node): (Vec<&Sample>, _) = rows.into_iter().unzip();
        Self {
            threads: profile.threads().map(|(thread, _)| ThreadFacts::of(profile, thread)).collect(),
            node,
            weight: samples.iter().map(|sample| weight.of(sample)).collect(),
            thread: samples.iter().map(|sample| sample.thread.map(|thread| thread.index())).collect(),
            times: Times::of(profile, &samples),
            waits: Waits::of(profile, &samples),
        }
    }
}

impl Times {
    /// Nothing unless every sample has a time.
    fn of(profile: &Profile, samples: &[&Sample]) -> Option<Self> {
        let times: Vec<u64> = samples.iter().map(|sample| sample.time).collect::<Option<_>>()?;
        let (first, last) = (*times.first()?, *times.last()?);
        let (start, end) = profile.span().map_or((first, last), |span| (span.start.min(first), span.end.max(last)));
        Some(Self {
            unix_start_ms: profile.has_dates().then_some(start / 1_000_000),
            duration: end - start,
            interval: interval(profile, samples),
            step: times.iter().scan(start, |before, &time| Some(time - std::mem::replace(before, time))).collect(),
        })
    }
}

fn interval(profile: &Profile, samples: &[&Sample]) -> Option<u64> {
    let by_frequency = profile.runs.iter().find_map(|run| 1_000_000_000_u64.checked_div(run.frequency?));
    let is_clock = profile.runs.iter().all(|run| run.unit == Unit::Nanoseconds);
    let tick = samples.iter().find(|sample| sample.state == State::Running && sample.count == 1.0).filter(|_| is_clock);
    by_frequency.or(tick.map(|sample| sample.period)).filter(|&interval| interval > 0)
}

impl Waits {
    /// Nothing unless some sample is a wait.
    fn of(profile: &Profile, samples: &[&Sample]) -> Option<Self> {
        let count =
            |sample: &&Sample| sample.attributes.map_or(sample.count as u64, |id| profile[id].wait_count.into());
        let columns = samples.iter().map(|sample| match sample.state {
            State::Running => (0, 0),
            State::Blocked => (1, sample.period),
            State::Preempted => (2, sample.period),
        });
        samples.iter().any(|sample| sample.state != State::Running).then(|| {
            let (state, length) = columns.unzip();
            Self { state, length, count: can_cut(profile).then(|| samples.iter().map(count).collect()) }
        })
    }
}

impl<'a> ThreadFacts<'a> {
    fn of(profile: &'a Profile, id: ThreadId) -> Self {
        let (thread, process) = (&profile[id], &profile[profile[id].process]);
        let named = |key: &str| Some(format!("{key} {}", profile.label(id, key)?));
        let owners: Vec<String> = [Label::POD, Label::CONTAINER].into_iter().filter_map(named).collect();
        let unit = || profile.label(id, Label::UNIT).map(str::to_owned);
        Self {
            name: &profile[thread.name],
            tid: thread.tid,
            process: &profile[process.name],
            pid: process.pid,
            cgroup: profile.label(id, Label::CGROUP),
            owner: if owners.is_empty() { unit() } else { Some(owners.join(", ")) },
            title: profile.label(id, Label::COMMAND_LINE),
        }
    }
}
