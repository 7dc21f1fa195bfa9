//! The flags that name processes and threads, as `record`, `top` and `stacks` share them.

use std::ffi::OsString;
use std::process::Command;

use clap::CommandFactory;
use prof_record::{Selector, Target};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct TaskArgs {
    /// These processes, by id or by name, and whatever they start. A name stands for all that have it, now or later,
    /// with their descendants
    #[arg(short, long, value_name = "PID|NAME", value_parser = parse_processes, conflicts_with_all = ["all", "cgroup"], help_heading = "Target")]
    pid: Vec<Words>,
    /// With -p, also the descendants that those processes have already
    #[arg(long, requires = "pid", help_heading = "Target")]
    children: bool,
    /// These threads alone
    #[arg(short, long, value_parser = parse_threads, conflicts_with_all = ["all", "cgroup"], help_heading = "Target")]
    tid: Vec<Words>,
    /// The processes of this user, now or later
    #[arg(short, long, alias = "uid", value_parser = parse_user, conflicts_with_all = ["all", "cgroup", "pid", "tid"], help_heading = "Target")]
    user: Option<User>,
}

#[derive(Clone)]
struct Words(Vec<String>);

#[derive(Clone)]
struct User {
    name: String,
    id: u32,
}

impl TaskArgs {
    /// With what people will call it. Absent if no flag is given.
    pub(crate) fn target(&self) -> Option<(Target, String)> {
        let words = |lists: &[Words]| lists.iter().flat_map(|list| list.0.clone()).collect::<Vec<_>>();
        let ids = |words: &[String]| words.iter().filter_map(|word| word.parse().ok()).collect();
        let (processes, names): (Vec<_>, Vec<_>) = words(&self.pid).into_iter().partition(|word| is_id(word));
        let threads = words(&self.tid);
        let listed = |one: &str, many: &str, ids: &[String]| {
            (!ids.is_empty()).then(|| format!("{} {}", if ids.len() == 1 { one } else { many }, ids.join(",")))
        };
        let user = self.user.as_ref().map(|user| format!("user {}", user.name));
        let others = [listed("process", "processes", &processes), listed("thread", "threads", &threads), user];
        let parts: Vec<String> = names.iter().cloned().chain(others.into_iter().flatten()).collect();
        let selector = Selector { names, user: self.user.as_ref().map(|user| user.id), with_children: self.children };
        let target = Target::Tasks { processes: ids(&processes), threads: ids(&threads), selector };
        (!parts.is_empty()).then(|| (target, parts.join(" and ")))
    }
}

/// Without quotes, `-p $(pgrep nginx)` is several words, of which all but the first would be taken for a command.
pub(crate) fn join_ids(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let is_number = |word: &OsString| word.to_str().is_some_and(is_id);
    let is_list =
        |words: &[OsString]| ["-p", "--pid", "-t", "--tid"].iter().any(|it| words[0] == *it) && is_number(&words[2]);
    while let Some(flag) = arguments.windows(3).position(is_list).filter(|&flag| is_own(&arguments[..flag + 2])) {
        let id = arguments.remove(flag + 2);
        arguments[flag + 1].extend([",".into(), id]);
    }
    arguments
}

/// Whether the arguments so far are all prof's own, and none belongs to a command.
fn is_own(arguments: &[OsString]) -> bool {
    let parsed = crate::Cli::command().ignore_errors(true).try_get_matches_from(arguments).ok();
    let subcommand = parsed.as_ref().and_then(|parsed| parsed.subcommand());
    subcommand.is_some_and(|(name, flags)| {
        name == "stacks" || (["record", "top"].contains(&name) && !flags.contains_id("command"))
    })
}

fn is_id(word: &str) -> bool {
    word.parse::<u32>().is_ok()
}

fn parse_processes(text: &str) -> Result<Words, &'static str> {
    let words: Vec<String> =
        text.split([',', ' ', '\t', '\r', '\n']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
    if words.is_empty() { Err("the list is empty, as when pgrep finds nothing") } else { Ok(Words(words)) }
}

fn parse_threads(text: &str) -> Result<Words, &'static str> {
    let words = parse_processes(text)?;
    if words.0.iter().all(|word| is_id(word)) { Ok(words) } else { Err("write the ids of threads; -p takes names") }
}

/// `id` asks whatever directory of users this machine has, which a static binary cannot.
fn parse_user(name: &str) -> Result<User, &'static str> {
    let ask = || {
        String::from_utf8(Command::new("id").args(["-u", "--", name]).output().ok()?.stdout).ok()?.trim().parse().ok()
    };
    let id = name.parse().ok().or_else(ask).ok_or("there is no such user; write a name or an id")?;
    Ok(User { name: name.to_owned(), id })
}
