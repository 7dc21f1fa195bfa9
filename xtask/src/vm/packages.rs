//! Debian's kernels and runtimes for the guests. They are unpacked, not installed.

use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempDir;
use xshell::{Shell, cmd};

use super::Guest;

/// apt with package lists of its own, so that the host's stay as they are.
struct Apt {
    options: Vec<String>,
    _state: TempDir,
}

impl Apt {
    /// Without a suite, the host's sources are used.
    fn new(shell: &Shell, guest: Guest, suite: Option<&str>) -> anyhow::Result<Self> {
        let state = tempfile::tempdir()?;
        let architecture = if guest == Guest::Aarch64 { "arm64" } else { "amd64" };
        let mut options = vec![
            format!("-oAPT::Architecture={architecture}"),
            format!("-oAPT::Architectures={architecture}"),
            format!("-oDir::State::Lists={}", shell.create_dir(state.path().join("lists"))?.display()),
            format!("-oDir::Cache={}", state.path().display()),
            "-oDir::State::Status=/dev/null".to_owned(),
        ];
        if let Some(suite) = suite {
            let format = "$(REPO_URI)";
            let mirrors = cmd!(shell, "apt-get indextargets --format {format} 'Label: Debian'").quiet().read()?;
            let mirror = mirrors.lines().next().context("apt knows no mirror of Debian; run `apt-get update`")?;
            let sources = state.path().join("sources.list");
            shell.write_file(&sources, format!("deb {mirror} {suite} main\n"))?;
            options
                .extend([format!("-oDir::Etc::SourceList={}", sources.display()), "-oDir::Etc::SourceParts=-".into()]);
        }
        cmd!(shell, "apt-get -qq").args(&options).arg("update").run()?;
        Ok(Self { options, _state: state })
    }

    /// The oldest, since later ones have mended faults that prof must not provoke.
    fn oldest_cloud_kernel(&self, shell: &Shell, version: &str) -> anyhow::Result<String> {
        let (options, pattern) = (&self.options, format!("^linux-image-{version}.0-[0-9]+-cloud-amd64$"));
        let listed = cmd!(shell, "apt-cache {options...} search --names-only {pattern}").quiet().read()?;
        let oldest = listed.lines().filter_map(|line| line.split(' ').next()).min_by_key(|name| (name.len(), *name));
        Ok(oldest.with_context(|| format!("apt knows no cloud kernel of Linux {version}"))?.to_owned())
    }

    /// The package itself is among them.
    fn needed_by(&self, shell: &Shell, package: &str) -> anyhow::Result<Vec<String>> {
        let options = &self.options;
        let plan = cmd!(shell, "apt-get {options...} --simulate --no-install-recommends install {package}").read()?;
        Ok(plan.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next()).map(str::to_owned).collect())
    }

    /// Into the current folder.
    fn download(&self, shell: &Shell, packages: &[String]) -> anyhow::Result<()> {
        let options = &self.options;
        Ok(cmd!(shell, "apt-get -qq {options...} download {packages...}").run()?)
    }
}

pub(super) fn unpack_kernel(shell: &Shell, guest: Guest, folder: &Path) -> anyhow::Result<PathBuf> {
    let unpacked = folder.join("package");
    if unpacked.exists() {
        return Ok(unpacked);
    }
    let apt = Apt::new(shell, guest, (guest == Guest::Linux5_10).then_some("bullseye"))?;
    let package = match guest {
        Guest::X86_64 => apt.oldest_cloud_kernel(shell, "6.1")?,
        Guest::Linux5_10 => apt.oldest_cloud_kernel(shell, "5.10")?,
        // It has Linux 6.1.
        Guest::Aarch64 => "debian-installer-12-netboot-arm64".to_owned(),
    };
    let download = tempfile::tempdir_in(folder)?;
    let _inside = shell.push_dir(download.path());
    apt.download(shell, &[package])?;
    let archives = shell.read_dir(".")?;
    cmd!(shell, "dpkg --extract {archives...} unpacked").run()?;
    std::fs::rename(download.path().join("unpacked"), &unpacked)?;
    Ok(unpacked)
}

/// Unpacks a package into `root`, with all that it depends on. None of their scripts run.
pub(super) fn unpack(shell: &Shell, guest: Guest, package: &str, folder: &Path, root: &Path) -> anyhow::Result<()> {
    let archives = folder.join(package);
    if !archives.exists() {
        let download = tempfile::tempdir_in(folder)?;
        let _inside = shell.push_dir(download.path());
        let apt = Apt::new(shell, guest, None)?;
        apt.download(shell, &apt.needed_by(shell, package)?)?;
        std::fs::rename(download.path(), &archives)?;
    }
    for archive in shell.read_dir(&archives)? {
        cmd!(shell, "dpkg --extract {archive} {root}").quiet().run()?;
    }
    Ok(())
}
