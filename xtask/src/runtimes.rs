//! `cargo xtask runtimes`: the live tests of runtimes on every version in `tests/versions.txt`. CI has only some.

use std::collections::BTreeSet;

use xshell::{Shell, cmd};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Such as `java` [default: all]
    runtimes: Vec<String>,
}

pub(crate) fn run(shell: &Shell, Args { runtimes }: &Args) -> anyhow::Result<()> {
    let table = shell.read_file("tests/versions.txt")?;
    let rows = table.lines().filter(|line| !line.starts_with('#'));
    let mut chosen: BTreeSet<&str> = rows.filter_map(|row| row.split_whitespace().next()).collect();
    if let Some(unknown) = runtimes.iter().find(|runtime| !chosen.contains(runtime.as_str())) {
        anyhow::bail!("tests/versions.txt has no {unknown}, only {}", Vec::from_iter(chosen).join(", "));
    }
    chosen.retain(|listed| runtimes.is_empty() || runtimes.iter().any(|runtime| runtime == listed));

    let path = format!("{}/target/runtimes/bin:{}", shell.current_dir().display(), shell.var("PATH")?);
    // With CI set, a test that cannot run fails instead of saying so.
    let settings = [("ALL_VERSIONS", "true"), ("CI", "true"), ("PATH", &path)];
    let _environment = settings.map(|(name, value)| shell.push_env(name, value));
    cmd!(shell, "bash .ci/install-runtimes {runtimes...}").run()?;
    let modules = chosen.iter().map(|runtime| format!("{runtime}::"));
    Ok(cmd!(shell, "cargo test --workspace --test stacks -- {modules...}").run()?)
}
