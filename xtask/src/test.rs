//! `cargo xtask test`: the Rust tests, and then what was skipped. `cargo test` counts a skipped test as passed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::ensure;
use xshell::{Cmd, Shell, cmd};

/// More failures than this are no chance.
const MOST_REPEATED: usize = 3;

#[derive(clap::Args, Default)]
pub(crate) struct Args {
    /// For `cargo test --workspace`, such as `--test record wall::`
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(shell: &Shell, Args { arguments }: &Args) -> anyhow::Result<()> {
    // `tests/support/skip.rs` adds a line for each: the test, a tab, and the reason.
    let list = tempfile::NamedTempFile::new()?;
    let tests = cmd!(shell, "cargo test --workspace --no-fail-fast {arguments...}");
    let (passed, results) = follow(tests.env("SKIPPED_TESTS", list.path()))?;
    let outcome = if passed { Ok(()) } else { repeat_alone(shell, &results) };
    eprintln!("{}", summary(&shell.read_file(list.path())?));
    outcome
}

/// A live test shares the machine with another, which can starve it of samples. Other tests get no second try.
fn repeat_alone(shell: &Shell, Results { failed, unfinished_suites, .. }: &Results) -> anyhow::Result<()> {
    ensure!(*unfinished_suites == 0 && (1..=MOST_REPEATED).contains(&failed.len()), "the tests failed");
    let live =
        cmd!(shell, "cargo test --workspace --test record --test stacks -- --test-threads 1 --exact {failed...}");
    let (passed, again) = follow(live)?;
    ensure!(passed && again.passed == *failed, "the tests failed");
    eprintln!(
        "warning: These failed beside other tests, and passed alone: {}.",
        Vec::from_iter(again.passed).join(", ")
    );
    Ok(())
}

/// Runs tests, passes their output on, and says whether all passed.
fn follow(tests: Cmd<'_>) -> anyhow::Result<(bool, Results)> {
    eprintln!("$ {tests}");
    let mut child = Command::from(tests).stdout(Stdio::piped()).spawn()?;
    let mut results = Results::default();
    for line in child.stdout.take().into_iter().flat_map(|output| BufReader::new(output).split(b'\n')) {
        let line = String::from_utf8_lossy(&line?).into_owned();
        println!("{line}");
        results.read(&line);
    }
    Ok((child.wait()?.success(), results))
}

#[derive(Default)]
struct Results {
    passed: BTreeSet<String>,
    failed: BTreeSet<String>,
    unfinished_suites: i32,
}

impl Results {
    fn read(&mut self, line: &str) {
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["running", _, "test" | "tests"] => self.unfinished_suites += 1,
            ["test", "result:", ..] => self.unfinished_suites -= 1,
            ["test", name, .., "ok"] => _ = self.passed.insert(name.to_owned()),
            ["test", name, .., "FAILED"] => _ = self.failed.insert(name.to_owned()),
            _ => {}
        }
    }
}

fn summary(list: &str) -> String {
    let mut by_reason: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (test, reason) in list.lines().filter_map(|line| line.split_once('\t')) {
        by_reason.entry(reason).or_default().insert(test);
    }
    let skipped = match by_reason.values().flatten().collect::<BTreeSet<_>>().len() {
        0 => return "No test was skipped.".to_owned(),
        1 => "1 test was".to_owned(),
        count => format!("{count} tests were"),
    };
    let mut reasons = Vec::from_iter(by_reason);
    reasons.sort_by_key(|(_, tests)| std::cmp::Reverse(tests.len()));
    let fix = |reason: &str| match reason.strip_suffix(" is not installed") {
        Some(package) => format!("install {package}"),
        None if reason.ends_with("need root") => "run as root".to_owned(),
        None => format!("use another machine, since {reason}"),
    };
    let fixes: Vec<_> = reasons.iter().map(|(reason, tests)| format!("{} ({})", fix(reason), tests.len())).collect();
    format!("{skipped} skipped, in whole or in part. To run them: {}.", fixes.join("; "))
}

#[cfg(test)]
mod tests {
    use super::{Results, summary};

    #[test]
    fn failures_are_found_and_a_suite_that_crashed_is_unfinished() {
        let output =
            "running 2 tests\ntest a::b ... ok\ntest a::c ... FAILED\ntest result: FAILED. 1 passed\nrunning 1 test";
        let mut results = Results::default();
        output.lines().for_each(|line| results.read(line));
        assert_eq!((Vec::from_iter(results.failed), results.unfinished_suites), (vec!["a::c".to_owned()], 1));
    }

    #[test]
    fn each_test_counts_once_and_the_commonest_fix_comes_first() {
        let list =
            "a\tgo is not installed\na\tlive tests need root\nb\tlive tests need root\nb\tlive tests need root\n";
        assert_eq!(
            summary(list),
            "2 tests were skipped, in whole or in part. To run them: run as root (2); install go (1)."
        );
        assert_eq!(summary(""), "No test was skipped.");
    }
}
