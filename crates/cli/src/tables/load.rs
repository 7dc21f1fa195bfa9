//! Tables of who kept the CPUs busy, and when.

use prof_flame::report::{Interval, Leader, Owner};
use prof_model::Label;

use super::grid::{Cell, Column, Grid};
use super::{BAR_WIDTH, QUIET, Whole};

/// Docker shows this many digits of a container's id.
const SHORT_ID: usize = 12;

/// User and Kernel add up to CPU, or without that to Share. A column that was not measured is left out.
pub(crate) fn owners(owners: &[Owner], heading: &str, whole: Whole<'_>, width: usize) -> String {
    let mut grid = Grid::new([
        Column::number("CPU"),
        Column::number("User"),
        Column::number("Kernel"),
        Column::number("Share"),
        Column::text("").optional(),
        Column::number("Sampled processes"),
        Column::text("Pod").optional(),
        Column::text("Container").optional(),
        Column::text(heading),
    ]);
    for owner in owners {
        let all = owner.cpu.unwrap_or(100.0 * owner.total / whole.total);
        let kernel = owner.kernel_cpu.or(owner.kernel.map(|kernel| 100.0 * kernel / whole.total));
        let processes = match (owner.pid, owner.processes) {
            (Some(pid), _) => format!("pid {pid}"),
            (None, 1) => String::new(),
            (None, count) => count.to_string(),
        };
        let id = |key| Cell::new(owner.labels.get(key).map_or("", |id| id.get(..SHORT_ID).unwrap_or(id)), QUIET);
        grid.push([
            percent(owner.cpu),
            percent(kernel.map(|kernel| all - kernel)),
            percent(kernel),
            whole.percent(owner.total),
            whole.bar(owner.total - owner.kernel.unwrap_or(0.0), owner.total),
            Cell::new(processes, QUIET),
            id(Label::POD),
            id(Label::CONTAINER),
            Cell::plain(&owner.name),
        ]);
    }
    grid.fit(width)
}

/// The busiest interval has the full bar.
pub(crate) fn intervals(
    intervals: &[Interval],
    time: impl Fn(u64) -> String,
    whole: Whole<'_>,
    width: usize,
) -> String {
    let has_cpu = intervals.iter().any(|interval| interval.cpu.is_some());
    let load = |interval: &Interval| if has_cpu { interval.cpu.unwrap_or(0.0) } else { interval.total };
    let busiest = Whole { total: intervals.iter().map(load).fold(0.0, f64::max), ..whole };
    let mut grid = Grid::new([
        Column::number("From"),
        Column::number("CPU"),
        Column::number(whole.amount_heading()).optional(),
        Column::text(""),
        Column::text("Command").at_most(15).optional(),
        Column::number("Self"),
        Column::text("Leading function"),
    ]);
    let name = |leader: &Option<Leader>| Cell::plain(leader.as_ref().map_or("", |leader| &leader.name));
    for interval in intervals {
        grid.push([
            Cell::plain(time(interval.start)),
            percent(interval.cpu),
            whole.amount(interval.total),
            busiest.bar_of(BAR_WIDTH / 2, load(interval), load(interval)),
            name(&interval.command),
            percent(interval.function.as_ref().map(|leader| 100.0 * leader.weight / interval.total)),
            name(&interval.function),
        ]);
    }
    grid.fit(width)
}

fn percent(percent: Option<f64>) -> Cell {
    Cell::plain(percent.map_or_else(String::new, |percent| format!("{:.1}%", percent.max(0.0))))
}
