//! Stacks that are inside an interpreter, and show none of its language's functions.

use std::collections::BTreeMap;

use prof_model::{CallGraph, Language, ModuleId, Profile, Role, Unsupported};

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
    notable(by_reason, profile.samples.iter().map(|sample| weight.of(sample)).sum()).map(tell).collect()
}

fn unsupported(profile: &Profile, module: ModuleId) -> Option<Unsupported> {
    if let Some(Role::UnreadInterpreter(_, reason)) = profile[module].role { Some(reason) } else { None }
}
