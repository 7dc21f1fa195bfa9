//! The lengths of waits and of calls, and why the slow ones were slow.

use serde_json::Value;

use crate::fixture::*;
use crate::support::Folder;

fn report(folder: &Folder, flags: &str) -> Value {
    serde_json::from_str(&folder.sh(&format!("$PROF report --json {flags}")).ok().stdout).unwrap()
}

#[track_caller]
fn row<'a>(rows: &'a Value, function: &str, waits_for: &str) -> &'a Value {
    let is_wanted = |row: &&Value| row["function"] == function && row["waits_for"] == waits_for;
    rows.as_array().unwrap().iter().find(is_wanted).unwrap_or_else(|| panic!("no {function} in {rows:#}"))
}

fn ms(nanoseconds: &Value) -> f64 {
    nanoseconds.as_f64().unwrap() / 1e6
}

#[test]
fn each_place_has_the_lengths_of_its_waits_and_rare_long_ones_stand_out() {
    let Some(folder) = with_bpf(&["tail"]) else { return };
    folder.sh("LINES=60 $PROF record --wall -- ./tail").ok().says("Median").says("Rare long waits");
    let all = report(&folder, "--by state");
    for (function, count, length) in [("fetch", 300, 4.0), ("retry", 3, 80.0)] {
        let lengths = &row(&all["places"], function, "a sleep")["lengths"];
        assert_near(lengths["count"].as_f64().unwrap(), count.into(), (count / 50).into());
        assert_at_least(ms(&lengths["median"]), length * 0.95);
    }
    assert_eq!(row(&all["rare"], "retry", "a sleep")["count"], 3);

    let long = report(&folder, "--longer-than 75ms --state blocked --focus handle");
    assert_eq!(row(&long["places"], "retry", "a sleep")["lengths"]["count"], 3);
    assert_eq!(row(&long["longest"], "retry", "a sleep")["thread"], "tail");
    let folded = folder.sh("$PROF fold prof.data --longer-than 75ms --state blocked").ok().stdout;
    assert!(folded.contains("retry") && !folded.contains("parse"), "{folded}");
    let kept = long["places"].as_array().unwrap().iter().map(|place| place["lengths"]["count"].as_u64().unwrap());
    assert!(kept.sum::<u64>() < 10, "{long:#}");
    folder.sh("$PROF report --longer-than 1h").exits(1).says("no wait was that long");
}

#[test]
fn a_wait_in_pieces_is_one_wait_even_across_files() {
    let Some(folder) = with(&["tail"]) else { return };
    folder.sh("$PROF record --wall --rotate 1s -o parts -- ./tail stuck").ok();
    let all = report(&folder, "parts --longer-than 2s");
    let place = row(&all["places"], "stuck", "a sleep");
    assert_eq!(place["lengths"]["count"], 1);
    assert_at_least(ms(&place["lengths"]["max"]), 2300.0);
    assert_near(ms(&place["time"]), ms(&place["lengths"]["max"]), 1.0);
}

#[test]
fn slow_calls_are_explained_and_selected_with_and_without_bpf() {
    let Some(folder) = with(&["tail"]) else { return };
    folder.sh("cc -g -O1 -fno-omit-frame-pointer -pthread $WORKLOADS/record/tail.c -o tail").ok();
    for prof in ["$PROF", WITHOUT_BPF] {
        folder.sh(&format!("{prof} record --wall -- ./tail")).ok();
        let calls = report(&folder, "--calls handle --longer-than 40ms");
        assert_near(calls["calls"]["count"].as_f64().unwrap(), 300.0, 6.0);
        assert!(ms(&calls["calls"]["median"]) > 4.0 && ms(&calls["calls"]["max"]) > 80.0, "{calls:#}");
        let slow_calls = calls["slow_calls"].as_f64().unwrap();
        for (function, waits_for, total) in [("retry", "a sleep", 220.0), ("compact", "", 130.0)] {
            let difference = row(&calls["differences"], function, waits_for);
            assert_at_least(ms(&difference["slow"]) * slow_calls, total);
            assert_eq!(difference["usual"], 0.0);
        }
        let lines = report(&folder, "--calls handle --longer-than 40ms --lines");
        assert_eq!(lines["slow_calls"], calls["slow_calls"]);
        assert!(lines["differences"].to_string().contains("retry tail.c:"), "{lines:#}");
        let retries = report(&folder, "--calls retry --longer-than 50ms");
        assert_eq!(retries["slow_calls"], 3);
        let slow = report(&folder, "--calls handle --longer-than 40ms --by state");
        let fetches = row(&slow["places"], "fetch", "a sleep")["lengths"]["count"].as_f64().unwrap();
        assert_near(fetches, slow_calls, 2.0);
        assert!(!slow.to_string().contains("await_request"));
    }
}

