//! `cargo xtask test`: the Rust tests, and then what was skipped. `cargo test` counts a skipped test as passed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// For `cargo test --workspace`, such as `--test record wall::`
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub(crate) fn run(shell: &Shell, Args { arguments }: &Args) -> anyhow::Result<()> {
    // `tests/support/skip.rs` adds a line for each: the test, a tab, and the reason.
    let list = tempfile::NamedTempFile::new()?;
    let tests = cmd!(shell, "cargo test --workspace --no-fail-fast {arguments...}");
    let outcome = tests.env("SKIPPED_TESTS", list.path()).run();
    eprintln!("{}", summary(&shell.read_file(list.path())?));
    Ok(outcome?)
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
    use super::summary;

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
