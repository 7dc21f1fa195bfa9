//! `prof diff`.

mod fitness;
mod gate;

use std::path::PathBuf;
use std::process::ExitCode;

use prof_flame::Amount;
use prof_flame::diff::{Diff, Row};
use prof_flame::svg::Options;
use serde_json::json;

use crate::comparison::Comparison;
use crate::graph::{self, GraphArgs};
use crate::input::{Needs, ReadArgs};
use crate::selection::{Period, SelectArgs, Selected};
use crate::tables::{self, limit};
use crate::values::{Share, parse_percent};
use crate::{messages, output};

const DEFAULT_ROWS: usize = 20;
/// The status with which `--fail-above` ends prof.
const GREW: u8 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A recording, a folder of them, a perf.data file, text, or another profiler's file
    before: PathBuf,
    /// Another; without one, --before and --after choose two times of the first
    #[arg(required_unless_present_all = ["before_period", "after_period"])]
    after: Option<PathBuf>,
    /// Take only this time of BEFORE, as in 03:00..03:10 or 0..90s
    #[arg(long = "before", value_name = "SINCE..UNTIL", allow_hyphen_values = true, conflicts_with_all = ["since", "until"])]
    before_period: Option<Period>,
    /// Take only this time of AFTER
    #[arg(long = "after", value_name = "SINCE..UNTIL", allow_hyphen_values = true, conflicts_with_all = ["since", "until"])]
    after_period: Option<Period>,
    /// Compare CPU time, or the event's total, in place of shares; the recordings of a folder are then repeated runs
    #[arg(long)]
    absolute: bool,
    /// Draw X.svg or X.html, in place of the table
    #[arg(short, long, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
    /// Exit with 3 if a function's total or self share grew by more than this many percentage points, and beyond noise;
    /// with --absolute, if it or the whole grew by that many percent of the earlier total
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
    let paths = [args.before.clone(), args.after.clone().unwrap_or_else(|| args.before.clone())];
    if paths.iter().all(|path| path.as_os_str() == "-") {
        return Err(messages::wrong_usage("only one of the two profiles can come from stdin"));
    }
    if let Some(path) = &args.output {
        graph::check_name(path)?;
        output::check_writable(path)?;
        output::check_not_read(path, &paths)?;
        if args.absolute && graph::is_page(path) {
            return Err(messages::wrong_usage("the HTML page compares shares: with --absolute, draw X.svg"));
        }
    }
    let times = args.absolute || args.output.as_deref().is_some_and(graph::is_page);
    let needs = Needs { times, ..Needs::default() };
    let selects = [&args.before_period, &args.after_period].map(|period| args.select.during(period.as_ref()));
    let read = |side: usize| args.read.read_profile(&paths[side..=side], needs, &selects[side]);
    let sides = [read(0)?, read(1)?];
    // Two times of one input share its ending.
    let obstacle = args.after.as_ref().and_then(|_| fitness::obstacle(&sides, args.absolute, args.fail_above));
    if let Some(obstacle) = &obstacle {
        anyhow::ensure!(args.fail_above.is_none(), "{obstacle}: --fail-above cannot judge that, so record it again");
    }
    let mut comparison = Comparison::new(sides, selects, &args.graph, args.absolute)?;
    let lengths = unequal_lengths(&comparison).filter(|_| args.absolute && args.after.is_none());
    obstacle.into_iter().chain(lengths).for_each(|problem| comparison.warn(problem));
    let shown = match &args.output {
        Some(path) => {
            let mut options = Options::default();
            (options.by_self, options.subtitle) = (args.sort == Some(Share::Own), args.select.describe());
            comparison.draw(path, &args.graph, options)
        }
        None => print(&args, &comparison),
    };
    // `prof diff --fail-above 5 A B | head` must still fail.
    if args.fail_above.is_some_and(|points| gate::raise_alarm(&comparison, points)) {
        shown.or_else(|error| if crate::is_closed_pipe(&error) { Ok(()) } else { Err(error) })?;
        return Ok(ExitCode::from(GREW));
    }
    shown.map(|()| ExitCode::SUCCESS)
}

fn unequal_lengths(Comparison { before, after, .. }: &Comparison) -> Option<String> {
    let [old, new] = [before, after].map(|side| side.profile.span().map_or(0, |span| span.end - span.start));
    (old.abs_diff(new) > old / 100).then(|| {
        let [old, new] = [old, new].map(|length| Amount(length as f64, "ns"));
        format!("the two times last {old} and {new}, which alone changes the amounts")
    })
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
        let mut json =
            json!({ "before": side(before), "after": side(after), "noise_judged": diff.noise_judged(), "rows": rows });
        if let Some(whole) = diff.whole {
            (json["whole"], json["before"]["runs"], json["after"]["runs"]) =
                (json!(whole), json!(diff.runs[0]), json!(diff.runs[1]));
        }
        return output::to_stdout(|output| writeln!(output, "{json:#}"));
    }
    let more = limit(&mut rows, args.limit.or(Some(DEFAULT_ROWS)), width);
    tables::print(&[
        comparison.captions().map(|caption| tables::heading(&caption, width)).join("\n"),
        tables::changes(diff.whole, &rows, |percent| comparison.figure(percent), width) + &more,
        tables::remark(&how_to_read(comparison), width),
        tables::verdict(&comparison.verdict(), width),
    ])
}

fn how_to_read(Comparison { before, diff, .. }: &Comparison) -> String {
    let (scale, noise) = match (diff.whole, diff.runs) {
        (None, _) => ("Changes are in percentage points.".to_owned(), "sampling noise"),
        (Some(_), [1, 1]) => (
            format!(
                "Changes are in percent of the total before. One run can be {} times another by chance: to see smaller \
                 changes, give each side a folder of five or more.",
                Diff::usual_ratio(&before.profile)
            ),
            "the usual spread of runs",
        ),
        (Some(_), [before, after]) => (
            format!(
                "Amounts are the means of {before} and {after} runs, and changes are in percent of the total before."
            ),
            "the spread of the runs",
        ),
    };
    let real = diff.rows.iter().filter(|row| !(row.total.is_noise() && row.own.is_noise())).count();
    let changed = match (diff.noise_judged(), real) {
        (false, _) => return format!("{scale} The weights are not sample counts, so noise is not judged."),
        (true, 0) => "No function".to_owned(),
        (true, _) => format!("{real} of {} functions", diff.rows.len()),
    };
    format!("{scale} {changed} changed beyond {noise}, at 99% confidence; ~ marks noise.")
}
