//! The programs of the table, each with a few seconds of work.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::Context;
use xshell::{Shell, cmd};

use crate::redis::Redis;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(super) enum Program {
    Redis,
    Postgres,
    Python,
    Cc1plus,
    Openssl,
    Node,
    Go,
    Tokio,
    Rustc,
    RustcMetadata,
}

/// What was started for a row ends when this is dropped.
pub(super) struct Running {
    /// The last arguments of `prof record` and of `perf record`.
    pub target: Vec<String>,
    _redis: Option<Redis>,
    _cleanup: Option<Cleanup>,
}

/// A shell command to run in a folder.
struct Cleanup(PathBuf, String);

impl Program {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Redis => "redis-server",
            Self::Postgres => "PostgreSQL",
            Self::Python => "CPython",
            Self::Cc1plus => "cc1plus",
            Self::Openssl => "`openssl speed`",
            Self::Node => "node",
            Self::Go => "gofmt",
            Self::Tokio => "A tokio service",
            Self::Rustc => "`rustc -O`",
            Self::RustcMetadata => "`rustc --emit=metadata`",
        }
    }

    pub(super) fn start(self, shell: &Shell) -> anyhow::Result<Running> {
        let input = |name| crate::project_root().join("xtask/src/stacks/inputs").join(name).display().to_string();
        let command = |words: &[&str]| Running::of(&[&["--"], words].concat());
        Ok(match self {
            Self::Redis => {
                let mut redis = Redis::start()?;
                redis.load("-l -n 20000 -P 16 -r 10000 -t set,get,lpush,lpop,sadd,hset,zadd")?;
                let running = Running::of(&["-p", &redis.pid().to_string(), "--", "sleep", "3"]);
                Running { _redis: Some(redis), ..running }
            }
            Self::Postgres => start_postgres(shell)?,
            Self::Python => command(&["/usr/bin/python3", &input("unparse.py")]),
            Self::Cc1plus => command(&["g++", "-O1", "-S", &input("regex.cpp")]),
            Self::Openssl => command(&["sh", "-c", "exec openssl speed -seconds 1 -bytes 1024 sha256 rsa2048 2>&1"]),
            Self::Node => {
                let maps = Cleanup(shell.current_dir(), "xargs rm -f <maps".to_owned());
                let node = "echo /tmp/perf-$$.map >>maps; exec node --perf-basic-prof \"$0\"";
                Running { _cleanup: Some(maps), ..command(&["sh", "-c", node, &input("records.js")]) }
            }
            Self::Go => {
                // The installed one may be stripped, and then perf has no names by which to judge its stacks.
                cmd!(shell, "go build -o gofmt cmd/gofmt").quiet().run()?;
                let root = cmd!(shell, "go env GOROOT").read()?;
                command(&["./gofmt", "-l", &format!("{root}/src/net"), &format!("{root}/src/syscall")])
            }
            Self::Rustc => {
                let rustc = cmd!(shell, "rustc --print sysroot").read()? + "/bin/rustc";
                command(&[&rustc, "-O", "--crate-type=lib", "--emit=obj", &input("maps.rs")])
            }
            Self::RustcMetadata => command(&["sh", "-c", &format!("exec {} --emit=metadata", compile_regex_syntax()?)]),
            Self::Tokio => {
                cmd!(shell, "cargo init --quiet --name service --vcs none").quiet().run()?;
                shell.copy_file(input("service.rs"), "src/main.rs")?;
                cmd!(shell, "cargo add --quiet tokio@1 --features io-util,macros,net,rt-multi-thread").quiet().run()?;
                cmd!(shell, "cargo build --quiet --release --target-dir target").quiet().run()?;
                command(&["target/release/service"])
            }
        })
    }
}

impl Running {
    fn of(target: &[&str]) -> Self {
        Self { target: target.iter().map(|&word| word.to_owned()).collect(), _redis: None, _cleanup: None }
    }
}

/// The shell command that compiles the version that prof depends on, with its default features.
pub(crate) fn compile_regex_syntax() -> anyhow::Result<String> {
    let shell = Shell::new()?;
    shell.change_dir(crate::project_root());
    let (sysroot, metadata) = (cmd!(shell, "rustc --print sysroot").read()?, crate::metadata::read()?);
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "regex-syntax").context("no regex-syntax to compile")?;
    let features = ["default", "unicode"].iter().filter_map(|group| package["features"][group].as_array()).flatten();
    let features: String = features.map(|feature| format!(" --cfg 'feature={feature}'")).collect();
    let (edition, source) = (&package["edition"], &package["targets"][0]["src_path"]);
    Ok(format!("'{sysroot}/bin/rustc' --crate-type lib --cap-lints allow --edition {edition}{features} {source}"))
}

/// The server listens only on a socket in the current folder. It refuses to run as root.
fn start_postgres(shell: &Shell) -> anyhow::Result<Running> {
    let versions = shell.read_dir("/usr/lib/postgresql").context("PostgreSQL is not installed")?;
    let tools = versions.last().context("PostgreSQL is not installed")?.join("bin").display().to_string();
    let folder = shell.current_dir();
    std::fs::set_permissions(&folder, Permissions::from_mode(0o711))?;
    let home = shell.create_dir("server")?.display().to_string();
    cmd!(shell, "chown nobody {home}").quiet().run()?;
    let control = format!("runuser -u nobody -- {tools}/pg_ctl -s -D {home}/data");
    let cleanup = Cleanup(folder, format!("{control} stop -m immediate"));
    let script = format!(
        "{control} init -o '-A trust -N' && {control} start -l {home}/log -o \"-k {home} -h '' -F\" && \
         {tools}/pgbench -i -q -h {home} -U nobody postgres"
    );
    cmd!(shell, "sh -c {script}").quiet().ignore_stdout().ignore_stderr().run()?;
    let pid = shell.read_file("server/data/postmaster.pid")?.lines().next().unwrap_or_default().to_owned();
    let clients = format!("exec {tools}/pgbench -n -T 3 -h {home} -U nobody postgres");
    Ok(Running { _cleanup: Some(cleanup), ..Running::of(&["-p", &pid, "--", "sh", "-c", &clients]) })
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        // It has said what went wrong.
        let _ = std::process::Command::new("sh").args(["-c", &self.1]).current_dir(&self.0).status();
    }
}
