//! Lines cells up in columns, and fits them to a width.

use anstyle::Style;
use prof_flame::outline::{Elide, elide};
use prof_model::printable;
use unicode_width::UnicodeWidthStr;

use super::STRONG;

const GAP: &str = "  ";
/// Optional columns go until the last one, which holds the names, has this much room.
const ROOM_FOR_NAMES: usize = 28;

pub(super) struct Cell {
    text: String,
    style: Style,
}

impl Cell {
    pub(super) fn new(text: impl AsRef<str>, style: Style) -> Self {
        Self { text: printable(text.as_ref()).into_owned(), style }
    }

    pub(super) fn plain(text: impl AsRef<str>) -> Self {
        Self::new(text, Style::new())
    }
}

pub(super) struct Column {
    heading: Cell,
    is_number: bool,
    is_optional: bool,
    widest: usize,
}

impl Column {
    pub(super) fn text(heading: &str) -> Self {
        Self { heading: Cell::new(heading, STRONG), is_number: false, is_optional: false, widest: usize::MAX }
    }

    pub(super) fn number(heading: &str) -> Self {
        Self { is_number: true, ..Self::text(heading) }
    }

    /// It is left out where room is short, the leftmost first.
    pub(super) fn optional(self) -> Self {
        Self { is_optional: true, ..self }
    }

    pub(super) fn at_most(self, widest: usize) -> Self {
        Self { widest, ..self }
    }
}

pub(super) struct Grid<const N: usize> {
    columns: [Column; N],
    rows: Vec<[Cell; N]>,
}

impl<const N: usize> Grid<N> {
    pub(super) fn new(columns: [Column; N]) -> Self {
        Self { columns, rows: Vec::new() }
    }

    pub(super) fn push(&mut self, row: [Cell; N]) {
        self.rows.push(row);
    }

    /// A column of empty cells is left out, and a grid without rows is empty.
    pub(super) fn fit(&self, width: usize) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let widths = self.widths(width);
        let headings = self.columns.each_ref().map(|column| &column.heading);
        let line = |cells: [&Cell; N]| {
            let shown = (0..N).filter(|&index| widths[index] > 0).map(|index| {
                // The two ends of a name say the most.
                let (text, style) = (elide(&cells[index].text, widths[index], Elide::Middle), cells[index].style);
                let padding = " ".repeat(if index + 1 < N { widths[index].saturating_sub(text.width()) } else { 0 });
                match self.columns[index].is_number {
                    true => format!("{padding}{style}{text}{style:#}"),
                    false => format!("{style}{text}{style:#}{padding}"),
                }
            });
            shown.collect::<Vec<_>>().join(GAP)
        };
        let lines = std::iter::once(headings).chain(self.rows.iter().map(<[Cell; N]>::each_ref));
        lines.map(line).collect::<Vec<_>>().join("\n")
    }

    fn widths(&self, width: usize) -> [usize; N] {
        let mut widths: [usize; N] = std::array::from_fn(|index| {
            let column = &self.columns[index];
            let widest = self.rows.iter().map(|row| row[index].text.width()).max().unwrap_or(0);
            if widest == 0 { 0 } else { widest.max(column.heading.text.width()).min(column.widest) }
        });
        let room = |widths: &[usize; N]| {
            width
                .saturating_sub(widths[..N - 1].iter().filter(|&&width| width > 0).map(|width| width + GAP.len()).sum())
        };
        for index in (0..N).filter(|&index| self.columns[index].is_optional) {
            if room(&widths) < widths[N - 1].min(ROOM_FOR_NAMES) {
                widths[index] = 0;
            }
        }
        widths[N - 1] = widths[N - 1].min(room(&widths)).max(8);
        widths
    }
}
