//! The `prof` binary: arguments, one module a subcommand, and everything that is printed.

mod advice;
mod annotation;
mod caption;
mod commands;
mod comparison;
mod events;
mod function_name;
mod graph;
mod hangup;
mod input;
mod interval_name;
mod launch;
mod memory;
mod messages;
mod output;
mod pushing;
#[cfg(test)]
mod reference;
mod sampling;
mod selection;
mod signals;
mod status_line;
mod sudo;
mod tables;
mod targets;
mod values;
mod viewer;
mod walk;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// A sampling profiler for Linux: records stacks and draws a flame graph in one step
#[derive(Parser)]
#[command(name = "prof", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    match Cli::parse_from(targets::join_ids(std::env::args_os().collect())).command.run() {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => match error.downcast::<clap::Error>() {
            Ok(wrong_usage) => wrong_usage.exit(),
            Err(error) => {
                messages::error(format_args!("{error:#}"));
                ExitCode::FAILURE
            }
        },
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|e| e.kind() == io::ErrorKind::BrokenPipe)
}
