//! Puts a profile's faults into words. Their fixes are the command line's to give.

use std::collections::{BTreeMap, BTreeSet};

use prof_model::{CallGraph, Measure, ModuleKind, Problem, Profile, Run, Walk};

use super::culprits::{Culprits, notable};
use super::tally::Tally;
use super::{Cause, Finding, NOTABLE_PERCENT, percent, percent_text};
use crate::Amount;
use crate::analysis::report::needs_no_names;

/// With fewer, one sample is over 10% of the graph.
const FEW_SAMPLES: f64 = 10.0;
/// Nearly every profile passes through a stripped shell or library. Below these shares, its names would not change what
/// the reader does next.
const STRIPPED_LEAVES_PERCENT: f64 = 10.0;
const STRIPPED_CALLERS_PERCENT: f64 = 50.0;

pub(super) fn findings(profile: &Profile, tally: &Tally) -> Vec<Finding> {
    let mut findings = Vec::new();
    if profile.samples.is_empty() {
        findings.extend((tally.lost_in_gaps == 0.0).then(|| why_empty(profile, tally)));
    } else {
        let too_few = few_samples(profile, tally);
        let has_enough = too_few.is_none();
        findings.extend(too_few);
        findings.extend(super::interpreters::findings(profile));
        findings.extend(broken_walks(profile, tally));
        findings.extend(missing_names(profile, tally).into_iter().filter(|_| has_enough));
        findings.extend(missing_samples(profile, tally));
    }
    findings.extend(gaps(profile, tally));
    findings.extend(missing_inlined_frames(profile));
    if profile.runs.iter().any(|run| run.unfinished) {
        findings.push(Finding::new(
            "The recording is unfinished: prof was killed, is still writing it, or could not write the rest.",
        ));
    }
    findings
}

fn finding(cause: Cause, problem: impl Into<String>) -> Finding {
    Finding { cause, ..Finding::new(problem) }
}

fn why_empty(profile: &Profile, tally: &Tally) -> Finding {
    let run = profile.runs.first().cloned().unwrap_or_default();
    let seconds = profile.span().map_or(0.0, |span| (span.end - span.start) as f64 / 1e9);
    match run.frequency {
        _ if tally.lost > 0.0 => finding(Cause::AllLost, "Every sample was lost."),
        _ if tally.idle > 0.0 => finding(Cause::Idle, "The CPUs were idle throughout."),
        Some(frequency) if seconds * (frequency as f64) < 5.0 => finding(
            Cause::TooShort,
            format!("The recording lasted {:.0} ms, too short for {frequency} samples a second.", seconds * 1e3),
        ),
        _ if profile.is_wall_clock() => {
            finding(Cause::NothingRan, "No thread ran for long enough to be sampled, or was seen to wait.")
        }
        _ if profile.measure() == Some(Measure::CpuTime) && (run.lacks_kernel() || run.lacks_user_space()) => {
            let space = if run.lacks_kernel() { "user space" } else { "the kernel" };
            Finding::new(format!("Only {space} was sampled, and no thread ran there for long enough."))
        }
        _ if profile.measure() == Some(Measure::CpuTime) => finding(
            Cause::NothingRan,
            "No thread ran for long enough to be sampled: the target waited, or its threads and processes were brief.",
        ),
        _ if run.event == Run::HEAP_HELD && run.unfinished => Finding::new("What is held is written only at the end."),
        _ if run.event == Run::HEAP_HELD => Finding::new("Nothing that was seen to be allocated is still held."),
        _ if run.event == Run::HEAP_ALLOCATED => Finding::new("Nothing was seen to be allocated."),
        _ if run.event.is_empty() => Finding::new("The input holds no samples."),
        _ => finding(Cause::TooFewEvents, format!("The target caused too few {} events to be sampled.", run.event)),
    }
}

/// Waits are timed, not sampled, and where each sample stands for one event the count is exact.
fn few_samples(profile: &Profile, tally: &Tally) -> Option<Finding> {
    let are_estimates = !profile.is_wall_clock() && profile.samples.iter().any(|sample| sample.period > 1);
    let is_recorded = profile.runs.iter().any(|run| run.call_graph.is_some());
    (tally.samples < FEW_SAMPLES && is_recorded && are_estimates).then(|| {
        let problem = format!("With only {}, the shares are mostly chance.", Amount(tally.samples, "samples"));
        finding(Cause::FewSamples, problem).affecting(100.0)
    })
}

