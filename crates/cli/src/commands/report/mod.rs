//! `prof report`.

mod calls;
mod function;
mod state;
mod time;

use std::num::NonZeroU64;

use anyhow::ensure;
use prof_flame::report::{self, By, Owners, Sleepers};
use prof_flame::{Weight, size};
use prof_model::{Label, Profile};
use serde_json::json;

use crate::input::{Inputs, Needs, ReadArgs, afford};
use crate::selection::{SelectArgs, Selected};
use crate::tables::{self, Whole};
use crate::values::{Share, parse_percent};
use crate::{caption, messages, output};

const DEFAULT_ROWS: usize = 30;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// What a row stands for [default: function, or with --longer-than state]
    #[arg(long, value_enum, conflicts_with_all = ["function", "tree"])]
    by: Option<Grouping>,
    /// The length of a row of --by time [default: a round one that gives up to 64 rows]
    #[arg(long, value_name = "DURATION", value_parser = time::parse_interval)]
    interval: Option<NonZeroU64>,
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
    Command,
    Cgroup,
    Time,
    State,
    File,
}

/// A report in both its forms.
struct View {
    json: serde_json::Value,
    tables: Vec<String>,
}

/// What a view is made from.
#[derive(Clone, Copy)]
struct Page<'a> {
    args: &'a Args,
    profile: &'a Profile,
    weight: Weight,
    width: usize,
}

impl Page<'_> {
    /// Shortens a list, and gives the line that says so.
    fn limit<T>(&self, rows: &mut Vec<T>) -> String {
        tables::limit(rows, self.args.limit.or((!self.args.json).then_some(DEFAULT_ROWS)), self.width)
    }

    fn whole(&self) -> Whole<'_> {
        Whole::of(self.profile, self.weight)
    }

    fn check_recorded(&self, is_recorded: bool, noun: &str) -> anyhow::Result<()> {
        let advice = "report on a recording, or by function";
        ensure!(is_recorded || self.profile.samples.is_empty(), "the input names no {noun}: {advice}");
        Ok(())
    }
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<()> {
    let has_no_view = args.by.is_none() && args.function.is_none() && !args.tree;
    let shows_waits = has_no_view && args.select.longer_than.is_some() && args.select.calls.is_none();
    let by = args.by.unwrap_or(if shows_waits { Grouping::State } else { Grouping::Function });
    if args.interval.is_some() && by != Grouping::Time {
        return Err(messages::wrong_usage("--interval goes with --by time"));
    }
    args.function.iter().for_each(|function| args.select.prepare_for(function));
    args.select.lines |= by == Grouping::Line;
    if by == Grouping::Time && args.interval.is_none() {
        args.interval = args.inputs.rotated_duration(&args.select).and_then(time::length_if_long);
    }
    let sums = if by == Grouping::Time { args.interval } else { Needs::TOTALS };
    let needs = Needs { times: by == Grouping::Time, sums, ..Needs::default() };
    let input = args.read.read_profile(&args.inputs.paths(), needs, &args.select)?;
    let mut select = args.select.clone();
    select.lines &= args.function.is_none();
    // The slow calls are compared with the others, so all must stay.
    let calls = select.calls.clone().filter(|_| has_no_view && !select.takes_calls_apart());
    if let Some(function) = &calls {
        select.prepare_for(function);
        // With lines in their names, one function would be many.
        (select.calls, select.longer_than, select.lines) = (None, None, false);
    }
    let sleepers = match by {
        Grouping::State | Grouping::File => Sleepers::of(&input, select.window(&input)?.as_ref()),
        _ => Sleepers::default(),
    };
    let unfiltered = match by {
        Grouping::Time => time::samples_within(&input, select.window(&input)?.as_ref()),
        _ => input.samples.len(),
    };
    let mut selected = select.apply(input)?;
    // A function is asked for by the name that the user has seen, and programs rely on those of the JSON.
    if !args.json && args.function.is_none() {
        selected.profile.split_unnamed();
    }
    let Selected { profile, weight, verdict } = &selected;
    let page = Page { args: &args, profile, weight: *weight, width: tables::width(std::io::stdout()) };
    let View { mut json, tables } = match (calls.as_ref().or(args.function.as_ref()), by) {
        (Some(name), _) if calls.is_some() => calls::view(&page, name)?,
        (Some(name), _) => function::view(&page, name)?,
        _ if args.tree => tree_view(&page)?,
        (_, Grouping::Function) => rows_view(&page, By::Function, "Function")?,
        (_, Grouping::Line) => rows_view(&page, By::Function, "Line")?,
        (_, Grouping::Module) => rows_view(&page, By::Module, "Module")?,
        (_, Grouping::Thread) if args.select.merge_threads => rows_view(&page, By::ThreadName, "Thread")?,
        (_, Grouping::Thread) => rows_view(&page, By::Thread, "Thread")?,
        (_, Grouping::Process) => rows_view(&page, By::Process, "Process")?,
        (_, Grouping::Command) => owners_view(&page, Owners::Commands, "Command")?,
        (_, Grouping::Cgroup) => owners_view(&page, Owners::Cgroups, "Cgroup")?,
        (_, Grouping::State) => state::view(&page, &sleepers)?,
        (_, Grouping::File) => state::files_view(&page, &sleepers)?,
        (_, Grouping::Time) => time::view(&page, unfiltered)?,
    };
    if args.json {
        json["unit"] = json!(page.whole().unit);
        json["total"] = json!(page.whole().total);
        json["samples"] = json!(Weight::Samples.total(profile));
        json["verdict"] = json!(verdict);
        return output::to_stdout(|output| writeln!(output, "{json:#}"));
    }
    let caption = tables::heading(&caption::of(profile, *weight, None), page.width);
    tables::print(&[vec![caption], tables, vec![tables::verdict(verdict, page.width)]].concat())
}

