//! `prof report`.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use prof_flame::Weight;
use prof_flame::report::{self, By, Row};
use serde_json::json;

use crate::input::{Needs, ReadArgs};
use crate::selection::{SelectArgs, Selected};
use crate::tables::{self, Whole, limit};
use crate::values::{Share, parse_percent};
use crate::{caption, output};

const DEFAULT_ROWS: usize = 30;
const MOST_CANDIDATES: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Recordings, folders of them, perf.data files, perf script text or folded text; - is stdin [default: prof.data]
    #[arg(value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// What a row stands for
    #[arg(long, value_enum, default_value_t = Grouping::Function, conflicts_with_all = ["function", "tree"])]
    by: Grouping,
    /// The share to order rows by
    #[arg(long, value_enum, default_value_t = Share::Own)]
    sort: Share,
    /// Show this many rows, or with 0 all [default: 30, or all in a tree or JSON]
    #[arg(short = 'n', long, visible_alias = "top", value_name = "ROWS")]
    limit: Option<usize>,
    /// Show the callers and callees of one function: its name, or a part that no other has
    #[arg(long, visible_aliases = ["callers", "callees"], value_name = "NAME", conflicts_with = "tree")]
    function: Option<String>,
    /// Show the call tree
    #[arg(long)]
    tree: bool,
    /// Start the tree at the leaves
    #[arg(long, requires = "tree")]
    reverse: bool,
    /// Leave smaller branches out of the tree
    #[arg(long, value_name = "PERCENT", default_value_t = 0.5, requires = "tree", value_parser = parse_percent)]
    min_percent: f64,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Grouping {
    Function,
    Module,
    Thread,
    Process,
    Line,
}

/// A report in both its forms.
struct View {
    json: serde_json::Value,
    tables: Vec<String>,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<()> {
    args.select.lines |= args.by == Grouping::Line;
    let input = args.read.read_profile(&args.inputs, Needs::default(), &args.select)?;
    let selected = args.select.apply(input)?;
    let Selected { profile, weight, verdict } = &selected;
    let (whole, width) = (Whole::of(profile, *weight), tables::width(std::io::stdout()));
    let View { mut json, tables } = match &args.function {
        Some(name) => function_view(&args, name, &selected, whole, width)?,
        None if args.tree => tree_view(&args, &selected, whole, width),
        None => rows_view(&args, &selected, whole, width)?,
    };
    if args.json {
        json["unit"] = json!(whole.unit);
        json["total"] = json!(whole.total);
        json["samples"] = json!(Weight::Samples.total(profile));
        json["verdict"] = json!(verdict);
        return output::to_stdout(|output| writeln!(output, "{json:#}"));
    }
    let caption = tables::heading(&caption::of(profile, *weight, None), width);
    tables::print(&[vec![caption], tables, vec![tables::verdict(verdict, width)]].concat())
}

fn rows_view(args: &Args, selected: &Selected, whole: Whole<'_>, width: usize) -> anyhow::Result<View> {
    let profile = &selected.profile;
    let (by, heading, is_recorded) = match args.by {
        Grouping::Function => (By::Function, "Function", true),
        Grouping::Line => (By::Function, "Line", true),
        Grouping::Module => (By::Module, "Module", profile.modules().len() > 0),
        Grouping::Thread if args.select.merge_threads => (By::ThreadName, "Thread", profile.has_threads()),
        Grouping::Thread => (By::Thread, "Thread", profile.has_threads()),
        Grouping::Process => (By::Process, "Process", profile.has_threads()),
    };
    let noun = heading.to_lowercase();
    ensure!(
        is_recorded || profile.samples.is_empty(),
        "the input names no {noun}: report on a recording, or by function"
    );
    let mut rows = report::rows(profile, selected.weight, by);
    if args.sort == Share::Total {
        rows.sort_by(|a, b| b.total.total_cmp(&a.total));
    }
    let more = limit(&mut rows, args.limit.or((!args.json).then_some(DEFAULT_ROWS)), width);
    Ok(View {
        tables: vec![tables::rows(&rows, heading, whole, width) + &more],
        json: json!({ "by": noun, "rows": rows }),
    })
}

fn tree_view(args: &Args, selected: &Selected, whole: Whole<'_>, width: usize) -> View {
    let tree = if args.reverse { report::caller_tree } else { report::callee_tree };
    let mut branches = tree(&selected.profile, selected.weight, whole.total * args.min_percent / 100.0);
    let more = limit(&mut branches, args.limit, width);
    View { tables: vec![tables::tree(&branches, whole, width) + &more], json: json!({ "tree": branches }) }
}

fn function_view(args: &Args, name: &str, selected: &Selected, whole: Whole<'_>, width: usize) -> anyhow::Result<View> {
    let function = find(report::rows(&selected.profile, selected.weight, By::Function), name)?;
    let mut neighbours = report::neighbours(&selected.profile, selected.weight, &function.name);
    let mut tables = vec![tables::rows(std::slice::from_ref(&function), "Function", whole, width)];
    for (list, heading) in [(&mut neighbours.callers, "Caller"), (&mut neighbours.callees, "Callee")] {
        let more = limit(list, args.limit.or((!args.json).then_some(DEFAULT_ROWS)), width);
        tables.push(tables::neighbours(list, heading, function.total, whole, width) + &more);
    }
    Ok(View {
        json: json!({ "function": function, "callers": neighbours.callers, "callees": neighbours.callees }),
        tables,
    })
}

fn find(mut functions: Vec<Row>, name: &str) -> anyhow::Result<Row> {
    let is_exact = functions.iter().any(|row| row.name == name);
    functions.retain(|row| if is_exact { row.name == name } else { row.name.contains(name) });
    match functions.len() {
        0 => bail!("no sampled function has {name:?} in its name; prof report -n 0 lists them all"),
        1 => Ok(functions.remove(0)),
        count => {
            functions.sort_by(|a, b| b.total.total_cmp(&a.total));
            let names: Vec<&str> = functions.iter().take(MOST_CANDIDATES).map(|row| row.name.as_str()).collect();
            bail!("{count} functions have {name:?} in their names; choose one, such as:\n  {}", names.join("\n  "))
        }
    }
}
