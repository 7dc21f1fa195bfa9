//! Puts a profile's faults into words, each with its fix.

use std::collections::{BTreeMap, BTreeSet};

use prof_model::{CallGraph, Module, ModuleId, ModuleKind, Problem, Profile, Run, Walk};

use super::tally::Tally;
use super::{Finding, NOTABLE_PERCENT, Shares, percent, percent_text};

const LARGEST_DUMP: u32 = CallGraph::LARGEST_DUMP;
const MOST_MODULES_NAMED: usize = 3;
const PERF_MAP_FLAGS: &str = "node --perf-basic-prof; java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or \
                              jcmd PID Compiler.perfmap; python -X perf; DOTNET_PerfMapEnabled=1";

pub(super) fn findings(profile: &Profile, tally: &Tally, shares: &Shares) -> Vec<Finding> {
    let mut findings = Vec::new();
    if profile.samples.is_empty() {
        findings.push(why_empty(profile, tally));
    } else {
        findings.extend(broken_walks(profile, tally));
        findings.extend(missing_names(profile, tally));
        findings.extend(missing_samples(profile, tally, shares));
    }
    findings.extend(damaged_debug_info(profile));
    if profile.runs.iter().any(|run| run.unfinished) {
        findings.push(remark("The recording is unfinished: its last second or two may be missing.".to_owned()));
    }
    let mut notes: Vec<&String> = profile.runs.iter().flat_map(|run| &run.notes).collect();
    notes.sort();
    notes.dedup();
    findings.extend(notes.into_iter().cloned().map(remark));
    findings
}

fn remark(problem: String) -> Finding {
    Finding { problem, fix: None }
}

fn finding(problem: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding { problem: problem.into(), fix: Some(fix.into()) }
}

fn why_empty(profile: &Profile, tally: &Tally) -> Finding {
    let run = profile.runs.first().cloned().unwrap_or_default();
    let seconds = profile.span().map_or(0.0, |span| (span.end - span.start) as f64 / 1e9);
    match run.frequency {
        _ if tally.lost > 0.0 => finding("Every sample was lost.", "Lower -F, or the dump size."),
        _ if tally.idle > 0.0 => finding("The CPUs were idle throughout.", "To see where threads wait, use --wall."),
        Some(frequency) if seconds * (frequency as f64) < 5.0 => finding(
            format!("The recording lasted {:.0} ms, too short for {frequency} samples a second.", seconds * 1e3),
            "Raise -F, or give the target more work.",
        ),
        _ if run.event == Run::WALL_CLOCK => {
            finding("No thread ran for long enough to be sampled, or was seen to wait.", "Raise -F, or record longer.")
        }
        _ if run.event.contains("-clock") => finding(
            "No thread ran for long enough to be sampled: the target waited, or its threads and processes were brief.",
            "To see where it waits, use --wall; to catch brief threads, raise -F or sample the whole machine with -a.",
        ),
        _ if run.event.is_empty() => remark("The input holds no samples.".to_owned()),
        _ => {
            finding(format!("The target caused too few {} events to be sampled.", run.event), "Lower -c, or raise -F.")
        }
    }
}

fn broken_walks(profile: &Profile, tally: &Tally) -> Vec<Finding> {
    let mut by_walk: BTreeMap<Walk, Culprits<'_>> = BTreeMap::new();
    for (&(walk, module), &weight) in tally.walks.iter().filter(|((walk, _), _)| *walk != Walk::Whole) {
        // One fault to the reader, with one fix.
        let walk = if walk == Walk::FramePointerOverwritten { Walk::NoFramePointer } else { walk };
        by_walk.entry(walk).or_default().add(profile, module, weight);
    }
    let run = profile.runs.iter().find(|run| run.call_graph.is_some()).cloned().unwrap_or_default();
    notable(by_walk, tally.walked())
        .filter_map(|(walk, share, culprits)| {
            let (fault, fix) = walk_advice(walk, &culprits, &run)?;
            Some(Finding { problem: format!("{} of stacks {fault}.", percent_text(share)), fix })
        })
        .collect()
}

