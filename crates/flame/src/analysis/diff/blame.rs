//! Which of a program's own functions a change is due to.

use foldhash::HashMap;
use prof_model::Profile;

use super::Diff;
use crate::Weight;
use crate::analysis::{innermost, own_code};

/// Each sample is charged to the innermost own function of its stack, whatever library or kernel code that had called.
pub struct Blame<'a>(HashMap<&'a str, f64>);

impl<'a> Blame<'a> {
    /// The profiles and the weight are those that `diff` was made from.
    pub fn of(diff: &Diff, sides: [&'a Profile; 2], weight: Weight) -> Self {
        let mut points = HashMap::default();
        for (profile, scale) in sides.into_iter().zip([-100.0 / diff.totals[0], 100.0 / diff.totals[1]]) {
            let own_function =
                |frame| Some(profile.calls(frame).rfind(|call| own_code::is_own(profile, call))?.function);
            let names: Vec<Option<&str>> = profile.frames().map(|(frame, _)| own_function(frame)).collect();
            for &name in names.iter().flatten() {
                points.entry(name).or_default();
            }
            let native = innermost::frames(profile, |frame| names[frame.index()].is_some());
            let interpreted = innermost::frames(profile, |frame| {
                names[frame.index()].is_some() && profile.frame_kind(frame).is_interpreted()
            });
            for (stack, sample) in profile.samples.iter().filter_map(|sample| Some((sample.stack?.index(), sample))) {
                if let Some(name) = interpreted[stack].or(native[stack]).and_then(|frame| names[frame.index()]) {
                    *points.entry(name).or_default() += scale * weight.of(sample);
                }
            }
        }
        Self(points)
    }

    /// By how many points its charge grew. `None` for a function of a runtime or of the kernel.
    pub fn points(&self, function: &str) -> Option<f64> {
        self.0.get(function).copied()
    }

    /// The function whose charge grew most, and by how many points.
    pub fn greatest(&self) -> Option<(&'a str, f64)> {
        self.0.iter().map(|(&name, &points)| (name, points)).max_by(|a, b| a.1.total_cmp(&b.1).then(b.0.cmp(a.0)))
    }
}
