//! `prof export`.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use prof_flame::pprof::Packing;
use prof_flame::size::View;
use prof_flame::{Weight, firefox, otlp, pprof};
use prof_model::Unit;

use crate::input::{Inputs, Needs, ReadArgs, afford};
use crate::messages;
use crate::output::{self, Readers};
use crate::selection::{SelectArgs, Selected};

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// The file to write: X.pb.gz is pprof and X.json.gz Firefox Profiler; X.pb and X.json are not gzipped
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The format, where the file's name does not say it. otlp is OpenTelemetry's, gzipped only as X.gz
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Pprof,
    Firefox,
    Otlp,
}

impl Format {
    fn of(path: &Path) -> Option<Self> {
        let name = path.to_string_lossy();
        match name.strip_suffix(".gz").unwrap_or(&name).rsplit_once('.')?.1 {
            "pb" | "pprof" => Some(Self::Pprof),
            "json" => Some(Self::Firefox),
            _ => None,
        }
    }
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let format = args.format.or_else(|| Format::of(&args.output)).ok_or_else(|| {
        messages::wrong_usage("name the output X.pb.gz for pprof or X.json.gz for Firefox Profiler, or give --format")
    })?;
    output::check_writable(&args.output)?;
    output::check_not_read(&args.output, &args.inputs.paths())?;
    let needs = Needs {
        times: format != Format::Pprof,
        sums: Needs::TOTALS.filter(|_| format == Format::Pprof),
        all_events: format != Format::Firefox,
        ..Needs::EVERYTHING
    };
    let selected = args.select.apply(args.read.read_profile(&args.inputs.paths(), needs, &args.select)?)?;
    afford(&selected.profile, &[if format == Format::Firefox { View::Threads } else { View::Lists }])?;
    anyhow::ensure!(
        format != Format::Firefox || firefox::can_hold(&selected.profile),
        "the counts are too large for Firefox Profiler's format: export pprof, with -o X.pb.gz"
    );
    warn_of_losses(&selected, format);
    let is_plain = args.output.extension().is_some_and(|extension| extension == "pb" || extension == "json");
    let Selected { profile, weight, verdict } = &selected;
    output::to_file(&args.output, Readers::Anyone, |output| match format {
        Format::Pprof => {
            let mut description = pprof::Description::of(profile, *weight);
            description.comments.extend(verdict.findings.iter().map(|finding| finding.problem.as_str()));
            pprof::write(output, profile, &description, if is_plain { Packing::Plain } else { Packing::Gzip })
        }
        Format::Firefox if is_plain => firefox::write(output, profile, *weight),
        Format::Firefox => gzipped(output, |output| firefox::write(output, profile, *weight)),
        Format::Otlp if args.output.extension().is_some_and(|extension| extension == "gz") => {
            gzipped(output, |output| otlp::write(output, profile))
        }
        Format::Otlp => otlp::write(output, profile),
    })
}

fn gzipped(output: &mut dyn Write, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut gzip = BufWriter::new(GzEncoder::new(output, Compression::default()));
    write(&mut gzip)?;
    gzip.into_inner()?.try_finish()
}

fn warn_of_losses(Selected { profile, weight, verdict }: &Selected, format: Format) {
    messages::findings(verdict);
    if profile.samples.iter().any(|sample| sample.count.fract() != 0.0) {
        messages::warning("the format has only whole numbers, so fractional counts are rounded");
    }
    let counts_events = profile.runs.iter().all(|run| run.unit == Unit::Events);
    if format == Format::Firefox && *weight == Weight::Period && counts_events {
        messages::note("Firefox Profiler has no unit for this event's periods, so each sample counts once");
    }
}
