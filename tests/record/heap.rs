//! `--heap`: what is allocated, and what of it is still held.

use prof_model::{Notice, Profile, Run};

use crate::fixture::*;
use crate::probes::{Probing, with_probes};
use crate::support::{Folder, have, have_package};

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

const MEBIBYTE: f64 = 1048576.0;
/// Each package, and how to link its allocator.
const ALLOCATORS: [(&str, &str); 4] = [
    ("libjemalloc-dev", "-l:libjemalloc_pic.a"),
    ("libjemalloc2", "-l:libjemalloc.so.2"),
    ("libtcmalloc-minimal4", "-l:libtcmalloc_minimal.so.4"),
    ("libmimalloc2.0", "-l:libmimalloc.so.2"),
];

/// Builds a workload of C++ or C under its own name.
fn with_built(source: &str, flags: &str) -> Option<Probing> {
    let (name, compiler) = source.split_once('.').map(|(name, kind)| (name, if kind == "c" { "cc" } else { "c++" }))?;
    let is_linkable = |package| have_package(package, &format!("echo 'int main() {{}}' | cc -xc - {flags}"));
    let mut packages = ALLOCATORS.iter().filter(|(_, library)| flags.contains(library));
    let folder = with_probes(&[]).filter(|_| have(&[compiler]) && packages.all(|(package, _)| is_linkable(package)))?;
    let options = "-w -O1 -fno-omit-frame-pointer -pthread";
    folder.sh(&format!("{compiler} {options} $WORKLOADS/record/{source} -o {name} {flags}")).ok();
    Some(folder)
}

fn with_leak(flags: &str) -> Option<Probing> {
    with_built("leak.cpp", flags)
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
    let leak = running(&folder, "./leak 2000 go", "leak");
    wait_for_sleepers(&leak, 1);
    let prof = Background::start(&folder, &format!("--heap --max-slowdown none -p {}", leak.0.id()));
    wait_for_recording(&folder, |_| true);
    folder.write("go", "");
    prof.outcome(&folder).ok();
    assert_known_answer(&folder);
}

#[test]
fn sees_other_allocators_shared_or_static() {
    for flags in ALLOCATORS.map(|(_, library)| library).into_iter().chain(["-static"]) {
        let Some(folder) = with_leak(flags) else { continue };
        folder.sh("$PROF record --heap -- ./leak 2000").ok();
        assert_known_answer(&folder);
    }
}

#[test]
fn sees_the_allocator_of_musl_whose_code_has_no_bounds() {
    let Some(folder) = with_probes(&[]).filter(|_| have(&["musl-gcc"])) else { return };
    folder.write("keep.c", "#include <stdlib.h>\nint main(void) { for (int n = 0; n < 1000; n++) free(malloc(700)), calloc(3, 1000), realloc(malloc(1), 2000); }");
    folder.sh("musl-gcc -w -fno-builtin keep.c -o keep && $PROF record --heap -c 1000 -- ./keep").ok();
    assert_near(bytes(&recording(&folder, "prof.data"), "main"), 5e6, 2e5);
}

#[test]
fn a_process_that_comes_to_have_the_name_brings_no_growth_and_leaves_no_descriptors() {
    let Some(folder) = with_probes(&[]).filter(|_| have(&["python3.11"])) else { return };
    let name = format!("late{}", std::process::id());
    let script = format!(
        "import os, sys, time\nold = b'x' * 10**8\nopen('/proc/self/comm', 'w').write('{name}')\ntime.sleep(float(sys.argv[1]))\nos._exit(0)"
    );
    folder.write("late.py", &script);
    let _first = running(&folder, "/usr/bin/python3.11 late.py 600", &name);
    let prof = Background::start(&folder, &format!("--heap --max-slowdown none -p {name}"));
    wait_for_recording(&folder, |_| true);
    let descriptors_after = |runs| {
        (0..runs).for_each(|_| drop(folder.sh("/usr/bin/python3.11 late.py 0.5").ok()));
        std::fs::read_dir(format!("/proc/{}/fd", prof.id())).unwrap().count()
    };
    let (before, after) = (descriptors_after(1), descriptors_after(6));
    assert!(after < before + 100, "{before}, then {after}");
    prof.signal(rustix::process::Signal::INT);
    prof.outcome(&folder);
    assert!(bytes(&recording(&folder, "prof.data"), "") < 1e7);
}

#[test]
fn an_allocator_that_was_not_foreseen_is_probed_once_it_is_loaded() {
    let Some(folder) = with_leak("-static") else { return };
    folder.write("run", "./leak 2000 go");
    let prof = Background::start(&folder, "--heap -- sh run");
    wait_for_recording(&folder, |profile| {
        profile.runs[0].notices.iter().any(|it| matches!(it, Notice::UnforeseenAllocator { .. }))
    });
    folder.write("go", "");
    prof.outcome(&folder).ok().says("leak was not foreseen");
    assert_known_answer(&folder);
}