fn walk_advice(walk: Walk, culprits: &Culprits<'_>, run: &Run) -> Option<(String, Option<String>)> {
    const REBUILD: &str = "build with -fno-omit-frame-pointer (C, C++) or -C force-frame-pointers=yes (Rust)";
    const JIT_FIX: &str = "Make the runtime keep frame pointers: for a JVM, -XX:+PreserveFramePointer.";
    let names = culprits.names();
    let in_jit = culprits.worst().is_some_and(|module| module.kind == ModuleKind::Jit);
    let (fault, fix) = match (walk, run.call_graph) {
        (Walk::Imported | Walk::Whole, _) => return None,
        (Walk::NoUserState, _) => {
            return Some(("have no user frames: their threads were in exec or exit".to_owned(), None));
        }
        (Walk::CutByDump, Some(CallGraph::Dwarf { dump_size })) if dump_size < LARGEST_DUMP => (
            format!("are deeper than the {dump_size}-byte dump, and end in {names}"),
            format!("Record with --call-graph dwarf,{LARGEST_DUMP}."),
        ),
        (Walk::CutByDump, _) => {
            (format!("are deeper than the largest dump, and end in {names}"), format!("To go deeper, {REBUILD}."))
        }
        (Walk::CutByMaxStack, call_graph) => {
            let limit = run.max_stack.unwrap_or(127);
            let or_dump = match call_graph {
                Some(CallGraph::Dwarf { dump_size: LARGEST_DUMP.. }) => String::new(),
                _ => format!(", or record with --call-graph dwarf,{LARGEST_DUMP}"),
            };
            (
                format!("are cut at the kernel's limit of {limit} frames, in {names}"),
                format!("Run sysctl kernel.perf_event_max_stack={}{or_dump}.", limit.saturating_mul(4).max(1024)),
            )
        }
        (Walk::NoFramePointer | Walk::NoUnwindInfo, _) if in_jit => {
            (format!("break in {names}, whose generated code keeps no frame pointers"), JIT_FIX.to_owned())
        }
        (Walk::NoFramePointer, Some(CallGraph::Dwarf { .. })) => (
            format!("are broken by missing frame pointers in {names}, on a stack that the dump does not hold"),
            format!("No dump reaches past a switch of stacks, as to a signal handler's own: {REBUILD}."),
        ),
        (Walk::NoFramePointer, _) => (
            format!("are broken by missing frame pointers in {names}"),
            format!("Record with --call-graph dwarf, or {REBUILD}."),
        ),
        (Walk::NoUnwindInfo, _) => (
            format!("break for want of unwind information in {names}"),
            match culprits.worst().and_then(|module| module.problem) {
                Some(problem @ (Problem::Unreadable | Problem::Replaced)) => file_fix(problem).to_owned(),
                _ => "Build with -fasynchronous-unwind-tables or -fno-omit-frame-pointer.".to_owned(),
            },
        ),
        (Walk::Lost, _) => (
            "were lost, though the time of their waits was kept".to_owned(),
            "Sample fewer threads, or use a smaller dump.".to_owned(),
        ),
        (Walk::ThirtyTwoBit, _) => {
            (format!("are of 32-bit code in {names}, which prof does not walk"), "Profile a 64-bit build.".to_owned())
        }
        _ => return Some((format!("break in {names}"), None)),
    };
    Some((fault, Some(fix)))
}

/// One nameless leaf under many named callers is few of the frames, but all of the self time. So each cause is
/// measured both ways, and told by the larger share.
fn missing_names(profile: &Profile, tally: &Tally) -> Vec<Finding> {
    let measures = [
        (&tally.unnamed, tally.frames, "of frames have no name"),
        (&tally.unnamed_leaves, tally.leaves, "of samples are in functions that have no name"),
    ];
    let mut faults = Vec::new();
    for (unnamed, whole, fault) in measures {
        let mut by_cause: BTreeMap<Option<(ModuleKind, Option<Problem>)>, Culprits<'_>> = BTreeMap::new();
        for (&module, &weight) in unnamed {
            let cause = module.map(|module| (profile[module].kind, profile[module].problem));
            by_cause.entry(cause).or_default().add(profile, module, weight);
        }
        faults.extend(notable(by_cause, whole).map(|(cause, share, culprits)| (cause, share, culprits, fault)));
    }
    faults.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut told = BTreeSet::new();
    (faults.into_iter().filter(|(cause, ..)| told.insert(*cause)))
        .map(|(cause, share, culprits, fault)| {
            let (why, fix) = match cause {
                None => ("they lie in no known file".to_owned(), None),
                Some((kind, problem)) => name_advice(kind, problem, &culprits),
            };
            Finding { problem: format!("{} {fault}: {why}.", percent_text(share)), fix }
        })
        .collect()
}

