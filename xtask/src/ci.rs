//! `cargo xtask ci`: everything that a change must pass.

use xshell::{Shell, cmd};

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo clippy --workspace --all-targets --locked -- -D warnings").run()?;
    // With CI set, a test that cannot run fails instead of saying so.
    let _strict = shell.push_env("CI", "true");
    cmd!(shell, "cargo test --workspace").run()?;
    Ok(())
}
