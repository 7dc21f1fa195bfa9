//! Adds up a profile's faults, by the module that caused them.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use prof_model::{Call, FrameId, FrameKind, ModuleId, ModuleKind, Profile, StackId, Walk};

use super::percent;
use crate::Weight;

#[derive(Default)]
pub(super) struct Tally {
    pub samples: f64,
    pub lost: f64,
    /// The part of them that could not be written.
    pub lost_in_gaps: f64,
    pub idle: f64,
    /// The weight of the stacks that prof walked, by how the walk ended and in which module.
    pub walks: BTreeMap<(Walk, Option<ModuleId>), f64>,
    /// The weight of all frames of all stacks, and of those that have no name.
    pub frames: f64,
    pub unnamed: BTreeMap<Option<ModuleId>, f64>,
    /// The weight of all stacks, and of those whose last frame outside the kernel has no name.
    pub leaves: f64,
    pub unnamed_leaves: BTreeMap<Option<ModuleId>, f64>,
}

impl Tally {
    pub(super) fn of(profile: &Profile) -> Self {
        let mut tally = Self::default();
        for run in &profile.runs {
            tally.lost += run.lost as f64;
            tally.lost_in_gaps += if run.is_gap { run.lost as f64 } else { 0.0 };
            tally.idle += run.idle as f64;
        }
        let weight = Weight::default_for(profile);
        let mut broken: BTreeMap<(Walk, StackId), f64> = BTreeMap::new();
        for sample in &profile.samples {
            tally.samples += sample.count;
            match (sample.walk, sample.stack) {
                (Walk::Imported, _) => {}
                (walk @ Walk::Whole, _) | (walk, None) => {
                    *tally.walks.entry((walk, None)).or_default() += weight.of(sample);
                }
                (walk, Some(stack)) => *broken.entry((walk, stack)).or_default() += weight.of(sample),
            }
        }
        tally.add_broken(profile, &broken);
        // With every frame named there is no share to work out, and the stacks can number millions.
        if profile.frames().any(|(frame, _)| is_unnamed(profile, frame)) {
            let mut stack_weights = vec![0.0; profile.stacks().len()];
            for (stack, sample) in profile.samples.iter().filter_map(|sample| Some((sample.stack?, sample))) {
                stack_weights[stack.index()] += weight.of(sample);
            }
            tally.add_leaves(profile, &stack_weights);
            tally.add_frames(profile, stack_weights);
        }
        tally
    }

    /// Of a stack's suspects, the one that is a suspect most often gets the blame.
    fn add_broken(&mut self, profile: &Profile, broken: &BTreeMap<(Walk, StackId), f64>) {
        if broken.is_empty() {
            return;
        }
        // For each stack, the frame that its walk could not get past.
        let mut ends: Vec<Option<FrameId>> = Vec::with_capacity(profile.stacks().len());
        for (_, stack) in profile.stacks() {
            let end = stack.parent.and_then(|parent| ends[parent.index()]).unwrap_or(stack.frame);
            ends.push(Some(end).filter(|_| !is_marker(profile, stack.frame)));
        }
        let case = |(&(walk, stack), &weight): (&(Walk, StackId), &f64)| {
            // A waker's stack lies upside down, with its marker on top.
            let end = ends[stack.index()].or_else(|| Some(profile[profile[stack].parent?].frame));
            (walk, suspects(profile, walk, stack, end), weight)
        };
        let cases: Vec<_> = broken.iter().map(case).collect();
        let mut suspicion: BTreeMap<(Walk, ModuleId), f64> = BTreeMap::new();
        for (walk, suspects, weight) in &cases {
            suspects.iter().for_each(|&module| *suspicion.entry((*walk, module)).or_default() += weight);
        }
        for (walk, suspects, weight) in cases {
            let culprit = suspects.into_iter().min_by(|&a, &b| suspicion[&(walk, b)].total_cmp(&suspicion[&(walk, a)]));
            *self.walks.entry((walk, culprit)).or_default() += weight;
        }
    }

