//! Stacks that are inside an interpreter, and show none of its language's functions.

use std::collections::BTreeMap;

use prof_model::{CallGraph, ModuleId, Profile, Role, Unsupported};

use super::culprits::{Culprits, notable};
use super::{Cause, Finding, percent_text};
use crate::Weight;
use crate::analysis::interpreted::contents_of_stacks;

pub(super) fn findings(profile: &Profile) -> Vec<Finding> {
    if profile.modules().all(|(_, module)| module.role.is_none()) {
        return Vec::new();
    }
    let is_full = profile.runs.iter().all(|run| matches!(run.call_graph, Some(CallGraph::Full { .. })));
    let (contents, weight) = (contents_of_stacks(profile), Weight::default_for(profile));
    let mut weights: BTreeMap<ModuleId, f64> = BTreeMap::new();
    for sample in &profile.samples {
        let stack = sample.stack.map(|stack| contents[stack.index()]).unwrap_or_default();
        if let Some(module) = stack.interpreter.filter(|_| !stack.has_interpreted && !stack.has_trampoline)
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
