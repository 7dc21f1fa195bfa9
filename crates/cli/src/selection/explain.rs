//! Says why a selection left nothing, and what there is to choose from.

use std::collections::BTreeMap;

use anyhow::anyhow;
use prof_flame::select::{Criterion, FilterError};
use prof_model::{Label, Profile, Sample};

use super::moment;

const MOST_CHOICES: usize = 8;

pub(super) fn filter_error(error: FilterError, profile: &Profile) -> anyhow::Error {
    match error {
        FilterError::NotRecorded(criterion) => anyhow!("{} cannot be used: {}", flag(criterion), lack(criterion)),
        FilterError::NothingLeft(criterion) => {
            anyhow!("{} leaves no samples: {}", flag(criterion), hint(criterion, profile))
        }
        FilterError::WaitsHaveNoCpu => {
            anyhow!("--cpu cannot choose waits, since {error}: for the time on those CPUs, add --state running")
        }
    }
}

fn flag(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::Host => "--host",
        Criterion::Process => "--process",
        Criterion::Thread => "--thread",
        Criterion::Cpu => "--cpu",
        Criterion::Time => "--since or --until",
        Criterion::State => "--state",
        Criterion::Space => "--space",
        Criterion::Focus => "--focus",
        Criterion::Ignore => "--ignore",
        Criterion::Cgroup => "--cgroup",
        Criterion::Module => "--module",
        Criterion::Length => "--longer-than",
    }
}

fn lack(criterion: Criterion) -> &'static str {
    match criterion {
        Criterion::Process | Criterion::Thread => {
            "folded text has no processes or threads; match its first frame with --focus '^NAME$'"
        }
        Criterion::Cpu => "the input names no CPUs; perf keeps them with -a or --sample-cpu",
        Criterion::Time => "the input has no times; select from the recording or the perf script text",
        Criterion::State => "text does not tell running from waiting; select from the recording",
        Criterion::Module => "folded text has no modules; match functions with --focus or --only",
        Criterion::Cgroup => "the input names no cgroups; `prof record` keeps them",
        Criterion::Length => "the input lacks the lengths of waits; record with --wall, and read the recording itself",
        _ => "the input does not record it; select from a recording",
    }
}

fn hint(criterion: Criterion, profile: &Profile) -> String {
    let thread = |sample: &Sample| sample.thread.map(|thread| profile[thread]);
    let process = |sample: &Sample| thread(sample).map(|thread| profile[thread.process]);
    let with_id = |name: &str, id: Option<u32>| id.map_or_else(|| name.to_owned(), |id| format!("{name} ({id})"));
    match criterion {
        Criterion::Host => busiest(profile, |sample| process(sample)?.host, |host| profile[host].to_owned()),
        Criterion::Process => busiest(
            profile,
            |sample| process(sample).map(|p| (p.name, p.pid)),
            |(name, id)| with_id(&profile[name], id),
        ),
        Criterion::Thread => {
            busiest(profile, |sample| thread(sample).map(|t| (t.name, t.tid)), |(name, id)| with_id(&profile[name], id))
        }
        Criterion::Cpu => busiest(profile, |sample| sample.cpu, |cpu| cpu.to_string()),
        Criterion::Time => moment::describe_span(profile),
        Criterion::State if !profile.is_wall_clock() => {
            "only a recording made with --wall holds waiting time".to_owned()
        }
        Criterion::Length => "no wait was that long; prof report --by state has the longest at each place".to_owned(),
        Criterion::State => "no thread was in that state".to_owned(),
        Criterion::Space => "none was taken there; folded text marks the kernel only if made with --kernel".to_owned(),
        Criterion::Focus => "no function's name matches; prof report lists them".to_owned(),
        Criterion::Ignore => "every stack has a function that matches; to drop frames alone, use --hide".to_owned(),
        Criterion::Cgroup => busiest(profile, |sample| profile.label(sample.thread?, Label::CGROUP), str::to_owned),
        Criterion::Module => busiest(
            profile,
            |sample| profile[profile[profile[profile[sample.stack?].frame].module?].path].rsplit('/').next(),
            str::to_owned,
        ),
    }
}

fn busiest<K: Ord>(profile: &Profile, key: impl Fn(&Sample) -> Option<K>, show: impl Fn(K) -> String) -> String {
    let mut counts: BTreeMap<K, f64> = BTreeMap::new();
    for (key, count) in profile.samples.iter().filter_map(|sample| Some((key(sample)?, sample.count))) {
        *counts.entry(key).or_default() += count;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by(|a, b| b.1.total_cmp(&a.1));
    let more = counts.len().saturating_sub(MOST_CHOICES);
    let choices: Vec<String> = counts.into_iter().take(MOST_CHOICES).map(|(key, _)| show(key)).collect();
    let more = if more > 0 { format!(" and {more} more") } else { String::new() };
    format!("there are samples of {}{more}", choices.join(", "))
}