fn name_advice(kind: ModuleKind, problem: Option<Problem>, culprits: &Culprits<'_>) -> (String, Option<String>) {
    let names = culprits.names();
    let (why, fix) = match (kind, problem) {
        (ModuleKind::Jit, None) => {
            (format!("{names} does not list them"), format!("Have the runtime list all its code: {PERF_MAP_FLAGS}."))
        }
        (ModuleKind::Jit, Some(_)) => (
            format!("they are generated code, and there is no {names}"),
            format!("Have the runtime write that file: {PERF_MAP_FLAGS}."),
        ),
        (ModuleKind::Kernel, _) => (
            "the symbols of the sampled kernel are not to be had".to_owned(),
            "Record as root, or run sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1.".to_owned(),
        ),
        (_, Some(problem @ Problem::Unreadable)) => (format!("{names} could not be opened"), file_fix(problem).into()),
        (_, Some(problem @ Problem::Replaced)) => {
            (format!("what is now at the path of {names} is not what ran"), file_fix(problem).into())
        }
        (_, Some(Problem::Unsupported)) => return (format!("prof cannot read the format of {names}"), None),
        _ => {
            let file = culprits.worst().and_then(debug_file).map_or(String::new(), |file| format!(" ({file})"));
            let fix =
                format!("Install the debug file{file}, pass --debug-dir or set DEBUGINFOD_URLS, and record again.");
            (format!("symbols are missing for {names}"), fix)
        }
    };
    (why, Some(fix))
}

fn file_fix(problem: Problem) -> &'static str {
    match problem {
        Problem::Replaced => "Put the build that ran back in place, or record as root while the process still runs.",
        _ => "Record as root, and keep the file in place until the recording ends.",
    }
}

fn debug_file(module: &Module) -> Option<String> {
    let (first, rest) = module.build_id.split_first()?;
    let rest: String = rest.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(format!("/usr/lib/debug/.build-id/{first:02x}/{rest}.debug"))
}

fn missing_samples(profile: &Profile, tally: &Tally, shares: &Shares) -> Vec<Finding> {
    let mut findings = Vec::new();
    if shares.lost_samples > NOTABLE_PERCENT {
        findings.push(finding(
            format!("{} of samples were lost, so busy moments are too narrow.", percent_text(shares.lost_samples)),
            "Lower -F or the dump size, or sample fewer CPUs.",
        ));
    }
    let throttled: f64 = profile.runs.iter().map(|run| run.throttled as f64).sum();
    if percent(throttled, tally.samples) > 0.1 {
        findings.push(finding(format!("The kernel paused sampling {throttled} times to limit its cost."), "Lower -F."));
    }
    findings
}

fn damaged_debug_info(profile: &Profile) -> Option<Finding> {
    let mut culprits = Culprits::default();
    for (id, _) in profile.modules().filter(|(_, module)| module.problem == Some(Problem::DamagedDebugInfo)) {
        culprits.add(profile, Some(id), 1.0);
    }
    culprits.worst()?;
    Some(finding(
        format!("The debug information of {} is damaged, so names come from the symbol table.", culprits.names()),
        "For inlined frames and lines, rebuild or reinstall it.",
    ))
}

/// The causes worth telling, largest first. Where only their sum is notable, that is the largest.
fn notable<K>(causes: BTreeMap<K, Culprits<'_>>, whole: f64) -> impl Iterator<Item = (K, f64, Culprits<'_>)> {
    let mut causes: Vec<_> =
        causes.into_iter().map(|(key, cause)| (key, percent(cause.weight(), whole), cause)).collect();
    causes.sort_by(|a, b| b.1.total_cmp(&a.1));
    let sum: f64 = causes.iter().map(|cause| cause.1).sum();
    (causes.into_iter().enumerate())
        .filter(move |(rank, cause)| cause.1 > NOTABLE_PERCENT || (*rank == 0 && sum > NOTABLE_PERCENT))
        .map(|(_, cause)| cause)
}

/// The modules behind one fault, by file name, with the weight that each caused.
#[derive(Default)]
struct Culprits<'a>(BTreeMap<&'a str, (f64, Option<&'a Module>)>);

impl<'a> Culprits<'a> {
    fn add(&mut self, profile: &'a Profile, module: Option<ModuleId>, weight: f64) {
        let module = module.map(|module| &profile[module]);
        let name = module.and_then(|module| profile[module.path].rsplit('/').next()).unwrap_or("unknown code");
        self.0.entry(name).or_insert((0.0, module)).0 += weight;
    }

    fn weight(&self) -> f64 {
        self.0.values().map(|(weight, _)| weight).sum()
    }

    fn worst(&self) -> Option<&'a Module> {
        self.0.values().max_by(|a, b| a.0.total_cmp(&b.0))?.1
    }

    /// The few that matter, worst first.
    fn names(&self) -> String {
        let mut ranked: Vec<_> = self.0.iter().map(|(&name, &(weight, _))| (name, weight)).collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        let least = ranked.first().map_or(0.0, |worst| worst.1 / 10.0);
        let mut names: Vec<&str> = ranked.iter().filter(|module| module.1 >= least).map(|module| module.0).collect();
        if names.len() > MOST_MODULES_NAMED {
            names.splice(MOST_MODULES_NAMED.., ["others"]);
        }
        match names.split_last() {
            Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
            _ => names.concat(),
        }
    }
}
