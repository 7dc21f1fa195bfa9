//! Where the time in functions without names is to be looked for.

use foldhash::HashMap;
use prof_model::{FrameId, FrameKind, ModuleId, Profile, Role};

use super::{By, Row, sorted};
use crate::Weight;
use crate::analysis::innermost;

/// A smaller share of samples is no reason for another table.
const NOTABLE_SHARE: f64 = 0.2;
/// They are under everything, and so say nothing.
const STARTERS: [&str; 5] = ["_start", "__libc_start_main", "__libc_start_call_main", "start_thread", "clone"];

/// A row's own weight is that of the stacks which end in nameless code, and have it as their nearest named caller.
/// There are none if few stacks end so.
pub fn named_callers(profile: &Profile, weight: Weight) -> Vec<Row> {
    let is_code = |frame| !matches!(profile.frame_kind(frame), FrameKind::Kernel | FrameKind::Marker);
    let has_name = |frame| !profile.symbols(frame).is_empty();
    let explained: Vec<bool> = profile.modules().map(|(module, _)| needs_no_names(profile, module)).collect();
    let is_explained = |frame: FrameId| profile[frame].module.is_some_and(|module| explained[module.index()]);
    if profile.frames().all(|(frame, _)| has_name(frame) || !is_code(frame) || is_explained(frame)) {
        return Vec::new();
    }
    let leaves = innermost::frames(profile, is_code);
    let callers = innermost::frames(profile, |frame| is_code(frame) && has_name(frame));
    let mut own: HashMap<&str, f64> = HashMap::default();
    for (stack, sample) in profile.samples.iter().filter_map(|sample| Some((sample.stack?.index(), sample))) {
        let is_nameless = leaves[stack].is_some_and(|leaf| !has_name(leaf) && !is_explained(leaf));
        if let Some(caller) = callers[stack].filter(|_| is_nameless).and_then(|it| profile.calls(it).next_back()) {
            *own.entry(caller.function).or_default() += weight.of(sample);
        }
    }
    own.retain(|name, _| !STARTERS.contains(&name.trim_end_matches('3')));
    if own.values().sum::<f64>() < NOTABLE_SHARE * weight.total(profile) {
        return Vec::new();
    }
    let rows = super::rows(profile, weight, By::Function).into_iter();
    sorted(rows.filter_map(|row| Some(Row { own: *own.get(row.name.as_str())?, ..row })).collect())
}

/// The functions of an interpreter need no names where the profile has those that they run.
pub(crate) fn needs_no_names(profile: &Profile, module: ModuleId) -> bool {
    let has_frames_of =
        |language| profile.modules().any(|(_, module)| module.role == Some(Role::Interpreted(language)));
    matches!(profile[module].role, Some(Role::Interpreter(language)) if has_frames_of(language))
}
