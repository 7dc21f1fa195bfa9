//! The lines or instructions of an annotated function.

use anstyle::Style;
use prof_annotate::{Row, RowKind};
use prof_flame::outline::{Elide, elide};

use super::{QUIET, STRONG, WARM};

/// A row with this much of the function stands out.
const HOT_PERCENT: f64 = 5.0;

/// `places` heads the column of line numbers or addresses.
pub(crate) fn listing(rows: &[Row], total: f64, places: &str, width: usize) -> String {
    let is_outermost = |row: &Row| row.depth == 0;
    let place_width =
        rows.iter().filter(|row| is_outermost(row)).map(|row| row.place.len()).fold(places.len(), usize::max);
    let percent = |weight: f64| if weight > 0.0 { format!("{:.1}%", 100.0 * weight / total) } else { String::new() };
    let line = |own: &str, all: &str, place: &str, text: &str, style: Style| {
        let line = format!("{own:>6}  {all:>6}  {place:>place_width$}  {text}");
        format!("{style}{}{style:#}", elide(line.trim_end(), width, Elide::End))
    };
    let mut lines = vec![line("Self", "Total", places, "", STRONG)];
    for (index, row) in rows.iter().enumerate() {
        let (own, all) = (percent(row.weights.own), percent(row.weights.total));
        let style = match row.kind {
            RowKind::Heading => STRONG,
            RowKind::Inlined | RowKind::Origin | RowKind::Skipped => QUIET,
            _ if 100.0 * row.weights.total >= HOT_PERCENT * total => WARM,
            _ => Style::new(),
        };
        let rails = "│ ".repeat(row.depth.saturating_sub(1));
        let (place, text) = match row.kind {
            RowKind::Skipped => ("…", String::new()),
            RowKind::Inlined => ("", format!("{rails}┌ {}", row.text)),
            RowKind::Origin => ("", format!("{}{}", "  ".repeat(row.depth), row.text)),
            RowKind::Instruction => (row.place.as_str(), format!("    {}", row.text)),
            _ if is_outermost(row) => (row.place.as_str(), row.text.clone()),
            _ => ("", format!("{rails}│ {}  {}", row.place, row.text)),
        };
        lines.extend((row.kind == RowKind::Heading && index > 0).then(String::new));
        lines.push(line(&own, &all, place, &text, style));
    }
    lines.join("\n")
}
