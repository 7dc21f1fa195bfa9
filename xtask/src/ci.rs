//! `cargo xtask ci`: everything that a change must pass. `.ci/run` installs the programs that it calls.

use xshell::{Shell, cmd};

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    // With CI set, a test that cannot run fails instead of saying so.
    let _strict = shell.push_env("CI", "true");
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo clippy --workspace --all-targets --all-features --locked -- -D warnings").run()?;
    cmd!(shell, "cargo fmt --manifest-path fuzz/Cargo.toml --check").run()?;
    cmd!(
        shell,
        "cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target --no-default-features -- -D warnings"
    )
    .run()?;
    cmd!(shell, "cargo deny --locked check licenses").run()?;
    crate::bpf::check(shell)?;
    lint_for_aarch64(shell)?;
    cmd!(shell, "shellcheck .ci/run .ci/install-runtimes").run()?;
    cmd!(shell, "shellcheck .ci/build-collector xtask/guest/service.sh contrib/deb/postinst contrib/deb/prerm")
        .run()?;
    cmd!(shell, "ruff check --no-cache --line-length 120 tests xtask").run()?;
    cmd!(shell, "mypy --strict --cache-dir target/mypy xtask/src/bench/shares.py").run()?;
    cmd!(shell, "npm ci --no-audit --no-fund").run()?;
    cmd!(shell, "npm run --silent lint").run()?;
    cmd!(shell, "npm run --silent typecheck").run()?;
    crate::test::run(shell, &crate::test::Args::default())?;
    cmd!(shell, "npm test").run()?;
    cmd!(shell, "npm run test:firefox").run()?;
    Ok(())
}

/// The recorder is the crate whose code differs by architecture. `CROSS_TOOLCHAIN` names the folder of another Rust.
fn lint_for_aarch64(shell: &Shell) -> anyhow::Result<()> {
    let first = shell.var("CROSS_TOOLCHAIN").map(|folder| format!("{folder}/bin:")).unwrap_or_default();
    let path = format!("PATH={first}{}", shell.var("PATH")?);
    // Optimising the dependencies' build scripts and macros would take most of the time.
    let plain = r#"profile.dev.package."*".opt-level=0"#;
    let target = ["--target", "aarch64-unknown-linux-gnu", "--target-dir", "target/aarch64"];
    Ok(cmd!(shell, "env {path} cargo clippy --config {plain} -p prof-record {target...} --locked -- -D warnings")
        .run()?)
}
