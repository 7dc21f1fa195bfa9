//! How much a runtime spent on work of its own, such as collecting garbage.

use prof_model::{Chore, FrameId, Language, Profile};

use crate::Weight;
use crate::analysis::own_code::set;

/// The weight of each of the language's chores, by its name.
pub fn chores(profile: &Profile, weight: Weight, language: Language) -> Vec<(&'static str, f64)> {
    let is_runtime = |frame: FrameId| {
        profile[frame].module.and_then(|module| profile[module].role).is_some_and(|role| role.language() == language)
    };
    let weigh = |chore: &Chore| {
        let (threads, functions) = (set(&[chore.threads]), set(&[chore.functions]));
        // For each frame and each stack: whether it is in the runtime, and whether in a function of this chore.
        let frames: Vec<(bool, bool)> = (profile.frames().map(|(frame, _)| (frame, is_runtime(frame))))
            .map(|(frame, is_runtime)| {
                (is_runtime, is_runtime && profile.calls(frame).any(|it| functions.is_match(it.name)))
            })
            .collect();
        let mut stacks: Vec<(bool, bool)> = Vec::with_capacity(profile.stacks().len());
        for (_, stack) in profile.stacks() {
            let (outer, own) =
                (stack.parent.map(|it| stacks[it.index()]).unwrap_or_default(), frames[stack.frame.index()]);
            stacks.push((outer.0 || own.0, outer.1 || own.1));
        }
        let threads: Vec<bool> = profile.threads().map(|(_, thread)| threads.is_match(&profile[thread.name])).collect();
        let samples = profile.samples.iter().filter(|sample| {
            let (in_runtime, in_function) = sample.stack.map(|stack| stacks[stack.index()]).unwrap_or_default();
            in_function || (in_runtime && sample.thread.is_some_and(|thread| threads[thread.index()]))
        });
        (chore.name, samples.fold(0.0, |sum, sample| sum + weight.of(sample)))
    };
    language.traits().chores.iter().map(weigh).collect()
}
