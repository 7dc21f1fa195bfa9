//! Makes the fixtures. It stops each JVM, so that `/proc` shows where its threads are.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::Arc;

use prof_symbols::Binary;

use super::snapshot::Snapshot;
use crate::hotspot::counters::Variables;
use crate::hotspot::processor::VERSIONS;
use crate::hotspot::tables::{Exports, Tables};

/// The performance counters would bring the paths of this machine.
const FLAGS: &str = "-XX:-UsePerfData -XX:-TieredCompilation -Xbatch -XX:CompileCommand=quiet \
                     -XX:CompileCommand=exclude,Replay::interpreted -XX:CompileCommand=dontinline,Replay::compiled*";

fn shell(script: &str) -> String {
    let output = Command::new("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

fn number(word: &str) -> u64 {
    u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap()
}

/// Of the thread that was stopped outside a system call, if its walk is whole.
fn snapshot(pid: u32) -> Option<Arc<Snapshot>> {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let library = maps.lines().find(|line| line.ends_with("/libjvm.so"))?;
    let bias = number(library.split_once('-')?.0);
    let binary = Binary::from_file(File::open(library.rsplit_once(' ')?.1).unwrap()).unwrap();
    let open = || Snapshot { live: File::open(format!("/proc/{pid}/mem")).ok(), ..Snapshot::default() };
    let calls = shell(&format!("cat /proc/{pid}/task/*/syscall"));
    let (stack_pointer, instruction_pointer) = calls.lines().find_map(|it| it.strip_prefix("-1 ")?.split_once(' '))?;
    let snapshot = Arc::new(Snapshot {
        tables: Tables::read(Exports::of(&binary)?, bias, &open())?,
        variables: Variables(Variables::of(&binary).0.map(|address| Some(address? + bias))),
        stack_pointer: number(stack_pointer),
        instruction_pointer: number(instruction_pointer),
        ..open()
    });
    let mut jvm = snapshot.attach()?;
    let stack = snapshot.sample().walk(&mut jvm);
    println!("{stack}");
    (stack == super::STACK).then_some(snapshot)
}

#[test]
#[ignore = "it writes the fixtures, and needs root and each version's java"]
fn write_fixtures() {
    let folder = tempfile::tempdir().unwrap();
    shell(&format!(
        "javac --release 8 -d {} {}/fixtures/Replay.java",
        folder.path().display(),
        env!("CARGO_MANIFEST_DIR")
    ));
    for &version in VERSIONS {
        let mut java = Command::new(shell(&format!("realpath \"$(command -v java{version})\"")));
        java.args(FLAGS.split(' ')).arg("Replay").env_clear().current_dir(&folder).stdout(Stdio::piped());
        let mut java = java.spawn().unwrap();
        let pid = java.id();
        BufReader::new(java.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
        let found = (0..5).find_map(|_| {
            shell(&format!("kill -CONT {pid}; sleep 0.3; kill -STOP {pid}; sleep 0.3"));
            snapshot(pid)
        });
        java.kill().and_then(|()| java.wait()).unwrap();
        fs::write(Snapshot::path(version), found.unwrap().text()).unwrap();
    }
}
