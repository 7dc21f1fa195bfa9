//! Several events in one recording, tracepoints and probes.

use prof_model::Profile;
use rustix::process::Signal;

use crate::fixture::*;
use crate::probes::{Probing, code, definitions, with_probes};
use crate::support::have;

const WRITES: &str = "syscalls:sys_enter_write";
const ADDS: &str = "uprobe:./calls:shop::Cart::add";

fn with_calls() -> Option<Probing> {
    let folder = with_probes(&[]).filter(|_| have(&["c++"]))?;
    folder.sh("c++ -w -O1 -fno-omit-frame-pointer $WORKLOADS/record/calls.cpp -o calls").ok();
    Some(folder)
}

fn total(profile: &Profile, pattern: &str) -> u64 {
    matching(profile, pattern).iter().map(|sample| sample.period).sum()
}

#[test]
fn each_of_several_events_has_its_own_rate_and_its_exact_total() {
    let Some(folder) = with_calls() else { return };
    let outcome = folder.sh(&format!("$PROF record -F 499 -e cpu-clock,{WRITES} -e {ADDS} -- ./calls 500")).ok();
    outcome.says("cpu-clock: ").says(&format!("{WRITES}: 2,000 times")).says("shop::Cart::add ← save ← main");
    let mut profile = recording(&folder, "prof.data");
    assert_eq!(profile.events().collect::<Vec<_>>(), ["cpu-clock", WRITES, ADDS]);
    assert_eq!(profile.runs[0].frequency, Some(499));
    assert_near(milliseconds(matching(&profile, "main;think")), 100.0, 30.0);
    for event in [WRITES, ADDS] {
        assert!(profile.select_event(event));
        let totals = ["", "main;save;shop::Cart::add", "main;note;shop::Cart::add"].map(|it| total(&profile, it));
        assert_eq!(totals, [2000, 1500, 500], "{event}");
    }
}

#[test]
fn every_walk_serves_tracepoints_and_probes() {
    let Some(folder) = with_calls() else { return };
    for walk in ["dwarf", "full"] {
        folder
            .sh(&format!("$PROF record --call-graph {walk} -e uprobe:libc:write,{WRITES}/period=10/ ./calls 100"))
            .ok();
        let mut profile = recording(&folder, "prof.data");
        assert_eq!(total(&profile, "_start;.*main;save;shop::Cart::add;write$"), 300);
        assert!(profile.samples.iter().all(|sample| sample.walk == prof_model::Walk::Whole));
        assert!(profile.select_event(WRITES));
        assert_near(total(&profile, "_start;.*main;save") as f64, 300.0, 20.0);
    }
}

#[test]
fn a_process_keeps_its_probes_when_its_children_exit() {
    let Some(folder) = with_calls() else { return };
    // On one CPU, the kernel switches straight from parent to child.
    let script = "for run in 1 2 3 4 5 6 7 8; do ./calls 25; done";
    folder.sh(&format!("$PROF record -e {ADDS} {} sh -c '{script}'", on_one_cpu())).ok();
    assert_eq!(total(&recording(&folder, "prof.data"), ""), 800);
}

#[test]
fn hits_that_come_too_fast_are_counted_against_their_own_event() {
    let Some(folder) = with_calls() else { return };
    folder.sh(&format!("$PROF record --call-graph dwarf,65528 -e cpu-clock,{WRITES} ./calls 10000")).ok();
    let mut profile = recording(&folder, "prof.data");
    assert_eq!(profile.runs[0].lost, 0);
    assert!(profile.select_event(WRITES));
    assert_eq!(total(&profile, "") + profile.runs[0].lost, 40_000);
}

#[test]
fn tracepoints_need_no_mounted_tracefs_and_mount_none() {
    let Some(folder) = with_calls() else { return };
    let record = format!("$PROF record -e {WRITES} -- sh -c \"./calls 5; cp /proc/self/mounts during\"");
    let script = format!("mount -t tmpfs none /sys/kernel/tracing; cp /proc/self/mounts before; {record}");
    folder.sh(&format!("unshare --mount sh -ec '{script}'")).ok();
    assert_eq!(total(&recording(&folder, "prof.data"), "^calls;"), 20);
    assert_eq!(folder.read("during"), folder.read("before"));
}

#[test]
fn each_overload_of_a_running_process_is_counted() {
    let Some(folder) = with_calls() else { return };
    let calls = running(&folder, "./calls 100 go", "calls");
    wait_for_sleepers(&calls, 1);
    let saves = "uprobe:./calls:save";
    let prof = Background::start(&folder, &format!("-e {ADDS},{saves} --max-slowdown none -p {}", calls.0.id()));
    // The probes are switched on one after another, so the calls wait for the last.
    wait_for_recording(&folder, |_| true);
    folder.write("go", "");
    prof.outcome(&folder).ok();
    let mut profile = recording(&folder, "prof.data");
    assert_eq!(total(&profile, ""), 300);
    assert!(profile.select_event(saves));
    assert_eq!(total(&profile, ""), 100);
}

#[test]
fn a_probe_ends_with_a_prof_that_is_killed() {
    let Some(folder) = with_calls() else { return };
    let mut calls = running(&folder, "./calls", "calls");
    wait_for_sleepers(&calls, 1);
    let pid = calls.0.id();
    let code = || code(pid, "/calls");
    let (before, prof) =
        (code(), Background::start(&folder, &format!("-e uprobe:calls:save --call-graph full -p {pid}")));
    let group = format!("prof_{}_", prof.0.0.id());
    let is_defined = || definitions(&folder).contains(&group);
    wait_for_recording(&folder, |profile| !profile.samples.is_empty());
    assert!(is_defined() && code() != before);
    prof.signal(Signal::KILL);
    wait_until(|| !is_defined() && code() == before);
    assert!(calls.0.try_wait().unwrap().is_none());
}

#[test]
fn a_wrong_name_gets_the_nearest() {
    let Some(folder) = with_calls() else { return };
    let record = |event: &str| folder.sh(&format!("$PROF record -e {event} ./calls 1"));
    record("page-fault").exits(2).says("The nearest: page-faults");
    record("sched_switch").exits(2).says("The nearest: sched:sched_switch");
    record("syscalls:sys_enter_wirte").exits(1).says(&format!("The nearest: {WRITES}"));
    record("uprobe:./calls:add").exits(1).says("The nearest: shop::Cart::add");
    record("uprobe:libc:strlen").exits(1).says("a probe would see no calls");
    record("uprobe:absent:main").exits(1).says("no ELF program or library is called absent");
    record("faults,faults").exits(2).says("twice");
    assert!(!folder.path("prof.data").exists());
}

#[test]
fn the_list_has_what_this_user_can_open() {
    let Some(folder) = with(&["confine"]) else { return };
    let names = |script: &str| -> Vec<String> {
        folder.sh(script).stdout.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    };
    assert_eq!(names("$PROF list 'syscalls*enter_writev'"), [format!("{WRITES}v")]);
    let all = names("$PROF list");
    assert!(["cpu-clock", WRITES, "uprobe:BINARY:FUNCTION"].iter().all(|name| all.contains(&(*name).to_owned())));
    assert_eq!(all.contains(&"cycles".to_owned()), folder.sh("$PROF record -e cycles true").code == Some(0));
    folder.sh("./confine seccomp $PROF list").says("no tracepoint events").says("seccomp");
}
