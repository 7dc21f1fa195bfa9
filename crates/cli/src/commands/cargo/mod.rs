//! `prof cargo`: cargo builds and says what it would run, and prof runs and samples that.

mod arguments;
mod criterion;
mod plan;
mod user;

use std::process::ExitCode;

use arguments::Arguments;
use clap::Arg;
use plan::Outcome;
use prof_record::{Launcher, Target};
use user::SudoUser;

use super::record;
use crate::launch::Programs;
use crate::messages::wrong_usage;
use crate::walk::Walk;

/// Tests and examples are often over in a second.
const FREQUENCY: u64 = 999;

const EXAMPLES: &str = "\
Examples:
  prof cargo run --example server -- --port 8080
  prof cargo test -p parser --lib parses_large_input
  prof cargo --flame bench.html bench --bench decode";

#[derive(clap::Args)]
#[group(id = "CargoArgs")]
#[command(
    mut_args(for_cargo),
    override_usage = "prof cargo [OPTIONS] <run|test|bench> [CARGO'S ARGUMENTS]...",
    after_help = EXAMPLES
)]
pub(crate) struct Args {
    #[command(flatten)]
    record: record::Args,
}

/// The flags are those of `prof record`, but what cargo runs is the only target.
fn for_cargo(flag: Arg) -> Arg {
    match (flag.get_id().as_str(), flag.get_help_heading()) {
        ("command", _) => flag.required(true).help("run, test or bench, and then cargo's own arguments"),
        ("duration" | "delay", _) => flag.help_heading("Sampling"),
        (_, Some("Target")) => flag.hide(true),
        _ => flag,
    }
}

pub(crate) fn run(Args { record: mut args }: Args) -> anyhow::Result<ExitCode> {
    args.sampling.default_to(Walk::Auto);
    args.sampling.default_frequency = Some(FREQUENCY);
    let mut options = args.options()?;
    if options.target != Target::Children {
        return Err(wrong_usage(
            "prof cargo samples only what cargo runs. Cargo's own flags, such as -p, go after run, test or bench",
        ));
    }
    let arguments = Arguments::parse(&args.sampling.command)?;
    let user = SudoUser::who_owns_working_folder();
    let mut planned = match plan::build(&arguments, user.as_ref())? {
        Outcome::Built(planned) => planned,
        Outcome::Failed(status) => return Ok(status),
    };
    if arguments.is_bench() {
        criterion::skip_analysis(&mut planned);
    }
    let mut commands = planned.iter().map(|program| program.command(user.as_ref()));
    let Some(first) = commands.next() else {
        anyhow::bail!(
            "cargo had no program to run, so there is nothing to sample. prof runs no documentation tests, and \
             --no-run only builds"
        );
    };
    options.description = format!("cargo {}", options.description);
    // A probe looks for its binary among the files of this command.
    options.command = vec![first.get_program().to_owned()];
    let programs = Programs { first, rest: commands.collect(), stops_at_failure: arguments.fails_fast() };
    let _launcher = Launcher::on_this_thread();
    record::sample(&args, options, Some(programs))
}
