//! The tables that sum a recording up: who ran, which Python functions, and which functions of all.

use prof_flame::Weight;
use prof_flame::report::{self, By, Owners, Row, Sleepers};
use prof_model::{FrameKind, Profile, Run};

use super::Whole;

const MOST_OWNERS: usize = 5;
const MOST_FUNCTIONS: usize = 10;
/// No table is cut shorter, even if the screen is full.
const FEWEST_ROWS: usize = 3;
/// The blank line before a table, and its headings.
const LINES_AROUND: usize = 2;

/// They take about `height` lines, with a blank one before each. None is empty.
pub(crate) fn overview(profile: &Profile, width: usize, height: usize) -> Vec<String> {
    let weight = Weight::default_for(profile);
    let whole = Whole::of(profile, weight);
    let waiting = || report::waiting(profile, &Sleepers::of(profile, None));
    if profile.event() == Some(Run::WAKEUPS) {
        let mut places = waiting().places;
        places.truncate(height.saturating_sub(LINES_AROUND).clamp(FEWEST_ROWS, MOST_FUNCTIONS));
        return Vec::from_iter((!places.is_empty()).then(|| super::places(&places, whole.total, "Function", width)));
    }
    if profile.is_wall_clock() {
        let rows = (height.saturating_sub(3 * (LINES_AROUND + 1)) / 2).clamp(FEWEST_ROWS + 1, MOST_FUNCTIONS);
        return super::waiting(&waiting(), [rows, rows.min(MOST_OWNERS), FEWEST_ROWS], width);
    }
    let mut owners = report::owners(profile, weight, Owners::CommandsAndTitles);
    if owners.iter().map(|owner| owner.processes).sum::<usize>() < 2 {
        owners.clear();
    }
    let [python, functions] = [interpreted_rows(profile, weight), report::rows(profile, weight, By::Function)]
        .map(|rows| leading(rows, MOST_FUNCTIONS));

    let mut counts = [owners.len().min(MOST_OWNERS), python.len(), functions.len()];
    while counts.iter().filter(|&&rows| rows > 0).map(|rows| rows + LINES_AROUND).sum::<usize>() > height {
        let Some(longest) = counts.iter_mut().filter(|rows| **rows > FEWEST_ROWS).max() else { break };
        *longest -= 1;
    }
    let tables = [
        super::owners(&owners[..counts[0]], "Command", whole, width),
        super::rows(&python[..counts[1]], "Python function", whole, width),
        super::rows(&functions[..counts[2]], "Function", whole, width),
    ];
    tables.into_iter().filter(|table| !table.is_empty()).collect()
}

/// The functions in which the most samples were taken. Empty if there are no samples.
pub(crate) fn hottest(profile: &Profile, rows: usize, width: usize) -> String {
    let weight = Weight::default_for(profile);
    let functions = leading(report::rows(profile, weight, By::Function), rows);
    super::rows(&functions, "Function", Whole::of(profile, weight), width)
}

/// The time that no sample stands for comes first, since it puts all other rows in doubt.
fn leading(mut rows: Vec<Row>, most: usize) -> Vec<Row> {
    rows.retain(|row| row.own > 0.0);
    rows.sort_by_key(|row| !row.name.starts_with("[not sampled:"));
    rows.truncate(most);
    rows
}

/// None where every stack ends in Python, since the table of all functions then says the same.
pub(crate) fn interpreted_rows(profile: &Profile, weight: Weight) -> Vec<Row> {
    let mut leaves = profile.samples.iter().filter_map(|sample| sample.stack).map(|stack| profile[stack].frame);
    let has_native_leaves = leaves.any(|frame| profile.frame_kind(frame) != FrameKind::Interpreted);
    if has_native_leaves { report::rows(profile, weight, By::Interpreted) } else { Vec::new() }
}
