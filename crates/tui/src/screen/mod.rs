//! Draws an app. Each part notes where it can be clicked.

mod bars;
mod calls;
mod details;
mod graph;
mod lists;
mod strip;
mod text;
mod theme;

use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::Style;
use unicode_width::UnicodeWidthStr;

use crate::app::{App, Tab};

const SMALLEST: (u16, u16) = (40, 10);
/// From this height on, the strip has more rows.
const TALL: u16 = 40;

pub(crate) fn draw(app: &mut App, buffer: &mut Buffer) {
    let mut rest = buffer.area;
    app.layout.targets.clear();
    if rest.width < SMALLEST.0 || rest.height < SMALLEST.1 {
        put(buffer, rest, &format!("Too small: prof needs {} by {}", SMALLEST.0, SMALLEST.1), Style::new());
        return;
    }
    let height = rest.height;
    bars::title(app, buffer, take_top(&mut rest, 1));
    let has_times = app.history.window.is_some() || app.history.span().is_some();
    if has_times {
        strip::draw(app, buffer, take_top(&mut rest, if height >= TALL { 3 } else { 1 }));
    }
    bars::tabs(app, buffer, take_top(&mut rest, 1));
    let footer = take_bottom(&mut rest, 1);
    if app.page.is_none() && matches!(app.place.tab, Tab::Graph | Tab::Functions) && app.shown.is_some() {
        let lines = details::lines(app, rest.width, height / 3);
        let area = take_bottom(&mut rest, lines.len() as u16);
        area.rows().zip(lines).for_each(|(row, (text, style))| _ = put(buffer, row, &text, style));
    }
    app.layout.body = rest;
    match (app.place.tab, &app.shown) {
        _ if app.page.is_some() => text::page(app, buffer, rest),
        (Tab::Output, _) => text::output(app, buffer, rest),
        (_, None) => {
            _ = put(buffer, rest, if app.history.window.is_some() { "Sampling…" } else { "Adding up…" }, theme::FAINT)
        }
        (Tab::Verdict, _) => text::verdict(app, buffer, rest),
        (Tab::Calls, _) => calls::draw(app, buffer, rest),
        (_, Some(shown)) if shown.snapshot.selection.profile.samples.is_empty() && app.place.tab != Tab::Processes => {
            text::verdict(app, buffer, rest);
        }
        (Tab::Graph, _) => graph::draw(app, buffer, rest),
        (Tab::Functions, _) => lists::functions(app, buffer, rest),
        (Tab::Processes, _) => lists::processes(app, buffer, rest),
    }
    bars::footer(app, buffer, footer);
}

/// Writes what fits into the first row of `area`, and returns what is left of that row.
fn put(buffer: &mut Buffer, area: Rect, text: &str, style: Style) -> Rect {
    if area.is_empty() {
        return area;
    }
    let (x, _) = buffer.set_stringn(area.x, area.y, text, area.width.into(), style);
    Rect { x, width: area.right() - x, height: 1, ..area }
}

/// The same, at the right end.
fn put_right(buffer: &mut Buffer, area: Rect, text: &str, style: Style) -> Rect {
    let width = text.width().min(area.width.into()) as u16;
    put(buffer, Rect { x: area.right() - width, width, ..area }, text, style);
    Rect { width: area.width - width, height: 1, ..area }
}

fn take_top(rest: &mut Rect, rows: u16) -> Rect {
    let taken = Rect { height: rows.min(rest.height), ..*rest };
    (rest.y, rest.height) = (taken.bottom(), rest.height - taken.height);
    taken
}

fn take_bottom(rest: &mut Rect, rows: u16) -> Rect {
    let height = rows.min(rest.height);
    rest.height -= height;
    Rect { y: rest.bottom(), height, ..*rest }
}

fn take_left(rest: &mut Rect, columns: u16) -> Rect {
    let taken = Rect { width: columns.min(rest.width), ..*rest };
    (rest.x, rest.width) = (taken.right(), rest.width - taken.width);
    taken
}

/// Only nothing shows as 0.0%.
fn percent(part: f64, whole: f64) -> String {
    match 100.0 * part / whole {
        share if share >= 0.05 => format!("{share:.1}%"),
        share if share > 0.0 => "<0.1%".to_owned(),
        _ => "0.0%".to_owned(),
    }
}

/// As `top` gives it, where 100% is one core.
fn cpu(cores: f64) -> String {
    if cores < 0.0995 { format!("{:.1}%", 100.0 * cores) } else { format!("{:.0}%", 100.0 * cores) }
}

/// The least change to the first row shown that keeps the cursor, and a margin around it, in view.
fn scrolled(first: usize, cursor: usize, height: usize, margin: usize) -> usize {
    let margin = margin.min(height.saturating_sub(1) / 2);
    first.max((cursor + margin + 1).saturating_sub(height)).min(cursor.saturating_sub(margin))
}
