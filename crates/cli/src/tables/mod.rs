//! Tables for the terminal. Each is a string with ANSI styles, which the stream drops where they are unwanted.

mod calls;
mod changes;
mod grid;
mod inlining;
mod lengths;
mod listing;
mod load;
mod origins;
mod overview;
mod slow_calls;
mod waits;

use std::io::Write;
use std::os::fd::AsFd;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use prof_flame::report::Row;
use prof_flame::{Amount, Verdict, Weight};
use prof_model::{Profile, printable};

pub(crate) use calls::{neighbours, tree};
pub(crate) use changes::changes;
use grid::{Cell, Column, Grid};
pub(crate) use inlining::hidden_by_inlining;
pub(crate) use lengths::{Clock, length};
pub(crate) use listing::listing;
pub(crate) use load::{intervals, owners};
pub(crate) use origins::origins;
pub(crate) use overview::{NAMED_CALLERS, hottest, interpreted_rows, overview};
pub(crate) use slow_calls::{call_lengths, differences, slowest_calls};
pub(crate) use waits::{files, longest_waits, places, waiting};

const QUIET: Style = Style::new().dimmed();
const STRONG: Style = Style::new().bold();
const WARM: Style = AnsiColor::Yellow.on_default();
const BAR_WIDTH: usize = 16;
/// Prose is no wider than this, even in a pipe.
const WIDEST_PROSE: usize = 120;

/// The columns that a table on this stream may take: `COLUMNS`, the terminal's, or in a pipe any number.
pub(crate) fn width(stream: impl AsFd) -> usize {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let terminal = || rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_col.into());
    asked.or_else(terminal).filter(|&columns| columns > 0).unwrap_or(usize::MAX)
}

/// The lines of the screen that this stream goes to: `LINES`, or the terminal's.
pub(crate) fn height(stream: impl AsFd) -> Option<usize> {
    let asked = std::env::var("LINES").ok().and_then(|lines| lines.parse().ok());
    let terminal = || rustix::termios::tcgetwinsize(stream).ok().map(|size| size.ws_row.into());
    asked.or_else(terminal).filter(|&lines| lines > 0)
}

/// Writes to stdout, with a blank line between the parts that are not empty.
pub(crate) fn print(parts: &[String]) -> anyhow::Result<()> {
    let parts: Vec<&str> = parts.iter().map(String::as_str).filter(|part| !part.is_empty()).collect();
    writeln!(anstream::stdout().lock(), "{}", parts.join("\n\n")).context("cannot write to stdout")
}

/// What the weights in a table are parts of.
#[derive(Clone, Copy)]
pub(crate) struct Whole<'a> {
    pub total: f64,
    pub unit: &'a str,
}

impl<'a> Whole<'a> {
    pub(crate) fn of(profile: &'a Profile, weight: Weight) -> Self {
        Self { total: weight.total(profile), unit: weight.unit(profile) }
    }

    fn percent(self, weight: f64) -> Cell {
        Cell::new(format!("{:.1}%", 100.0 * weight / self.total), if weight > 0.0 { Style::new() } else { QUIET })
    }

    /// Without the unit, if the heading can say it.
    fn amount(self, weight: f64) -> Cell {
        let text = Amount(weight, if matches!(self.unit, "ns" | "B") { self.unit } else { "" }).to_string();
        Cell::new(text.trim_end(), QUIET)
    }

    fn amount_heading(self) -> &'a str {
        match self.unit {
            "ns" => "Time",
            "B" => "Size",
            "samples" => "Samples",
            event => event,
        }
    }

    /// Solid for `own`, and shaded from there to `total`.
    fn bar(self, own: f64, total: f64) -> Cell {
        self.bar_of(BAR_WIDTH, own, total)
    }

    fn bar_of(self, width: usize, own: f64, total: f64) -> Cell {
        let share = |weight: f64| if weight > 0.0 { (weight / self.total).min(1.0) } else { 0.0 };
        let eighths = |weight: f64| (share(weight) * (8 * width) as f64).round() as usize;
        let (own, total) = (eighths(own), eighths(total));
        let shaded = ((total + 4) / 8).saturating_sub((own + 4) / 8);
        // A partly filled cell before the shade would look like a hole.
        let solid = if shaded > 0 {
            "█".repeat((own + 4) / 8)
        } else {
            "█".repeat(own / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][own % 8]
        };
        Cell::new(format!("{:width$}", solid + &"░".repeat(shaded)), WARM)
    }
}

