//! Two profiles, selected alike and compared.

use std::path::Path;

use anyhow::{Context, ensure};
use prof_flame::diff::{Diff, align, differ_in_inlining};
use prof_flame::svg::{Graph, Options};
use prof_flame::{Amount, Finding, Verdict, Weight};
use prof_model::{Measure, Profile, Run, Unit, event_matches, match_scripts};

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
    /// Of a run before.
    mean_total: f64,
    /// Why the two sides may not be comparable. A graph repeats them, since its reader may never see the terminal.
    warnings: Vec<String>,
}

impl Comparison {
    /// Compares shares, or with `is_absolute` amounts.
    pub(crate) fn new(
        [mut before, mut after]: [Profile; 2],
        mut selects: [SelectArgs; 2],
        graph: &GraphArgs,
        is_absolute: bool,
    ) -> anyhow::Result<Self> {
        if !selects[0].no_inline && differ_in_inlining(&before, &after) {
            messages::note(
                "only one side has the debug information that shows inlined functions, so both leave them out",
            );
            selects.iter_mut().for_each(|select| select.no_inline = true);
        }
        match_scripts(&mut before, &mut after);
        let select = |profile, select: &SelectArgs, side: &str| {
            let selected = select.apply(profile).with_context(|| format!("in the profile {side}"))?;
            ensure!(selected.weight.total(&selected.profile) > 0.0, "the profile {side} has no samples to compare");
            Ok(selected)
        };
        let (mut before, mut after) = (select(before, &selects[0], "before")?, select(after, &selects[1], "after")?);
        align(&mut before.profile, &mut after.profile);
        let mut warnings = Vec::new();
        if let (Some(old), Some(new)) = (before.profile.event(), after.profile.event())
            && !(event_matches(old, new) || event_matches(new, old))
        {
            let problem = format!("the profile before samples {old} and the one after {new}");
            let are_cpu_time = [&before, &after].iter().all(|side| side.profile.measure() == Some(Measure::CpuTime));
            ensure!(
                !is_absolute || are_cpu_time,
                "{problem}, so their amounts cannot be compared: leave out --absolute"
            );
            warnings.push(problem);
        }
        warnings.extend(difference_in_scope(&before.profile, &after.profile, is_absolute)?);
        warnings.iter().for_each(messages::warning);
        let periods_known = [&before, &after].iter().all(|side| Weight::Period.is_known_for(&side.profile));
        let weight = match (before.weight, after.weight) {
            _ if is_absolute && periods_known && selects[0].weight.is_none() => Weight::Period,
            (old, new) if old == new => new,
            _ if periods_known => Weight::Period,
            _ => Weight::Samples,
        };
        let sides = [&before.profile, &after.profile];
        let is_measured = |side: &&Profile| side.is_wall_clock() || side.runs.iter().any(|run| run.unit == Unit::Bytes);
        ensure!(
            periods_known
                || selects[0].weight.is_some()
                || !sides.iter().any(|side| is_measured(side) && Weight::Period.is_known_for(side)),
            "one side has times or sizes and the other only counts, as in folded text: compare two recordings, or fold both"
        );
        let mut diff = if is_absolute { amounts(sides, weight)? } else { Diff::new(sides[0], sides[1], weight) };
        let unit = graph.countname.clone();
        if unit.as_ref().is_some_and(|unit| unit != "samples") {
            diff = diff.without_noise_test();
        }
        let mean_total = weight.total(&before.profile) / diff.runs[0] as f64;
        Ok(Self { before, after, weight, diff, unit, mean_total, warnings })
    }

    /// Gives a reason why the two sides may not be comparable: now, and in the graph.
    pub(crate) fn warn(&mut self, problem: String) {
        messages::warning(&problem);
        self.warnings.push(problem);
    }

    /// A percentage of a [`Change`](prof_flame::diff::Change) for people: itself, or the amount that it stands for.
    pub(crate) fn figure(&self, percent: f64) -> String {
        let profile = &self.before.profile;
        let unit = self.unit.as_deref().unwrap_or_else(|| self.weight.unit(profile));
        match self.diff.whole {
            Some(_) => Amount((self.mean_total * percent).round() / 100.0, unit).to_string(),
            None => format!("{percent:.1}%"),
        }
    }

    pub(crate) fn captions(&self) -> [String; 2] {
        let sides = [("Before", &self.before, self.diff.runs[0]), ("After", &self.after, self.diff.runs[1])];
        sides.map(|(word, side, runs)| {
            format!("{word}: {}", caption::of_mean(&side.profile, self.weight, self.unit.as_deref(), runs))
        })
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
            let label = |(word, mut finding): (&str, Finding)| {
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
        let mut verdict = self.verdict();
        let unlike =
            self.warnings.iter().map(|problem| Finding::new(format!("The comparison may mislead: {problem}.")));
        verdict.findings.splice(..0, unlike);
        let drawn = Graph { profile: &self.after.profile, baseline, weight: self.weight, verdict: &verdict };
        graph.write(path, &drawn, options)
    }
}

/// An ordinary user's recording lacks the kernel, and beside root's would pass for a faster program.
fn difference_in_scope(before: &Profile, after: &Profile, is_absolute: bool) -> anyhow::Result<Option<String>> {
    let [old, new] = [before, after].map(|side| side.runs.iter().any(Run::lacks_kernel));
    if old != new && before.event().and(after.event()).is_some() {
        let problem = format!("the kernel was not sampled {}", if old { "before" } else { "after" });
        ensure!(!is_absolute, "{problem}, so the amounts cannot be compared: record both sides as one user");
        return Ok(Some(format!("{problem}, which alone changes the shares")));
    }
    Ok(None)
}

fn amounts(sides: [&Profile; 2], weight: Weight) -> anyhow::Result<Diff> {
    let most = Diff::MOST_RUNS;
    ensure!(sides.iter().all(|side| Diff::runs_in(side) <= most), "--absolute takes up to {most} runs a side");
    if weight == Weight::Samples {
        messages::note("counts are compared, which holds only if both sides were sampled at one rate");
    }
    Ok(Diff::absolute(sides[0], sides[1], weight))
}
