//! The Debian package.

use std::path::{Path, PathBuf};

use xshell::{Shell, cmd};

/// `tree` has what belongs under `/usr`. The package is written beside it.
pub(crate) fn build(shell: &Shell, tree: &Path) -> anyhow::Result<PathBuf> {
    let (version, architecture) = (env!("CARGO_PKG_VERSION"), cmd!(shell, "dpkg --print-architecture").quiet().read()?);
    let root = tempfile::tempdir()?;
    let root = root.path();
    for command in [
        cmd!(shell, "cp -r {tree} {root}/usr"),
        cmd!(shell, "gzip --best --no-name {root}/usr/share/man/man1/prof.1"),
        // Debian's zsh looks there.
        cmd!(shell, "mv {root}/usr/share/zsh/site-functions {root}/usr/share/zsh/vendor-completions"),
        cmd!(shell, "install -D --mode=644 -t {root}/usr/lib/systemd/system/prof.service.d contrib/deb/paranoid.conf"),
        cmd!(shell, "install -D -t {root}/DEBIAN contrib/deb/postinst contrib/deb/prerm"),
    ] {
        command.quiet().run()?;
    }
    let size = cmd!(shell, "du --summarize --apparent-size -k {root}/usr").quiet().read()?;
    let size = size.split_whitespace().next().unwrap_or_default();
    let control = format!(
        "Package: prof\nVersion: {version}\nArchitecture: {architecture}\nMaintainer: The prof project\n\
         Installed-Size: {size}\nSection: devel\nPriority: optional\nDescription: sampling profiler for Linux\n \
         It records, unwinds and draws flame graphs in one step. Its service for\n \
         continuous profiling is installed switched off.\n"
    );
    shell.write_file(root.join("DEBIAN/control"), control)?;
    cmd!(shell, "chmod -R u=rwX,go=rX {root}").quiet().run()?;
    let package = tree.with_file_name(format!("prof_{version}_{architecture}.deb"));
    cmd!(shell, "dpkg-deb --build --root-owner-group -Zgzip {root} {package}").quiet().ignore_stdout().run()?;
    Ok(package)
}