pub(crate) fn rows(rows: &[Row], heading: &str, whole: Whole<'_>, width: usize) -> String {
    let mut grid = Grid::new([
        Column::number("Self"),
        Column::number("Total"),
        Column::number(whole.amount_heading()).optional(),
        Column::text("").optional(),
        Column::text("Module").at_most(20).optional(),
        Column::number("Id"),
        Column::text(heading),
    ]);
    for row in rows {
        grid.push([
            whole.percent(row.own),
            whole.percent(row.total),
            whole.amount(row.own),
            whole.bar(row.own, row.total),
            Cell::new(row.module.as_deref().unwrap_or_default(), QUIET),
            Cell::plain(row.id.map(|id| id.to_string()).unwrap_or_default()),
            Cell::plain(row.command_line.as_ref().map_or_else(|| row.name.clone(), |line| titled(&row.name, line))),
        ]);
    }
    grid.fit(width)
}

/// A command line tends to start with its program's name.
fn titled(name: &str, command_line: &str) -> String {
    let starts_so = command_line.split(' ').next().is_some_and(|program| program.contains(name));
    if starts_so { command_line.to_owned() } else { format!("{name} ({command_line})") }
}

/// Shortens a list, and gives the line that says so.
pub(crate) fn limit<T>(rows: &mut Vec<T>, limit: Option<usize>, width: usize) -> String {
    match limit.filter(|&limit| limit > 0 && limit < rows.len()) {
        Some(limit) => {
            format!("\n{}", remark(&format!("{} more; -n 0 shows all.", rows.drain(limit..).len()), width))
        }
        None => String::new(),
    }
}

/// One quiet line for a healthy profile; else each problem too, with its fix.
pub(crate) fn verdict(verdict: &Verdict, width: usize) -> String {
    let mut paragraphs = vec![prose(&verdict.summary, ["", ""], QUIET, width)];
    paragraphs.extend(verdict.findings.iter().map(|finding| fault(&finding.problem, finding.fix.as_deref(), width)));
    paragraphs.join("\n")
}

pub(crate) fn fault(problem: &str, fix: Option<&str>, width: usize) -> String {
    let mut lines = fix.into_iter().flat_map(str::lines);
    let advice = lines.next().map(|advice| prose(advice, ["  ", "  "], Style::new(), width));
    // Only the terminal may wrap a command, or it could not be pasted.
    let commands = lines.map(|command| format!("  {STRONG}{}{STRONG:#}", printable(command)));
    [prose(problem, ["! ", "  "], WARM, width)].into_iter().chain(advice).chain(commands).collect::<Vec<_>>().join("\n")
}

pub(crate) fn heading(text: &str, width: usize) -> String {
    prose(text, ["", ""], STRONG, width)
}

pub(crate) fn remark(text: &str, width: usize) -> String {
    prose(text, ["", ""], QUIET, width)
}

fn prose(text: &str, [first, later]: [&str; 2], style: Style, width: usize) -> String {
    // A flag or a path that is broken in two cannot be copied.
    let options = textwrap::Options::new(width.min(WIDEST_PROSE)).word_splitter(textwrap::WordSplitter::NoHyphenation);
    let text = printable(text);
    let lines = textwrap::wrap(&text, options.break_words(false).initial_indent(first).subsequent_indent(later));
    lines.iter().map(|line| format!("{style}{line}{style:#}")).collect::<Vec<_>>().join("\n")
}