fn broken_walks(profile: &Profile, tally: &Tally) -> Vec<Finding> {
    let mut by_walk: BTreeMap<Walk, Culprits<'_>> = BTreeMap::new();
    for (&(walk, module), &weight) in tally.walks.iter().filter(|((walk, _), _)| *walk != Walk::Whole) {
        // One fault to the reader, with one fix.
        let walk = if walk == Walk::FramePointerOverwritten { Walk::NoFramePointer } else { walk };
        by_walk.entry(walk).or_default().add(profile, module, weight);
    }
    let tell = |(walk, share, culprits): (Walk, f64, Culprits<'_>)| {
        let fault = walk_fault(profile, walk, &culprits);
        let cause = Cause::BrokenWalk { walk, module: culprits.worst() };
        finding(cause, format!("{} of stacks {fault}.", percent_text(share))).affecting(share)
    };
    notable(by_walk, tally.walked()).map(tell).collect()
}

fn walk_fault(profile: &Profile, walk: Walk, culprits: &Culprits<'_>) -> String {
    let run = profile.runs.iter().find(|run| run.call_graph.is_some()).cloned().unwrap_or_default();
    let (names, worst) = (culprits.names(), culprits.worst().map(|module| &profile[module]));
    match (walk, run.call_graph) {
        (Walk::NoUserState, _) => "have no user frames: their threads were in exec or exit".to_owned(),
        (Walk::CutByDump, Some(CallGraph::Dwarf { dump_size })) if dump_size < CallGraph::LARGEST_DUMP => {
            format!("are deeper than the {dump_size}-byte dump, and end in {names}")
        }
        (Walk::CutByDump, Some(CallGraph::Full { size })) => {
            format!("are deeper than the {} KiB that are copied, and end in {names}", size >> 10)
        }
        (Walk::TooFewRegisters, _) => {
            format!("end in {names}: they are of threads that slept already, of which /proc gives only two registers")
        }
        (Walk::NotCopied, _) => "were not copied, to spare the target: they are too large or too many".to_owned(),
        (Walk::CutByAbsentPage, Some(CallGraph::Full { .. })) => {
            format!("end in {names}, at a part of the stack that was swapped out or could not be found")
        }
        (Walk::CutByDump, _) => format!("are deeper than the largest dump, and end in {names}"),
        (Walk::CutByAbsentPage, _) => {
            format!("end in {names}, at a page of the stack that was not in memory, as in a large untouched array")
        }
        (Walk::CutByMaxStack, _) => {
            format!("are cut at the kernel's limit of {} frames, in {names}", run.max_stack.unwrap_or(127))
        }
        (Walk::NoFramePointer | Walk::NoUnwindInfo, _)
            if worst.is_some_and(|worst| worst.kind == ModuleKind::Jit && !worst.is_read_from_runtime()) =>
        {
            format!("break in {names}, whose generated code keeps no frame pointers")
        }
        (Walk::NoFramePointer, Some(CallGraph::Dwarf { .. })) => {
            format!("are broken by missing frame pointers in {names}, on a stack that the dump does not hold")
        }
        (Walk::NoFramePointer, _) => format!("are broken by missing frame pointers in {names}"),
        (Walk::NoUnwindInfo, _) => format!("break for want of unwind information in {names}"),
        (Walk::Lost, _) => "were lost, though their time was kept".to_owned(),
        (Walk::ThirtyTwoBit, _) => format!("are of 32-bit code in {names}, which prof does not walk"),
        _ => format!("break in {names}"),
    }
}

