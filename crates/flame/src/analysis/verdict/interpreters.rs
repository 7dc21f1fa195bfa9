//! Stacks that are inside an interpreter, and show none of its language's functions.

use std::collections::BTreeMap;

use prof_model::{CallGraph, ModuleId, ModuleKind, Profile, Role, Unsupported};

use super::culprits::{Culprits, notable};
use super::{Cause, Finding, percent_text};
use crate::Weight;

#[derive(Clone, Copy, Default)]
struct Contents {
    interpreter: Option<ModuleId>,
    /// An interpreter runs no Python while it starts and ends.
    is_evaluating: bool,
    has_own_frames: bool,
}

pub(super) fn findings(profile: &Profile) -> Vec<Finding> {
    if profile.modules().all(|(_, module)| module.role.is_none()) {
        return Vec::new();
    }
    let is_full = profile.runs.iter().all(|run| matches!(run.call_graph, Some(CallGraph::Full { .. })));
    let (contents, weight) = (contents_of_stacks(profile), Weight::default_for(profile));
    let mut weights: BTreeMap<ModuleId, f64> = BTreeMap::new();
    for sample in &profile.samples {
        let stack = sample.stack.map(|stack| contents[stack.index()]).unwrap_or_default();
        if let Some(module) = stack.interpreter.filter(|_| !stack.has_own_frames)
            && (stack.is_evaluating || !is_full || unsupported(profile, module).is_some())
        {
            *weights.entry(module).or_default() += weight.of(sample);
        }
    }
    let mut by_reason: BTreeMap<Option<Unsupported>, Culprits<'_>> = BTreeMap::new();
    for (module, weight) in weights {
        by_reason.entry(unsupported(profile, module)).or_default().add(profile, Some(module), weight);
    }
    let tell = |(reason, share, culprits): (_, f64, Culprits<'_>)| {
        const SUPPORTED: &str =
            "Their native frames are right. For Python's, run a usual build of CPython 3.11 to 3.14.";
        let (why, fix, cause) = match reason {
            None if is_full => ("its frames could not be read", None, Cause::Other),
            None => ("only a copy of the whole stack has them", Some("Copy whole stacks."), Cause::Interpreted),
            Some(Unsupported::TooOld) => ("it is CPython 3.10 or older", Some(SUPPORTED), Cause::Other),
            Some(Unsupported::TooNew) => ("it is newer than CPython 3.14", Some(SUPPORTED), Cause::Other),
            Some(Unsupported::FreeThreaded) => ("it is a free-threaded build", Some(SUPPORTED), Cause::Other),
            Some(_) => ("it is PyPy", Some(SUPPORTED), Cause::Other),
        };
        let (gravity, share, names) = (share as u8, percent_text(share), culprits.names());
        let problem = format!("{share} of stacks are in Python ({names}) and lack its functions: {why}.");
        Finding { problem, fix: fix.map(str::to_owned), cause, gravity }
    };
    notable(by_reason, profile.samples.iter().map(|sample| weight.of(sample)).sum()).map(tell).collect()
}

fn unsupported(profile: &Profile, module: ModuleId) -> Option<Unsupported> {
    if let Some(Role::UnreadInterpreter(_, reason)) = profile[module].role { Some(reason) } else { None }
}

fn contents_of_stacks(profile: &Profile) -> Vec<Contents> {
    let mut all: Vec<Contents> = Vec::with_capacity(profile.stacks().len());
    for (_, stack) in profile.stacks() {
        let mut contents = stack.parent.map(|parent| all[parent.index()]).unwrap_or_default();
        match profile[stack.frame].module.map(|id| (id, profile[id].role, profile[id].kind)) {
            // `python -X perf` generates a frame for each function.
            Some((_, Some(Role::Interpreted(_)), _) | (_, _, ModuleKind::Jit)) => contents.has_own_frames = true,
            Some((module, Some(_), _)) => {
                contents.interpreter = Some(module);
                contents.is_evaluating |=
                    profile.calls(stack.frame).any(|call| call.name == "_PyEval_EvalFrameDefault");
            }
            _ => {}
        }
        all.push(contents);
    }
    all
}