    fn add_leaves(&mut self, profile: &Profile, stack_weights: &[f64]) {
        let mut user_leaves: Vec<Option<FrameId>> = Vec::with_capacity(stack_weights.len());
        for ((_, stack), &weight) in profile.stacks().zip(stack_weights) {
            let in_kernel = profile[stack.frame].module.is_some_and(|id| profile[id].kind == ModuleKind::Kernel);
            let leaf =
                if in_kernel { stack.parent.and_then(|parent| user_leaves[parent.index()]) } else { Some(stack.frame) };
            user_leaves.push(leaf);
            self.leaves += weight;
            if let Some(leaf) = leaf.filter(|&leaf| weight > 0.0 && is_unnamed(profile, leaf)) {
                *self.unnamed_leaves.entry(profile[leaf].module).or_default() += weight;
            }
        }
    }

    fn add_frames(&mut self, profile: &Profile, mut stack_weights: Vec<f64>) {
        let mut frame_weights = vec![0.0; profile.frames().len()];
        for (id, stack) in profile.stacks().rev() {
            frame_weights[stack.frame.index()] += stack_weights[id.index()];
            if let Some(parent) = stack.parent {
                stack_weights[parent.index()] += stack_weights[id.index()];
            }
        }
        for ((id, frame), weight) in profile.frames().zip(frame_weights) {
            if weight > 0.0 && !is_marker(profile, id) {
                self.frames += weight;
                if is_unnamed(profile, id) {
                    *self.unnamed.entry(frame.module).or_default() += weight;
                }
            }
        }
    }

    pub(super) fn walked(&self) -> f64 {
        self.walks.values().sum()
    }

    pub(super) fn walk_percent(&self, walks: &[Walk]) -> Option<f64> {
        let matching = self.walks.iter().filter(|((walk, _), _)| walks.contains(walk));
        (!self.walks.is_empty()).then(|| percent(matching.map(|(_, weight)| weight).sum(), self.walked()))
    }
}

fn is_unnamed(profile: &Profile, frame: FrameId) -> bool {
    profile.symbols(frame).is_empty() || profile.calls(frame).next().is_some_and(|call| is_placeholder(profile, &call))
}

/// Text and pprof have a name for every frame, so they put a file or an address where that of the function is missing.
fn is_placeholder(profile: &Profile, call: &Call<'_>) -> bool {
    let Some(inside) = call.function.strip_prefix('[').and_then(|name| name.strip_suffix(']')) else {
        let digits = call.function.strip_prefix("0x").and_then(|rest| rest.split(' ').next());
        return digits.is_some_and(|digits| u64::from_str_radix(digits, 16).is_ok());
    };
    let file = inside.rsplit_once("+0x").map_or(inside, |(file, _)| file);
    match call.module {
        _ if call.marker.is_some() => false,
        _ if call.function == Profile::UNKNOWN || inside.starts_with("unknown ") => true,
        Some(module) => profile[profile[module].label].trim_matches(['[', ']']) == file,
        // Not `[Symbol.iterator]` in a script, a thread such as `[main tid=7]`, or what --hide leaves.
        None => call.file.is_none() && !file.contains([' ', '=']) && !matches!(file, "hidden" | "exited"),
    }
}

fn is_marker(profile: &Profile, frame: FrameId) -> bool {
    profile.frame_kind(frame) == FrameKind::Marker
}

/// The module of the frame that the walk could not get past or, where a callee in another module spoiled the frame
/// pointer, those of its callees, from the leaf on.
fn suspects(profile: &Profile, walk: Walk, stack: StackId, end: Option<FrameId>) -> Vec<ModuleId> {
    /// Twice the kernel's usual limit on a chain.
    const MOST_CALLEES: usize = 256;
    let walked = profile.frames_from_leaf(Some(stack)).take_while(|&frame| !is_marker(profile, frame));
    let last = end.and_then(|frame| profile[frame].module);
    let mut others = IndexSet::new();
    if walk == Walk::FramePointerOverwritten {
        for module in walked.take(MOST_CALLEES).filter_map(|frame| profile[frame].module) {
            if Some(module) != last && profile[module].kind != ModuleKind::Kernel {
                others.insert(module);
            }
        }
    }
    if others.is_empty() { Vec::from_iter(last) } else { Vec::from_iter(others) }
}
