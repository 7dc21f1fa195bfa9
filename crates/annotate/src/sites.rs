//! The frames at which stacks pass through one function.

use std::collections::BTreeMap;

use prof_model::{Call, FrameId, ModuleId, Profile, Sample};

use crate::Weights;

pub(crate) struct Site<'a> {
    pub frame: FrameId,
    /// Which of the frame's calls is the function.
    depth: usize,
    /// `own` is of the samples that end in this frame, in code that is inlined here too.
    pub weights: Weights,
    /// The weight that goes on to each function.
    pub callees: BTreeMap<&'a str, f64>,
}

impl<'a> Site<'a> {
    /// The function, then those inlined into it here.
    pub(crate) fn calls(&self, profile: &'a Profile) -> impl Iterator<Item = Call<'a>> {
        profile.calls(self.frame).skip(self.depth)
    }
}

/// The sites of each module, the heaviest module first. A stack counts once, where it is in the function last, so
/// that the shares of a recursive function add up too.
pub(crate) fn find<'a>(profile: &'a Profile, weight_of: impl Fn(&Sample) -> f64, function: &str) -> Vec<Vec<Site<'a>>> {
    let depth_in = |(frame, _)| profile.calls(frame).position(|call| call.function == function);
    let depths: Vec<Option<usize>> = profile.frames().map(depth_in).collect();
    let mut weights = vec![0.0; profile.stacks().len()];
    for sample in &profile.samples {
        sample.stack.inspect(|stack| weights[stack.index()] += weight_of(sample));
    }

    // For each stack: its last frame in the function, and the frame after that.
    let mut passes: Vec<Option<(FrameId, Option<FrameId>)>> = Vec::with_capacity(weights.len());
    let mut sites: BTreeMap<(Option<ModuleId>, FrameId), Site<'a>> = BTreeMap::new();
    for ((_, stack), weight) in profile.stacks().zip(weights) {
        let earlier = stack.parent.and_then(|parent| passes[parent.index()]);
        let pass = match depths[stack.frame.index()] {
            Some(_) => Some((stack.frame, None)),
            None => earlier.map(|(frame, callee)| (frame, callee.or(Some(stack.frame)))),
        };
        passes.push(pass);
        let Some((frame, callee)) = pass.filter(|_| weight > 0.0) else { continue };
        let depth = depths[frame.index()].unwrap_or(0);
        let new = || Site { frame, depth, weights: Weights::default(), callees: BTreeMap::new() };
        let site = sites.entry((profile[frame].module, frame)).or_insert_with(new);
        site.weights.total += weight;
        match callee.and_then(|callee| profile.calls(callee).next()) {
            Some(callee) => *site.callees.entry(callee.function).or_default() += weight,
            None => site.weights.own += weight,
        }
    }

    // A merged recording can have one build as several modules.
    let mut by_build: BTreeMap<_, Vec<Site<'a>>> = BTreeMap::new();
    for ((module, _), site) in sites {
        let build = module.map(|module| (&profile[profile[module].path], &profile[module].build_id));
        by_build.entry(build).or_default().push(site);
    }
    let mut by_build = Vec::from_iter(by_build.into_values());
    by_build.sort_by(|a, b| total(b).total_cmp(&total(a)));
    by_build
}

pub(crate) fn total(sites: &[Site<'_>]) -> f64 {
    sites.iter().map(|site| site.weights.total).sum()
}
