//! Probes count exactly or not at all, and keep to their budget.

use std::ops::Deref;
use std::os::unix::fs::FileExt;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use rustix::process::Signal;

use crate::fixture::*;
use crate::support::{Folder, have};

/// The kernel takes probes down one at a time, and holds up all others meanwhile. A test that watches the clock waits
/// until it has the kernel to itself.
static PROBES: RwLock<()> = RwLock::new(());

pub(crate) struct Probing {
    folder: Folder,
    _turn: RwLockReadGuard<'static, ()>,
}

impl Deref for Probing {
    type Target = Folder;

    fn deref(&self) -> &Folder {
        &self.folder
    }
}

#[track_caller]
pub(crate) fn with_probes(workloads: &[&str]) -> Option<Probing> {
    Some(Probing { folder: with_bpf(workloads)?, _turn: PROBES.read().unwrap_or_else(PoisonError::into_inner) })
}

pub(crate) fn definitions(folder: &Folder) -> String {
    let listing = "mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/uprobe_events";
    folder.sh(&format!("unshare --mount sh -c '{listing}'")).ok().stdout
}

/// What a process has in memory of the code of a file.
pub(crate) fn code(pid: u32, file: &str) -> Vec<u8> {
    let maps = std::fs::read_to_string(format!("/proc/{pid}/maps")).unwrap();
    let line = maps.lines().find(|line| line.contains("r-xp") && line.contains(file)).unwrap();
    let mut bounds = line.split([' ', '-']).map(|address| u64::from_str_radix(address, 16));
    let (start, end) = (bounds.next().unwrap().unwrap(), bounds.next().unwrap().unwrap());
    let mut code = vec![0; (end - start) as usize];
    std::fs::File::open(format!("/proc/{pid}/mem")).unwrap().read_exact_at(&mut code, start).unwrap();
    code
}

fn calls(folder: &Folder, probe: &str, command: &str) -> usize {
    folder.sh(&format!("$PROF record -q --no-flame -e 'uprobe:{probe}' -- {command}")).ok();
    recording(folder, "prof.data").samples.len()
}

#[test]
fn a_count_is_exact_or_the_function_is_refused() {
    let Some(folder) = with_probes(&[]).filter(|_| have(&["c++"])) else { return };
    let plain = if cfg!(target_arch = "x86_64") { "-fcf-protection=none" } else { "-mbranch-protection=none" };
    folder.sh(&format!("c++ -w -O2 {plain} $WORKLOADS/record/awkward.cpp -o awkward")).ok();
    for (function, expected) in [("last", 1000), ("retain", 2000), ("Base::~Base", 1000)] {
        assert_eq!(calls(&folder, &format!("./awkward:{function}"), "./awkward"), expected, "{function}");
    }
    let refused = |function| folder.sh(&format!("$PROF record -e uprobe:./awkward:{function} ./awkward")).exits(1);
    let merged = refused("width").says("width and height the same code").stderr;
    assert_eq!(calls(&folder, &format!("./awkward:{}", merged.split_whitespace().last().unwrap()), "./awkward"), 1000);
    if cfg!(target_arch = "x86_64") {
        refused("count_down").says("starts with a loop");
    }
}

#[test]
fn a_go_function_that_grows_its_stack_is_counted_once() {
    let Some(folder) = with_probes(&[]).filter(|_| have(&["go"])) else { return };
    let source = "package main\n//go:noinline\nfunc down(n int) int { if n == 0 { return 0 }; return down(n-1) + 1 }\n\
                  func main() { down(999) }";
    folder.write("deep.go", source);
    folder.sh("go build deep.go").ok();
    assert_eq!(calls(&folder, "./deep:main.down", "./deep"), 1000);
}

#[test]
fn a_probe_on_a_running_process_has_a_budget_and_one_on_a_command_none() {
    let Some(folder) = with_probes(&["churn"]) else { return };
    let mut churn = running(&folder, "./churn", "churn");
    let pid = churn.0.id();
    let record = |flags: &str| folder.sh(&format!("$PROF record --no-flame -e uprobe:libc:malloc {flags}"));
    record(&format!("-p {pid}")).exits(1).says(&format!("made churn ({pid})")).says("add --max-slowdown");
    assert!(!matching(&recording(&folder, "prof.data"), "churn;malloc").is_empty());
    record(&format!("-p {pid} -c 1000000000 --duration 20s")).exits(1).says("left no sample");
    record(&format!("-p {pid} --max-slowdown none -c 100 --duration 1500ms")).ok();
    assert!(churn.0.try_wait().unwrap().is_none());
    drop(churn);
    record("-c 100 --duration 1500ms ./churn").ok();
    record("-c 100 --max-slowdown 50 ./churn").exits(1).says("where 50% was allowed");
}

#[test]
fn starting_threads_is_charged_and_ctrl_z_does_not_lift_the_budget() {
    let Some(folder) = with_probes(&["starter"]) else { return };
    let starter = started(&folder, "./starter");
    let pid = starter.0.id();
    folder.sh(&format!("kill -STOP {pid}")).ok();
    let prof = Background::start(&folder, &format!("--heap --duration 30s -p {pid}"));
    wait_for_recording(&folder, |_| true);
    prof.signal(Signal::TSTP);
    folder.sh(&format!("kill -CONT {pid}")).ok();
    prof.outcome(&folder).exits(1).says(&format!("made starter ({pid})"));
}

#[test]
fn each_copy_of_a_program_is_probed() {
    let Some(folder) = with_probes(&["churn"]) else { return };
    folder.sh("mkdir other && cp churn other").ok();
    let copies = ["./churn", "other/churn"].map(|program| running(&folder, program, "churn"));
    let [one, other] = copies.each_ref().map(|copy| copy.0.id());
    folder.sh(&format!("$PROF record --no-flame -e uprobe:churn:churn -p {one},{other} --duration 1s"));
    let profile = recording(&folder, "prof.data");
    assert!(copies.iter().all(|copy| !of_process(&profile, copy).is_empty()));
}

#[test]
fn a_redis_under_load_passes_the_budget_and_has_its_own_code_back() {
    let Some(folder) = with_bpf(&[]).filter(|_| have(&["redis-server", "redis-benchmark"])) else { return };
    let _alone = PROBES.write().unwrap_or_else(PoisonError::into_inner);
    wait_until(|| !definitions(&folder).contains(":prof_"));
    let server = folder.start("redis-server --port 0 --unixsocket socket --save '' >/dev/null");
    wait_until(|| folder.path("socket").exists());
    let _load = folder.start("redis-benchmark -s socket -t set -P 16 -l -q >/dev/null");
    wait_until(|| folder.sh("redis-cli -s socket dbsize").ok().stdout.trim() != "0");
    let pid = server.0.id();
    let allocator = || [code(pid, "libc.so"), code(pid, "jemalloc")];
    let (untouched, prof) = (allocator(), Background::start(&folder, &format!("--heap -p {pid}")));
    wait_until(|| allocator() != untouched);
    wait_until(|| allocator() == untouched);
    prof.outcome(&folder).exits(1).says(&format!("made redis-server ({pid})")).says("where 20% was allowed");
    assert!(!recording(&folder, "prof.data").tracks().nth(1).unwrap().samples.is_empty());
}
