//! `cargo xtask bpf`: compiles the BPF programs. Their objects are checked in, so that a build needs no clang.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use xshell::{Shell, cmd};

const PROGRAMS: &str = "crates/record/src/source/bpf/programs";
/// An object holds the name of the folder in which it was compiled, unless that is given.
const FLAGS: [&str; 8] = ["-target", "bpfel", "-mcpu=v3", "-O2", "-g", "-Wall", "-Werror", "-fdebug-compilation-dir=."];

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    sources(shell)?.iter().try_for_each(|source| compile(shell, source, &source.with_extension("o")))
}

/// Lints the source, and compares what it compiles to with what is checked in.
pub(crate) fn check(shell: &Shell) -> anyhow::Result<()> {
    let files = cmd!(shell, "find crates/record/src crates/runtimes/src -name *.[ch]").read()?;
    cmd!(shell, "clang-format-14 --dry-run --Werror").args(files.lines()).run()?;
    let folder = tempfile::tempdir()?;
    for source in sources(shell)? {
        cmd!(shell, "clang-tidy-14 --quiet {source} -- {FLAGS...}").run()?;
        let (fresh, stored) = (folder.path().join("fresh.o"), source.with_extension("o"));
        compile(shell, &source, &fresh)?;
        let is_current = shell.read_binary_file(fresh)? == shell.read_binary_file(&stored)?;
        ensure!(is_current, "{} is out of date; run `cargo xtask bpf`", stored.display());
    }
    Ok(())
}

fn sources(shell: &Shell) -> anyhow::Result<Vec<PathBuf>> {
    Ok(shell.read_dir(PROGRAMS)?.into_iter().filter(|path| path.extension() == Some("c".as_ref())).collect())
}

fn compile(shell: &Shell, source: &Path, object: &Path) -> anyhow::Result<()> {
    let (_beside_it, name) = (shell.push_dir(PROGRAMS), source.file_name().unwrap_or_default());
    cmd!(shell, "clang-14 {FLAGS...} -c {name} -o {object}").run()?;
    // This keeps the BTF, and drops the DWARF that it was made from.
    Ok(cmd!(shell, "llvm-strip-14 -g {object}").run()?)
}
