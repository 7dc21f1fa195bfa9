//! The table of a comparison.

use anstyle::{AnsiColor, Style};
use prof_flame::diff::{Change, Row};

use super::QUIET;
use super::grid::{Cell, Column, Grid};

pub(crate) fn changes(rows: &[Row], width: usize) -> String {
    let mut grid = Grid::new([
        Column::number("Total"),
        Column::number("before → after"),
        Column::number("Self"),
        Column::number("before → after").optional(),
        Column::text("Function"),
    ]);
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

fn shares(change: &Change) -> Cell {
    let style = if change.is_noise() { QUIET } else { Style::new() };
    Cell::new(format!("{:5.1}% → {:5.1}%", change.before, change.after), style)
}
