//! The lines beside the root: the legend, how to read the graph, and how far to trust it.

use std::borrow::Cow;
use std::fmt::{self, Write};

use super::color::Color;
use super::document::MARGIN;
use super::text::Xml;
use crate::Verdict;

const LINE_HEIGHT: f64 = 18.0;
/// Of the average character of the notes' font.
const CHARACTER_WIDTH: f64 = 6.4;
/// Prose is wrapped at this width at most, and in a narrower window the script shrinks the whole.
pub(super) const WIDEST: f64 = 760.0;

/// Breaks prose into lines that fit a graph of this width, however the script resizes it.
pub(super) fn wrap(text: &str, width: f64) -> Vec<Cow<'_, str>> {
    let columns = textwrap::Options::new((width.min(WIDEST - 2.0 * MARGIN) / CHARACTER_WIDTH) as usize);
    // A flag that is broken at a hyphen cannot be copied.
    textwrap::wrap(text, columns.word_splitter(textwrap::WordSplitter::NoHyphenation))
}

/// Markup whose top is at 0.
#[derive(Default)]
pub(super) struct Notes {
    pub markup: String,
    pub height: f64,
}

impl Notes {
    pub(super) fn new(
        legend: &[(String, Color)],
        caption: &str,
        verdict: &Verdict,
        width: f64,
    ) -> Result<Self, fmt::Error> {
        let mut notes = Self::default();
        notes.legend(legend, width)?;
        notes.markup.push_str("<g id=\"caption\" class=\"quiet\">\n");
        notes.paragraph(caption, width)?;
        notes.markup.push_str("</g>\n<g id=\"verdict\" class=\"quiet\">\n");
        notes.paragraph(&verdict.summary, width)?;
        for finding in &verdict.findings {
            notes.markup.push_str("<g class=\"finding\">\n");
            notes.paragraph(&format!("⚠ {} {}", finding.problem, finding.fix.as_deref().unwrap_or_default()), width)?;
            notes.markup.push_str("</g>\n");
        }
        notes.markup.push_str("</g>\n");
        Ok(notes)
    }

    fn legend(&mut self, entries: &[(String, Color)], width: f64) -> fmt::Result {
        if entries.is_empty() {
            return Ok(());
        }
        self.markup.push_str("<g id=\"legend\">\n");
        let mut x = f64::INFINITY;
        for (meaning, color) in entries {
            let needed = 44.0 + (CHARACTER_WIDTH * meaning.len() as f64).round();
            if x + needed > width {
                (x, self.height) = (MARGIN, self.height + LINE_HEIGHT);
            }
            let (top, left, base) = (self.height - 10.0, x + 17.0, self.height);
            write!(self.markup, r#"<circle cx="{}" cy="{}" r="6" fill="{color}"/>"#, x + 6.0, top + 6.0)?;
            writeln!(self.markup, r#"<text x="{left}" y="{base}">{}</text>"#, Xml(meaning))?;
            x += needed;
        }
        self.height += 4.0;
        self.markup.write_str("</g>\n")
    }

    fn paragraph(&mut self, text: &str, width: f64) -> fmt::Result {
        for line in wrap(text, width) {
            self.height += LINE_HEIGHT;
            writeln!(self.markup, r#"<text x="{MARGIN}" y="{}">{}</text>"#, self.height, Xml(&line))?;
        }
        Ok(())
    }
}
