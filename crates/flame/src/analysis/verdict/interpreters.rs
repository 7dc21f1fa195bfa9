//! Stacks that are inside an interpreter, and show none of its language's functions.

use std::collections::{BTreeMap, BTreeSet};

use prof_model::{CallGraph, FrameId, Language, ModuleId, Profile, Role, Symbol, ThreadId, Unsupported};

use super::culprits::{Culprits, notable};
use super::{Cause, Finding, NOTABLE_PERCENT, percent, percent_text};
use crate::Weight;
use crate::analysis::interpreted::{Contents, contents_of_stacks};

pub(super) fn findings(profile: &Profile) -> Vec<Finding> {
    if profile.modules().all(|(_, module)| module.role.is_none()) {
        return Vec::new();
    }
    let is_full = profile.runs.iter().all(|run| matches!(run.call_graph, Some(CallGraph::Full { .. })));
    let (contents, weight) = (contents_of_stacks(profile), Weight::default_for(profile));
    let helpers = helper_threads(profile, &contents);
    let mut weights: BTreeMap<ModuleId, f64> = BTreeMap::new();
    for sample in profile.samples.iter().filter(|sample| sample.thread.is_none_or(|id| !helpers.contains(&id))) {
        let stack = sample.stack.map(|stack| contents[stack.index()]).unwrap_or_default();
        if let Some(module) = stack.interpreter.filter(|_| !stack.has_interpreted && !stack.has_trampoline)
            && (stack.is_evaluating || !is_full || unsupported(profile, module).is_some())
        {
            *weights.entry(module).or_default() += weight.of(sample);
        }
    }
    let mut by_reason: BTreeMap<(Language, Option<Unsupported>), Culprits<'_>> = BTreeMap::new();
    for (module, weight) in weights {
        let Some(role) = profile[module].role else { continue };
        by_reason.entry((role.language(), unsupported(profile, module))).or_default().add(
            profile,
            Some(module),
            weight,
        );
    }
    let tell = |((language, reason), share, culprits): ((Language, _), f64, Culprits<'_>)| {
        let (name, interpreter) = (language.name(), language.traits().interpreter.as_ref());
        let (why, cause) = match (reason, interpreter) {
            (None, _) if !is_full => {
                ("only a copy of the whole stack has them".to_owned(), Cause::Interpreted(language))
            }
            (Some(reason), Some(interpreter)) => {
                (format!("it is {}", (interpreter.describe)(reason)), Cause::UnsupportedInterpreter(language))
            }
            _ => ("its frames could not be read".to_owned(), Cause::Other),
        };
        let (gravity, share, names) = (share as u8, percent_text(share), culprits.names());
        let problem = format!("{share} of stacks are in {name} ({names}) and lack its functions: {why}.");
        Finding { problem, fix: None, cause, gravity }
    };
    notable(by_reason, weight.total(profile)).map(tell).chain(unplaced(profile, weight)).collect()
}

/// Those that were never seen to run the language, though another thread of their process was. They compile and collect.
fn helper_threads(profile: &Profile, contents: &[Contents]) -> BTreeSet<ThreadId> {
    let runs_language = |stack: Contents| stack.is_evaluating || stack.has_generated_code || stack.has_interpreted;
    let running = profile.samples.iter().filter(|it| it.stack.is_some_and(|id| runs_language(contents[id.index()])));
    let mut threads = BTreeSet::new();
    threads.extend(running.filter_map(|sample| sample.thread));
    let processes: BTreeSet<_> = threads.iter().map(|&id| profile[id].process).collect();
    let others = profile.threads().filter(|(id, thread)| !threads.contains(id) && processes.contains(&thread.process));
    others.map(|(id, _)| id).collect()
}

/// Samples that end in a function whose source is known, and not the line: a compiler has kept no positions there.
fn unplaced(profile: &Profile, weight: Weight) -> Option<Finding> {
    // The other languages' compilers keep a frame for each function that they inline.
    let language = Language::JavaScript;
    let is_unplaced = |leaf: FrameId| {
        profile.frame_kind(leaf).language() == Some(language)
            && matches!(profile.symbols(leaf), [Symbol { start_line: Some(_), line: None, .. }])
    };
    let samples = profile.samples.iter().filter(|it| it.stack.is_some_and(|stack| is_unplaced(profile[stack].frame)));
    let share = percent(samples.map(|sample| weight.of(sample)).sum(), weight.total(profile));
    let problem = format!(
        "{} of samples end in compiled {} that has no positions, as Maglev's has none between calls. The time of \
         functions that were inlined there counts as their caller's own.",
        percent_text(share),
        language.name()
    );
    (share >= NOTABLE_PERCENT).then(|| Finding::new(problem).affecting(share))
}

fn unsupported(profile: &Profile, module: ModuleId) -> Option<Unsupported> {
    if let Some(Role::UnreadInterpreter(_, reason)) = profile[module].role { Some(reason) } else { None }
}
