//! `prof merge`.

use std::path::PathBuf;

use prof_model::file::Writer;

use crate::input::{Needs, ReadArgs};
use crate::output::{self, Readers};
use crate::selection::SelectArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Recordings, folders of them, perf.data files, perf script text or folded text; - is stdin
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,
    /// The recording to write; - is stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<()> {
    // Whoever reads the result decides that.
    args.select.interpreter_frames = true;
    output::check_writable(&args.output)?;
    let profile = args.select.apply(args.read.read_profile(&args.inputs, Needs::EVERYTHING, &args.select)?)?.profile;
    output::to_file(&args.output, Readers::Owner, |output| Writer::new(output)?.finish(&profile).map(drop))
}
