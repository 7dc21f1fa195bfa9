//! The inputs that have been read so far, as one.

use std::ops::Range;

use anyhow::{Context, bail, ensure};
use prof_model::{Condensing, Merger, Profile, union_of_spans};

use super::Input;
use super::source::Source;

/// How many samples may gather before they are condensed. Up to there, each stays as it is.
const BATCH: usize = 500_000;

#[derive(Default)]
pub(super) struct Sum {
    profile: Option<Merger>,
    baseline: Option<Merger>,
    pub span: Option<Range<u64>>,
    /// For a view that has no use for the time of each sample.
    pub condensing: Option<Condensing>,
    /// The rows that were left when it was last done.
    condensed: usize,
}

impl Sum {
    pub(super) fn cover(&mut self, profile: &Profile) {
        self.span = union_of_spans(self.span.take().into_iter().chain(profile.span()));
    }

    pub(super) fn add(&mut self, input: &Input, source: &Source) -> anyhow::Result<()> {
        self.merge(input).with_context(|| format!("cannot add {source}"))?;
        if let (Some(merger), Some(condensing)) = (&mut self.profile, &self.condensing)
            && merger.sample_count() >= self.condensed + BATCH.max(self.condensed / 2)
        {
            merger.condense(condensing);
            self.condensed = merger.sample_count();
        }
        Ok(())
    }

    fn merge(&mut self, input: &Input) -> anyhow::Result<()> {
        ensure!(
            self.profile.is_none() || self.baseline.is_some() == input.baseline.is_some(),
            "only some of the inputs have two columns of counts: read those on their own"
        );
        ensure!(
            !self.profile.as_ref().is_some_and(|sum| sum.has_samples_of(&input.profile)),
            "some of its samples are also in an input before it, and would count twice: read a merged recording or \
             its parts, not both"
        );
        if let Some(baseline) = &input.baseline {
            self.baseline.get_or_insert_default().add(baseline)?;
        }
        Ok(self.profile.get_or_insert_default().add(&input.profile)?)
    }

    pub(super) fn finish(self) -> anyhow::Result<Input> {
        let Some(profile) = self.profile else { bail!("none of the recordings could be read") };
        Ok(Input { profile: profile.finish(), baseline: self.baseline.map(Merger::finish) })
    }
}
