//! `prof doctor`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anstyle::AnsiColor;
use anyhow::Context;
use prof_model::Problem;
use prof_symbols::{Binary, DebugSearch, open_regular};

use crate::{advice, messages, tables};

/// Hand-written assembly and start-up code keep a few functions of any binary from having one.
const MOST_FUNCTIONS: f64 = 80.0;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Say instead whether this program or library has frame pointers, CFI and symbols
    #[arg(value_hint = clap::ValueHint::FilePath)]
    binary: Option<PathBuf>,
    /// Look for its debug file in this folder too; may be repeated
    #[arg(long, value_name = "DIR", requires = "binary")]
    debug_dir: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    match &args.binary {
        Some(path) => examine_binary(path, args.debug_dir).map(|()| ExitCode::SUCCESS),
        None => examine_machine(),
    }
}

/// Fails if nothing at all can be recorded.
fn examine_machine() -> anyhow::Result<ExitCode> {
    let survey = prof_record::survey();
    let level = survey.paranoid_level.map_or("not set".to_owned(), |level| level.to_string());
    let heading = format!(
        "Linux {}, user {}: kernel.perf_event_paranoid is {level}, kernel.perf_event_max_stack is {}",
        survey.kernel_release,
        rustix::process::geteuid().as_raw(),
        survey.max_stack
    );
    let checks: Vec<_> = survey
        .abilities
        .iter()
        .map(|ability| (ability.what, ability.obstacle.as_deref().map_or(Answer::Yes, Answer::No)))
        .collect();
    print(&heading, &checks)?;
    Ok(if matches!(checks.first(), Some((_, Answer::No(_)))) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn examine_binary(path: &Path, debug_dirs: Vec<PathBuf>) -> anyhow::Result<()> {
    let cannot_read = || format!("cannot examine {}; give the path of an ELF program or library", path.display());
    let binary = Binary::from_file(open_regular(path).with_context(cannot_read)?).with_context(cannot_read)?;
    let search = DebugSearch::from_environment(debug_dirs);
    let report = prof_symbols::inspect(Arc::new(binary), &path.canonicalize().with_context(cannot_read)?, &search);
    search.notices().iter().map(advice::describe).for_each(messages::warning);

    let frame_pointers = match report.frame_pointer_percent {
        Some(percent) => format!("in {percent:.0}% of functions"),
        None if report.has_cfi => "its CFI does not tell; the verdict of a recording will".to_owned(),
        None => "not known without CFI; the verdict of a recording will tell".to_owned(),
    };
    let frame_pointers = format!("Frame pointers, for the default walk: {frame_pointers}");
    let rebuild = "build with -fno-omit-frame-pointer (C, C++) or -C force-frame-pointers=yes (Rust)";
    let walk = if prof_record::bpf_obstacle().is_none() { "full" } else { "dwarf" };
    let walk_fix = if report.has_cfi { format!("record with --call-graph {walk}") } else { rebuild.to_owned() };
    let unless = |present: bool, fix| if present { Answer::Yes } else { Answer::No(fix) };
    let keeps_frame_pointers = (report.frame_pointer_percent)
        .map_or(Answer::Unknown, |percent| unless(percent >= MOST_FUNCTIONS, walk_fix.as_str()));
    let debug_info = match report.problem {
        Some(Problem::DamagedDebugInfo) => Answer::No("it is damaged or past prof's limits: rebuild or reinstall it"),
        Some(Problem::PartialDebugInfo) => {
            Answer::No("a part is in a .dwo, .dwp or dwz file that was not found: pass its folder as --debug-dir")
        }
        _ => unless(
            report.has_debug_info,
            "install its debug file, or build with -g (C, C++) or debug = \"line-tables-only\" (Rust)",
        ),
    };
    let checks = [
        (frame_pointers.as_str(), keeps_frame_pointers),
        (
            "CFI, for --call-graph dwarf and full",
            unless(report.has_cfi, "unless it keeps frame pointers, build with -fasynchronous-unwind-tables"),
        ),
        (
            "Symbols, for the names of functions",
            unless(report.has_symbols, "install its debug file, pass --debug-dir, or set DEBUGINFOD_URLS"),
        ),
        ("Debug information, for inlined functions and lines", debug_info),
    ];
    print(&path.display().to_string(), &checks)
}

#[derive(Clone, Copy)]
enum Answer<'a> {
    Yes,
    /// With what stands in the way.
    No(&'a str),
    Unknown,
}

fn print(heading: &str, checks: &[(&str, Answer<'_>)]) -> anyhow::Result<()> {
    let (good, bad) = (AnsiColor::Green.on_default().bold(), AnsiColor::Red.on_default().bold());
    let (mut lines, mut explained) = (Vec::new(), Vec::new());
    for &(what, answer) in checks {
        lines.push(match answer {
            Answer::Yes => format!("{good}yes{good:#}  {what}"),
            Answer::No(_) => format!("{bad}no{bad:#}   {what}"),
            Answer::Unknown => format!("?    {what}"),
        });
        let Answer::No(obstacle) = answer else { continue };
        let text = if explained.contains(&obstacle) { "as above" } else { obstacle };
        lines.extend(text.lines().map(|line| format!("       {line}")));
        explained.push(obstacle);
    }
    tables::print(&[tables::heading(heading, tables::width(std::io::stdout())), lines.join("\n")])
}