#[test]
fn sees_the_entry_points_that_only_one_allocator_has() {
    for (flags, keepers) in [("-l:libjemalloc.so.2", 2.0), ("-DMIMALLOC -l:libmimalloc.so.2", 3.0)] {
        let Some(folder) = with_built("entries.c", flags) else { continue };
        folder.sh("$PROF record --heap -c 1000 -- ./entries").ok();
        let profile = recording(&folder, "prof.data");
        assert_near(bytes(&profile, "main;keep_"), keepers * 2e6, 2e5);
        assert_eq!(bytes(&profile, "churn"), 0.0, "{flags}");
    }
}

#[test]
fn a_target_survives_other_stacks_exceptions_and_seccomp() {
    for flags in ["", "-l:libjemalloc.so.2"] {
        let Some(folder) = with_built("survive.cpp", flags) else { continue };
        assert_eq!(folder.sh("$PROF record --heap --call-graph dwarf -- ./survive").ok().stdout, "finished\n");
        let profile = recording(&folder, "prof.data");
        assert_near(bytes(&profile, "main;keep"), 3e6, 3e5);
        assert!(bytes(&profile, "") < 1e7);
    }
}

#[test]
fn memory_from_the_kernel_is_held_as_far_as_it_is_touched() {
    let Some(folder) = with_built("grow.c", "") else { return };
    let outcome = folder.sh("$PROF record --heap -c 4096 --call-graph dwarf --duration 3s -- ./grow").ok();
    let profile = recording(&folder, "prof.data");
    for way in ["thread", "mprotect", "sbrk", "mremap", "failed_realloc"] {
        assert_near(bytes(&profile, &format!("work;by_{way}")) / MEBIBYTE, 4.0, 0.4);
    }
    assert_eq!(bytes(&profile, "only_reserve|only_protect|not seen"), 0.0);
    assert!(!outcome.stderr.contains("exited earlier"), "{}", outcome.stderr);
}

#[test]
fn growth_that_no_probe_saw_is_a_row_of_its_own() {
    let Some(folder) = with_built("grow.c", "") else { return };
    let outcome = folder.sh("$PROF record --heap -c 4096 --duration 3s -- ./grow hidden").ok();
    outcome.says("[not seen: other growth of memory]").says("41.9 MB more of shared memory");
    assert_near(bytes(&recording(&folder, "prof.data"), r"^grow;\[not seen") / MEBIBYTE, 40.0, 4.0);
}

#[test]
fn the_arena_of_an_allocator_is_no_leak_and_one_that_cannot_be_followed_is_refused() {
    let Some(folder) = with_built("plugged.c", "-ldl") else { return };
    let build = |flags| folder.sh(&format!("cc -O2 -fPIC -shared {flags} $WORKLOADS/record/bump.c -o bump.so")).ok();
    build("");
    let prof = Background::start(&folder, "--heap --call-graph dwarf -- ./plugged");
    wait_for_recording(&folder, |profile| profile.tracks().nth(1).is_some_and(|it| it.samples.len() > 100));
    prof.signal(rustix::process::Signal::TERM);
    prof.outcome(&folder);
    let profile = recording(&folder, "prof.data");
    assert!(bytes(&profile, "plugin_work$") > 1e5 && bytes(&profile, "reserve") == 0.0);

    build("-DBY_POINTER");
    let refusal = folder.sh("$PROF record --heap -- env LD_PRELOAD=./bump.so touch ran").exits(1);
    refusal.says("bump.so cannot be probed safely").says("mi_malloc");
    assert!(!folder.path("ran").exists());
}

#[test]
fn every_call_of_the_allocator_is_in_the_stated_cost() {
    for flags in ["", "-l:libjemalloc.so.2"] {
        let Some(folder) = with_built("churn.c", flags) else { continue };
        folder.sh("$PROF record --heap -q --no-flame -- ./churn 20000").ok().says("target about ");
        let profile = recording(&folder, "prof.data");
        let cost = profile.runs.iter().flat_map(|run| &run.notices).find_map(|notice| match *notice {
            Notice::ProbeCost { time, hits } => Some((time, hits)),
            _ => None,
        });
        let (time, hits) = cost.unwrap();
        // A round enters `malloc`, leaves it, and enters `free`.
        assert_near(hits as f64, 3.0 * 20_000.0, 2000.0);
        assert!(time > hits);
    }
}

#[test]
fn a_leak_in_python_has_its_python_frames() {
    let Some(folder) = with_probes(&[]).filter(|_| have(&["python3.11"])) else { return };
    let record = "$PROF record --heap --call-graph full -- /usr/bin/python3.11 $WORKLOADS/python/leak.py";
    folder.sh(record).ok().says("remember (leak.py) ← serve (leak.py)");
    let profile = recording(&folder, "prof.data");
    assert_near(bytes(&profile, "serve .*remember "), 4e6, 4e5);
    assert_eq!(bytes(&profile, r"parse \(leak"), 0.0);
}

#[test]
fn a_probe_has_python_frames_too() {
    let Some(folder) = with_probes(&[]).filter(|_| have(&["python3.11"])) else { return };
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
    let Some(folder) = with_probes(&["hoard"]) else { return };
    folder.sh("$PROF record --heap -c 1 --no-flame -- ./hoard").ok().says("table of sampled blocks was full");
    let in_turn = folder.sh("$PROF record --heap -c 1 --no-flame -- ./hoard 9").ok().stderr;
    assert!(!in_turn.contains("was full"), "{in_turn}");
}
