//! Writes the markup.

use prof_model::FrameKind;
use std::borrow::Cow;
use std::fmt::{self, Write as _};
use std::io::{self, Write};

use super::Options;
use super::layout::{Cell, Layout};
use super::notes::{self, Notes};
use super::paint::Painter;
use super::text::Xml;
use crate::Verdict;
use crate::analysis::tree::Label;
use crate::decimal::{Decimal, Exact};
use crate::output::short_name::shorten;

const STYLE: &str = include_str!("../../../viewer/svg/graph.css");
const SCRIPT: &str = include_str!("../../../viewer/svg/graph.js");

pub(super) const MARGIN: f64 = 12.0;
const SUBTITLE_HEIGHT: f64 = 18.0;
const DEFAULT_WIDTH: u32 = 1200;
/// Between a box's edge and its text.
const PADDING: f64 = 3.0;
/// A character's width over the font's size: exact for monospace fonts, and generous for most others.
const CHARACTER_WIDTH: f64 = 0.602;
/// A narrower box has no outline, which would cover it.
const THIN: f64 = 3.0;

pub(super) fn graph_width(options: &Options) -> f64 {
    (f64::from(options.width.unwrap_or(DEFAULT_WIDTH)) - 2.0 * MARGIN).max(1.0)
}

pub(super) fn write<const N: usize>(
    output: &mut dyn Write,
    layout: &Layout<'_, N>,
    painter: &mut dyn Painter<N>,
    verdict: &Verdict,
    options: &Options,
) -> io::Result<()> {
    let legend = if layout.cells.is_empty() { Vec::new() } else { painter.legend() };
    let caption = caption(layout, painter.width_meaning(), options);
    let notes = Notes::new(&legend, &caption, verdict, graph_width(options)).map_err(io::Error::other)?;
    let rows = layout.cells.iter().map(|cell| cell.depth + 1).max().unwrap_or(0);
    let header_height = 44.0 + SUBTITLE_HEIGHT * subtitle(options).count() as f64;
    let graph_height = rows as f64 * f64::from(options.row_height);
    // The notes stay beside the root, since that is where a tall graph is read from.
    let (graph_top, notes_top) = match options.inverted {
        true => (header_height + notes.height + 6.0, header_height - 8.0),
        false => (header_height, header_height + graph_height + 4.0),
    };
    let default_title = match (layout.timed, options.inverted) {
        (true, _) => "Flame Chart",
        (false, true) => "Icicle Graph",
        (false, false) => "Flame Graph",
    };
    write_header(output, default_title, header_height + graph_height + notes.height + 16.0, options)?;
    writeln!(output, "<g transform=\"translate(0 {notes_top})\">\n{}</g>", notes.markup)?;
    write_frames_tag(output, layout.pruned, options)?;
    let scale = graph_width(options) / layout.whole();
    // Formatting makes many small writes, which are cheaper to a string than through `dyn Write`.
    let (mut markup, mut details, mut last) = (String::new(), String::new(), None);
    for cell in &layout.cells {
        // Most boxes stand on one that has the same figures.
        if last.replace(cell).is_none_or(|last| !painter.has_same_details(last, cell)) {
            details = Xml(&painter.details(cell)).to_string();
        }
        let row = if options.inverted { cell.depth } else { rows - 1 - cell.depth };
        let top = graph_top + row as f64 * f64::from(options.row_height);
        markup.clear();
        write_box(&mut markup, &layout.labels[cell.label], cell, (painter, &details), (scale, top), options)
            .map_err(io::Error::other)?;
        output.write_all(markup.as_bytes())?;
    }
    writeln!(output, "</g>\n<script><![CDATA[\n{SCRIPT}]]></script>\n</svg>")
}

fn caption<const N: usize>(layout: &Layout<'_, N>, width_meaning: &str, options: &Options) -> String {
    let axis = match layout.timed {
        true => "The x axis is time: each thread's samples are in the order taken.",
        false => "The x axis is not time: siblings are in alphabetical order.",
    };
    let callers = if options.reverse == options.inverted { "below" } else { "above" };
    format!("{axis} Width is {width_meaning}; callers are {callers}.")
}

fn subtitle(options: &Options) -> impl Iterator<Item = Cow<'_, str>> {
    options.subtitle.iter().flat_map(|text| notes::wrap(text, graph_width(options)))
}

