//! Gives the verdict's findings their fixes, and the recorder's notices their words.

mod debug_files;
mod dump;
mod invocation;
mod names;
mod notices;
mod probes;
mod runtimes;
mod stacks;

use std::cell::LazyCell;

pub(crate) use dump::{describe_dump, task_nouns};
use invocation::Invocation;
pub(crate) use names::for_lines;
pub(crate) use notices::describe;
pub(crate) use probes::after_overrun;
use prof_flame::{Cause, Finding, Verdict};
use prof_model::{Module, ModuleKind, Notice, Problem, Profile, event_matches};

use crate::{caption, events};

const FAULTS: [&str; 3] = ["page-faults", "faults", "minor-faults"];

/// Every command takes its verdict from here.
pub(crate) fn verdict(profile: &Profile) -> Verdict {
    let mut verdict = Verdict::of(profile);
    for finding in &mut verdict.findings {
        finding.fix = fix(&finding.cause, profile);
    }
    join_by_fix(&mut verdict.findings);
    verdict.findings.extend(notices::findings(profile));
    if profile.event().is_some_and(|event| FAULTS.iter().any(|name| event_matches(event, name))) {
        let mut finding =
            Finding::new("A page fault is the first touch of a page, whoever goes on to hold or free it.");
        finding.fix = Some("To find a leak, use prof record --heap.".to_owned());
        verdict.findings.push(finding);
    }
    verdict
}

/// For the terminal of the command that took the samples: gives its own command line back, with the better walk.
/// No file gets that, since arguments may hold secrets.
pub(crate) fn give_command_lines(verdict: &mut Verdict, profile: &Profile) {
    let own = LazyCell::new(Invocation::current);
    for finding in &mut verdict.findings {
        finding.fix = match finding.cause {
            Cause::BrokenWalk { walk, module } => stacks::fix(profile, walk, module, own.as_ref()),
            Cause::Interpreted(language) => Some(stacks::for_interpreted(profile, language, own.as_ref())),
            _ => continue,
        };
    }
}

/// Whether only a debug file is missing, which can be had at any later time.
pub(crate) fn can_wait(finding: &Finding, profile: &Profile) -> bool {
    let is_stripped =
        |module: &Module| module.kind == ModuleKind::User && matches!(module.problem, None | Some(Problem::Stripped));
    matches!(finding.cause, Cause::Unnamed { module: Some(module) } if is_stripped(&profile[module]))
}

/// Two findings with one fix are one.
fn join_by_fix(findings: &mut Vec<Finding>) {
    for finding in std::mem::take(findings) {
        match findings.iter_mut().find(|told| told.fix.is_some() && told.fix == finding.fix) {
            Some(told) => {
                told.problem = format!("{} {}", told.problem, finding.problem);
                told.gravity = told.gravity.max(finding.gravity);
            }
            None => findings.push(finding),
        }
    }
}

fn fix(cause: &Cause, profile: &Profile) -> Option<String> {
    let fix = match *cause {
        Cause::BrokenWalk { walk, module } => return stacks::fix(profile, walk, module, None),
        Cause::Unnamed { module: Some(module) } if profile[module].is_read_from_runtime() => return None,
        Cause::Unnamed { module } => {
            return match runtimes::readable_language(profile, module?) {
                Some(language) => Some(stacks::for_interpreted(profile, language, None)),
                None => names::fix(profile, module?),
            };
        }
        Cause::Interpreted(language) => return Some(stacks::for_interpreted(profile, language, None)),
        Cause::UnsupportedInterpreter(language) => {
            let (name, supported) = (language.name(), language.traits().interpreter.as_ref()?.supported);
            return Some(format!("Their native frames are right. For {name}'s, run {supported}."));
        }
        Cause::DamagedDebugInfo { module } if profile[module].problem == Some(Problem::PartialDebugInfo) => {
            "Put that file beside the binary, or pass its folder as --debug-dir."
        }
        Cause::DamagedDebugInfo { .. } => "Rebuild or reinstall it.",
        Cause::AllLost | Cause::Lost if events::is_traced(profile) => {
            "Take one hit in ten by writing /period=10/ after the event, or lower the dump size."
        }
        Cause::TooFewEvents if events::is_traced(profile) => {
            "Unless it has a period, it never happened. A probe misses calls that were inlined."
        }
        Cause::AllLost => "Lower -F, or the dump size.",
        Cause::Idle => "To see where threads wait, use --wall.",
        Cause::NothingRan | Cause::FewSamples if leaves_children_out(profile) => {
            "The work may be in its children, which were not sampled: add --children."
        }
        Cause::TooShort | Cause::FewSamples => "Raise -F, or give the target more work.",
        Cause::NothingRan if profile.is_wall_clock() => "Raise -F, or record longer.",
        Cause::NothingRan => {
            "To see where it waits, use --wall; to catch brief threads, raise -F or sample the whole machine with -a."
        }
        Cause::TooFewEvents => "Lower -c, or raise -F.",
        Cause::Lost => "Lower -F or the dump size, or sample fewer CPUs.",
        Cause::Gap => return for_gaps(profile).or(Some("Give the recorder more room on its disk.".to_owned())),
        Cause::Throttled => "Lower -F.",
        Cause::Notice(_) | Cause::Other => return None,
    };
    Some(fix.to_owned())
}

fn leaves_children_out(profile: &Profile) -> bool {
    profile.runs.iter().flat_map(|run| &run.notices).any(|notice| matches!(notice, Notice::ChildrenLeftOut { .. }))
}

fn for_gaps(profile: &Profile) -> Option<String> {
    let latest = profile.runs.iter().filter(|run| run.is_gap).filter_map(|run| Some(run.span.as_ref()?.start)).max()?;
    let time = caption::local_time(profile, latest)?;
    Some(format!("Writing last stopped at {time}. Give the recorder more room, or a shorter --keep."))
}
