//! Lets interpreted frames take the place of the interpreter's own functions that call them.

use std::sync::LazyLock;

use foldhash::HashMap;
use prof_model::{FrameId, Profile, Role, StackId, Symbol};
use regex::RegexSet;

/// CPython's functions that only pass a call on. A builtin that calls back, such as `builtin_sorted`, is not one.
static PYTHON: LazyLock<RegexSet> = LazyLock::new(|| {
    RegexSet::new([
        r"^_?Py(Eval|Object|Iter|Number|Mapping|Function|CFunction|Method|Gen|Run)_",
        r"(?i)vectorcall|fastcall|stackref",
        r"^(_TAIL_CALL|cfunction|method|slot|wrap|wrapper|wrapperdescr|pymain|pyrun|_Py_slot)_",
        r"^(do_call_core|object_vacall|callmethod|call_(method|unbound\w*|attribute)|type_call|property_descr_[gs]et)$",
        r"^(_?gen_(send|iternext|throw)\w*|async_gen_\w+|context_run|binary_op1?|do_richcompare)$",
        r"^(Py_(Run|Bytes)?Main|run_mod|run_eval_code_obj|thread_run|pythread_wrapper)$",
    ])
    .unwrap_or_default()
});

/// Leaves out, of each stack, the interpreter's call machinery before the last interpreted frame. A stripped
/// interpreter's nameless frames there go too. Says whether the profile has such frames at all.
pub fn hide_interpreter_machinery(profile: &mut Profile) -> bool {
    if !profile.modules().any(|(_, module)| matches!(module.role, Some(Role::Interpreted(_)))) {
        return false;
    }
    let (mut samples, mut tracks) = (std::mem::take(&mut profile.samples), std::mem::take(&mut profile.other_tracks));
    let mut hider = Hider { profile, stacks: HashMap::default(), frames: HashMap::default() };
    for sample in samples.iter_mut().chain(tracks.iter_mut().flat_map(|track| &mut track.samples)) {
        sample.stack = hider.stack(sample.stack);
    }
    (profile.samples, profile.other_tracks) = (samples, tracks);
    true
}

struct Hider<'a> {
    profile: &'a mut Profile,
    /// By whether an interpreted frame follows.
    stacks: HashMap<(StackId, bool), Option<StackId>>,
    frames: HashMap<FrameId, Option<FrameId>>,
}

impl Hider<'_> {
    fn stack(&mut self, leaf: Option<StackId>) -> Option<StackId> {
        let (mut path, mut next, mut is_covered) = (Vec::new(), leaf, false);
        while let Some(stack) = next.filter(|&stack| !self.stacks.contains_key(&(stack, is_covered))) {
            path.push((stack, is_covered));
            is_covered |= matches!(self.role(self.profile[stack].frame), Some(Role::Interpreted(_)));
            next = self.profile[stack].parent;
        }
        let mut shown = next.and_then(|stack| self.stacks[&(stack, is_covered)]);
        for (stack, is_covered) in path.into_iter().rev() {
            let frame = self.profile[stack].frame;
            if let Some(frame) = if is_covered { self.without_machinery(frame) } else { Some(frame) } {
                shown = Some(self.profile.stack(shown, frame));
            }
            self.stacks.insert((stack, is_covered), shown);
        }
        shown
    }

    fn without_machinery(&mut self, frame: FrameId) -> Option<FrameId> {
        if !matches!(self.role(frame), Some(Role::Interpreter(_))) {
            return Some(frame);
        }
        let profile = &mut *self.profile;
        *self.frames.entry(frame).or_insert_with(|| {
            let is_work = |symbol: &Symbol| !PYTHON.is_match(&profile[symbol.name]);
            let kept: Vec<Symbol> = profile.symbols(frame).iter().copied().filter(is_work).collect();
            profile.symbols(frame).first().filter(|function| is_work(function))?;
            let copy = profile.add_frame(profile[frame].module, profile[frame].address);
            profile.name_frame(copy, &kept);
            Some(copy)
        })
    }

    fn role(&self, frame: FrameId) -> Option<Role> {
        self.profile[self.profile[frame].module?].role
    }
}
