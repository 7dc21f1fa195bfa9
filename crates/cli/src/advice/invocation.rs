//! The command line that started this recording, to be given back with another walk.

use std::env;

use clap::CommandFactory;
use prof_model::printable;

use crate::{Cli, sudo};

pub(super) struct Invocation {
    /// `prof` as it was called, and the subcommand.
    start: [String; 2],
    /// Without those that choose a walk.
    flags: Vec<String>,
    command: Vec<String>,
    is_under_sudo: bool,
}

impl Invocation {
    /// `None` if it could not be printed as it is.
    pub(super) fn current() -> Option<Self> {
        let words: Vec<String> = env::args_os().map(|word| word.into_string().ok()).collect::<Option<_>>()?;
        Self::of(words, sudo::uid().is_some())
    }

    fn of(mut words: Vec<String>, is_under_sudo: bool) -> Option<Self> {
        if words.iter().any(|word| printable(word) != word.as_str()) {
            return None;
        }
        let parsed = Cli::command().try_get_matches_from(&words).ok()?;
        let length = parsed.subcommand()?.1.try_get_raw("command").ok()?.map_or(0, |command| command.len());
        let command = words.split_off(words.len().checked_sub(length)?);
        let mut words = words.into_iter();
        let (start, mut flags) = ([words.next()?, words.next()?], Vec::new());
        while let Some(word) = words.next() {
            if word == "--call-graph" {
                words.next();
            } else if word != "-g" && !word.starts_with("--call-graph=") {
                flags.push(word);
            }
        }
        Some(Self { start, flags, command, is_under_sudo })
    }

    /// For a shell.
    pub(super) fn with_walk(&self, walk: &str, needs_sudo: bool) -> String {
        let [mut program, subcommand] = self.start.clone();
        // sudo has a PATH of its own, with only the system's folders.
        if needs_sudo && !program.contains('/') {
            let elsewhere = env::current_exe().ok().filter(|path| !path.starts_with("/usr"));
            program = elsewhere.map_or(program, |path| path.display().to_string());
        }
        let sudo = (needs_sudo || self.is_under_sudo).then_some("sudo");
        let start = sudo.into_iter().chain([&program, &subcommand, "--call-graph", walk]);
        shell_words::join(start.chain(self.flags.iter().chain(&self.command).map(String::as_str)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed(line: &str, needs_sudo: bool) -> Option<String> {
        Some(Invocation::of(shell_words::split(line).unwrap(), false)?.with_walk("full,8M", needs_sudo))
    }

    #[test]
    fn only_profs_own_walk_is_replaced() {
        let cases = [
            ("prof record -F 99 -a -g -- sleep 60", "prof record --call-graph full,8M -F 99 -a -- sleep 60"),
            ("prof top --call-graph dwarf -p 1,2", "prof top --call-graph full,8M -p 1,2"),
            ("prof record --call-graph=fp cc -g 'a b' '$x'", "prof record --call-graph full,8M cc -g 'a b' '$x'"),
            ("prof cargo -g run -- --call-graph fp", "prof cargo --call-graph full,8M run -- --call-graph fp"),
        ];
        for (line, expected) in cases {
            assert_eq!(changed(line, false).unwrap(), expected);
        }
        assert_eq!(changed("./prof record -p 1", true).unwrap(), "sudo ./prof record --call-graph full,8M -p 1");
        assert_eq!(changed("prof record echo 'a\nb'", false), None);
    }
}
