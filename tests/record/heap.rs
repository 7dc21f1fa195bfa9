//! `--heap`: what is allocated, and what of it is still held.

use prof_model::{Profile, Run};

use crate::fixture::*;
use crate::support::{Folder, have};

const ROUNDS: f64 = 2000.0;
/// The bytes that each function leaks in a round.
const LEAKS: [(&str, f64); 8] = [
    ("keep_malloc", 2000.0),
    ("keep_calloc", 400.0),
    ("keep_realloc", 1600.0),
    ("keep_aligned", 640.0),
    ("keep_posix", 800.0),
    ("keep_new", 1200.0),
    ("keep_large", 1000.0),
    ("keep_mmap", 1048.6),
];
/// What is freed again: by the two that churn, by `realloc` and by `munmap`.
const FREED: f64 = 20000.0 + 1200.0 + 800.0 + 1048.6;

fn with_leak(flags: &str) -> Option<Folder> {
    let folder = with(&[])?;
    folder.sh(&format!("c++ -w -O1 -fno-omit-frame-pointer -pthread $WORKLOADS/record/leak.cpp -o leak {flags}")).ok();
    Some(folder)
}

fn bytes(profile: &Profile, pattern: &str) -> f64 {
    matching(profile, pattern).iter().map(|sample| sample.period as f64).sum()
}

#[track_caller]
fn assert_known_answer(folder: &Folder) {
    let mut profile = recording(folder, "prof.data");
    assert_eq!(profile.events().collect::<Vec<_>>(), [Run::HEAP_HELD, Run::HEAP_ALLOCATED]);
    let leaked = ROUNDS * LEAKS.iter().map(|(_, size)| size).sum::<f64>();
    assert_near(bytes(&profile, ""), leaked, leaked / 10.0);
    for (function, size) in LEAKS {
        assert_near(bytes(&profile, function) / bytes(&profile, ""), ROUNDS * size / leaked, 0.05);
        assert!(bytes(&profile, function) > 0.0, "{function}");
    }
    assert_eq!(bytes(&profile, "churn_(new|malloc)$"), 0.0);
    profile.select_event(Run::HEAP_ALLOCATED);
    let allocated = leaked + ROUNDS * FREED;
    assert_near(bytes(&profile, ""), allocated, allocated / 10.0);
    assert_near(bytes(&profile, "main;churn_malloc") / bytes(&profile, ""), ROUNDS * 20000.0 / allocated, 0.05);
}

#[test]
fn every_walk_finds_the_leaks_of_a_command() {
    let Some(folder) = with_leak("") else { return };
    for walk in ["fp", "dwarf", "full"] {
        let outcome = folder.sh(&format!("$PROF record --heap --call-graph {walk} -- ./leak 2000")).ok();
        let outcome = outcome.says("breakpoints").says("The probes cost the target about").says("keep_malloc ← main");
        assert!(outcome.stderr.find("heap-held:") < outcome.stderr.find("heap-allocated:"));
        assert_known_answer(&folder);
    }
}

#[test]
fn finds_the_leaks_of_a_running_process_and_ends_with_it() {
    let Some(folder) = with_leak("") else { return };
    let leak = folder.start("./leak 2000 go");
    wait_until(|| {
        folder.sh(&format!("grep -q 'r-xp.*libc.so' /proc/{0}/maps && grep -q leak /proc/{0}/comm", leak.0.id())).code
            == Some(0)
    });
    let prof = Background::start(&folder, &format!("--heap -p {}", leak.0.id()));
    wait_for_recording(&folder, |_| true);
    folder.write("go", "");
    prof.outcome(&folder).ok();
    assert_known_answer(&folder);
}

#[test]
fn sees_other_allocators_shared_or_static() {
    for flags in
        ["-static", "-l:libjemalloc_pic.a", "-l:libjemalloc.so.2", "-l:libtcmalloc_minimal.so.4", "-l:libmimalloc.so.2"]
    {
        let Some(folder) = with_leak(flags) else { return };
        folder.sh("$PROF record --heap -- ./leak 2000").ok();
        assert_known_answer(&folder);
    }
}

#[test]
fn an_allocator_that_was_not_foreseen_is_probed_once_it_is_loaded() {
    let Some(folder) = with_leak("-static") else { return };
    folder.write("run", "(sleep 2; touch go) & ./leak 2000 go");
    folder.sh("$PROF record --heap -- sh run").ok().says("leak was not foreseen");
    assert_known_answer(&folder);
}

#[test]
fn a_leak_in_python_has_its_python_frames() {
    let Some(folder) = with(&[]).filter(|_| have(&["python3.11"])) else { return };
    let record = "$PROF record --heap --call-graph full -- /usr/bin/python3.11 $WORKLOADS/python/leak.py";
    folder.sh(record).ok().says("remember (leak.py) ← serve (leak.py)");
    let profile = recording(&folder, "prof.data");
    assert_near(bytes(&profile, "serve .*remember "), 4e6, 4e5);
    assert_eq!(bytes(&profile, r"parse \(leak"), 0.0);
}

#[test]
fn a_probe_has_python_frames_too() {
    let Some(folder) = with(&[]).filter(|_| have(&["python3.11"])) else { return };
    let python = "/usr/bin/python3.11 $WORKLOADS/python/leak.py";
    folder.sh(&format!("$PROF record -e uprobe:libc:calloc --call-graph full -- sh -c \"/bin/true; {python}\"")).ok();
    assert!(matching(&recording(&folder, "prof.data"), "serve .*remember .*calloc$").len() > 900);
}

#[test]
fn what_cannot_be_seen_is_said() {
    let Some(folder) = with_leak("-static -s") else { return };
    folder.sh("$PROF record --heap -- ./leak 1").exits(1).says("no allocator in sight").says("--debug-dir");
    folder.sh("$PROF record --heap").exits(1).says("Give a command, or -p");
    folder.sh("$PROF record --heap --rotate 1s -o all true").exits(2).says("--duration");
    folder.sh("$PROF record -e page-faults ./leak 100").ok().says("first touch").says("--heap");
}

#[test]
fn a_full_table_is_told() {
    let Some(folder) = with(&["hoard"]) else { return };
    folder.sh("$PROF record --heap -c 1 --no-flame -- ./hoard").ok().says("table of sampled blocks was full");
}
