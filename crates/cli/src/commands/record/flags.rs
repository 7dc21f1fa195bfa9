//! The flags of `prof record`.

use std::path::PathBuf;
use std::time::Duration;

use prof_push::Protocol;
use prof_record::Options;

use crate::messages::wrong_usage;
use crate::pushing::PushArgs;
use crate::sampling::SampleArgs;
use crate::values::parse_duration;

const SHORTEST_INTERVAL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
#[command(mut_group("PushArgs", |flags| flags.requires("server")))]
pub(crate) struct Args {
    #[command(flatten)]
    pub sampling: SampleArgs,

    /// The recording; with --rotate, a folder of them [default without --rotate: prof.data]
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    pub output: Option<PathBuf>,
    /// The flame graph, ending in .svg or .html
    #[arg(
        long,
        value_name = "FILE",
        default_value = "flamegraph.svg",
        conflicts_with = "rotate",
        help_heading = "Output"
    )]
    pub flame: PathBuf,
    /// Draw no flame graph
    #[arg(long, conflicts_with = "flame", help_heading = "Output")]
    pub no_flame: bool,
    /// Tell functions without a name apart in the SVG too, as [postgres+0x1234]
    #[arg(long, conflicts_with = "no_flame", help_heading = "Output")]
    pub split_unnamed: bool,
    /// Print only errors and warnings
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
    /// Start a new recording this often, such as 10s
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, help_heading = "Output")]
    pub rotate: Option<Duration>,
    /// Delete rotated recordings once they are this old, such as 1h [default: never]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, requires_all = ["rotate", "output"], help_heading = "Output")]
    pub keep: Option<Duration>,
    /// Send each recording to the Grafana Pyroscope at this URL
    #[arg(long, value_name = "URL", group = "server", help_heading = "Server")]
    push: Option<String>,
    /// Send each recording by OTLP over HTTP, as to an OpenTelemetry Collector [default: $OTEL_EXPORTER_OTLP_ENDPOINT]
    #[arg(long, value_name = "URL", group = "server", help_heading = "Server")]
    otlp: Option<Option<String>>,
    #[command(flatten)]
    pub push_args: PushArgs,
}

impl Args {
    /// With its URL, if a flag gives that.
    pub(crate) fn server(&self) -> Option<(Protocol, Option<String>)> {
        let pyroscope = self.push.clone().map(|url| (Protocol::Pyroscope, Some(url)));
        pyroscope.or_else(|| self.otlp.clone().map(|url| (Protocol::Otlp, url)))
    }

    pub(crate) fn options(&self) -> anyhow::Result<Options> {
        if self.rotate.is_some_and(|interval| interval < SHORTEST_INTERVAL) {
            return Err(wrong_usage("--rotate takes an interval of 250ms or more"));
        }
        if self.rotate.is_some() && self.output.is_none() && self.server().is_none() {
            return Err(wrong_usage(
                "--rotate needs somewhere to put its recordings: add -o DIR, --push URL or --otlp URL",
            ));
        }
        let options = self.sampling.options()?;
        if matches!(options.mode, prof_record::Mode::Heap(_)) && self.rotate.is_some() {
            return Err(wrong_usage("--heap knows what is held only at the end, so it takes --duration, not --rotate"));
        }
        Ok(Options { is_read_seldom: self.rotate.is_none_or(|interval| interval.subsec_nanos() == 0), ..options })
    }
}
