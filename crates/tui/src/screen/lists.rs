//! The functions with their callers and callees, and the processes.

use prof_flame::outline::shorten;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::Style;

use super::theme::{CURSOR, FAINT, HEADING, STRONG};
use super::{cpu, percent, put, put_right, scrolled, take_bottom, take_left, take_top};
use crate::app::{App, Pane, Target};

/// From this width on, callers and callees stand beside the functions.
const WIDE: u16 = 140;
const MODULE_WIDTH: u16 = 19;

struct Row {
    figures: String,
    name: String,
    note: String,
    target: Target,
}

struct List<'a> {
    /// Of the figures, the name and the note.
    heading: [&'a str; 3],
    length: usize,
    cursor: Option<usize>,
    has_focus: bool,
}

pub(super) fn functions(app: &mut App, buffer: &mut Buffer, mut area: Rect) {
    let Rect { width, height, .. } = area;
    let areas = if width >= WIDE {
        let functions = take_left(&mut area, width * 3 / 5);
        take_left(&mut area, 2);
        [functions, take_top(&mut area, height / 2), area]
    } else {
        let mut below = take_bottom(&mut area, height / 3);
        let callers = take_left(&mut below, width / 2 - 1);
        take_left(&mut below, 2);
        [area, callers, below]
    };
    for (pane, area) in Pane::ALL.into_iter().zip(areas) {
        let rows = app.rows(pane);
        let Some(snapshot) = app.shown.as_ref().map(|shown| shown.snapshot.clone()) else { return };
        let share = |weight| format!("{:>6} ", percent(weight, snapshot.outline.whole()));
        let heading = match pane {
            Pane::Functions if app.sorts_by_total => ["  Self ▾Total ", "Function", "Module"],
            Pane::Functions => [" ▾Self  Total ", "Function", "Module"],
            Pane::Callers => ["Of all ", "Called by", ""],
            Pane::Callees => ["Of all ", "Calls", ""],
        };
        let list =
            List { heading, length: rows.len(), cursor: app.cursor(pane, &rows), has_focus: pane == app.place.pane };
        list.draw(app, pane as usize, buffer, area, |row| {
            let (entry, weight) = (&snapshot.outline.entries[rows[row].0 as usize], rows[row].1);
            Row {
                figures: if pane == Pane::Functions { share(entry.own) + &share(weight) } else { share(weight) },
                name: entry.name.text.to_string(),
                note: entry.module.as_deref().unwrap_or_default().to_owned(),
                target: Target::Row(pane, entry.name.clone()),
            }
        });
    }
}

pub(super) fn processes(app: &mut App, buffer: &mut Buffer, area: Rect) {
    let Some(snapshot) = app.shown.as_ref().map(|shown| shown.snapshot.clone()) else { return };
    let rows = &snapshot.processes;
    if rows.is_empty() && !snapshot.selection.profile.samples.is_empty() {
        put(buffer, area, "This input does not say which processes its samples are of.", Style::new());
        return;
    }
    let figures = |cores: Option<f64>, share, pid: Option<u32>| {
        let [cores, pid] = [cores.map(cpu), pid.map(|pid| pid.to_string())].map(Option::unwrap_or_default);
        format!("{cores:>6} {:>7} {pid:>8}  ", percent(share, 1.0))
    };
    let heading = [
        if snapshot.cores.is_some() { "   CPU  Of all      PID  " } else { "        Of all      PID  " },
        "Process",
        "",
    ];
    let list = List { heading, length: rows.len() + 1, cursor: app.process_cursor(), has_focus: true };
    list.draw(app, Pane::ALL.len(), buffer, area, |row| match row.checked_sub(1).map(|row| &rows[row]) {
        Some(row) => Row {
            figures: figures(row.cores, row.share, row.key.pid),
            name: row.key.name.clone(),
            note: String::new(),
            target: Target::Process(Some(row.key.clone())),
        },
        None => Row {
            figures: figures(
                snapshot.cores.map(|_| rows.iter().filter_map(|row| row.cores).fold(0.0, |a, b| a + b)),
                1.0,
                None,
            ),
            name: "All processes".to_owned(),
            note: String::new(),
            target: Target::Process(None),
        },
    });
}

impl List<'_> {
    fn draw(&self, app: &mut App, number: usize, buffer: &mut Buffer, mut area: Rect, row: impl Fn(usize) -> Row) {
        let line = |buffer: &mut Buffer, area: Rect, [figures, name, note]: [&str; 3], style: Style| {
            buffer.set_style(area, style);
            let mut rest = put(buffer, area, figures, style);
            let room =
                rest.width.saturating_sub(if self.heading[2].is_empty() || area.width < 70 { 0 } else { MODULE_WIDTH });
            put(buffer, take_left(&mut rest, room), &shorten(name, room.into()), style);
            put_right(
                buffer,
                rest,
                &shorten(note, usize::from(rest.width).saturating_sub(1)),
                if style == Style::new() { FAINT } else { style },
            );
        };
        line(buffer, take_top(&mut area, 1), self.heading, HEADING);
        let (first, height) = (&mut app.layout.first_rows[number], usize::from(area.height));
        *first =
            self.cursor.map_or(0, |cursor| scrolled(*first, cursor, height, 1)).min(self.length.saturating_sub(height));
        for (area, number) in area.rows().zip(*first..self.length) {
            let Row { figures, name, note, target } = row(number);
            let style = match self.cursor == Some(number) {
                true if self.has_focus => CURSOR,
                true => STRONG,
                false => Style::new(),
            };
            line(buffer, area, [&figures, &name, &note], style);
            app.layout.targets.push((area, target));
        }
    }
}
