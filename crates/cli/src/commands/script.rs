//! `prof script`.

use anyhow::ensure;
use prof_flame::script::{self, Precision};
use prof_flame::size::View;

use crate::input::{Inputs, Needs, ReadArgs, afford};
use crate::output;
use crate::selection::SelectArgs;

#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.help("Recordings, folders of them, perf.data files or perf script text; - is stdin [default: prof.data]")))]
pub(crate) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Print times to the nanosecond
    #[arg(long)]
    ns: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let profile =
        args.select.apply(args.read.read_profile(&args.inputs.paths(), Needs::EVERYTHING, &args.select)?)?.profile;
    ensure!(
        profile.samples.iter().all(|sample| sample.count == 1.0 || sample.period > 0),
        "the input has only sums, so there are no samples to list: use `prof fold`"
    );
    afford(&profile, &[View::Text])?;
    let precision = if args.ns { Precision::Nanoseconds } else { Precision::Microseconds };
    output::to_stdout(|output| script::write(output, &profile, precision))
}
