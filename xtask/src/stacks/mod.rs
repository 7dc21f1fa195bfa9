//! Profiles real programs with prof and with perf, and tabulates how many stacks are whole and frames named.

mod programs;
mod shares;

use std::path::Path;

use clap::ValueEnum;
pub(crate) use programs::compile_regex_syntax;
use programs::{Program, Running};
use shares::Shares;
use xshell::{Shell, cmd};

const WALKS_OF_PERF: [&str; 3] = ["fp", "dwarf", "dwarf,65528"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The rows to measure [default: all]
    programs: Vec<Program>,
    /// Keep each cell's folded stacks in this folder
    #[arg(long, value_name = "DIR")]
    keep: Option<std::path::PathBuf>,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let prof = crate::release::binary(shell)?;
    let keep = args.keep.as_ref().map(|folder| shell.create_dir(folder)).transpose()?;
    println!("| Program | `fp` | `dwarf` | `dwarf,65528` | `full` | Named |\n|---|--:|--:|--:|--:|--:|");
    for &program in if args.programs.is_empty() { Program::value_variants() } else { &args.programs } {
        let folder = tempfile::tempdir()?;
        let _inside = shell.push_dir(folder.path());
        let running = program.start(shell)?;
        let judge = |walk: &str, tool: &str, folded: String| -> anyhow::Result<Shares> {
            if let Some(folder) = &keep {
                shell.write_file(folder.join(format!("{program:?}-{walk}-{tool}.folded")), &folded)?;
            }
            Ok(Shares::of(&folded))
        };
        let mut cells = Vec::new();
        for walk in WALKS_OF_PERF {
            let ours = judge(walk, "prof", with_prof(shell, &prof, walk, &running)?)?;
            let theirs = judge(walk, "perf", with_perf(shell, &prof, walk, &running)?)?;
            cells.push(format!("{:.1} ({:.1})", ours.whole, theirs.whole));
        }
        let full = judge("full", "prof", with_prof(shell, &prof, "full", &running)?)?;
        println!("| {} | {} | {:.1} | {:.1} |", program.title(), cells.join(" | "), full.whole, full.named);
    }
    Ok(())
}

/// Kernel frames are whole and named for both tools, so they are left out.
fn sampling(walk: &str) -> [&str; 7] {
    ["-q", "-e", "cpu-clock:u", "-F", "499", "--call-graph", walk]
}

fn with_prof(shell: &Shell, prof: &Path, walk: &str, running: &Running) -> anyhow::Result<String> {
    let (sampling, target) = (sampling(walk), &running.target);
    cmd!(shell, "{prof} record --no-flame {sampling...} {target...}").quiet().ignore_stdout().run()?;
    Ok(cmd!(shell, "{prof} fold prof.data").read()?)
}

/// perf gets a larger ring and a larger depth than its defaults, at which it would lose samples and cut stacks.
fn with_perf(shell: &Shell, prof: &Path, walk: &str, running: &Running) -> anyhow::Result<String> {
    let (sampling, target) = (sampling(walk), &running.target);
    cmd!(shell, "perf record -m 16M --no-buildid-cache {sampling...} {target...}").quiet().ignore_stdout().run()?;
    let script = cmd!(shell, "perf script --no-inline --max-stack 8192 -i perf.data").ignore_stderr().read()?;
    Ok(cmd!(shell, "{prof} fold -").stdin(script).read()?)
}
