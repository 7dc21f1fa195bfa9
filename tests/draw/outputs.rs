//! How the reading commands replace their outputs.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use crate::fixture::Fixture;

#[test]
fn a_link_stays_and_its_target_is_replaced() {
    let fixture = Fixture::default();
    fixture.0.sh("mkdir d e").ok();
    for (command, name) in [("flame", "x.svg"), ("export", "x.json"), ("merge", "x.data"), ("diff prof.data", "x.html")]
    {
        // The first target does not exist yet, and the second link is relative to its own folder.
        fixture.0.sh(&format!("ln -s ../e/{name} d/{name}; ln -s d/{name} {name}")).ok();
        for _ in 0..2 {
            fixture.prof(&format!("{command} prof.data -o {name}")).ok();
            fixture.0.sh(&format!("test -L {name} && test -L d/{name} && test -s e/{name} && : >e/{name}")).ok();
        }
    }
    fixture.0.sh("ln -s loop.svg loop.svg; $PROF flame prof.data -o loop.svg").exits(1).says("symbolic links");
    fixture.0.sh("ln -s /dev/stdout out; $PROF flame prof.data -o out >drawn && grep -q '<svg' drawn").ok();
}

#[test]
fn a_signal_while_writing_leaves_no_other_file() {
    let fixture = Fixture::default();
    fixture.0.write("wide", (0..60_000).map(|n| format!("main;f{n} 1\n")).collect::<String>());
    fixture.0.sh("mkdir d; echo old >d/x.svg").ok();
    for signal in [Signal::TERM, Signal::KILL] {
        let mut prof = fixture.0.start("$PROF flame wide --minwidth 0 -o d/x.svg");
        let descriptors = format!("/proc/{}/fd", prof.0.id());
        let is_draft = |entry: fs::DirEntry| {
            fs::read_link(entry.path()).is_ok_and(|path| path.starts_with(fixture.0.path("d")))
                && fs::metadata(entry.path()).is_ok_and(|facts| facts.len() > 1)
        };
        while !fs::read_dir(&descriptors).unwrap().flatten().any(is_draft) {
            assert!(prof.0.try_wait().unwrap().is_none(), "it was never seen writing");
        }
        kill_process(Pid::from_child(&prof.0), signal).unwrap();
        prof.0.wait().unwrap();
        assert_eq!(fixture.0.sh("ls -A d").stdout, "x.svg\n");
    }
}
