//! The file in which `--cp` keeps colours, as `flamegraph.pl` does: one `name->rgb(r,g,b)` a line.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Context;
use prof_flame::svg::Color;

use crate::output::{self, Readers};

const PATH: &str = "palette.map";

pub(super) fn read() -> anyhow::Result<BTreeMap<String, Color>> {
    let text = match std::fs::read_to_string(PATH) {
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        text => text.with_context(|| format!("cannot read {PATH}"))?,
    };
    let entry = |line: &str| {
        let (name, color) = line.rsplit_once("->")?;
        Some((name.to_owned(), Color::parse(color.trim())?))
    };
    (text.trim_start_matches('\u{feff}').lines().zip(1..))
        .filter(|(line, _)| !line.trim().is_empty() && (!line.starts_with('#') || entry(line).is_some()))
        .map(|(line, number)| entry(line).with_context(|| format!("line {number} of {PATH} is not NAME->rgb(R,G,B)")))
        .collect()
}

pub(super) fn write(colors: &BTreeMap<String, Color>) -> anyhow::Result<()> {
    output::to_file(Path::new(PATH), Readers::Anyone, |output| {
        colors.iter().try_for_each(|(name, Color([r, g, b]))| writeln!(output, "{name}->rgb({r},{g},{b})"))
    })
}
