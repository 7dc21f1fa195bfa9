//! Two profiles, selected alike and compared.

use std::path::Path;

use anyhow::{Context, ensure};
use prof_flame::diff::{Diff, align};
use prof_flame::svg::{Graph, Options};
use prof_flame::{Verdict, Weight};
use prof_model::{Profile, event_matches};

use crate::graph::GraphArgs;
use crate::selection::{SelectArgs, Selected};
use crate::{caption, messages};

pub(crate) struct Comparison {
    pub before: Selected,
    pub after: Selected,
    /// One for both.
    pub weight: Weight,
    pub diff: Diff,
    /// What the user says that the counts are.
    unit: Option<String>,
}

impl Comparison {
    pub(crate) fn new([before, after]: [Profile; 2], select: &SelectArgs, graph: &GraphArgs) -> anyhow::Result<Self> {
        let select = |profile, side: &str| {
            let selected = select.apply(profile).with_context(|| format!("in the profile {side}"))?;
            ensure!(selected.weight.total(&selected.profile) > 0.0, "the profile {side} has no samples to compare");
            Ok(selected)
        };
        let (mut before, mut after) = (select(before, "before")?, select(after, "after")?);
        align(&mut before.profile, &mut after.profile);
        if let (Some(old), Some(new)) = (before.profile.event(), after.profile.event())
            && !(event_matches(old, new) || event_matches(new, old))
        {
            messages::warning(format_args!("the profile before samples {old} and the one after {new}"));
        }
        let periods_known = [&before, &after].iter().all(|side| Weight::Period.is_known_for(&side.profile));
        let weight = match (before.weight, after.weight) {
            (old, new) if old == new => new,
            _ if periods_known => Weight::Period,
            _ => Weight::Samples,
        };
        let mut diff = Diff::new(&before.profile, &after.profile, weight);
        let unit = graph.countname.clone();
        if unit.as_ref().is_some_and(|unit| unit != "samples") {
            diff = diff.without_noise_test();
        }
        Ok(Self { before, after, weight, diff, unit })
    }

    pub(crate) fn captions(&self) -> [String; 2] {
        [("Before", &self.before), ("After", &self.after)]
            .map(|(word, side)| format!("{word}: {}", caption::of(&side.profile, self.weight, self.unit.as_deref())))
    }

    pub(crate) fn verdict(&self) -> Verdict {
        let (before, mut both) = (&self.before.verdict, self.after.verdict.clone());
        if before.summary != both.summary {
            both.summary = format!("Before: {} After: {}", before.summary, both.summary);
        }
        if before.findings != both.findings {
            let sides = [("Before", before), ("After", &self.after.verdict)];
            let findings =
                sides.into_iter().flat_map(|(word, side)| side.findings.iter().map(move |f| (word, f.clone())));
            let label = |(word, mut finding): (&str, prof_flame::Finding)| {
                finding.problem = format!("{word}: {}", finding.problem);
                finding
            };
            both.findings = findings.map(label).collect();
        }
        both
    }

    pub(crate) fn draw(&self, path: &Path, graph: &GraphArgs, mut options: Options) -> anyhow::Result<()> {
        options.title = Some("Differential Flame Graph".to_owned());
        options.subtitle = Some(self.captions().into_iter().chain(options.subtitle).collect::<Vec<_>>().join("\n"));
        let baseline = Some((&self.before.profile, &self.diff));
        graph.write(
            path,
            &Graph { profile: &self.after.profile, baseline, weight: self.weight, verdict: &self.verdict() },
            options,
        )
    }
}
