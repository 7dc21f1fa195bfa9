//! What the end-to-end tests share. Each test binary takes it in with
//! `#[path = "../support/mod.rs"] pub mod support;`, and starts with `#![cfg(test)]`.

pub mod collector;
pub mod deadline;
pub mod pprof;
pub mod pyroscope;
mod skip;
mod versions;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;

use deadline::{DEADLINE, output_within};
pub use skip::{have, have_aarch64_compiler, have_package, have_perf, skip};
use tempfile::TempDir;
pub use versions::versions;

pub const PROF: &str = env!("CARGO_BIN_EXE_prof");

/// An empty folder in which a test runs commands. `$PROF` is the binary, `$WORKLOADS` the folder of sources.
pub struct Folder(TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self(TempDir::new().unwrap())
    }
}

impl Folder {
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.0.path()).stdin(Stdio::null());
        command.env("PROF", PROF).env("WORKLOADS", Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/workloads"));
        for variable in ["DEBUGINFOD_URLS", "SUDO_UID", "COLUMNS", "CLICOLOR_FORCE"] {
            command.env_remove(variable);
        }
        // Nothing may be sent anywhere but to the test's own servers.
        for variable in std::env::vars_os().map(|(name, _)| name) {
            let name = variable.to_string_lossy().to_uppercase();
            if name.starts_with("OTEL_") || name.starts_with("PYROSCOPE_") || name.ends_with("_PROXY") {
                command.env_remove(variable);
            }
        }
        command
    }

    /// Runs prof, whatever its status turns out to be.
    #[track_caller]
    pub fn prof(&self, args: &[&str]) -> Outcome {
        output_within(DEADLINE, self.command(PROF).args(args)).into()
    }

    /// Runs a shell script, whatever its status turns out to be.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Outcome {
        output_within(DEADLINE, self.command("sh").args(["-c", script])).into()
    }

    /// Starts a program by way of the shell's `exec`.
    pub fn start(&self, command_line: &str) -> Running {
        Running(self.command("sh").args(["-c", &format!("exec {command_line}")]).spawn().unwrap())
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Outcome {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        self
    }

    /// Asserts that stderr holds `words`, wherever its lines are wrapped.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let unwrapped = self.stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(unwrapped.contains(words), "no {words:?} in:\n{}", self.stderr);
        self
    }
}

/// A process that ends with the test.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Whether this user may sample the whole machine, kernel included. If not, the test is skipped.
#[track_caller]
pub fn may_sample() -> bool {
    static REFUSAL: OnceLock<Option<String>> = OnceLock::new();
    let refusal = REFUSAL.get_or_init(|| {
        if !rustix::process::geteuid().is_root() {
            return Some("live tests need root".to_owned());
        }
        open_event_as_prof_would().err().map(|error| format!("the kernel refuses to sample: {error}"))
    });
    refusal.as_deref().inspect(|reason| skip(reason)).is_none()
}

/// Asks the kernel itself, so that a broken prof cannot excuse its own tests.
fn open_event_as_prof_would() -> std::io::Result<()> {
    use perf_event_open::config::{CallChain, Cpu, Opts, Proc};
    let mut opts = Opts::default();
    opts.sample_format.call_chain =
        Some(CallChain { exclude_user: false, exclude_kernel: false, defer_user: false, max_stack_frames: 0 });
    let (event, cpu) = (perf_event_open::event::sw::Software::CpuClock, Cpu(rustix::thread::sched_getcpu() as u32));
    perf_event_open::count::Counter::new(event, (cpu, Proc::ALL), opts).map(drop)
}
