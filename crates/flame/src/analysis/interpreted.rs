//! What each stack has of an interpreter and of the language that it runs.

use prof_model::{Call, FrameId, Language, ModuleId, ModuleKind, Profile, Role};

#[derive(Clone, Copy, Default)]
pub(crate) struct Contents {
    pub interpreter: Option<ModuleId>,
    /// An interpreter runs nothing of its language while it starts and ends.
    pub is_evaluating: bool,
    pub has_interpreted: bool,
    pub has_trampoline: bool,
    pub has_generated_code: bool,
}

/// By the index of the stack.
pub(crate) fn contents_of_stacks(profile: &Profile) -> Vec<Contents> {
    let mut all: Vec<Contents> = Vec::with_capacity(profile.stacks().len());
    for (_, stack) in profile.stacks() {
        let mut contents = stack.parent.map(|parent| all[parent.index()]).unwrap_or_default();
        match profile[stack.frame].module.map(|id| (id, profile[id].role)) {
            Some((_, Some(Role::Interpreted(_)))) => contents.has_interpreted = true,
            Some((module, Some(role))) if role.language().traits().interpreter.is_some() => {
                let evaluators = role.language().traits().interpreter.as_ref().map(|it| it.evaluators);
                let evaluates = |call: Call<'_>| evaluators.is_some_and(|names| names.contains(&call.name));
                contents.interpreter = Some(module);
                contents.is_evaluating |= profile.calls(stack.frame).any(evaluates);
            }
            _ => contents.has_trampoline |= is_trampoline(profile, stack.frame),
        }
        contents.has_generated_code |=
            profile[stack.frame].module.is_some_and(|id| profile[id].kind == ModuleKind::Jit);
        all.push(contents);
    }
    all
}

/// An interpreter may generate one for each function, so that a native stack has its name.
pub(crate) fn is_trampoline(profile: &Profile, frame: FrameId) -> bool {
    let mut prefixes =
        Language::ALL.iter().flat_map(|language| &language.traits().interpreter).flat_map(|it| it.trampolines);
    profile[frame].module.is_some_and(|module| profile[module].kind == ModuleKind::Jit)
        && profile.symbols(frame).first().is_some_and(|symbol| prefixes.any(|it| profile[symbol.name].starts_with(it)))
}
