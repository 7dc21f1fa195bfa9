//! `cargo xtask dist`: an archive and a Debian package, with a static binary, its manual page, its completions and its service.

pub(crate) mod deb;
mod licenses;

use std::path::{Path, PathBuf};

use anyhow::ensure;
use xshell::{Shell, cmd};

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "share/bash-completion/completions/prof"),
    ("fish", "share/fish/vendor_completions.d/prof.fish"),
    ("zsh", "share/zsh/site-functions/_prof"),
];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also try `cargo package` and `cargo install --git` on what is committed
    #[arg(long)]
    sources: bool,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> anyhow::Result<()> {
    let tree = lay_out(shell, &binary(shell)?, &shell.create_dir("target/dist")?)?;
    if shell.var_os("PROF").is_none() {
        record_in_empty_root(shell, &tree.join("bin/prof"))?;
    }
    let name = tree.file_name().unwrap_or_default();
    cmd!(shell, "tar --create --gzip --owner=0 --group=0 --file={tree}.tar.gz --directory=target/dist {name}").run()?;
    let package = deb::build(shell, &tree)?;
    if args.sources {
        try_sources(shell)?;
    }
    println!("wrote {}.tar.gz and {}", tree.display(), package.display());
    Ok(())
}

/// The one that `PROF` names, or else a fresh static build.
pub(crate) fn binary(shell: &Shell) -> anyhow::Result<PathBuf> {
    if let Some(path) = shell.var_os("PROF") {
        return Ok(std::path::absolute(path)?);
    }
    // Only the last step needs the flag, so the libraries of an ordinary release build serve.
    cmd!(shell, "cargo rustc --release --locked --target-dir target --bin prof -- -C target-feature=+crt-static")
        .run()?;
    Ok("target/release/prof".into())
}

/// Makes a folder in `parent` with what belongs under a prefix such as `/usr/local`.
pub(crate) fn lay_out(shell: &Shell, binary: &Path, parent: &Path) -> anyhow::Result<PathBuf> {
    let tree = parent.join(format!("prof-{}-{}-linux", env!("CARGO_PKG_VERSION"), std::env::consts::ARCH));
    shell.remove_path(&tree)?;
    let prof = shell.create_dir(tree.join("bin"))?.join("prof");
    shell.copy_file(binary, &prof)?;
    shell.write_file(tree.join("share/man/man1/prof.1"), cmd!(shell, "{prof} man").output()?.stdout)?;
    for (language, path) in COMPLETIONS {
        shell.write_file(tree.join(path), cmd!(shell, "{prof} completions {language}").output()?.stdout)?;
    }
    shell.copy_file("contrib/prof.service", shell.create_dir(tree.join("lib/systemd/system"))?)?;
    let manual = shell.create_dir(tree.join("share/doc/prof"))?;
    cmd!(
        shell,
        "cp -r README.md CHANGELOG.md CONTRIBUTING.md SECURITY.md LICENSE-APACHE LICENSE-MIT contrib docs {manual}"
    )
    .run()?;
    shell.write_file(manual.join("THIRD-PARTY-LICENSES"), licenses::notices(&crate::metadata::read()?)?)?;
    Ok(tree)
}

/// Has prof profile itself in a root without libraries, `/proc`, `/sys`, `/dev` or `/tmp`.
fn record_in_empty_root(shell: &Shell, prof: &Path) -> anyhow::Result<()> {
    if cmd!(shell, "id -u").quiet().read()? != "0" {
        println!("not tried in an empty root: chroot needs root");
        return Ok(());
    }
    let root = tempfile::tempdir()?;
    let root = root.path();
    shell.copy_file(prof, root)?;
    let input: String = (0..200_000).map(|n| format!("main;f{};g{n} 1\n", n % 100)).collect();
    shell.write_file(root.join("input"), input)?;
    cmd!(shell, "chroot {root} /prof record -F 999 --call-graph dwarf,65528 -- /prof flame input -o drawn.svg")
        .run()?;
    let stacks = cmd!(shell, "chroot {root} /prof fold prof.data").read()?;
    let is_whole_and_named = |stack: &str| stack.starts_with("prof;_start;") && stack.contains(";prof_flame::");
    ensure!(stacks.lines().any(is_whole_and_named), "no whole, named stack in:\n{stacks}");
    ensure!(root.join("flamegraph.svg").exists(), "no graph was drawn");
    Ok(())
}

fn try_sources(shell: &Shell) -> anyhow::Result<()> {
    cmd!(shell, "cargo package --workspace --locked").run()?;
    let (project, prefix) = (shell.current_dir(), tempfile::tempdir()?);
    let prefix = prefix.path();
    cmd!(shell, "cargo install --git file://{project} prof-cli --locked --debug --root {prefix} --target-dir target")
        .run()?;
    Ok(cmd!(shell, "{prefix}/bin/prof --version").run()?)
}
