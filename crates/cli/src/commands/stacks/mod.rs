//! `prof stacks`.

mod groups;
mod json;
mod text;

use std::io::stdout;
use std::path::PathBuf;

use prof_record::{Options, Target, ThreadDump};

use crate::targets::TaskArgs;
use crate::values::parse_folder;
use crate::{advice, messages, tables};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("target").required(true).multiple(true).args(["pid", "tid", "user", "all", "cgroup"]))]
pub(crate) struct Args {
    #[command(flatten)]
    tasks: TaskArgs,
    /// Every thread of the machine
    #[arg(short, long, alias = "all-cpus", conflicts_with = "cgroup", help_heading = "Target")]
    all: bool,
    /// The threads of a cgroup and those below it, by its path, its systemd unit or its container's id
    #[arg(short = 'G', long, value_name = "NAME", help_heading = "Target")]
    cgroup: Option<PathBuf>,
    /// Print JSON, with every thread of each group
    #[arg(long)]
    json: bool,
    /// Look for debug files in this folder too; may be repeated
    #[arg(long, value_name = "DIR", value_parser = parse_folder)]
    debug_dir: Vec<PathBuf>,
}

pub(crate) fn run(args: Args) -> anyhow::Result<()> {
    let mut options = Options::new(match args.cgroup {
        Some(cgroup) => Target::Cgroup(cgroup),
        None => args.tasks.target().map_or(Target::Machine, |(tasks, _)| tasks),
    });
    options.debug_dirs = args.debug_dir;
    let mut dump = ThreadDump::take(&options)?;
    anyhow::ensure!(!dump.threads.is_empty(), "the target has no threads");
    let verdict = advice::verdict(&dump.profile);
    prof_flame::select::tidy_interpreted(&mut dump.profile);
    let groups = groups::of(&dump);
    let warnings: Vec<String> = dump.notices.iter().map(advice::describe_dump).collect();
    if args.json {
        tables::print(&[json::of(&dump, &groups, &warnings).to_string()])?;
    } else {
        tables::print(&text::parts(&dump, &groups, tables::width(stdout())))?;
    }
    warnings.iter().for_each(messages::warning);
    for finding in verdict.findings.iter().filter(|it| matches!(it.cause, prof_flame::Cause::Unnamed { .. })) {
        messages::warning(format!("{} {}", finding.problem, finding.fix.as_deref().unwrap_or_default()).trim_end());
    }
    anyhow::ensure!(!dump.profile.samples.is_empty(), "no stack could be read");
    Ok(())
}
