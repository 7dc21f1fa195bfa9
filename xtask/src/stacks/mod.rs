//! Profiles real programs with prof and with perf, and tabulates how many stacks are whole and frames named.

mod programs;
mod shares;

use std::path::Path;

use clap::ValueEnum;
use programs::{Program, Running};
use shares::Shares;
use xshell::{Shell, cmd};

const WALKS: [&str; 3] = ["fp", "dwarf", "dwarf,65528"];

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
    println!("| Program | Walk | Whole: prof | perf | Named: prof | perf |\n|---|---|--:|--:|--:|--:|");
    for &program in if args.programs.is_empty() { Program::value_variants() } else { &args.programs } {
        let folder = tempfile::tempdir()?;
        let _inside = shell.push_dir(folder.path());
        let running = program.start(shell)?;
        for walk in WALKS {
            let folded = [with_prof(shell, &prof, walk, &running)?, with_perf(shell, &prof, walk, &running)?];
            for (folder, (tool, text)) in keep.iter().cycle().zip(["prof", "perf"].iter().zip(&folded)) {
                shell.write_file(folder.join(format!("{program:?}-{walk}-{tool}.folded")), text)?;
            }
            let [ours, theirs] = folded.map(|text| Shares::of(&text));
            let figures = [ours.whole, theirs.whole, ours.named, theirs.named].map(|share| format!("{share:.1}%"));
            println!("| {} | `{walk}` | {} |", program.title(), figures.join(" | "));
        }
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
