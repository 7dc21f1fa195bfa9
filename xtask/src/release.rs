//! The binary that tasks run.

use std::path::PathBuf;

use xshell::{Shell, cmd};

/// The one that `PROF` names, or else a fresh release build.
pub(crate) fn binary(shell: &Shell) -> anyhow::Result<PathBuf> {
    if let Some(path) = shell.var_os("PROF") {
        return Ok(std::path::absolute(path)?);
    }
    cmd!(shell, "cargo build --release --quiet").run()?;
    let target = shell.var_os("CARGO_TARGET_DIR").unwrap_or("target".into());
    Ok(shell.current_dir().join(target).join("release/prof"))
}
