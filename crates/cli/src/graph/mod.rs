//! Writes a flame graph to a file, as SVG or as HTML by the file's name.

mod flags;
mod palette_map;

use std::path::Path;

use prof_flame::size::View;
use prof_flame::svg::{self, Colors, Graph, Options};
use prof_flame::{Verdict, Weight, html};
use prof_model::Profile;

use crate::input::afford;
use crate::output::{self, Readers};
use crate::{advice, caption, messages};
pub(crate) use flags::GraphArgs;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Svg,
    Html,
}

fn format_by_extension(path: &Path) -> Option<Format> {
    match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
        Some("svg") => Some(Format::Svg),
        Some("html" | "htm") => Some(Format::Html),
        _ => None,
    }
}

pub(crate) fn has_graph_extension(path: &Path) -> bool {
    format_by_extension(path).is_some()
}

fn format(path: &Path) -> anyhow::Result<Format> {
    match format_by_extension(path) {
        Some(format) => Ok(format),
        _ if output::is_stream(path) => Ok(Format::Svg),
        _ => Err(messages::wrong_usage(format!("the graph's name, {}, must end in .svg or .html", path.display()))),
    }
}

/// Refuses, as wrong usage, a name that says neither SVG nor HTML.
pub(crate) fn check_name(path: &Path) -> anyhow::Result<()> {
    format(path).map(drop)
}

/// The page has a use for each sample's time and for every event, and has a table of functions.
pub(crate) fn is_page(path: &Path) -> bool {
    format(path).is_ok_and(|format| format == Format::Html)
}

/// Draws with the default options.
pub(crate) fn write_default(path: &Path, profile: &Profile, verdict: &Verdict) -> anyhow::Result<()> {
    write_weighted(path, profile, Weight::default_for(profile), verdict)
}

pub(crate) fn write_weighted(path: &Path, profile: &Profile, weight: Weight, verdict: &Verdict) -> anyhow::Result<()> {
    let graph = Graph { profile, baseline: None, weight, verdict };
    let options = Options { subtitle: Some(caption::of(profile, graph.weight, None)), ..Options::default() };
    write(path, &graph, &options, &mut Colors::default())
}

fn write(path: &Path, graph: &Graph<'_>, options: &Options, colors: &mut Colors) -> anyhow::Result<()> {
    let Graph { profile, baseline, weight, verdict } = *graph;
    let view = match (options.chart, options.reverse) {
        _ if format(path)? == Format::Html => View::Lines,
        (true, _) => View::Chart,
        (false, true) => View::Reversed,
        (false, false) => View::Graph,
    };
    baseline.map(|(before, _)| before).into_iter().chain([profile]).try_for_each(|side| afford(side, &[view]))?;
    match format(path)? {
        Format::Svg => output::to_file(path, Readers::Anyone, |output| svg::write(output, graph, options, colors)),
        Format::Html => {
            let Options { reverse, inverted, .. } = *options;
            let (baseline, title) = (baseline.map(|(before, _)| before), options.title.as_deref());
            let page = html::Page {
                profile,
                baseline,
                weight,
                verdict,
                title,
                subtitle: options.subtitle.as_deref(),
                reverse,
                inverted,
            };
            let describe = |other: &Profile| {
                let weight = Weight::default_for(other);
                // The later lines say what was selected.
                let selection = page.subtitle.unwrap_or_default().lines().skip(1).map(str::to_owned);
                let lines: Vec<String> = [caption::of(other, weight, None)].into_iter().chain(selection).collect();
                let is_captioned =
                    page.subtitle.is_some_and(|text| text.starts_with(&caption::of(profile, page.weight, None)));
                let subtitle =
                    if is_captioned { lines.join("\n") } else { page.subtitle.unwrap_or_default().to_owned() };
                (weight, advice::verdict(other), subtitle)
            };
            output::to_file(path, Readers::Anyone, |output| html::write(output, &page, describe))
        }
    }
}
