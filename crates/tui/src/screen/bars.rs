//! The rows of words around the body: what is shown, the tabs, and the keys.

use prof_flame::Amount;
use prof_flame::outline::shorten;
use prof_model::printable;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::Style;
use unicode_width::UnicodeWidthStr;

use super::theme::{CURSOR, FAINT, STRONG, Theme};
use super::{cpu, percent, put, put_right};
use crate::app::{App, Pane, Tab, Target};
use crate::data::{CallQuery, SECOND, Snapshot};

pub(super) fn title(app: &App, buffer: &mut Buffer, mut row: Rect) {
    let state = match (&app.ended, &app.paused) {
        _ if app.is_behind() && app.shown.is_some() => Some("Working…"),
        (Some(reason), _) => Some(reason.as_str()),
        (None, Some(_)) => Some("Paused"),
        (None, None) => None,
    };
    if let Some(state) = state {
        row = put_right(buffer, row, &format!(" {state} "), CURSOR);
        row = put_right(buffer, row, " ", Style::new());
    }
    let mut title = app.title.clone();
    if let Some(snapshot) = app.shown.as_ref().map(|shown| &shown.snapshot) {
        row = put_right(buffer, row, &format!("  {}", figures(app, snapshot)), Style::new());
        if let Some(process) = &snapshot.query.process {
            title = format!("Only {}{}", process.name, process.pid.map(|pid| format!(" ({pid})")).unwrap_or_default());
        }
        if let Some(CallQuery { function, lengths: Some(lengths) }) = &snapshot.query.calls {
            title = format!("Only {} in {}", super::calls::lengths(lengths), function.text);
        }
    }
    if put(buffer, row, &title, STRONG).width == 0 && title.width() > row.width.into() {
        put_right(buffer, row, "…", STRONG);
    }
}

