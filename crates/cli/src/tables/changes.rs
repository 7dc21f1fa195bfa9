//! The table of a comparison.

use anstyle::{AnsiColor, Style};
use prof_flame::diff::{Change, Row};

use super::grid::{Cell, Column, Grid};
use super::{QUIET, STRONG};

/// `figure` spells a percentage. The change of the whole, if there is one, comes first.
pub(crate) fn changes(whole: Option<Change>, rows: &[Row], figure: impl Fn(f64) -> String, width: usize) -> String {
    let all = rows.iter().flat_map(|row| [row.total, row.own]).chain(whole);
    let widest = all.map(|change| figure(change.after).chars().count()).fold("100.0%".len(), usize::max);
    let shares = |change: &Change| {
        let style = if change.is_noise() { QUIET } else { Style::new() };
        Cell::new(format!("{:>6} → {:>widest$}", figure(change.before), figure(change.after)), style)
    };
    let mut grid = Grid::new([
        Column::number("Total"),
        Column::number("before → after"),
        Column::number("Self"),
        Column::number("before → after").optional(),
        Column::text("Function"),
    ]);
    if let Some(whole) = &whole {
        grid.push([points(whole), shares(whole), Cell::plain(""), Cell::plain(""), Cell::new("all", STRONG)]);
    }
    for Row { name, total, own, .. } in rows {
        let fate = match (total.before, total.after) {
            (0.0, _) => " (new)",
            (_, 0.0) => " (gone)",
            _ => "",
        };
        let style = if total.is_noise() && own.is_noise() { QUIET } else { Style::new() };
        grid.push([points(total), shares(total), points(own), shares(own), Cell::new(format!("{name}{fate}"), style)]);
    }
    grid.fit(width)
}

/// Noise has a mark as well as a colour, for pipes and logs.
fn points(change: &Change) -> Cell {
    match change.points {
        points if points.abs() < 1e-9 => Cell::new("0.0", QUIET),
        points if change.is_noise() => Cell::new(format!("~{points:+.1}"), QUIET),
        points @ 0.0.. => Cell::new(format!("{points:+.1}"), AnsiColor::Red.on_default().bold()),
        points => Cell::new(format!("{points:+.1}"), AnsiColor::Blue.on_default().bold()),
    }
}
