//! The calls of one function: their lengths, the slowest, and what made them slow.

use prof_flame::Lengths;
use prof_flame::calls::{Call, Difference};

use super::grid::{Cell, Column, Grid};
use super::lengths::{self, Clock, length};
use super::{QUIET, WARM, Whole};

/// A smaller share of the extra time is noise.
const LEAST_SHARE: f64 = 0.005;

pub(crate) fn call_lengths(function: &str, calls: Option<&Lengths>, unclear: Option<&Lengths>, width: usize) -> String {
    let [count, median, p99, max] = ["Count", "Median", "p99", "Max"].map(Column::number);
    let mut grid = Grid::new([count, median, p99, max, Column::text("")]);
    let rows = [(calls, format!("calls of {function}")), (unclear, "stretches that may be several calls".to_owned())];
    for (row, words) in rows.into_iter().filter(|(row, _)| row.is_some()) {
        let [count, median, p99, max] = lengths::cells(row);
        grid.push([count, median, p99, max, Cell::plain(words)]);
    }
    grid.fit(width)
}

/// `per` heads the times of what is compared. Without usual calls, their column is left out.
pub(crate) fn differences(all: &[Difference], per: &str, has_usual: bool, rows: usize, width: usize) -> String {
    let extra = |difference: &Difference| difference.slow - difference.usual;
    let whole = Whole { total: all.iter().map(extra).sum(), unit: "ns" };
    let mut grid = Grid::new([
        Column::number("Extra"),
        Column::text("").optional(),
        Column::number(per),
        Column::number("Per usual").optional(),
        Column::number("Leads in").optional(),
        Column::text("State").at_most(26),
        Column::text("Mostly for").at_most(32),
        Column::text("Function"),
    ]);
    for difference in all.iter().take(rows).filter(|it| extra(it) >= LEAST_SHARE * whole.total) {
        let usual = if difference.usual > 0.0 { length(difference.usual as u64) } else { "0".to_owned() };
        grid.push([
            whole.percent(extra(difference)),
            whole.bar(extra(difference), extra(difference)),
            Cell::plain(length(difference.slow as u64)),
            Cell::new(if has_usual { usual } else { String::new() }, QUIET),
            Cell::new(difference.leads.to_string(), QUIET),
            Cell::plain(difference.doing()),
            Cell::plain(difference.file.as_deref().unwrap_or_default()),
            Cell::plain(&difference.function),
        ]);
    }
    grid.fit(width)
}

pub(crate) fn slowest_calls<'a>(
    calls: impl Iterator<Item = (&'a Call, Option<&'a Difference>)>,
    clock: &Clock,
    width: usize,
) -> String {
    let mut grid = Grid::new([
        Column::number("Slowest"),
        Column::text("Began"),
        Column::text("Thread").at_most(26),
        Column::text("Mostly"),
    ]);
    for (call, cause) in calls {
        grid.push([
            Cell::new(if call.is_lower_bound { "at least " } else { "" }.to_owned() + &length(call.length), WARM),
            Cell::plain(clock.show(call.start)),
            Cell::plain(lengths::thread(&call.thread, call.tid)),
            Cell::plain(cause.map(|cause| format!("{} in {}", cause.doing(), cause.function)).unwrap_or_default()),
        ]);
    }
    grid.fit(width)
}
