//! `--fail-above`.

use prof_flame::diff::{Blame, Change, Diff, Row};
use prof_model::Marker;

use crate::comparison::Comparison;
use crate::messages;

const MOST_ALARMS: usize = 10;
const WHOLE: &str = "the total";

/// Names what grew too much, and says whether anything did.
pub(super) fn raise_alarm(comparison: &Comparison, points: f64) -> bool {
    let diff = &comparison.diff;
    let (whole, grown) = (
        diff.whole.filter(|whole| whole.is_real_above(points)),
        Vec::from_iter(diff.grown_above(points).filter(is_code)),
    );
    let has_grown = whole.is_some() || !grown.is_empty();
    whole.inspect(|whole| tell_of_growth(comparison, WHOLE, whole, points));
    if has_grown {
        name_functions(comparison, grown, points);
    }
    if !diff.noise_judged() {
        messages::note("the weights are not sample counts, so --fail-above cannot allow for noise");
    } else if !has_grown && diff.whole.is_some() {
        tell_of_doubt(diff, points);
    }
    has_grown
}

/// More stacks without a root are no cause of anything, and the verdict counts them.
fn is_code(row: &&Row) -> bool {
    !Marker::named(&row.name).is_some_and(Marker::stands_for_frames)
}

/// The program's own come first, since a reader can change those, and of them the ones in which the growth lies.
fn name_functions(comparison: &Comparison, mut grown: Vec<&Row>, points: f64) {
    let Comparison { before, after, weight, diff, .. } = comparison;
    let blame = Blame::of(diff, [&before.profile, &after.profile], *weight);
    let charge = |row: &Row| blame.points(&row.name).map_or(-1.0, |charge| charge.max(0.0).round());
    grown.sort_by(|a, b| charge(b).total_cmp(&charge(a)).then(b.total.points.total_cmp(&a.total.points)));
    let is_unnamed = |&(name, charge): &(&str, f64)| charge > points && grown.iter().all(|row| row.name != name);
    if let Some((name, charge)) = blame.greatest().filter(is_unnamed) {
        messages::error(format_args!(
            "{charge:.1} points were added in {name}, or in the library or kernel code below it"
        ));
    }
    for row in grown.iter().take(MOST_ALARMS) {
        if row.total.is_real_above(points) {
            tell_of_growth(comparison, &row.name, &row.total, points);
        } else {
            tell_of_growth(comparison, &format!("{} itself", row.name), &row.own, points);
        }
    }
    if grown.len() > MOST_ALARMS {
        messages::error(format_args!("so did {} more functions", grown.len() - MOST_ALARMS));
    }
}

fn tell_of_growth(comparison: &Comparison, what: &str, change: &Change, points: f64) {
    let [before, after] = [change.before, change.after].map(|percent| comparison.figure(percent));
    messages::error(format_args!("{what} grew from {before} to {after}: {:.1} points, above {points}", change.points));
}

/// A gate that cannot see must not pass for one that saw nothing.
fn tell_of_doubt(diff: &Diff, points: f64) {
    let whole = diff.whole.filter(|whole| whole.is_above(points)).map(|whole| (WHOLE, whole));
    // Of a chain of callers that grew alike, the last is the cause.
    let rank = |row: &&Row| [row.total.points.round(), row.own.points].map(|points| (points * 1e3) as i64);
    let row = diff.rows.iter().filter(|row| row.total.is_above(points)).max_by_key(rank);
    let Some((name, change)) = whole.or(row.map(|row| (&*row.name, row.total))) else { return };
    let settling = match diff.runs_to_settle(&change) {
        Some(runs) => format!("about {runs} runs a side would tell"),
        None => format!("even {} runs a side would not tell, so make them longer or steadier", Diff::MOST_RUNS),
    };
    messages::warning(format_args!(
        "{name} grew by {:.1} points, but noise could explain that: {settling}",
        change.points
    ));
}
