//! Warnings for flags that ask for more than the input holds.

use std::collections::BTreeMap;

use prof_flame::{Weight, report};
use prof_model::{ModuleId, ModuleKind, Profile, Role};

use crate::{advice, messages};

const NOTABLE_PERCENT: f64 = 3.0;

/// Names the binary in which the most samples end without a line.
pub(super) fn warn_of_missing_lines(profile: &Profile) {
    let has_line = |frame| profile.calls(frame).any(|call| call.line.is_some());
    let mut has_lines = vec![false; profile.modules().len()];
    for (frame, module) in profile.frames().filter_map(|(frame, row)| Some((frame, row.module?))) {
        has_lines[module.index()] |= has_line(frame);
    }
    let is_interpreted = |id: ModuleId| matches!(profile[id].role, Some(Role::Interpreted(_)));
    // Where a runtime runs the program, the lines that were asked for are not those of the runtime.
    let has_program_lines = profile.modules().any(|(id, _)| is_interpreted(id) && has_lines[id.index()]);
    let lacks_lines = Vec::from_iter(profile.modules().map(|(id, module)| {
        let needs_none = is_interpreted(id) || (has_program_lines && report::is_runtime(profile, id));
        module.kind == ModuleKind::User && !has_lines[id.index()] && !needs_none
    }));
    let (weight, mut without) = (Weight::default_for(profile), BTreeMap::<ModuleId, f64>::new());
    for sample in &profile.samples {
        let leaf = sample.stack.and_then(|stack| profile[profile[stack].frame].module);
        if let Some(module) = leaf.filter(|id| lacks_lines[id.index()]) {
            *without.entry(module).or_default() += weight.of(sample);
        }
    }
    let worst = without.into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
    match worst.map(|(module, sum)| (module, 100.0 * sum / weight.total(profile))) {
        Some((module, share)) if share > NOTABLE_PERCENT => {
            let (path, fix) = (&profile[profile[module].path], advice::for_lines(profile, module));
            messages::warning(format_args!("{share:.0}% of samples have no source lines: they are in {path}. {fix}"));
        }
        _ if profile.frames().any(|(frame, _)| has_line(frame)) => {}
        _ => messages::warning("the input has no source lines: record a program that was built with debug information"),
    }
}

pub(super) fn warn_of_missing_starts(profile: &Profile) {
    let in_file = |module: ModuleId| profile[module].kind == ModuleKind::User;
    let unnamed = || {
        profile.frames().filter(|&(frame, row)| profile.symbols(frame).is_empty() && row.module.is_some_and(in_file))
    };
    if unnamed().next().is_some() && unnamed().all(|(frame, _)| profile.function_start(frame).is_none()) {
        messages::warning("the input does not say where its unnamed functions start, so they stay together");
    }
}
