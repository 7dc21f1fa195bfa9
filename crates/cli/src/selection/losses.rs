//! Shares out a profile's lost and idle samples to the part that was selected.

use prof_flame::Verdict;
use prof_flame::select::Filter;
use prof_model::{Profile, union_of_spans};

use crate::advice;

/// The samples of the runs that the filter's time window touches.
pub(super) fn samples_of_touched_runs(profile: &Profile, filter: &Filter) -> f64 {
    let spans = profile.runs.iter().filter_map(|run| run.span.clone());
    let touched = spans.filter(|span| filter.time.as_ref().is_some_and(|t| span.start < t.end && t.start <= span.end));
    let covered = union_of_spans(touched);
    let is_covered = |time| covered.as_ref().is_none_or(|covered| (covered.start..=covered.end).contains(&time));
    profile.samples.iter().filter(|sample| sample.time.is_none_or(is_covered)).map(|sample| sample.count).sum()
}

/// Nobody knows whose samples were lost, so a part of a profile is charged with its share of them.
pub(super) fn verdict_of_part(profile: &mut Profile, all_samples: f64) -> Verdict {
    let share = (profile.samples.iter().map(|sample| sample.count).sum::<f64>() / all_samples).min(1.0);
    let runs = profile.runs.clone();
    for run in &mut profile.runs {
        (run.lost, run.idle) = ((run.lost as f64 * share).round() as u64, (run.idle as f64 * share).round() as u64);
    }
    let verdict = advice::verdict(profile);
    profile.runs = runs;
    verdict
}
