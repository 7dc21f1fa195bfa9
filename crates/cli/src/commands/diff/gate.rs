//! `--fail-above`.

use prof_flame::diff::{Change, Diff};

use crate::comparison::Comparison;
use crate::messages;

const MOST_ALARMS: usize = 10;

/// Names what grew too much, and says whether anything did.
pub(super) fn raise_alarm(comparison: &Comparison, points: f64) -> bool {
    let diff = &comparison.diff;
    let mut grown: Vec<(&str, Change)> = diff.grown_above(points).map(|row| (&*row.name, row.total)).collect();
    grown.sort_by(|a, b| b.1.points.total_cmp(&a.1.points));
    if let Some(whole) = diff.whole.filter(|whole| whole.is_above(points) && !whole.is_noise()) {
        grown.insert(0, ("the total", whole));
    }
    for (name, change) in grown.iter().take(MOST_ALARMS) {
        let [before, after] = [change.before, change.after].map(|percent| comparison.figure(percent));
        messages::error(format_args!(
            "{name} grew from {before} to {after}: {:.1} points, above {points}",
            change.points
        ));
    }
    if grown.len() > MOST_ALARMS {
        messages::error(format_args!("so did {} more functions", grown.len() - MOST_ALARMS));
    }
    if !diff.noise_judged() {
        messages::note("the weights are not sample counts, so --fail-above cannot allow for noise");
    } else if grown.is_empty() && diff.whole.is_some() {
        tell_of_doubt(diff, points);
    }
    !grown.is_empty()
}

/// A gate that cannot see must not pass for one that saw nothing.
fn tell_of_doubt(diff: &Diff, points: f64) {
    let changes = diff.whole.map(|whole| ("the total", whole)).into_iter();
    let changes = changes.chain(diff.rows.iter().map(|row| (&*row.name, row.total)));
    if let Some((name, change)) =
        changes.filter(|(_, change)| change.is_above(points)).min_by(|a, b| b.1.points.total_cmp(&a.1.points))
    {
        messages::warning(format_args!(
            "{name} grew by {:.1} points, but noise could explain that: to tell, compare more runs, or longer ones",
            change.points
        ));
    }
}
