//! Finds the frame of some sort that is nearest to each stack's leaf.

use prof_model::{FrameId, Profile};

/// By the index of the stack.
pub(crate) fn frames(profile: &Profile, is_sought: impl Fn(FrameId) -> bool) -> Vec<Option<FrameId>> {
    let sought: Vec<bool> = profile.frames().map(|(frame, _)| is_sought(frame)).collect();
    let mut found: Vec<Option<FrameId>> = Vec::with_capacity(profile.stacks().len());
    for (_, stack) in profile.stacks() {
        let own = sought[stack.frame.index()].then_some(stack.frame);
        found.push(own.or_else(|| found[stack.parent?.index()]));
    }
    found
}
