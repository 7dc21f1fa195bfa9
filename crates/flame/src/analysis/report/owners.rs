//! Whose samples they are: which command's, or which cgroup's.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use prof_model::{FrameKind, Label, ProcessId, Profile, ThreadId};
use serde::Serialize;

use super::cpu::Meter;
use crate::Weight;
use crate::analysis::tree::add_to;

/// The share of all weight from which a process is told apart from its namesakes.
const NOTABLE_SHARE: f64 = 0.05;

/// What an [`Owner`] stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owners {
    /// All processes of one name.
    Commands,
    /// The same, but a busy process whose command line is known stands alone, under that.
    CommandsAndTitles,
    Cgroups,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Owner {
    pub name: String,
    /// Those that have samples. Most brief ones have none.
    pub processes: usize,
    /// That of its one process.
    pub pid: Option<u32>,
    pub total: f64,
    /// The part of `total` whose leaves are in the kernel, if both that and user space were sampled.
    pub kernel: Option<f64>,
    /// Its CPU time, in percent of one core for as long as was recorded.
    pub cpu: Option<f64>,
    /// The kernel's part of `cpu`. Waits are in `kernel`, but not in this.
    #[serde(skip)]
    pub kernel_cpu: Option<f64>,
    /// Of a cgroup: its unit, container and pod, by the keys of those labels.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<&'static str, String>,
}

/// Weight and CPU time, and then the kernel's part of each.
type Sums = [f64; 4];

/// The heaviest come first.
pub fn owners(profile: &Profile, weight: Weight, by: Owners) -> Vec<Owner> {
    let meter = Meter::of(profile);
    let mut by_thread: Vec<Sums> = vec![[0.0; 4]; profile.threads().len()];
    for (thread, sample) in profile.samples.iter().filter_map(|sample| Some((sample.thread?, sample))) {
        let leaf = sample.stack.map(|stack| profile.frame_kind(profile[stack].frame));
        let (weight, time) = (weight.of(sample), meter.as_ref().map_or(0.0, |meter| meter.time_of(sample)));
        let sums =
            if leaf == Some(FrameKind::Kernel) { [weight, time, weight, time] } else { [weight, time, 0.0, 0.0] };
        add_to(&mut by_thread[thread.index()], sums);
    }
    let least = NOTABLE_SHARE * weight.total(profile);
    let mut titles = titles(profile, weight);
    titles.retain(|_, title| by == Owners::CommandsAndTitles && title.process_weight >= least);

    let mut groups: HashMap<(&str, Option<ProcessId>), Vec<ThreadId>> = HashMap::default();
    for (id, thread) in profile.threads().filter(|(id, _)| by_thread[id.index()][0] > 0.0) {
        let key = match (by, titles.get(&thread.process)) {
            (Owners::Cgroups, _) => (profile.label(id, Label::CGROUP).unwrap_or(Profile::UNKNOWN), None),
            (_, Some(title)) => (title.text, Some(thread.process)),
            (_, None) => (&profile[profile[thread.process].name], None),
        };
        groups.entry(key).or_default().push(id);
    }
    let (is_split, percent) = (tells_kernel_apart(profile), |time| meter.as_ref()?.percent(time, &(0..u64::MAX)));
    let owner = |((name, _), threads): ((&str, _), Vec<ThreadId>)| {
        let [total, time, kernel, kernel_time] =
            [0, 1, 2, 3].map(|at| threads.iter().map(|id| by_thread[id.index()][at]).sum());
        // A process has a row for each program that it ran, and each recording that it is in.
        let processes = threads.iter().map(|&thread| profile[profile[thread].process]);
        let ids: HashSet<_> = processes.map(|process| (process.host, process.pid)).collect();
        let keys = [Label::UNIT, Label::CONTAINER, Label::POD].into_iter().filter(|_| by == Owners::Cgroups);
        Owner {
            name: name.to_owned(),
            processes: ids.len(),
            pid: ids.iter().next().filter(|_| ids.len() == 1).and_then(|&(_, pid)| pid),
            total,
            kernel: is_split.then_some(kernel),
            cpu: percent(time),
            kernel_cpu: percent(kernel_time).filter(|_| is_split),
            labels: keys.filter_map(|key| Some((key, profile.label(threads[0], key)?.to_owned()))).collect(),
        }
    };
    let mut owners: Vec<Owner> = groups.into_iter().map(owner).collect();
    owners.sort_by(|a, b| b.total.total_cmp(&a.total).then_with(|| (&a.name, a.pid).cmp(&(&b.name, b.pid))));
    owners
}

/// Most other profilers see no kernel, and charge its time to the caller. They show that only by having no such frame.
fn tells_kernel_apart(profile: &Profile) -> bool {
    let is_walked = profile.runs.iter().any(|run| run.call_graph.is_some());
    !profile.runs.iter().any(|run| run.lacks_kernel() || run.lacks_user_space())
        && (is_walked || profile.frames().any(|(frame, _)| profile.frame_kind(frame) == FrameKind::Kernel))
}

pub(super) struct Title<'a> {
    pub text: &'a str,
    process_weight: f64,
}

/// For each process that has command lines, the one under which it has the most weight.
pub(super) fn titles<'a>(profile: &'a Profile, weight: Weight) -> HashMap<ProcessId, Title<'a>> {
    let texts: Vec<_> = profile.threads().map(|(thread, _)| profile.label(thread, Label::COMMAND_LINE)).collect();
    let mut weights: BTreeMap<ProcessId, BTreeMap<&str, f64>> = BTreeMap::new();
    for (thread, sample) in profile.samples.iter().filter_map(|sample| Some((sample.thread?, sample))) {
        if let Some(text) = texts[thread.index()] {
            *weights.entry(profile[thread].process).or_default().entry(text).or_default() += weight.of(sample);
        }
    }
    let heaviest = |(process, texts): (ProcessId, BTreeMap<&'a str, f64>)| {
        let (&text, _) = texts.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
        Some((process, Title { text, process_weight: texts.values().sum() }))
    };
    weights.into_iter().filter_map(heaviest).collect()
}
