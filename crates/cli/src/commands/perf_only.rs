//! The commands that perf has and prof has not.

use std::ffi::OsString;

use crate::messages::wrong_usage;

pub(super) const NAMES: [&str; 7] = ["probe", "trace", "sched", "lock", "mem", "c2c", "kmem"];

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Args {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub(super) fn run(args: &Args) -> anyhow::Result<()> {
    let words: Vec<_> = std::env::args_os().nth(1).into_iter().chain(args.arguments.iter().cloned()).collect();
    Err(wrong_usage(format_args!(
        "prof samples stacks, and leaves this to perf: perf {}",
        words.join(" ".as_ref()).display()
    )))
}
