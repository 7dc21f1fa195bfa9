//! pprof takes the first mapping for the program, and names the profile after it.

use std::collections::BTreeMap;

use prof_model::{Module, ModuleId, ModuleKind, Profile, Sample};

/// The executable that is on the most stacks. Where none was sampled, the library that is.
pub(super) fn of(profile: &Profile, samples: &[Sample]) -> Option<ModuleId> {
    let is_file = |module: &Module| module.kind == ModuleKind::User && profile[module.path].contains('/');
    let is_program = |module: &Module| {
        let name = profile[module.path].rsplit('/').next().unwrap_or_default();
        is_file(module) && !name.ends_with(".so") && !name.contains(".so.")
    };
    busiest(profile, samples, is_program).or_else(|| busiest(profile, samples, is_file))
}

fn busiest(profile: &Profile, samples: &[Sample], is_candidate: impl Fn(&Module) -> bool) -> Option<ModuleId> {
    /// Enough to judge by, however many there are.
    const MOST_SAMPLES: usize = 1000;
    let candidates: Vec<bool> = profile.modules().map(|(_, module)| is_candidate(module)).collect();
    let mut counts: BTreeMap<ModuleId, f64> = BTreeMap::new();
    for sample in samples.iter().step_by(samples.len() / MOST_SAMPLES + 1) {
        let mut modules = profile.frames_from_leaf(sample.stack).filter_map(|frame| profile[frame].module);
        if let Some(module) = modules.find(|module| candidates[module.index()]) {
            *counts.entry(module).or_default() += sample.count;
        }
    }
    counts.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(module, _)| module)
}
