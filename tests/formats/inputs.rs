use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use prof_model::State;
use prof_model::file::Writer;

use crate::profiles::{FOLDED, SCRIPT, folder, profile, recording_of};
use crate::support::{PROF, have_perf, may_sample};

#[test]
fn an_input_is_known_by_its_content() {
    let folder = folder();
    folder.write("app.txt", FOLDED);
    folder.prof(&["merge", "app.perf", "-o", "app.svg"]).ok();
    for name in ["app.perf", "app.txt", "app.svg"] {
        for script in ["$PROF fold X", "$PROF fold < X", "cat X | $PROF fold -", "gzip < X | $PROF fold"] {
            let outcome = folder.sh(&script.replace('X', name)).ok();
            assert_eq!((&*outcome.stdout, &*outcome.stderr), (FOLDED, ""), "{script} on {name}");
        }
    }
}

#[test]
fn gzip_may_have_several_members_and_must_be_whole() {
    let folder = folder();
    let twice = folder.sh("gzip -k app.perf && cat app.perf.gz app.perf.gz | $PROF fold").ok();
    assert_eq!(twice.stdout, FOLDED.replace(" 2\n", " 4\n").replace(" 1\n", " 2\n"));
    folder.sh("head -c 100 app.perf.gz | $PROF fold").exits(1).says("gzip is damaged or cut short");
}

#[test]
fn without_a_name_only_filters_read_stdin() {
    let folder = folder();
    folder.prof(&["fold"]).exits(1).says("there is no prof.data here: run `prof record`");
    folder.write("prof.data", recording_of("recorded", 0));
    assert_eq!(folder.prof(&["fold"]).ok().stdout, "app;main;recorded 1\n");
    assert!(folder.sh("$PROF script < app.perf").ok().stdout.contains("recorded"));
    // Were prof.data read here, a failed `perf script` would give the graph of an older run.
    folder.sh("true | $PROF fold").exits(1).says("cannot read stdin: it is empty");
    folder.prof(&["fold", "-", "-"]).exits(2).says("only once");
}

#[test]
fn a_silent_stdin_is_pointed_out_and_waited_for() {
    let folder = folder();
    let mut command = folder.command(PROF);
    let mut prof =
        command.arg("fold").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut note = String::new();
    BufReader::new(prof.stderr.as_mut().unwrap()).read_line(&mut note).unwrap();
    assert!(note.contains("waiting for input on stdin"), "{note}");
    prof.stdin.take().unwrap().write_all(SCRIPT.as_bytes()).unwrap();
    assert_eq!(prof.wait_with_output().unwrap().stdout, FOLDED.as_bytes());
}

#[test]
fn inputs_add_up_unless_they_measure_different_things() {
    let folder = folder();
    folder.write("one.data", recording_of("recorded", 0));
    folder.write("extra.folded", "app;main;recorded 4\n");
    let sum = folder.prof(&["fold", "app.perf", "one.data", "extra.folded"]).ok();
    assert_eq!(sum.stdout, FOLDED.replace("io_1", "app;main;recorded 5\nio_1"));
    folder.write("faults.perf", SCRIPT.replace("cpu-clock", "page-faults"));
    folder.prof(&["fold", "app.perf", "faults.perf"]).exits(1).says("cannot add faults.perf: it samples page-faults");
    folder.write("diff.folded", "main 1 2\n");
    folder.prof(&["fold", "extra.folded", "diff.folded"]).exits(1).says("two columns");
    folder.prof(&["fold", "app.perf", "missing"]).exits(1).says("cannot read missing: No such file");
}

