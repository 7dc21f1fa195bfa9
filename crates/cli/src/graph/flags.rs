//! The flags that say how a graph looks, spelled as `flamegraph.pl` spells them.

use std::path::Path;

use prof_flame::svg::{Color, Colors, Graph, MinWidth, Options, Palette};

use super::{Format, palette_map};
use crate::messages;
use crate::values::one_of;

#[derive(clap::Args)]
#[command(next_help_heading = "Graph")]
pub(crate) struct GraphArgs {
    /// The title
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// The line under the title [default: what was sampled, when, and how much]
    #[arg(long, value_name = "TEXT")]
    subtitle: Option<String>,
    /// The image's width [default: the window's, or 1200 without scripts]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(100..=1_000_000))]
    width: Option<u32>,
    /// The height of each frame [default: 17]
    #[arg(long, value_name = "PIXELS", value_parser = clap::value_parser!(u32).range(1..=1000))]
    height: Option<u32>,
    /// Leave out narrower boxes; with %, those below that share [default: 0.1]
    #[arg(long, value_name = "PIXELS", value_parser = parse_min_width)]
    minwidth: Option<MinWidth>,
    /// The font of the names [default: monospace]
    #[arg(long, value_name = "FONT")]
    fonttype: Option<String>,
    /// Its size [default: 11.5]
    #[arg(long, value_name = "PIXELS", value_parser = parse_font_size)]
    fontsize: Option<f64>,
    /// What the counts of folded text are [default: samples]
    #[arg(long, value_name = "TEXT")]
    pub countname: Option<String>,
    /// What a box is called in the details [default: Function:]
    #[arg(long, value_name = "TEXT")]
    nametype: Option<String>,
    /// The colours; kind tells user, inlined, kernel, JIT and each language's code apart [default: hot, or by state for --wall]
    #[arg(long, alias = "color", value_name = "PALETTE", value_parser = one_of(PALETTES))]
    colors: Option<Palette>,
    /// The background: yellow, blue, green, grey or #rrggbb
    #[arg(long, alias = "bgcolor", value_name = "COLOR", value_parser = parse_background)]
    bgcolors: Option<Color>,
    /// Derive each colour from the function's name, which is the default
    #[arg(long, overrides_with = "random")]
    hash: bool,
    /// Choose other colours on each run
    #[arg(long)]
    random: bool,
    /// Take colours from ./palette.map, and add new ones to it
    #[arg(long)]
    cp: bool,
    /// Merge stacks from their leaves
    #[arg(long)]
    reverse: bool,
    /// Put the root at the top: an icicle graph
    #[arg(long)]
    inverted: bool,
    /// In a comparison, make growth blue and shrinkage red
    #[arg(long)]
    negate: bool,
    /// Text to keep in the file, unseen
    #[arg(long, value_name = "TEXT")]
    notes: Option<String>,
}

const PALETTES: &[(&str, Palette)] = &[
    ("hot", Palette::Hot),
    ("kind", Palette::Kind),
    ("mem", Palette::Mem),
    ("io", Palette::Io),
    ("wakeup", Palette::Wakeup),
    ("chain", Palette::Chain),
    ("java", Palette::Java),
    ("js", Palette::Js),
    ("perl", Palette::Perl),
    ("red", Palette::Red),
    ("green", Palette::Green),
    ("blue", Palette::Blue),
    ("aqua", Palette::Aqua),
    ("yellow", Palette::Yellow),
    ("purple", Palette::Purple),
    ("orange", Palette::Orange),
];

impl GraphArgs {
    /// Draws with `options`, as far as no flag says otherwise.
    pub(crate) fn write(&self, path: &Path, graph: &Graph<'_>, mut options: Options) -> anyhow::Result<()> {
        if super::format(path)? == Format::Html && (self.has_svg_flags() || options.chart) {
            messages::warning(
                "of the graph's flags, an HTML page takes only --title, --subtitle, --reverse and --inverted",
            );
        }
        options.title = self.title.clone().or(options.title);
        options.subtitle = self.subtitle.clone().or(options.subtitle).filter(|subtitle| !subtitle.is_empty());
        options.notes = self.notes.clone();
        options.width = self.width;
        options.row_height = self.height.unwrap_or(options.row_height);
        options.min_width = self.minwidth.unwrap_or(options.min_width);
        options.font = self.fonttype.clone().unwrap_or(options.font);
        options.font_size = self.fontsize.unwrap_or(options.font_size);
        options.unit = self.countname.clone();
        options.name_type = self.nametype.clone().unwrap_or(options.name_type);
        options.background = self.bgcolors.unwrap_or(options.background);
        (options.reverse, options.inverted, options.negate) = (self.reverse, self.inverted, self.negate);
        let mut colors = Colors {
            palette: self.colors,
            salt: if self.random { fastrand::u64(..) } else { 0 },
            remembered: self.cp.then(palette_map::read).transpose()?,
        };
        super::write(path, graph, &options, &mut colors)?;
        colors.remembered.as_ref().map_or(Ok(()), palette_map::write)
    }

    fn has_svg_flags(&self) -> bool {
        let texts = [&self.fonttype, &self.countname, &self.nametype, &self.notes];
        let sizes = self.width.or(self.height).is_some() || self.minwidth.is_some() || self.fontsize.is_some();
        let colors = self.colors.is_some() || self.bgcolors.is_some() || self.random || self.cp || self.negate;
        texts.iter().any(|text| text.is_some()) || sizes || colors
    }
}

fn parse_min_width(text: &str) -> Result<MinWidth, &'static str> {
    match text.trim_end_matches('%').parse() {
        Ok(percent @ 0.0..=100.0) if text.ends_with('%') => Ok(MinWidth::Percent(percent)),
        Ok(pixels @ 0.0..=1e6) if !text.ends_with('%') => Ok(MinWidth::Pixels(pixels)),
        _ => Err("write pixels, as in 0.5, or a share, as in 1%"),
    }
}

fn parse_font_size(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|size| (1.0..=1000.0).contains(size)).ok_or("write a number from 1 to 1000")
}

fn parse_background(text: &str) -> Result<Color, &'static str> {
    let color = match text {
        "yellow" => "#fdf8dc",
        "blue" => "#edf2fc",
        "green" => "#edf7ea",
        "grey" | "gray" => "#f1f1f1",
        other => other,
    };
    Color::parse(color).ok_or("write yellow, blue, green, grey or #rrggbb")
}
