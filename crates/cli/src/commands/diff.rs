//! `prof diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use prof_flame::diff::Row;
use prof_flame::svg::Options;
use serde_json::json;

use crate::comparison::Comparison;
use crate::graph::{self, GraphArgs};
use crate::input::{Needs, ReadArgs};
use crate::selection::{SelectArgs, Selected};
use crate::tables::{self, limit};
use crate::values::{Share, parse_percent};
use crate::{messages, output};

const DEFAULT_ROWS: usize = 20;
const MOST_ALARMS: usize = 10;
/// The status with which `--fail-above` ends prof.
const GREW: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A recording, a folder of them, a perf.data file, perf script text or folded text
    before: PathBuf,
    /// Another
    after: PathBuf,
    /// Draw X.svg or X.html, in place of the table
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Exit with 3 if a function's total share grew by more than this many percentage points, and beyond noise
    #[arg(long, value_name = "POINTS", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// The share whose change orders the table, and colours the graph [default: the larger; in a graph, total]
    #[arg(long, value_enum)]
    sort: Option<Share>,
    /// Show this many rows, or with 0 all [default: 20, or all in JSON]
    #[arg(short = 'n', long, visible_alias = "top", value_name = "ROWS")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.before.as_os_str() == "-" && args.after.as_os_str() == "-" {
        return Err(messages::wrong_usage("only one of the two profiles can come from stdin"));
    }
    if let Some(path) = &args.output {
        graph::check_name(path)?;
        output::check_writable(path)?;
        output::check_not_read(path, &[args.before.clone(), args.after.clone()])?;
    }
    let times = args.output.as_deref().is_some_and(graph::has_timeline);
    let needs = Needs { times, ..Needs::default() };
    let read = |path| args.read.read_profile(std::slice::from_ref(path), needs, &args.select);
    let comparison = Comparison::new([read(&args.before)?, read(&args.after)?], &args.select, &args.graph)?;
    let shown = match &args.output {
        Some(path) => {
            let mut options = Options::default();
            (options.by_self, options.subtitle) = (args.sort == Some(Share::Own), args.select.describe());
            comparison.draw(path, &args.graph, options)
        }
        None => print(&args, &comparison),
    };
    // `prof diff --fail-above 5 A B | head` must still fail.
    if args.fail_above.is_some_and(|points| raise_alarm(&comparison, points)) {
        shown.or_else(|error| if crate::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        return Ok(ExitCode::from(GREW));
    }
    shown.map(|()| ExitCode::SUCCESS)
}

fn print(args: &Args, comparison: &Comparison) -> anyhow::Result<()> {
    let Comparison { before, after, weight, diff, .. } = comparison;
    let width = tables::width(std::io::stdout());
    let mut rows = diff.rows.clone();
    let rank = |row: &Row| {
        let changes = [(Share::Own, row.own), (Share::Total, row.total)].into_iter();
        let chosen = changes.filter(|&(share, _)| args.sort.is_none_or(|sort| sort == share));
        // Whatever is real comes before all noise. Rounding lets equal changes keep their order, by self share.
        chosen.map(|(_, change)| (!change.is_noise(), (change.points.abs() * 1e6).round() as u64)).max()
    };
    rows.sort_by_key(|row| std::cmp::Reverse(rank(row)));
    if args.json {
        limit(&mut rows, args.limit, width);
        let side = |Selected { profile, verdict, .. }: &Selected| json!({ "total": weight.total(profile), "unit": weight.unit(profile), "verdict": verdict });
        let json =
            json!({ "before": side(before), "after": side(after), "noise_judged": diff.noise_judged(), "rows": rows });
        return output::to_stdout(|output| writeln!(output, "{json:#}"));
    }
    let real = rows.iter().filter(|row| !(row.total.is_noise() && row.own.is_noise())).count();
    let noise = match (diff.noise_judged(), real) {
        (false, _) => "The weights are not sample counts, so noise is not judged.".to_owned(),
        (true, 0) => "No function changed beyond sampling noise, at 99% confidence; ~ marks noise.".to_owned(),
        (true, _) => {
            format!(
                "{real} of {} functions changed beyond sampling noise, at 99% confidence; ~ marks noise.",
                rows.len()
            )
        }
    };
    let more = limit(&mut rows, args.limit.or(Some(DEFAULT_ROWS)), width);
    tables::print(&[
        comparison.captions().map(|caption| tables::heading(&caption, width)).join("\n"),
        tables::changes(&rows, width) + &more,
        tables::remark(&format!("Changes are in percentage points. {noise}"), width),
        tables::verdict(&comparison.verdict(), width),
    ])
}

/// Names the functions that grew too much, and says whether there are any.
fn raise_alarm(comparison: &Comparison, points: f64) -> bool {
    let mut grown: Vec<&Row> = comparison.diff.grown_above(points).collect();
    grown.sort_by(|a, b| b.total.points.total_cmp(&a.total.points));
    for Row { name, total, .. } in grown.iter().take(MOST_ALARMS) {
        let (before, after, change) = (total.before, total.after, total.points);
        messages::error(format_args!(
            "{name} grew from {before:.1}% to {after:.1}%: {change:.1} points, above {points}"
        ));
    }
    if grown.len() > MOST_ALARMS {
        messages::error(format_args!("so did {} more functions", grown.len() - MOST_ALARMS));
    }
    if !comparison.diff.noise_judged() {
        messages::note("the weights are not sample counts, so --fail-above cannot allow for noise");
    }
    !grown.is_empty()
}
