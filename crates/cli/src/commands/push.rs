//! `prof push`.

use std::path::PathBuf;

use anyhow::ensure;

use crate::input::{Needs, ReadArgs};
use crate::messages;
use crate::pyroscope::{PushArgs, Pusher};
use crate::selection::SelectArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Recordings, folders of them, perf.data files, perf script text or folded text; - is stdin
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The server, as in http://localhost:4040
    url: String,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    push: PushArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let pusher = Pusher::start(&args.url, &args.push)?;
    let selected = args.select.apply(args.read.read_profile(&args.inputs, Needs::default(), &args.select)?)?;
    ensure!(!selected.profile.samples.is_empty(), "there are no samples to push");
    selected.verdict.findings.iter().for_each(|finding| messages::warning(&finding.problem));
    let delivery = pusher.finish_with(&selected.profile);
    ensure!(delivery.is_complete(), "{delivery}");
    messages::note(delivery);
    Ok(())
}
