//! The subcommands.

mod annotate;
mod cargo;
mod completions;
mod diff;
mod doctor;
mod export;
mod flame;
mod fold;
mod list;
mod man;
mod merge;
mod perf_only;
mod push;
mod record;
mod report;
mod script;
mod stacks;
mod top;
mod view;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Sample stacks; write a recording and a flame graph
    Record(record::Args),
    /// Build with cargo, and sample only the program, the tests or the benchmarks
    ///
    /// It builds optimised and with line tables, into target/prof. Unless told otherwise it samples at 999 Hz, with
    /// --call-graph auto.
    Cargo(cargo::Args),
    /// Watch a live flame graph in the terminal
    Top(top::Args),
    /// Browse a profile in the terminal
    View(view::Args),
    /// Print where every thread is now, and what it waits for, without stopping any
    Stacks(stacks::Args),
    /// Draw a flame graph, as SVG or as an HTML page
    Flame(flame::Args),
    /// Print folded stacks: thread;root;...;leaf count
    Fold(fold::Args),
    /// Print hot functions, callers and source lines
    Report(report::Args),
    /// Show a function's source lines or instructions, each with its share
    Annotate(annotate::Args),
    /// Print every sample, in the layout of `perf script`
    Script(script::Args),
    /// Show what changed between two profiles
    Diff(diff::Args),
    /// Make one recording out of many
    Merge(merge::Args),
    /// Write pprof (.pb.gz), Firefox Profiler (.json.gz) or OpenTelemetry format
    Export(export::Args),
    /// Send a profile to Grafana Pyroscope or an OpenTelemetry Collector
    Push(push::Args),
    /// Show the events that this user can sample here
    List(list::Args),
    /// Say what this machine lets this user sample, and how to get more
    Doctor(doctor::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the man page
    Man(man::Args),
    /// Answered with the command of perf
    #[command(hide = true, aliases = perf_only::NAMES)]
    Stat(perf_only::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Self::Record(args) => return record::run(args),
            Self::Cargo(args) => return cargo::run(args),
            Self::Top(args) => return top::run(args),
            Self::Diff(args) => return diff::run(args),
            Self::Doctor(args) => return doctor::run(args),
            Self::View(args) => view::run(args)?,
            Self::Stacks(args) => stacks::run(args)?,
            Self::Flame(args) => flame::run(args)?,
            Self::Fold(args) => fold::run(args)?,
            Self::Report(args) => report::run(args)?,
            Self::Annotate(args) => annotate::run(args)?,
            Self::Script(args) => script::run(args)?,
            Self::Merge(args) => merge::run(args)?,
            Self::Export(args) => export::run(args)?,
            Self::Push(args) => push::run(args)?,
            Self::List(args) => list::run(args)?,
            Self::Completions(args) => completions::run(args)?,
            Self::Man(args) => man::run(args)?,
            Self::Stat(args) => perf_only::run(&args)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
