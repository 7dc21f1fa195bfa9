//! `cargo xtask bench`: prof beside perf, inferno and samply on the same work, as a Markdown table.

mod day;
mod generate;
mod growth;
mod harness;
mod heap;
mod reading;
mod recording;
mod runtimes;
mod table;
mod terminal;
mod viewer;
mod wall;
mod whole;

use clap::ValueEnum;
use xshell::{Shell, cmd};

use harness::Bench;
use table::Line;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The rows to measure [default: all]
    rows: Vec<Row>,
    /// How often each contender runs; figures are medians [default: 5, or 1 with --quick]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
    /// A tenth of each duration and input, for trying the benchmark out
    #[arg(long)]
    quick: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Row {
    /// All CPUs at 99 Hz over a loaded redis-server: CPU and memory
    System,
    /// The same, while some tens of processes start each second
    Churn,
    /// DWARF, attached to that server: CPU
    Attach,
    /// Whole stacks of rustc: the wait for the graph, the size of the recording, and the cost
    Rustc,
    /// Whole stacks beside DWARF dumps, on redis-server and at the start
    Full,
    /// Whole stacks of all CPUs at 99 Hz: the share of the machine
    Machine,
    /// The same over all five runtimes at once: the share of the machine, and memory
    Runtimes,
    /// Python's frames, beside py-spy
    Python,
    /// Recording `true`
    Startup,
    /// Folding two kinds of perf script text, and ten times as much
    Fold,
    /// Drawing two kinds of folded text, and ten times as much
    Draw,
    /// Samples lost at 4999 Hz with every CPU busy
    Lost,
    /// What sampling at 10 kHz costs the target
    Slowdown,
    /// What --wall costs a target that does nothing but switch
    Wall,
    /// The size of a --wall recording, and report --calls on a million samples
    Calls,
    /// What --heap costs a target that does nothing but allocate, beside memleak and heaptrack
    Heap,
    /// Recording ten times the samples, threads and processes, in each way of recording
    Growth,
    /// Reports on ten times the input
    Reports,
    /// A report and a graph of a day of --rotate 10s
    Day,
    /// The size and speed of a large HTML page
    Viewer,
    /// prof top: the first graph, its CPU and its output
    Top,
    /// prof view: the answer to a key, on a million samples
    Keys,
    /// prof top: its memory over an hour. It runs only when named
    Hour,
    /// Captured events replayed as a large machine's
    Replay,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let prof = crate::release::binary(shell)?;
    let rows = if args.rows.is_empty() { Row::value_variants() } else { &args.rows };
    let rounds = args.rounds.unwrap_or(if args.quick { 1 } else { 5 });
    let mut lines = Vec::new();
    for &row in rows {
        let name = format!("{row:?}").to_lowercase();
        let measure = match row {
            Row::System => recording::system,
            Row::Churn => recording::churn,
            Row::Attach => recording::attach,
            Row::Rustc => whole::rustc,
            Row::Full => whole::beside_dwarf,
            Row::Machine => whole::machine,
            Row::Runtimes => runtimes::together,
            Row::Python => whole::python,
            Row::Startup => recording::startup,
            Row::Fold => reading::fold,
            Row::Draw => reading::draw,
            Row::Lost => recording::lost,
            Row::Slowdown => recording::slowdown,
            Row::Wall => wall::switches,
            Row::Calls => wall::calls,
            Row::Heap => heap::slowdown,
            Row::Growth => growth::of_recording,
            Row::Reports => growth::of_reading,
            Row::Day => day::reading,
            Row::Viewer => viewer::scale,
            Row::Top => terminal::top,
            Row::Keys => terminal::keys,
            Row::Hour if args.rows.is_empty() => continue,
            Row::Hour => terminal::hour,
            Row::Replay => continue,
        };
        eprintln!("measuring {name}");
        let bench = Bench::new(&prof, rounds.into(), args.quick)?;
        lines.extend(measure(&bench).unwrap_or_else(|error| vec![Line::not_measured(&name, &error)]));
    }
    if !lines.is_empty() {
        let quick = if args.quick { " With --quick the work is too small for the targets to apply." } else { "" };
        println!("{}\nMedians of {rounds} on {}.{quick}", table::markdown(&lines), harness::machine()?);
    }
    if rows.contains(&Row::Replay) {
        println!();
        cmd!(shell, "cargo bench --quiet -p prof-record --features replay --bench replay").run()?;
    }
    Ok(())
}
