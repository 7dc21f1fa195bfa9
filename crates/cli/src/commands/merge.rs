//! `prof merge`.

use std::path::{self, Path, PathBuf};

use crate::input::{Inputs, Needs, ReadArgs};
use crate::selection::SelectArgs;
use crate::{messages, output};

#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.required_unless_present("input").help("Recordings, folders of them, perf.data files, text, or other profilers' files; - is stdin")))]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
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
    check_outside_folders(&args.output, &args.inputs.paths())?;
    let needs = Needs { all_events: true, ..Needs::EVERYTHING };
    let profile = args.select.apply(args.read.read_profile(&args.inputs.paths(), needs, &args.select)?)?.profile;
    output::to_recording(&args.output, &profile)
}

/// A folder stands for all its recordings, so with their sum among them it would count each sample twice.
fn check_outside_folders(output: &Path, inputs: &[PathBuf]) -> anyhow::Result<()> {
    let folder = path::absolute(output).ok().and_then(|output| output.parent()?.canonicalize().ok());
    let holds_output = |input: &&PathBuf| folder.is_some() && input.canonicalize().ok() == folder;
    match inputs.iter().find(holds_output).filter(|_| output.extension().is_some_and(|extension| extension == "data")) {
        Some(input) => Err(messages::wrong_usage(format_args!(
            "with {} in it, {} would count each sample twice: write it to another folder",
            output.display(),
            input.display()
        ))),
        None => Ok(()),
    }
}