fn write_header(output: &mut dyn Write, default_title: &str, height: f64, options: &Options) -> io::Result<()> {
    let (width, background) = (options.width.unwrap_or(DEFAULT_WIDTH), options.background);
    let theme = if background.is_dark() { "dark" } else { "light" };
    writeln!(output, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    write!(output, r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" "#)?;
    writeln!(output, r#"viewBox="0 0 {width} {height}" class="prof {theme}" style="background:{background}">"#)?;
    if let Some(notes) = &options.notes {
        writeln!(output, "<desc>{}</desc>", Xml(notes))?;
    }
    writeln!(output, "<style>\n{STYLE}</style>")?;
    writeln!(output, r#"<rect width="100%" height="100%" fill="{background}"/>"#)?;
    let title = options.title.as_deref().unwrap_or(default_title);
    writeln!(output, r#"<text id="title" x="{MARGIN}" y="29">{}</text>"#, Xml(title))?;
    for (index, line) in subtitle(options).enumerate() {
        let y = 49.0 + SUBTITLE_HEIGHT * index as f64;
        writeln!(output, r#"<text class="subtitle quiet" x="{MARGIN}" y="{y}">{}</text>"#, Xml(&line))?;
    }
    Ok(())
}

/// Its data is what the script needs to lay the boxes out again.
fn write_frames_tag(output: &mut dyn Write, pruned: bool, options: &Options) -> io::Result<()> {
    let Options { font, font_size, background, name_type, inverted, by_self, .. } = options;
    write!(output, r#"<g id="frames" font-family="{}" font-size="{font_size}" stroke="{background}""#, Xml(font))?;
    write!(output, r#" data-margin="{MARGIN}" data-padding="{PADDING}" data-thin="{THIN}""#)?;
    write!(output, r#" data-character="{:.3}" data-baseline="{:.1}""#, CHARACTER_WIDTH * font_size, baseline(options))?;
    if options.width.is_none() {
        write!(output, r#" data-narrowest="{}""#, notes::WIDEST)?;
    }
    write!(output, r#" data-name-type="{}" data-pruned="{pruned}""#, Xml(name_type))?;
    writeln!(output, r#" data-inverted="{inverted}" data-by-self="{by_self}">"#)
}

/// From a box's top to the line that its text stands on.
fn baseline(options: &Options) -> f64 {
    (f64::from(options.row_height) - 1.0) / 2.0 + 0.35 * options.font_size
}

fn write_box<const N: usize>(
    output: &mut String,
    label: &Label<'_>,
    cell: &Cell<N>,
    (painter, details): (&mut dyn Painter<N>, &str),
    (scale, top): (f64, f64),
    options: &Options,
) -> fmt::Result {
    let (left, width) = (MARGIN + cell.start * scale, cell.width * scale);
    let name_length = if label.name.is_ascii() { label.name.len() } else { label.name.encode_utf16().count() };
    write!(output, r#"<g data-box="{} {} {} {name_length}""#, cell.depth, Exact(cell.start), Exact(cell.width))?;
    if let Some(fill) = painter.other_fill(cell) {
        write!(output, r#" data-fill="{fill}""#)?;
    }
    if label.kind == FrameKind::Heading {
        output.push_str(r#" data-heading="""#);
    }
    output.push_str(if width < THIN { r#" class="thin">"# } else { ">" });
    write!(output, "<title>{} ({})</title>", Xml(&label.name), details)?;
    let (height, fill) = (options.row_height.saturating_sub(1).max(1), painter.fill(label, cell));
    push_numbers(
        output,
        [(r#"<rect x=""#, left), (r#"" y=""#, top), (r#"" width=""#, width), (r#"" height=""#, height.into())],
    );
    write!(output, r#"" fill="{fill}"/>"#)?;
    let text = shorten(&label.name, ((width - 2.0 * PADDING) / (CHARACTER_WIDTH * options.font_size)) as usize);
    if !text.is_empty() {
        push_numbers(output, [(r#"<text x=""#, left + PADDING), (r#"" y=""#, top + baseline(options))]);
        write!(output, r#"">{}</text>"#, Xml(&text))?;
    }
    output.write_str("</g>\n")
}

/// Each after its markup.
fn push_numbers<const N: usize>(output: &mut String, numbers: [(&str, f64); N]) {
    for (markup, number) in numbers {
        output.push_str(markup);
        Decimal(number).push_to(output);
    }
}
