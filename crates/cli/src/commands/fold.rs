//! `prof fold`.

use prof_flame::size::View;
use prof_flame::tree::{Annotations, write_folded};

use crate::input::{Inputs, Needs, ReadArgs, afford};
use crate::selection::{SelectArgs, Selected};
use crate::{messages, output};

#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.help("Recordings, folders of them, perf.data files, text, or other profilers' files; - is stdin [default: a pipe, else prof.data]")))]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Add the process id to each thread's name
    #[arg(long)]
    pid: bool,
    /// Add the process id and the thread id to each thread's name
    #[arg(long)]
    tid: bool,
    /// Mark kernel functions with _[k]
    #[arg(long)]
    kernel: bool,
    /// Mark JIT-compiled functions with _[j]
    #[arg(long)]
    jit: bool,
    /// Both --kernel and --jit
    #[arg(long)]
    all: bool,
    /// Show the address of each frame that has no name
    #[arg(long)]
    addrs: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let needs = Needs { sums: Needs::TOTALS, addresses: args.addrs, filter: true, ..Needs::default() };
    let Selected { profile, weight, verdict } =
        args.select.apply(args.read.read_profile(&args.inputs.paths(), needs, &args.select)?)?;
    let tree = match (args.pid || args.tid, args.addrs) {
        (true, _) => View::Threads,
        (false, true) => View::Lines,
        (false, false) => View::Graph,
    };
    afford(&profile, &[tree, View::Folded])?;
    if profile.samples.is_empty() {
        messages::findings(&verdict);
    }
    let annotations = Annotations {
        pid: args.pid,
        tid: args.tid,
        kernel: args.kernel || args.all,
        jit: args.jit || args.all,
        addresses: args.addrs,
    };
    output::to_stdout(|output| write_folded(output, &profile, weight, &annotations))
}
