//! The page's markup, styles and scripts, which are part of the binary.

use std::io::{self, Write};

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::{Map, json};

macro_rules! embed {
    ($($file:literal),* $(,)?) => {
        &[$(($file, include_str!(concat!("../../../viewer/page/", $file)))),*]
    };
}

/// A path in `viewer/page`, and its text.
type File = (&'static str, &'static str);

/// What would change or end a `data:` URL, or the `<script>` around it.
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b'#').add(b'<');

const HEAD: &str = include_str!("../../../viewer/page/head.html");
const BODY: &str = include_str!("../../../viewer/page/body.html");
const STYLES: &[File] = embed!["style/theme.css", "style/layout.css", "style/controls.css", "style/panels.css"];

const MODULES: &[File] = embed![
    "data/nodes.js",
    "data/profile.js",
    "data/selection.js",
    "data/tally.js",
    "data/functions.js",
    "data/change.js",
    "data/trees.js",
    "data/chart.js",
    "data/search.js",
    "data/paths.js",
    "data/moments.js",
    "data/evidence.js",
    "data/calls.js",
    "data/analysis.js",
    "ui/dom.js",
    "ui/format.js",
    "ui/names.js",
    "ui/palette.js",
    "ui/tooltip.js",
    "ui/header.js",
    "ui/event-menu.js",
    "ui/filters.js",
    "ui/toolbar.js",
    "ui/time-plots.js",
    "ui/call-histogram.js",
    "ui/timeline.js",
    "ui/graph-layout.js",
    "ui/graph-paint.js",
    "ui/box-details.js",
    "ui/graph.js",
    "ui/breadcrumb.js",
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
    let styles: String = STYLES.iter().map(|&(_, text)| text).collect();
    write!(output, "<!doctype html>\n<html lang=\"en\">\n{HEAD}<style>\n{styles}</style>\n{BODY}")
}

/// Everything after the data. An import map holds the modules, so that one file has them all and needs no bundler.
pub(super) fn write_end(output: &mut dyn Write) -> io::Result<()> {
    let entry = |&(path, text): &File| {
        // The browser's tools and error messages then show the path, not the whole URL.
        let source = format!("{text}//# sourceURL={path}");
        let url = format!("data:text/javascript;charset=utf-8,{}", utf8_percent_encode(&source, ESCAPED));
        (format!("#page/{path}"), url.into())
    };
    let imports: Map<_, _> = MODULES.iter().map(entry).collect();
    writeln!(output, r#"<script type="importmap">{}</script>"#, json!({ "imports": imports }))?;
    writeln!(output, "<script type=\"module\">import \"#page/main.js\";</script>\n</html>")
}
