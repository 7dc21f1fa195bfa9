//! Java methods whose own time may be that of others, which a compiler has inlined without a trace.

use foldhash::HashMap;
use prof_model::{FrameKind, Language, Profile};

use crate::Weight;

/// By method, the weight of the samples in its own code that the JVM could not place on a line. The greatest is first.
pub fn unplaced_java(profile: &Profile, weight: Weight) -> Vec<(&str, f64)> {
    let mut frames = vec![0.0; profile.frames().len()];
    for (stack, sample) in profile.samples.iter().filter_map(|sample| Some((sample.stack?, sample))) {
        frames[profile[stack].frame.index()] += weight.of(sample);
    }
    let mut methods: HashMap<&str, f64> = HashMap::default();
    for ((frame, _), weight) in profile.frames().zip(frames) {
        if profile.frame_kind(frame) == FrameKind::Interpreted(Language::Java)
            && let Some(leaf) = profile.calls(frame).next_back()
            && leaf.line.is_none()
            && !leaf.function.starts_with('[')
        {
            *methods.entry(leaf.function).or_default() += weight;
        }
    }
    let mut methods = Vec::from_iter(methods);
    methods.sort_by(|one, other| other.1.total_cmp(&one.1).then(one.0.cmp(other.0)));
    methods
}
