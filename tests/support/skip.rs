//! Tests that cannot run on this machine. The tests of other crates take this file in too.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};

/// Says why the test cannot run here, which in CI is a failure. The caller then returns.
#[track_caller]
pub fn skip(reason: &str) {
    assert!(std::env::var_os("CI").is_none(), "this test cannot run: {reason}");
    let thread = std::thread::current();
    let test = thread.name().unwrap_or_default();
    // Past the harness, which would swallow what a passing test prints.
    std::io::stderr().write_all(format!("skipped {test}: {reason}\n").as_bytes()).unwrap();
    // `cargo xtask test` sums this file up.
    if let Some(path) = std::env::var_os("SKIPPED_TESTS") {
        let line = format!("{}::{test}\t{}\n", env!("CARGO_CRATE_NAME"), reason.replace('\n', " "));
        File::options().append(true).open(path).unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// Whether all these programs are installed. If not, the test is skipped.
#[track_caller]
pub fn have(programs: &[&str]) -> bool {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_missing = |name: &&&str| !std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let mut has_all = true;
    for program in programs.iter().filter(is_missing) {
        skip(&format!("{program} is not installed"));
        has_all = false;
    }
    has_all
}

/// For a package that no program's name stands for: whether a script that needs it succeeds. If not, the test is
/// skipped.
#[track_caller]
pub fn have_package(package: &str, script: &str) -> bool {
    let (folder, mut shell) = (tempfile::tempdir().unwrap(), Command::new("sh"));
    let output = shell.args(["-c", script]).current_dir(&folder).stdin(Stdio::null()).output().unwrap();
    if !output.status.success() {
        skip(&format!("{package} is not installed"));
    }
    output.status.success()
}

/// Debian's cross compiler comes without a C library.
#[track_caller]
pub fn have_aarch64_compiler() -> bool {
    have(&["aarch64-linux-gnu-gcc"])
        && have_package("libc6-dev-arm64-cross", "echo 'int main() {}' | aarch64-linux-gnu-gcc -xc -")
}

/// Ubuntu has a script of that name, which only says what to install.
#[track_caller]
pub fn have_perf() -> bool {
    have_package("perf", "perf --version")
}
