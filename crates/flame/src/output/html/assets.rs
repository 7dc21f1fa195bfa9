//! The page's markup, styles and scripts, which are part of the binary.

use std::io::{self, Write};

macro_rules! embed {
    ($($file:literal),* $(,)?) => {
        &[$(include_str!(concat!("../../../viewer/page/", $file))),*]
    };
}

const HEAD: &str = include_str!("../../../viewer/page/head.html");
const BODY: &str = include_str!("../../../viewer/page/body.html");
const STYLES: &[&str] = embed!["style/theme.css", "style/layout.css", "style/controls.css", "style/panels.css"];

/// These become one module, so their top-level names must differ. `main.js` runs the rest, and comes last.
const SCRIPTS: &[&str] = embed![
    "data/nodes.js",
    "data/profile.js",
    "data/selection.js",
    "data/tally.js",
    "data/functions.js",
    "data/change.js",
    "data/trees.js",
    "data/chart.js",
    "data/search.js",
    "data/analysis.js",
    "ui/dom.js",
    "ui/format.js",
    "ui/names.js",
    "ui/palette.js",
    "ui/tooltip.js",
    "ui/header.js",
    "ui/filters.js",
    "ui/toolbar.js",
    "ui/time-plots.js",
    "ui/timeline.js",
    "ui/graph-layout.js",
    "ui/graph-paint.js",
    "ui/box-details.js",
    "ui/graph.js",
    "ui/graph-frame.js",
    "ui/function-rows.js",
    "ui/function-table.js",
    "ui/function-details.js",
    "ui/keys.js",
    "view.js",
    "main.js",
];

/// Everything before the data.
pub(super) fn write_start(output: &mut dyn Write) -> io::Result<()> {
    write!(output, "<!doctype html>\n<html lang=\"en\">\n{HEAD}<style>\n{}</style>\n{BODY}", STYLES.concat())
}

/// Everything after the data.
pub(super) fn write_end(output: &mut dyn Write) -> io::Result<()> {
    writeln!(output, r#"<script type="module">"#)?;
    for line in SCRIPTS.iter().flat_map(|script| script.lines()).filter(|line| !line.starts_with("import ")) {
        writeln!(output, "{line}")?;
    }
    writeln!(output, "</script>\n</html>")
}
