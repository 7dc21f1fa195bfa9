//! The terminal goes away, as when an SSH connection drops, with or without a SIGHUP.

use std::fs::File;
use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use rustix::termios::{Action, tcflow};

use crate::fixture::*;
use crate::pty::open_terminal;
use crate::support::{Folder, Running};

/// A script with a child. Both ignore SIGHUP, as many servers do.
const SERVER: &str = "sh -c 'trap \"\" HUP; sleep 100 & echo $$ $! >pids.new; mv pids.new pids; wait'";
/// With this, the kernel sends SIGHUP when the terminal goes away.
const OWNING: &str = "--ctty";

struct Session {
    prof: Running,
    master: File,
    terminal: File,
}

impl Session {
    fn start(folder: &Folder, setsid_flag: &str, script: &str) -> Self {
        let (master, terminal) = open_terminal();
        let peer = || terminal.try_clone().unwrap();
        let mut command = folder.command("setsid");
        command.args(setsid_flag.split_whitespace()).args(["sh", "-c", script]).env("TERM", "xterm");
        let prof = Running(command.stdin(peer()).stdout(peer()).stderr(peer()).spawn().unwrap());
        Self { prof, terminal, master }
    }

    fn shows(mut self, words: &str) -> Self {
        rustix::io::ioctl_fionbio(&self.master, true).unwrap();
        let mut shown = Vec::new();
        wait_until(|| {
            let _ = self.master.read_to_end(&mut shown);
            String::from_utf8_lossy(&shown).contains(words)
        });
        self
    }

    fn hang_up(self) -> Running {
        self.prof
    }
}

fn status(mut prof: Running) -> Option<i32> {
    wait_until(|| prof.0.try_wait().unwrap().is_some());
    prof.0.wait().unwrap().code()
}

fn await_end_of_server(folder: &Folder) {
    for pid in folder.read("pids").split_whitespace() {
        let state = || std::fs::read_to_string(format!("/proc/{pid}/stat")).ok();
        wait_until(|| state().is_none_or(|state| state.contains(") Z ")));
    }
}

#[test]
fn the_viewers_leave_and_so_does_the_command() {
    for flag in [OWNING, ""] {
        let folder = Folder::default();
        folder.write("folded", "main;work 1\n");
        assert_eq!(status(Session::start(&folder, flag, "exec $PROF view folded").shows("work").hang_up()), Some(0));

        let Some(folder) = with(&[]) else { continue };
        let top = Session::start(&folder, flag, &format!("exec $PROF top -- {SERVER}")).shows("Graph");
        wait_until(|| folder.path("pids").exists());
        assert_eq!(status(top.hang_up()), Some(0));
        await_end_of_server(&folder);
    }
}

#[test]
fn a_signal_ends_the_command_of_top_although_the_terminal_takes_no_output() {
    let Some(folder) = with(&[]) else { return };
    let top = Session::start(&folder, OWNING, &format!("exec $PROF top -- {SERVER}")).shows("Graph");
    wait_until(|| folder.path("pids").exists());
    tcflow(&top.terminal, Action::OOff).unwrap();
    kill_process(Pid::from_child(&top.prof.0), Signal::TERM).unwrap();
    await_end_of_server(&folder);
    assert_eq!(status(top.prof), Some(143));
}

#[test]
fn a_recording_is_completed_and_its_command_ended() {
    for flag in [OWNING, ""] {
        let Some(folder) = with(&[]) else { return };
        let record = Session::start(&folder, flag, &format!("exec $PROF record -- {SERVER}"));
        wait_until(|| folder.path("pids").exists());
        assert_eq!(status(record.hang_up()), Some(143));
        await_end_of_server(&folder);
        assert!(!recording(&folder, "prof.data").runs[0].unfinished && folder.path("flamegraph.svg").exists());
    }
}

#[test]
fn a_recording_ends_with_the_pipes_of_ssh() {
    let Some(folder) = with(&["spin"]) else { return };
    let (spin, mut command) = (started(&folder, "./spin"), folder.command("sh"));
    command.args(["-c", &format!("exec $PROF record -p {}", spin.0.id())]);
    let mut prof = Running(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
    wait_for_recording(&folder, |profile| !profile.samples.is_empty());
    (prof.0.stdout, prof.0.stderr) = (None, None);
    assert_eq!(status(prof), Some(0));
    assert!(folder.read("flamegraph.svg").contains("inner"));
}

#[test]
fn a_recording_that_ignores_sighup_outlives_its_terminal() {
    let Some(folder) = with(&[]) else { return };
    folder.write("go", "");
    let script = "trap '' HUP; exec $PROF record -- sh -c 'while [ -e go ]; do sleep 0.05; done; exit 7'";
    let mut prof = Session::start(&folder, OWNING, script).shows("Recording").hang_up();
    std::thread::sleep(Duration::from_millis(500));
    assert!(prof.0.try_wait().unwrap().is_none());
    folder.sh("rm go").ok();
    assert_eq!(status(prof), Some(7));
}