fn rows_view(page: &Page<'_>, by: By, heading: &str) -> anyhow::Result<View> {
    let (profile, noun) = (page.profile, heading.to_lowercase());
    match by {
        By::Function => {}
        By::Module => page.check_recorded(profile.modules().len() > 0, &noun)?,
        _ => page.check_recorded(profile.has_threads(), &noun)?,
    }
    let languages = if by == By::Function { tables::interpreted_rows(profile, page.weight) } else { Vec::new() };
    let mut view = View { json: json!({ "by": noun }), tables: Vec::new() };
    let lists = languages.into_iter().filter(|(_, rows)| !rows.is_empty());
    let lists = lists.map(|(language, rows)| (language.key(), format!("{} {noun}", language.name()), rows));
    let all = ("rows".to_owned(), heading.to_owned(), report::rows(profile, page.weight, by));
    let callers = (by == By::Function && !page.args.json).then(|| report::named_callers(profile, page.weight));
    let callers =
        callers.filter(|rows| !rows.is_empty()).map(|rows| (String::new(), tables::NAMED_CALLERS.to_owned(), rows));
    for (key, heading, mut rows) in lists.chain(callers).chain([all]) {
        if page.args.sort == Share::Total {
            rows.sort_by(|a, b| b.total.total_cmp(&a.total));
        }
        let more = page.limit(&mut rows);
        view.tables.push(tables::rows(&rows, &heading, page.whole(), page.width) + &more);
        view.json[key] = json!(rows);
    }
    if by == By::Function {
        view.tables.extend(tables::hidden_by_inlining(profile, page.weight, page.width));
    }
    Ok(view)
}

fn owners_view(page: &Page<'_>, by: Owners, heading: &str) -> anyhow::Result<View> {
    let (profile, noun) = (page.profile, heading.to_lowercase());
    let is_known = |(thread, _)| by != Owners::Cgroups || profile.label(thread, Label::CGROUP).is_some();
    page.check_recorded(profile.threads().any(is_known), &noun)?;
    let mut rows = report::owners(profile, page.weight, by);
    let more = page.limit(&mut rows);
    let table = tables::owners(&rows, heading, page.whole(), page.width) + &more;
    Ok(View { tables: vec![table], json: json!({ "by": noun, "rows": rows }) })
}

fn tree_view(page: &Page<'_>) -> anyhow::Result<View> {
    let Page { args, profile, weight, width } = *page;
    afford(profile, &[if args.reverse { size::View::Reversed } else { size::View::Branches }])?;
    let tree = if args.reverse { report::caller_tree } else { report::callee_tree };
    let mut branches = tree(profile, weight, page.whole().total * args.min_percent / 100.0);
    let more = tables::limit(&mut branches, args.limit, width);
    Ok(View { tables: vec![tables::tree(&branches, page.whole(), width) + &more], json: json!({ "tree": branches }) })
}