#[test]
fn the_first_event_is_read_unless_another_is_asked_for() {
    let folder = folder();
    folder.write("two.perf", format!("{SCRIPT}app 70/70 [000] 11.0: 1 page-faults:u:\n\t10 touch (/srv/app)\n"));
    let first = folder.prof(&["fold", "two.perf"]).ok();
    assert_eq!(first.says("this is cpu-clock, and --event-filter picks another: page-faults:u").stdout, FOLDED);
    assert_eq!(folder.prof(&["fold", "two.perf", "--event-filter=page-faults"]).ok().stdout, "app;touch 1\n");
    folder.prof(&["fold", "two.perf", "--event-filter=cycles"]).exits(1).says("only of: cpu-clock, page-faults:u");
    folder.write("one.data", recording_of("recorded", 0));
    folder.prof(&["fold", "one.data", "--event-filter=cycles"]).exits(1).says("only of: cpu-clock");
}

#[test]
fn an_unreadable_line_is_reported_and_cannot_steer_the_terminal() {
    let folder = folder();
    folder.write("odd.folded", format!("{FOLDED}\x1b[2Jwhat\n"));
    let outcome = folder.prof(&["fold", "odd.folded"]).ok().says("odd.folded: left out 1 unreadable line, line 3");
    assert_eq!((&*outcome.stdout, outcome.stderr.contains('\x1b')), (FOLDED, false));
}

fn unfinished_recording(function: &str, second: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    Writer::new(&mut bytes).unwrap().append(&profile("cpu-clock", &[(function, second, State::Running)])).unwrap();
    bytes
}

#[test]
fn a_recording_that_ends_early_gives_what_it_has() {
    let folder = folder();
    folder.write("killed.data", unfinished_recording("kept", 0));
    folder.write("cut.data", [unfinished_recording("kept", 0), b"\xffchk".to_vec()].concat());
    for (name, warning) in [("killed.data", "killed.data is unfinished"), ("cut.data", "cut short")] {
        assert_eq!(folder.prof(&["fold", name]).ok().says(warning).stdout, "app;main;kept 1\n");
    }
}

#[test]
fn a_folder_is_read_while_it_is_being_written() {
    let folder = folder();
    std::fs::create_dir(folder.path("hour")).unwrap();
    folder.prof(&["fold", "hour"]).exits(1).says("no recordings");
    folder.write("hour/1.data", recording_of("early", 0));
    folder.write("hour/2.data", recording_of("middle", 10));
    folder.write("hour/3.data", unfinished_recording("late", 20));
    folder.write("hour/notes.txt", "main 5\n");
    let all = folder.prof(&["fold", "hour"]).ok();
    assert_eq!((&*all.stdout, &*all.stderr), ("app;main;early 1\napp;main;late 1\napp;main;middle 1\n", ""));
    assert_eq!(folder.prof(&["fold", "hour", "--since=5s", "--until=15s"]).ok().stdout, "app;main;middle 1\n");

    folder.write("hour/0.data", b"PROFDATA\x01");
    folder.write("hour/4.data", "");
    let with_leftovers =
        folder.prof(&["fold", "hour"]).ok().says("cannot read hour/0.data").says("3.data is unfinished");
    assert_eq!((with_leftovers.stdout, with_leftovers.stderr.contains("4.data")), (all.stdout, false));
}

#[test]
fn every_layout_of_a_real_perf_script_gives_the_same_stacks() {
    if !have_perf() || !may_sample() {
        return;
    }
    let folder = folder();
    folder.sh("perf record -o perf.data -N -q -e cpu-clock -F 2000 -g --sample-cpu -- sh -c 'i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done'").ok();
    let fold = |flags| folder.sh(&format!("perf script {flags} | $PROF fold - --weight samples")).ok();
    let usual = fold("").stdout;
    let total: usize = usual.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<usize>().unwrap()).sum();
    assert_eq!(total, folder.sh("perf script -G -F time").ok().stdout.lines().count());
    for flags in [
        "--header --ns -F +pid,+misc",
        "--show-task-events --show-mmap-events",
        "-F comm,tid,event,ip,sym,dso",
        "-F comm,pid,tid,cpu,time,ip,sym,symoff,dso",
        "-F comm,period,ip,sym,dso",
        "-F comm,ip,sym,dso",
    ] {
        let outcome = fold(flags);
        assert_eq!((&outcome.stdout, &*outcome.stderr), (&usual, ""), "{flags}");
    }
}
