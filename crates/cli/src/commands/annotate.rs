//! `prof annotate`.

use std::path::PathBuf;

use prof_annotate::Options;
use prof_flame::report::{self, By};

use crate::input::{Inputs, Needs, ReadArgs};
use crate::selection::{SelectArgs, Selected};
use crate::values::{parse_folder, parse_percent};
use crate::{annotation, function_name, tables};

#[derive(clap::Args)]
#[command(mut_arg("inputs", |inputs| inputs.help("Recordings, folders of them or perf.data files; - is stdin [default: prof.data]")))]
pub(crate) struct Args {
    /// Its name, or a part that no other has
    function: String,
    #[command(flatten)]
    inputs: Inputs,
    /// Show instructions, between the source lines that they come from
    #[arg(long)]
    asm: bool,
    /// Look for the sources that were built under FROM in the folder TO; may be repeated
    #[arg(long, value_name = "FROM=TO", value_parser = parse_mapping)]
    source_map: Vec<(PathBuf, PathBuf)>,
    /// Show this many lines or instructions on each side of one with samples [default: 3 lines, 6 instructions]
    #[arg(long, value_name = "ROWS")]
    context: Option<usize>,
    /// Leave out inlined calls and copies of the function that are a smaller part of it
    #[arg(long, value_name = "PERCENT", default_value_t = 1.0, value_parser = parse_percent)]
    min_percent: f64,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    select: SelectArgs,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<()> {
    // The input is to have lines, but its functions are not to be split by them.
    args.select.lines = true;
    let input = args.read.read_profile(
        &args.inputs.paths(),
        Needs { sums: Needs::TOTALS, addresses: true, ..Needs::default() },
        &args.select,
    )?;
    args.select.lines = false;
    args.select.prepare_for(&args.function);
    let Selected { profile, weight, .. } = &args.select.apply(input)?;
    let function = function_name::among_rows(report::rows(profile, *weight, By::Function), &args.function)?;

    let mut options = Options { instructions: args.asm, context: args.context, ..Options::default() };
    (options.source_map, options.least_share) = (args.source_map, args.min_percent / 100.0);
    let (search, width) = (args.read.debug_search(), tables::width(std::io::stdout()));
    tables::print(&[annotation::text(profile, *weight, &function.name, width, &search, &options)?])
}

fn parse_mapping(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let (from, to) = text.split_once('=').ok_or("write it as /where/it/was/built=/where/it/is")?;
    Ok((from.into(), parse_folder(to)?))
}