/// One nameless leaf under many named callers is few of the frames, but all of the self time. So each cause is
/// measured both ways, and told by the larger share.
fn missing_names(profile: &Profile, tally: &Tally) -> Vec<Finding> {
    let measures = [
        (&tally.unnamed, tally.frames, "of frames have no name", STRIPPED_CALLERS_PERCENT),
        (&tally.unnamed_leaves, tally.leaves, "of samples are in functions that have no name", STRIPPED_LEAVES_PERCENT),
    ];
    let mut faults = Vec::new();
    for (unnamed, whole, fault, least_stripped) in measures {
        let mut by_cause: BTreeMap<Option<(ModuleKind, Option<Problem>)>, Culprits<'_>> = BTreeMap::new();
        for (&module, &weight) in unnamed.iter().filter(|(it, _)| it.is_none_or(|it| !needs_no_names(profile, it))) {
            let cause = module.map(|module| (profile[module].kind, profile[module].problem));
            by_cause.entry(cause).or_default().add(profile, module, weight);
        }
        let matters = |cause, share| {
            !matches!(cause, Some((ModuleKind::User, None | Some(Problem::Stripped)))) || share >= least_stripped
        };
        let notable = notable(by_cause, whole).filter(|&(cause, share, _)| matters(cause, share));
        faults.extend(notable.map(|(cause, share, culprits)| (cause, share, culprits, fault)));
    }
    faults.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut told = BTreeSet::new();
    (faults.into_iter().filter(|(cause, ..)| told.insert(*cause)))
        .map(|(cause, share, culprits, fault)| {
            let why = match cause {
                None if profile.modules().len() == 0 => "the input has at most their file or address".to_owned(),
                None => "they lie in no known file".to_owned(),
                Some(_) if culprits.worst().is_some_and(|it| profile[it].is_read_from_runtime()) => {
                    format!("what {} has at their addresses could not be proved to be what ran", culprits.names())
                }
                Some((kind, problem)) => name_fault(kind, problem, &culprits.names()),
            };
            let problem = format!("{} {fault}: {why}.", percent_text(share));
            finding(Cause::Unnamed { module: culprits.worst() }, problem).affecting(share)
        })
        .collect()
}

fn name_fault(kind: ModuleKind, problem: Option<Problem>, names: &str) -> String {
    match (kind, problem) {
        (ModuleKind::Jit, None) => format!("{names} does not list them"),
        (ModuleKind::Jit, Some(_)) => format!("they are generated code, and there is no {names}"),
        (ModuleKind::Kernel, _) => "the symbols of the sampled kernel are not to be had".to_owned(),
        (_, Some(Problem::Unreadable)) => format!("{names} could not be opened"),
        (_, Some(Problem::Replaced)) => format!("what is now at the path of {names} is not what ran"),
        (_, Some(Problem::Unsupported)) => format!("prof cannot read the format of {names}"),
        _ => format!("symbols are missing for {names}"),
    }
}

/// However small its share, a gap may be the very moment that the reader looks for.
fn gaps(profile: &Profile, tally: &Tally) -> Option<Finding> {
    let spans = profile.runs.iter().filter(|run| run.is_gap).filter_map(|run| run.span.as_ref());
    let lengths: Vec<f64> = spans.map(|span| span.end.saturating_sub(span.start) as f64).collect();
    let length = Amount(lengths.iter().sum(), "ns");
    let gaps = match lengths.len() {
        0 => return None,
        1 => format!("a gap of {length}"),
        count => format!("{count} gaps of {length} in all"),
    };
    let share = percent(tally.lost_in_gaps, tally.lost + tally.samples + tally.idle);
    let problem = format!("The recording has {gaps}: {} of samples could not be written.", percent_text(share));
    Some(finding(Cause::Gap, problem).affecting(share))
}

fn missing_samples(profile: &Profile, tally: &Tally) -> Vec<Finding> {
    let mut findings = Vec::new();
    let lost = percent(tally.lost - tally.lost_in_gaps, tally.lost + tally.samples + tally.idle);
    if lost > NOTABLE_PERCENT {
        let problem = format!("{} of samples were lost, so busy moments are too narrow.", percent_text(lost));
        findings.push(finding(Cause::Lost, problem).affecting(lost));
    }
    let throttled: f64 = profile.runs.iter().map(|run| run.throttled as f64).sum();
    if percent(throttled, tally.samples) > 0.1 {
        let problem = format!("The kernel paused sampling {throttled} times to limit its cost.");
        findings.push(finding(Cause::Throttled, problem));
    }
    findings
}

fn missing_inlined_frames(profile: &Profile) -> impl Iterator<Item = Finding> {
    let causes = [
        (Problem::DamagedDebugInfo, "is damaged or past prof's limits"),
        (Problem::PartialDebugInfo, "refers to a .dwo, .dwp or dwz file that was not found"),
    ];
    causes.into_iter().filter_map(|(problem, why)| {
        let mut culprits = Culprits::default();
        for (id, _) in profile.modules().filter(|(_, module)| module.problem == Some(problem)) {
            culprits.add(profile, Some(id), 1.0);
        }
        let (cause, names) = (Cause::DamagedDebugInfo { module: culprits.worst()? }, culprits.names());
        let problem = format!("The debug information of {names} {why}, so inlined frames and lines may be missing.");
        Some(finding(cause, problem))
    })
}
