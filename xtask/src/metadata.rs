//! What Cargo knows of the project's packages and their dependencies.

use serde_json::Value;
use xshell::{Shell, cmd};

/// The output of `cargo metadata`, for this machine's platform.
pub(crate) fn read() -> anyhow::Result<Value> {
    let shell = Shell::new()?;
    shell.change_dir(crate::project_root());
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    let json = cmd!(shell, "cargo metadata --locked --format-version 1 --filter-platform {host}").read()?;
    Ok(serde_json::from_str(&json)?)
}
