//! Has cargo build, and learns what it would run.
//!
//! Cargo starts each program through a runner. Ours only writes down the program's folder, arguments and environment,
//! so cargo alone decides what its arguments select, and none of its work is sampled.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode, Stdio};

use anyhow::Context;
use rustix::io::{FdFlags, fcntl_setfd};

use super::arguments::Arguments;
use super::user::SudoUser;
use crate::{signals, sudo};

/// Prints fields that end in NUL: the folder, the number of words, the words, the variables, and an empty
/// one. `/proc` has the variables whose names a shell drops, such as `CARGO_BIN_EXE_my-tool`.
const PRINT_PROGRAM: &str = r#"{ printf '%s\0' "$PWD" $# "$@" && cat /proc/$$/environ && printf '\0'; }"#;
const NO_CARGO: &str = "cannot run cargo; check PATH, which sudo replaces";

pub(super) enum Outcome {
    Built(Vec<Program>),
    /// Cargo has said why.
    Failed(ExitCode),
}

pub(super) struct Program {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    folder: PathBuf,
    environment: Vec<(OsString, OsString)>,
}

impl Program {
    pub(super) fn command(&self, user: Option<&SudoUser>) -> Command {
        let mut command = Command::new(&self.path);
        if let Some(user) = user {
            user.runs(&mut command);
        }
        command.args(&self.arguments).current_dir(&self.folder).env_clear().envs(self.environment.clone());
        command
    }

    fn parse<'a>(fields: &mut impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let text = |field| OsStr::from_bytes(field).to_owned();
        let folder = PathBuf::from(text(fields.next()?));
        let words: usize = str::from_utf8(fields.next()?).ok()?.parse().ok()?;
        let path = folder.join(text(fields.next()?));
        let arguments = fields.by_ref().take(words.checked_sub(1)?).map(text).collect();
        let variable = |field: &'a [u8]| {
            let mut parts = field.splitn(2, |&byte| byte == b'=').map(text);
            parts.next().zip(parts.next())
        };
        let environment = fields.take_while(|field| !field.is_empty()).filter_map(variable).collect();
        Some(Self { path, arguments, folder, environment })
    }
}

pub(super) fn build(arguments: &Arguments, user: Option<&SudoUser>) -> anyhow::Result<Outcome> {
    signals::keep_statuses_of_children();
    let cargo = || {
        let mut cargo = Command::new("cargo");
        if let Some(user) = user {
            user.runs(&mut cargo);
        }
        cargo.args(&arguments.toolchain);
        cargo
    };
    let version = cargo().arg("-vV").stderr(Stdio::inherit()).output().context(NO_CARGO)?.stdout;
    let version = String::from_utf8_lossy(&version);
    let host = version.lines().find_map(|line| line.strip_prefix("host: ")).context("`cargo -vV` failed")?;

    let mut runner = Runner::new().context("cannot make a temporary file; check TMPDIR")?;
    // An array of strings in JSON is one in TOML too.
    let words = serde_json::json!(runner.words());
    // The first replaces a runner that the project has for this host, and the second serves any `--target`.
    let settings = [host, "cfg(all())"].map(|target| format!("target.{target:?}.runner={words}"));
    // rustdoc would take our runner's success for that of each documentation test.
    let status = cargo().args(arguments.with_settings(settings)).env("RUSTDOC", "true").status().context(NO_CARGO)?;
    if !status.success() {
        return Ok(Outcome::Failed(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))));
    }
    Ok(Outcome::Built(runner.programs().context("cannot read what cargo would run")?))
}

struct Runner {
    /// Cargo prints a runner's words before each program, so the script is not among them.
    script: File,
    notes: File,
}

impl Runner {
    fn new() -> io::Result<Self> {
        let (mut script, notes) = (inherited_file()?, inherited_file()?);
        writeln!(script, "{PRINT_PROGRAM} >>{}", path_of(&notes))?;
        Ok(Self { script, notes })
    }

    fn words(&self) -> [String; 2] {
        ["/bin/sh".to_owned(), path_of(&self.script)]
    }

    /// Those that it was asked to run, in their order.
    fn programs(&mut self) -> io::Result<Vec<Program>> {
        let mut written = Vec::new();
        self.notes.read_to_end(&mut written)?;
        let mut fields = written.split(|&byte| byte == 0);
        Ok(std::iter::from_fn(|| Program::parse(&mut fields)).collect())
    }
}

/// It has no name, since an environment may hold secrets and Ctrl-C would leave it behind.
fn inherited_file() -> io::Result<File> {
    let file = tempfile::tempfile()?;
    fcntl_setfd(&file, FdFlags::empty())?;
    sudo::give_to_user(&file);
    Ok(file)
}

fn path_of(inherited: &File) -> String {
    format!("/proc/self/fd/{}", inherited.as_raw_fd())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_runner_notes_each_program_and_shows_no_script() {
        let mut runner = Runner::new().unwrap();
        let [shell, script] = runner.words();
        assert!(script.strip_prefix("/proc/self/fd/").unwrap().parse::<u32>().is_ok(), "{script}");
        for program in ["one", "two"] {
            let mut command = Command::new(&shell);
            command.args([script.as_str(), program, "a b", ""]).current_dir("/").env("a-b", "c=d");
            assert!(command.status().unwrap().success());
        }
        let programs = runner.programs().unwrap();
        assert_eq!(Vec::from_iter(programs.iter().map(|it| it.path.to_str().unwrap())), ["/one", "/two"]);
        assert_eq!(programs[1].arguments, ["a b", ""]);
        assert!(programs[1].environment.contains(&("a-b".into(), "c=d".into())));
    }
}
