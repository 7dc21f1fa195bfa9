//! Tables of who calls whom.

use prof_flame::report::{Branch, Neighbour};

use super::Whole;
use super::grid::{Cell, Column, Grid};

/// Past this many levels a tree's lines start at the left again, after their level.
const DEEPEST_INDENT: usize = 12;

/// The callers or the callees of a function that weighs `function`.
pub(crate) fn neighbours(list: &[Neighbour], heading: &str, function: f64, whole: Whole<'_>, width: usize) -> String {
    let part = Whole { total: function, ..whole };
    let mut grid = Grid::new([
        Column::number("Of it"),
        Column::number("Of all"),
        Column::number(whole.amount_heading()).optional(),
        Column::text("").optional(),
        Column::text(heading),
    ]);
    for Neighbour { name, weight, .. } in list {
        let bar = part.bar(*weight, *weight);
        grid.push([part.percent(*weight), whole.percent(*weight), whole.amount(*weight), bar, Cell::plain(name)]);
    }
    grid.fit(width)
}

pub(crate) fn tree(branches: &[Branch], whole: Whole<'_>, width: usize) -> String {
    let columns =
        [Column::number("Total"), Column::number("Self"), Column::text("").optional(), Column::text("Function")];
    let mut grid = Grid::new(columns);
    for (branch, indent) in branches.iter().zip(indents(branches)) {
        let (bar, name) = (whole.bar(branch.own, branch.total), Cell::plain(indent + &branch.name));
        grid.push([whole.percent(branch.total), whole.percent(branch.own), bar, name]);
    }
    grid.fit(width)
}

/// The lines before each name. An only child stands right under its parent, so a long chain of calls stays narrow.
fn indents(branches: &[Branch]) -> Vec<String> {
    let mut has_later_sibling = vec![false; branches.len()];
    let mut path: Vec<usize> = Vec::new();
    for (index, branch) in branches.iter().enumerate() {
        if let Some(&earlier) = path.get(branch.depth) {
            has_later_sibling[earlier] = true;
        }
        path.truncate(branch.depth);
        path.push(index);
    }
    // For each ancestor that has siblings: its depth, and the line that passes its descendants.
    let mut forks: Vec<(usize, &str)> = Vec::new();
    let mut previous_depth = None;
    let indent = |(branch, has_later): (&Branch, bool)| {
        let has_earlier = previous_depth.replace(branch.depth).is_some_and(|previous| previous >= branch.depth);
        forks.truncate(forks.partition_point(|&(depth, _)| depth < branch.depth));
        let skipped = forks.len() - forks.len() % DEEPEST_INDENT;
        let mut text = if skipped > 0 { format!("+{skipped} ") } else { String::new() };
        text.extend(forks[skipped..].iter().map(|&(_, line)| line));
        if has_earlier || has_later {
            text.push_str(if has_later { "├ " } else { "└ " });
            forks.push((branch.depth, if has_later { "│ " } else { "  " }));
        }
        text
    };
    branches.iter().zip(has_later_sibling).map(indent).collect()
}
