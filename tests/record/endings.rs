//! The command runs as if prof were not there, and however the recording ends, it is kept.

use std::io::Read;

use rustix::process::Signal;

use crate::fixture::*;
use crate::pty::open_terminal;
use crate::support::{Folder, PROF};

#[test]
fn exits_with_the_status_of_the_command_and_still_draws() {
    let Some(folder) = with(&["spin"]) else { return };
    for (ending, status) in [("exit 7", 7), ("kill -USR1 $$", 128 + 10)] {
        folder.sh(&format!("rm -f flamegraph.svg; $PROF record -F 999 -- sh -c './spin 50; {ending}'")).exits(status);
        assert!(folder.read("flamegraph.svg").contains("inner"));
    }
}

#[test]
fn a_command_that_cannot_run_leaves_the_last_recording_alone() {
    let Some(folder) = with(&[]) else { return };
    folder.write("prof.data", "precious");
    folder.sh("$PROF record -- ./missing").exits(127).says("cannot run ./missing");
    folder.sh("$PROF record -- ./prof.data").exits(126);
    assert_eq!(folder.read("prof.data"), "precious");
}

#[test]
fn the_command_keeps_its_streams_signals_limits_and_descriptors() {
    let Some(folder) = with(&[]) else { return };
    let probes = [
        "cat",
        "sed -nE 's/^(SigBlk|SigIgn):.*(.{7})$/\\2/p' /proc/self/status",
        "grep files /proc/self/limits",
        "ls /proc/self/fd",
    ];
    for probe in probes {
        let run = |prefix| folder.sh(&format!("trap '' HUP; ulimit -Sn 300; echo in | {prefix} {probe}")).ok().stdout;
        assert_eq!(run("$PROF record --"), run(""));
    }
}

#[test]
fn each_signal_gives_the_recording_and_the_graph() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP] {
        let Some(folder) = with(&["spin"]) else { return };
        let prof = Background::start(&folder, "-- ./spin 20000");
        wait_for_recording(&folder, |profile| !profile.samples.is_empty());
        prof.signal(signal);
        // Where the tests were started with SIGINT ignored, prof passes on SIGTERM instead.
        assert!([128 + signal.as_raw(), 128 + 15].contains(&prof.outcome(&folder).code.unwrap()));
        assert!(!recording(&folder, "prof.data").runs[0].unfinished);
        assert!(folder.read("flamegraph.svg").contains("inner"));
    }
}

#[test]
fn a_duration_ends_the_command_too() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("$PROF record --duration 0.4 -- ./spin").ok();
    let span = recording(&folder, "prof.data").span().unwrap();
    assert!(span.end - span.start >= 400_000_000);
}

#[test]
fn a_second_ctrl_c_ends_prof_although_the_command_will_not() {
    let Some(folder) = with(&["spin"]) else { return };
    let script = "trap \"\" INT TERM; ./spin 100; while [ -e spin ]; do sleep 0.1; done";
    let prof = Background::start(&folder, &format!("-- sh -c '{script}'"));
    wait_for_recording(&folder, |profile| !profile.samples.is_empty());
    prof.signal(Signal::INT);
    wait_until(|| folder.read("stderr").contains("waiting for the command"));
    std::thread::sleep(std::time::Duration::from_millis(100));
    prof.signal(Signal::INT);
    prof.outcome(&folder).exits(130);
    assert!(!matching(&recording(&folder, "prof.data"), "inner").is_empty());
}

#[test]
fn a_killed_recorder_leaves_a_named_recording_marked_as_unfinished() {
    let Some(folder) = with(&["spin"]) else { return };
    let spin = started(&folder, "./spin");
    let prof = Background::start(&folder, &format!("-p {}", spin.0.id()));
    wait_for_recording(&folder, |profile| !matching(profile, "main;outer;inner").is_empty());
    prof.signal(Signal::KILL);
    prof.outcome(&folder);
    let report = folder.prof(&["report"]).ok();
    assert!(report.stdout.contains("inner") && (report.stdout + &report.stderr).contains("unfinished"));
}

#[test]
fn only_a_terminal_gets_a_progress_line() {
    let Some(folder) = with(&[]) else { return };
    assert!(on_terminal(&folder).contains("\x1b7\x1b[?7lRecording: 0 samples"));
    assert!(!folder.sh("$PROF record -- true").ok().stderr.contains(['\x1b', '\r']));
}

fn on_terminal(folder: &Folder) -> String {
    let (mut master, stderr) = open_terminal();
    folder.command(PROF).args(["record", "true"]).env("TERM", "xterm").stderr(stderr).status().unwrap();
    let mut shown = Vec::new();
    // A terminal that nobody has open any more ends with an error.
    let _ = master.read_to_end(&mut shown);
    String::from_utf8(shown).unwrap()
}
