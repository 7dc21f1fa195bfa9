//! Lets interpreted frames take the place of the interpreter's own functions that pass calls on.

use std::sync::LazyLock;

use foldhash::HashMap;
use prof_model::{FrameId, Language, ModuleKind, Profile, Role, StackId, Symbol, tell_scripts_apart};
use regex::RegexSet;

use crate::analysis::interpreted::{self, is_trampoline};
use crate::analysis::own_code::set;

/// By language: what only passes a call on, and the exceptions.
static MACHINERY: LazyLock<HashMap<Language, [RegexSet; 2]>> = LazyLock::new(|| {
    let interpreters = Language::ALL.iter().filter_map(|&it| Some((it, it.traits().interpreter.as_ref()?)));
    interpreters.map(|(language, it)| (language, [set(it.machinery), set(it.not_machinery)])).collect()
});

/// What every view does to interpreted code, unless flags say otherwise.
pub fn tidy_interpreted(profile: &mut Profile) {
    tell_scripts_apart(&mut [profile]);
    hide_interpreter_machinery(profile);
}

/// Leaves out the interpreter's call machinery wherever it leads to another function, so that a function has the same
/// callers whether or not it is calling back. A stripped interpreter's nameless frames there go too. Machinery at the
/// end of a stack stays, since the time is its own. Says whether the profile has interpreted frames at all.
pub fn hide_interpreter_machinery(profile: &mut Profile) -> bool {
    if !profile.modules().any(|(_, module)| matches!(module.role, Some(Role::Interpreted(_)))) {
        return false;
    }
    let contents = interpreted::contents_of_stacks(profile);
    let has_stand_ins = |stack: StackId| {
        let contents = contents[stack.index()];
        contents.has_interpreted || !(contents.is_evaluating || contents.has_trampoline)
    };
    let mut hider = Hider { profile, stacks: HashMap::default(), frames: HashMap::default() };
    for track in 0..hider.profile.track_count() {
        let mut samples = std::mem::take(&mut hider.profile.track_mut(track).samples);
        for sample in samples.iter_mut().filter(|sample| sample.stack.is_some_and(has_stand_ins)) {
            sample.stack = hider.stack(sample.stack);
        }
        hider.profile.track_mut(track).samples = samples;
    }
    true
}

struct Hider<'a> {
    profile: &'a mut Profile,
    /// By whether another function follows.
    stacks: HashMap<(StackId, bool), Option<StackId>>,
    frames: HashMap<FrameId, Option<FrameId>>,
}

impl Hider<'_> {
    fn stack(&mut self, leaf: Option<StackId>) -> Option<StackId> {
        let (mut path, mut next, mut is_covered) = (Vec::new(), leaf, false);
        while let Some(stack) = next.filter(|&stack| !self.stacks.contains_key(&(stack, is_covered))) {
            path.push((stack, is_covered));
            is_covered = is_covered || self.covers(self.profile[stack].frame);
            next = self.profile[stack].parent;
        }
        let mut shown = next.and_then(|stack| self.stacks[&(stack, is_covered)]);
        for (stack, is_covered) in path.into_iter().rev() {
            let frame = self.profile[stack].frame;
            let stays = !is_covered && !is_trampoline(self.profile, frame);
            if let Some(frame) = if stays { Some(frame) } else { self.without_machinery(frame) } {
                shown = Some(self.profile.stack(shown, frame));
            }
            self.stacks.insert((stack, is_covered), shown);
        }
        shown
    }

    /// A fault or an interrupt belongs to the function that it happened in.
    fn covers(&mut self, frame: FrameId) -> bool {
        let is_kernel = self.profile[frame].module.is_some_and(|it| self.profile[it].kind == ModuleKind::Kernel);
        !is_kernel && self.without_machinery(frame).is_some()
    }

    fn without_machinery(&mut self, frame: FrameId) -> Option<FrameId> {
        let profile = &mut *self.profile;
        let patterns = match profile[frame].module.and_then(|module| profile[module].role) {
            Some(Role::Interpreter(language)) => MACHINERY.get(&language),
            _ => None,
        };
        let Some([machinery, exceptions]) = patterns else { return (!is_trampoline(profile, frame)).then_some(frame) };
        *self.frames.entry(frame).or_insert_with(|| {
            let is_work = |symbol: &Symbol| {
                let name = &profile[symbol.name];
                !machinery.is_match(name) || exceptions.is_match(name)
            };
            let kept: Vec<Symbol> = profile.symbols(frame).iter().copied().filter(is_work).collect();
            profile.symbols(frame).first().filter(|function| is_work(function))?;
            let copy = profile.add_frame(profile[frame].module, profile[frame].address);
            profile.name_frame(copy, &kept);
            Some(copy)
        })
    }
}