#[test]
fn calls_in_a_row_do_not_pass_for_a_slow_one() {
    let Some(folder) = with_bpf(&["tail"]) else { return };
    for (mode, function) in [("joined", "handle"), ("bursts", "parse")] {
        folder.sh(&format!("$PROF record --wall -- ./tail {mode}")).ok();
        folder.sh(&format!("$PROF report --calls {function} --longer-than 70ms >&2")).ok().says("cannot be told");
        let calls = report(&folder, &format!("--calls {function} --longer-than 70ms"));
        // A busy machine can make any call slow, but only by keeping it from the CPU.
        let leading = calls["differences"].as_array().unwrap().iter().filter(|it| it["leads"] != 0);
        let mut usual_work = leading.filter(|it| it["state"] != "preempted");
        assert!(usual_work.all(|it| it["function"] == "retry" || it["function"] == "compact"), "{calls:#}");
        assert!(ms(&calls["unclear"]["max"]) > 70.0);
        assert!(calls["unclear_differences"][0]["slow"].as_f64().unwrap() > 0.0, "{calls:#}");
        if mode == "joined" {
            assert_eq!(row(&calls["differences"], "retry", "a sleep")["leads"], 3);
        }
    }
}

#[test]
fn a_recording_without_lengths_says_so() {
    let Some(folder) = with(&["tail"]) else { return };
    folder.sh("$PROF record --wall --duration 500ms -- ./tail").ok();
    let mut profile = recording(&folder, "prof.data");
    profile.samples.iter_mut().for_each(|sample| sample.attributes = None);
    folder.write("prof.data", prof_model::file::Writer::new(Vec::new()).unwrap().finish(&profile).unwrap());
    folder.sh("$PROF report --by state >&2").ok().says("without their lengths");
    for flags in ["--longer-than 1ms", "--calls handle"] {
        folder.sh(&format!("$PROF report {flags}")).exits(1).says("lacks the lengths of waits");
    }
    folder.sh("$PROF record --duration 300ms -- ./tail; $PROF report --calls handle").exits(1).says("--wall");
}

#[test]
fn a_descriptor_that_is_reused_names_each_peer_in_turn() {
    let Some(folder) = with_bpf(&[]) else { return };
    for flags in ["", "--call-graph full"] {
        let record = format!("LINES=60 $PROF record --wall {flags} -- python3 $WORKLOADS/record/peers.py");
        let outcome = folder.sh(&record).ok();
        let ports: Vec<String> = outcome.stdout.split_whitespace().map(str::to_owned).collect();
        outcome.says("File or peer");
        let files = report(&folder, "--by file");
        let waits = |file: String, waits_for: &str| {
            let mut rows = files["rows"].as_array().unwrap().iter();
            let row = rows.find(|row| row["file"] == file && row["waits_for"] == waits_for);
            row.unwrap_or_else(|| panic!("no {file} in {files:#}"))["lengths"].clone()
        };
        for (port, delay) in ports.iter().zip([30.0, 10.0]) {
            for waits_for in ["a read", "a poll"] {
                let lengths = waits(format!("tcp -> 127.0.0.1:{port}"), waits_for);
                // A client that is kept from the CPU may find its answer there already.
                assert!((3..=18).contains(&lengths["count"].as_u64().unwrap()), "{files:#}");
                assert!(ms(&lengths["max"]) > 0.8 * delay, "{files:#}");
            }
            waits(format!("tcp 127.0.0.1:{port}"), "a connection");
        }
        let to_others = |row: &&Value| row["file"].as_str().unwrap().starts_with("tcp -> ");
        let mut peers = files["rows"].as_array().unwrap().iter().filter(to_others);
        assert!(peers.all(|row| ports.iter().any(|port| row["file"].as_str().unwrap().ends_with(port))), "{files:#}");
    }
}

#[test]
fn a_wait_keeps_the_path_of_its_file_across_intervals() {
    let Some(folder) = with_bpf(&[]) else { return };
    let script = "mkfifo queue; { sleep 1.5; echo; } >queue & read line <queue; sleep 0.6 | cat";
    folder.sh(&format!("$PROF record --wall --rotate 500ms -o parts -- sh -c '{script}'")).ok();
    let files = report(&folder, "parts --by file");
    let queue = std::fs::canonicalize(folder.path("queue")).unwrap();
    assert_eq!(files["rows"][0]["file"], queue.to_str().unwrap(), "{files:#}");
    assert!(ms(&files["rows"][0]["lengths"]["max"]) > 1000.0);
    assert!(files.to_string().contains("pipe:["), "{files:#}");
}

#[test]
fn a_stuck_thread_stands_before_the_idle_ones_that_wait_in_the_same_function() {
    let Some(folder) = with_bpf(&["tail"]) else { return };
    let pool = folder.start("./tail pool");
    wait_for_sleepers(&pool, 4);
    let outcome = folder.sh(&format!("$PROF record --wall -p {} --duration 300ms", pool.0.id())).ok();
    outcome.says("1 a sleep take_lock > await_event").says("3 a sleep idle > await_event");
    assert_eq!(report(&folder, "--by state")["places_asleep"][0]["under"], "take_lock");
}
