//! Chooses waits by their lengths.

use prof_model::{Attributes, Profile, Sample};

use super::{Criterion, Filter, FilterError};
use crate::analysis::lengths::Waits;
use crate::analysis::threads::Threads;

impl Filter {
    pub(super) fn by_length(&self, profile: &mut Profile) -> Result<(), FilterError> {
        let Some(least) = self.longer_than else { return Ok(()) };
        let waits = Waits::of(profile, &Threads::of(profile));
        if waits.all.is_empty() {
            return Err(FilterError::NotRecorded(Criterion::Length));
        }
        let mut kept = Vec::new();
        for row in 0..profile.samples.len() {
            let Some(wait) = waits.of_row(row).filter(|wait| wait.longest > least) else { continue };
            let mut sample = profile.samples[row];
            let stored = sample.attributes.map(|id| profile[id]).unwrap_or_default();
            // Each piece gets the whole length, which then survives a cut in time.
            let mut attributes = Attributes { wait_length: wait.longest, ..stored };
            if let [_, (others, 1..)] = wait.lengths()
                && others <= least
            {
                sample = Sample { count: 1.0, period: wait.longest.min(sample.period), ..sample };
                attributes.wait_count = 1;
            }
            kept.push(Sample { attributes: Some(profile.add_attributes(attributes)), ..sample });
        }
        if kept.is_empty() {
            return Err(FilterError::NothingLeft(Criterion::Length));
        }
        profile.samples = kept;
        Ok(())
    }
}
