//! The whole name and the figures of what the cursor is on.

use prof_flame::Amount;
use prof_flame::outline::Entry;
use prof_model::FrameKind;
use ratatui_core::style::Style;
use unicode_width::UnicodeWidthStr;

use super::percent;
use super::text::wrap;
use super::theme::STRONG;
use crate::app::{App, Pane, Tab};

/// Of a function's total. One that does little but call others has no hot line.
const LEAST_HOT: f64 = 0.02;
const CUT: &str = "… (i shows it all)";

/// At least three rows and at most `most`, of which the figures take what they need.
pub(super) fn lines(app: &mut App, width: u16, most: u16) -> Vec<(String, Style)> {
    let name = app.current().map(|name| name.text.to_string());
    let name = name.unwrap_or_else(|| if app.place.tab == Tab::Graph { "all" } else { "" }.to_owned());
    let facts = if app.place.tab == Tab::Graph { of_box(app) } else { of_function(app) };
    let facts = match facts {
        None if !name.is_empty() => vec!["No samples in this selection".to_owned()],
        facts => facts.unwrap_or_default(),
    };
    let mut figures: Vec<String> = Vec::new();
    for fact in facts {
        match figures.last_mut() {
            Some(line) if line.width() + fact.width() + 3 <= width.into() => *line += &format!(" · {fact}"),
            _ => figures.push(fact),
        }
    }
    figures.resize(figures.len().max(2), String::new());
    let (mut name, room) = (wrap(&name, width), usize::from(most).saturating_sub(figures.len()).max(1));
    if name.len() > room {
        name.truncate(room);
        name[room - 1] = wrap(&name[room - 1], width - CUT.width() as u16).swap_remove(0) + CUT;
    }
    let name = name.into_iter().map(|line| (line, STRONG));
    name.chain(figures.into_iter().map(|line| (line, Style::new()))).collect()
}

fn of_box(app: &mut App) -> Option<Vec<String>> {
    let shown = app.shown.as_mut()?;
    let id =
        Some(shown.boxes.find(&app.place.selected)).filter(|&id| shown.boxes[id].depth == app.place.selected.len())?;
    let (own, whole) = (shown.boxes.own_weight(id), shown.snapshot.outline.whole());
    let ([weight, waiting], entry) = (shown.boxes[id].weights, shown.boxes.entry(id));
    let mut facts =
        vec![format!("{} of all", percent(weight, whole)), Amount(weight, shown.snapshot.unit()).to_string()];
    facts.extend((!app.place.is_reversed && !entry.name.is_heading).then(|| format!("self {}", percent(own, whole))));
    facts.extend((waiting > 0.0).then(|| format!("{} of it waiting", percent(waiting, weight))));
    facts.extend((entry.name.is_heading && !app.place.selected.is_empty()).then(|| "a thread".to_owned()));
    facts.extend(origin(entry, whole, if weight < entry.total { ", in all its boxes," } else { "" }));
    Some(facts)
}

fn of_function(app: &mut App) -> Option<Vec<String>> {
    let (pane, rows) = (app.place.pane, app.rows(app.place.pane));
    let calls = app.cursor(pane, &rows).map(|row| rows[row].1).filter(|_| pane != Pane::Functions);
    let snapshot = &app.shown.as_ref()?.snapshot;
    let (outline, whole) = (&snapshot.outline, snapshot.outline.whole());
    let entry = Some(&outline.entries[outline.find(&app.current()?)? as usize]).filter(|entry| entry.total > 0.0)?;
    let figure = |what, weight| format!("{what} {} ({})", percent(weight, whole), Amount(weight, snapshot.unit()));
    let facts = calls.map(|weight| figure("these calls", weight)).into_iter();
    Some(
        facts
            .chain([figure("self", entry.own), figure("total", entry.total)])
            .chain(origin(entry, whole, ""))
            .collect(),
    )
}

fn origin(entry: &Entry, whole: f64, scope: &str) -> impl Iterator<Item = String> {
    let module = entry.module.as_ref().map(|module| match entry.kind {
        FrameKind::Inlined => format!("inlined in {module}"),
        _ => format!("in {module}"),
    });
    let line =
        entry.hottest_line.as_ref().filter(|line| line.2 >= LEAST_HOT * entry.total).map(|(file, line, weight)| {
            format!(
                "hottest line{scope} {}:{line} ({} of all)",
                file.rsplit('/').next().unwrap_or(file),
                percent(*weight, whole)
            )
        });
    module.into_iter().chain(line)
}
