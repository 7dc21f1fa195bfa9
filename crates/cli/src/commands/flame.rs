//! `prof flame`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use prof_flame::svg::{Graph, Options};

use crate::comparison::Comparison;
use crate::graph::{self, GraphArgs};
use crate::input::{Inputs, Needs, ReadArgs};
use crate::selection::{SelectArgs, Selected};
use crate::{caption, messages, output};

#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.help("Recordings, folders of them, perf.data files, text, or other profilers' files; - is stdin [default: a pipe, else prof.data]")))]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// X.svg or X.html [default: SVG on stdout, or flamegraph.svg if that is a terminal]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Keep samples in time order, and merge only neighbours
    #[arg(long)]
    flamechart: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let default = if std::io::stdout().is_terminal() { "flamegraph.svg" } else { "-" };
    let path = args.output.as_deref().unwrap_or(Path::new(default));
    graph::check_name(path)?;
    output::check_writable(path)?;
    output::check_not_read(path, &args.inputs.paths())?;
    let times = args.flamechart || graph::is_page(path);
    let needs = Needs {
        times,
        sums: Needs::TOTALS.filter(|_| !times),
        all_events: graph::is_page(path),
        filter: true,
        ..Needs::default()
    };
    let input = args.read.read(&args.inputs.paths(), needs, &args.select)?;

    let mut options = Options::default();
    if let Some(baseline) = input.baseline {
        anyhow::ensure!(
            !args.flamechart,
            "the input has two columns of counts, which have no time order: drop --flamechart"
        );
        options.subtitle = args.select.describe();
        let selects = [args.select.clone(), args.select];
        Comparison::new([baseline, input.profile], selects, &args.graph, false)?.draw(path, &args.graph, options)?;
    } else {
        let Selected { mut profile, weight, verdict } = args.select.apply(input.profile)?;
        if graph::is_page(path) {
            profile.split_unnamed();
        }
        let caption = caption::of(&profile, weight, args.graph.countname.as_deref());
        options.subtitle = Some([caption].into_iter().chain(args.select.describe()).collect::<Vec<_>>().join("\n"));
        options.chart = args.flamechart;
        args.graph.write(path, &Graph { profile: &profile, baseline: None, weight, verdict: &verdict }, options)?;
        if profile.samples.is_empty() {
            messages::findings(&verdict);
        }
    }
    if args.output.is_none() && default != "-" {
        messages::note(format_args!("wrote {default}"));
    }
    Ok(())
}
