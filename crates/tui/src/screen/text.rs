//! Text that scrolls: a page, the verdict, and a command's output.

use prof_model::printable;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::Style;
use textwrap::{Options, WordSplitter};

use super::theme::{CURSOR, FAINT, HEADING, STRONG};
use super::{put, put_right, take_top};
use crate::app::App;

type Line = (String, Style);

/// At least one line.
pub(super) fn wrap(text: &str, width: u16) -> Vec<String> {
    let options = Options::new(width.into()).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(String::from).collect()
}

fn plain(line: &str) -> String {
    printable(&line.replace('\t', "    ")).into_owned()
}

fn paragraph(text: &str, width: u16, style: Style) -> impl Iterator<Item = Line> + use<> {
    wrap(&plain(text), width).into_iter().map(move |line| (line, style))
}

pub(super) fn page(app: &mut App, buffer: &mut Buffer, mut area: Rect) {
    let Some(page) = &app.page else { return };
    put(buffer, take_top(&mut area, 1), &prof_flame::outline::shorten(&page.title, area.width.into()), HEADING);
    let lines = page.text.lines().flat_map(|line| match page.wraps {
        true => paragraph(line, area.width, Style::new()).collect(),
        false => vec![(plain(line), Style::new())],
    });
    scroll(&lines.collect::<Vec<_>>(), app, buffer, area);
}

pub(super) fn verdict(app: &mut App, buffer: &mut Buffer, area: Rect) {
    let Some(verdict) = app.shown.as_ref().map(|shown| &shown.snapshot.selection.verdict) else { return };
    let mut lines: Vec<Line> = paragraph(&verdict.summary, area.width, Style::new()).collect();
    for finding in &verdict.findings {
        lines.push(Line::default());
        lines.extend(paragraph(&finding.problem, area.width, STRONG));
        lines.extend(
            finding.fix.iter().flat_map(|fix| fix.lines()).flat_map(|fix| paragraph(fix, area.width, Style::new())),
        );
    }
    scroll(&lines, app, buffer, area);
}

pub(super) fn output(app: &mut App, buffer: &mut Buffer, area: Rect) {
    // A progress bar starts its line again and again.
    let last_version = |line: &str| plain(line.rsplit('\r').next().unwrap_or(line));
    let mut lines: Vec<Line> = app.host.output().lines().map(|line| (last_version(line), Style::new())).collect();
    lines.extend(lines.is_empty().then(|| ("The command has printed nothing.".to_owned(), FAINT)));
    if app.layout.first_line >= app.layout.max_first_line {
        app.layout.first_line = usize::MAX;
    }
    scroll(&lines, app, buffer, area);
}

fn scroll(lines: &[Line], app: &mut App, buffer: &mut Buffer, area: Rect) {
    app.layout.max_first_line = lines.len().saturating_sub(area.height.into());
    let first = app.layout.first_line.min(app.layout.max_first_line);
    area.rows().zip(&lines[first..]).for_each(|(row, (text, style))| _ = put(buffer, row, text, *style));
    if let Some(row) = area.rows().next_back().filter(|_| first < app.layout.max_first_line) {
        put_right(buffer, row, " more ↓ ", CURSOR);
    }
}
