//! Skips the tips of stacks that are too light to be drawn. In a large profile, that is most of all stacks.

use prof_model::{Profile, Sample, StackId};

/// The least weight that is drawn. Weights are rounded up to these units, which keeps millions of sums small.
const HEAVY: u16 = u16::MAX;

/// Right only where no stacks merge, since light ones could add up to a heavy one.
pub(super) struct Cut {
    shortened: Vec<StackId>,
}

impl Cut {
    pub(super) fn new(profile: &Profile, least_share: f64, weigh: impl Fn(&Sample) -> f64) -> Self {
        let unit = least_share * profile.samples.iter().map(&weigh).sum::<f64>() / f64::from(HEAVY);
        let mut totals = vec![0_u16; profile.stacks().len()];
        for (stack, weight) in profile.samples.iter().filter_map(|sample| Some((sample.stack?, weigh(sample)))) {
            totals[stack.index()] = totals[stack.index()].saturating_add((weight / unit + 1.0) as u16);
        }
        for (id, stack) in profile.stacks().rev() {
            if let Some(parent) = stack.parent {
                totals[parent.index()] = totals[parent.index()].saturating_add(totals[id.index()]);
            }
        }
        let mut shortened: Vec<StackId> = Vec::with_capacity(totals.len());
        for (id, stack) in profile.stacks() {
            let light_parent = stack.parent.filter(|parent| totals[parent.index()] < HEAVY);
            shortened.push(light_parent.map_or(id, |parent| shortened[parent.index()]));
        }
        Self { shortened }
    }

    /// The first light stack on the way to `leaf`. It stays, so that its siblings keep their places.
    pub(super) fn shorten(&self, leaf: StackId) -> StackId {
        self.shortened[leaf.index()]
    }
}
