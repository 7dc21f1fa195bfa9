//! The tables that sum a recording up: who ran, which functions of each language, and which functions of all.

use prof_flame::Weight;
use prof_flame::report::{self, By, Owners, Row, Sleepers};
use prof_model::{Language, Marker, Profile, Run};

use super::Whole;

pub(crate) const NAMED_CALLERS: &str = "Named function above nameless code";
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
        return super::waits::waiting_within(&waiting(), width, height);
    }
    let mut owners = report::owners(profile, weight, Owners::CommandsAndTitles);
    if owners.iter().map(|owner| owner.processes).sum::<usize>() < 2 {
        owners.clear();
    }
    let mut lists = interpreted_rows(profile, weight)
        .into_iter()
        .map(|(it, rows)| (format!("{} function", it.name()), rows))
        .collect::<Vec<_>>();
    lists.push((NAMED_CALLERS.to_owned(), report::named_callers(profile, weight)));
    lists.push(("Function".to_owned(), report::rows(profile, weight, By::Function)));
    let lists: Vec<_> = lists.into_iter().map(|(heading, rows)| (heading, leading(rows, MOST_FUNCTIONS))).collect();

    let mut counts = vec![owners.len().min(MOST_OWNERS)];
    counts.extend(lists.iter().map(|(_, rows)| rows.len()));
    while counts.iter().filter(|&&rows| rows > 0).map(|rows| rows + LINES_AROUND).sum::<usize>() > height {
        let Some(longest) = counts.iter_mut().filter(|rows| **rows > FEWEST_ROWS).max() else { break };
        *longest -= 1;
    }
    let mut tables = vec![super::owners(&owners[..counts[0]], "Command", whole, width)];
    let functions = lists.iter().zip(&counts[1..]);
    tables.extend(functions.map(|((heading, rows), &count)| super::rows(&rows[..count], heading, whole, width)));
    tables.push(chores(profile, weight, width));
    tables.extend(super::hidden_by_inlining(profile, weight, width));
    tables.retain(|table| !table.is_empty());
    tables
}

/// A sentence for each runtime that has done work of its own.
fn chores(profile: &Profile, weight: Weight, width: usize) -> String {
    let total: f64 = profile.samples.iter().map(|sample| weight.of(sample)).sum();
    let tell = |language: Language| {
        let chores = report::chores(profile, weight, language);
        let shares = chores.iter().map(|(name, weight)| format!("{:.1}% went to {name}", 100.0 * weight / total));
        let sentence = format!("In {}'s runtime, {}.", language.name(), Vec::from_iter(shares).join(" and "));
        (!chores.is_empty() && total > 0.0).then(|| super::remark(&sentence, width))
    };
    Vec::from_iter(profile.languages().into_iter().filter_map(tell)).join("\n")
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
    rows.sort_by_key(|row| !matches!(Marker::named(&row.name), Some(Marker::ShortTasks | Marker::ShortTasksOrKernel)));
    rows.truncate(most);
    rows
}

/// No language has any if every stack ends in it, since the table of all functions then says the same.
pub(crate) fn interpreted_rows(profile: &Profile, weight: Weight) -> Vec<(Language, Vec<Row>)> {
    let leaves = || profile.samples.iter().filter_map(|sample| sample.stack).map(|stack| profile[stack].frame);
    let has_other_leaves =
        |&language: &Language| leaves().any(|it| profile.frame_kind(it).language() != Some(language));
    let rows = |language| (language, report::rows(profile, weight, By::Interpreted(language)));
    profile.languages().into_iter().filter(has_other_leaves).map(rows).collect()
}