fn figures(app: &App, snapshot: &Snapshot) -> String {
    let time = snapshot.time.as_ref().map(|time| {
        let length = duration(time.end - time.start);
        let is_moving = app.history.window.is_some() && app.paused.is_none() && app.ended.is_none();
        match &snapshot.timeline {
            _ if is_moving => format!("last {length}"),
            _ if snapshot.selection.profile.has_dates() => {
                format!("{length} from {}", app.host.time_of_day(time.start))
            }
            Some(timeline) if time.start > timeline.span.start => {
                format!("{length} from {}", duration(time.start - timeline.span.start))
            }
            _ => length,
        }
    });
    let mut amount = Amount(snapshot.outline.whole(), snapshot.unit()).to_string();
    if snapshot.unit() == "ns" {
        amount.push_str(if snapshot.selection.profile.is_wall_clock() { " in threads" } else { " sampled" });
    }
    let profile = &snapshot.selection.profile;
    let event = profile
        .event()
        .filter(|&event| event != snapshot.unit() && (snapshot.cores.is_none() || profile.has_several_events()));
    let parts = [
        time,
        event.map(|event| printable(event).into_owned()),
        Some(amount),
        snapshot.cores.map(|cores| format!("CPU {}", cpu(cores))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn duration(nanoseconds: u64) -> String {
    let grain = if nanoseconds >= SECOND { SECOND / 10 } else { 1 };
    Amount(((nanoseconds / grain + u64::from(nanoseconds % grain > grain / 2)) as f64) * grain as f64, "ns").to_string()
}

pub(super) fn tabs(app: &mut App, buffer: &mut Buffer, mut row: Rect) {
    let findings = app.shown.as_ref().map_or(0, |shown| shown.snapshot.selection.verdict.findings.len());
    for (tab, number) in app.tabs().into_iter().zip(1..) {
        let name = match tab {
            Tab::Graph if app.place.is_reversed => "Reversed".to_owned(),
            Tab::Verdict if findings > 0 => {
                format!("Verdict: {findings} warning{}", if findings == 1 { "" } else { "s" })
            }
            _ => format!("{tab:?}"),
        };
        let style = match tab {
            _ if tab == app.place.tab && app.page.is_none() => CURSOR.patch(STRONG),
            Tab::Verdict if findings > 0 => Theme { has_colors: app.has_colors }.warning(),
            _ => Style::new(),
        };
        let rest = put(buffer, row, &format!(" {number} {name} "), style);
        app.layout.targets.push((Rect { width: row.width - rest.width, ..row }, Target::Tab(tab)));
        row = rest;
    }
}

pub(super) fn footer(app: &App, buffer: &mut Buffer, mut row: Rect) {
    if let Some(message) = &app.message {
        put(buffer, row, message, STRONG);
        return;
    }
    if app.is_typing || !app.place.search.is_empty() {
        let found =
            app.shown.as_ref().filter(|_| !app.place.search.is_empty()).map(|shown| match shown.matches.weight {
                0.0 => "  no function matches".to_owned(),
                weight => format!("  in {} of all", percent(weight, shown.snapshot.outline.whole())),
            });
        let found = found.unwrap_or_else(|| "  text, or a /pattern/".to_owned());
        let room = usize::from(row.width).saturating_sub(found.len() + 10);
        row = put(buffer, row, &format!("Search: {}", shorten(&app.place.search, room)), STRONG);
        row = put(buffer, row, if app.is_typing { " " } else { "" }, CURSOR);
        row = put(buffer, row, &format!("{found}  "), Style::new());
    }
    let is_live = app.history.window.is_some() && app.ended.is_none();
    let pause = is_live.then_some(("Space", if app.paused.is_some() { "go on" } else { "pause" }));
    let event = (app.history.events().len() > 1).then_some(("e", "event"));
    let keys: &[(&str, &str)] = match (app.place.tab, app.place.pane) {
        _ if app.is_typing => &[("Enter", "keep"), ("Esc", "cancel")],
        _ if app.page.is_some() => &[("Esc", "back"), ("↑↓", "scroll")],
        (Tab::Graph, _) if !app.place.search.is_empty() => &[("n", "next"), ("Esc", "back")],
        (Tab::Graph, _) if app.place.selected.is_empty() => &[
            ("↓", "select"),
            ("End", "hottest"),
            ("/", "search"),
            ("r", "reverse"),
            ("s", "save"),
            ("[ ] - +", "time"),
        ],
        (Tab::Graph, _) => &[
            ("Enter", "zoom"),
            ("Esc", "back"),
            ("c", "callers"),
            ("a", "annotate"),
            ("/", "search"),
            ("r", "reverse"),
            ("s", "save"),
        ],
        (Tab::Functions, Pane::Functions) => {
            &[("a", "annotate"), ("→", "callers"), ("Enter", "in graph"), ("/", "search"), ("o", "sort")]
        }
        (Tab::Functions, _) => &[("Enter", "go to it"), ("←→", "other list"), ("Esc", "back"), ("a", "annotate")],
        (Tab::Processes, _) => &[("Enter", "show only this"), ("Esc", "back"), ("[ ] - +", "time")],
        (Tab::Calls, _) => &[("↑↓", "shortest"), ("←→", "longest"), ("Enter", "their graph"), ("Esc", "back")],
        (Tab::Verdict | Tab::Output, _) => &[("↑↓", "scroll"), ("Tab", "next")],
    };
    let has_calls = app.history.whole.as_ref().is_some_and(|whole| whole.profile.is_wall_clock());
    let calls = (has_calls && app.page.is_none() && app.current().is_some()).then_some(("d", "durations"));
    let always = [("?", "keys"), ("q", "quit")].into_iter().chain(event).chain(pause).chain(calls);
    let always = always.filter(|_| !app.is_typing);
    for (key, meaning) in always.chain(keys.iter().copied()) {
        if key.width() + meaning.width() < row.width.into() {
            row = put(buffer, row, key, STRONG);
            row = put(buffer, row, &format!(" {meaning}  "), FAINT);
        }
    }
}
