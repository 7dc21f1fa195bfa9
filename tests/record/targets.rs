//! Every kind of target, and what is sampled of it.

use std::collections::BTreeSet;
use std::fs;

use prof_model::Walk;
use rustix::process::Signal;

use crate::fixture::*;

#[test]
fn both_walks_record_a_command_draw_it_and_sum_it_up() {
    let Some(folder) = with(&["spin"]) else { return };
    for walk in ["-g", "--call-graph dwarf"] {
        let outcome = folder.sh(&format!("$PROF record -F 999 {walk} -- ./spin 300")).ok();
        let outcome = outcome.says("samples of ./spin 300 in").says("0 lost").says("inner").says("of stacks whole");
        assert_eq!(outcome.says("Wrote prof.data").says("flamegraph.svg").stdout, "");
        let profile = recording(&folder, "prof.data");
        let inner = matching(&profile, "^spin;.*main;outer;inner");
        assert_near(milliseconds(inner.clone()), 300.0, 60.0);
        let span = profile.span().unwrap();
        assert!(inner.iter().all(|sample| sample.walk == Walk::Whole && sample.cpu.is_some()));
        assert!(inner.iter().all(|sample| span.contains(&sample.time.unwrap())));
        assert!(folder.read("flamegraph.svg").contains("inner"));
    }
}

#[test]
fn a_recording_draws_after_its_binary_is_gone() {
    let Some(folder) = with(&["spin"]) else { return };
    let folded = folder.sh("$PROF record -F 999 --no-flame -o kept ./spin 100 && rm spin && $PROF fold kept").ok();
    assert!(folded.stdout.contains("main;outer;inner"));
    assert!(!folder.path("flamegraph.svg").exists());
}

#[test]
fn follows_threads_renames_forks_and_execs() {
    let Some(folder) = with(&["family", "spin"]) else { return };
    folder.sh("$PROF record -F 999 -- ./family").ok();
    let profile = recording(&folder, "prof.data");
    let parts = ["^renamed;.*in_thread", "^family;.*main;in_child", "^spin;.*outer;inner"];
    let [thread, child, exec] = parts.map(|pattern| {
        let samples = matching(&profile, pattern);
        assert_near(milliseconds(samples.clone()), 100.0, 30.0);
        profile[samples[0].thread.unwrap()].process
    });
    assert!(thread != exec && profile[thread].pid == profile[exec].pid && profile[child].pid != profile[exec].pid);
}

#[test]
fn an_event_with_a_period_counts_from_the_first_instruction() {
    let Some(folder) = with(&["touch"]) else { return };
    folder.sh("$PROF record -e page-faults:u -c 1 --call-graph dwarf,1024 -- ./touch").ok();
    let profile = recording(&folder, "prof.data");
    let first = profile.samples.iter().min_by_key(|sample| sample.time).unwrap();
    let frames: Vec<_> = profile.frames_from_leaf(first.stack).collect();
    assert!(frames.len() == 1 && profile[profile[profile[frames[0]].module.unwrap()].path].contains("/ld-"));

    folder.sh("$PROF record -e page-faults -c 10 -- ./touch").ok();
    let faults: u64 = matching(&recording(&folder, "prof.data"), "main;touch").iter().map(|sample| sample.period).sum();
    assert_near(faults as f64, 5000.0, 50.0);
}

#[test]
fn kernel_frames_sit_above_user_frames() {
    let Some(folder) = with(&["waits"]) else { return };
    for walk in ["fp", "dwarf"] {
        folder.sh(&format!("$PROF record -e cs -c 1 --call-graph {walk} --duration 500ms ./waits forever")).ok();
        assert!(!matching(&recording(&folder, "prof.data"), "main;forever;.*pause;.*sys_.*;schedule").is_empty());
    }
}

#[test]
fn all_cpus_cover_a_process_that_was_already_running() {
    let Some(folder) = with(&["spin"]) else { return };
    let spin = started(&folder, "./spin");
    for walk in ["-g", "--call-graph dwarf"] {
        folder.sh(&format!("$PROF record -F 499 -a {walk} -- sleep 1")).ok().says("of all CPUs");
        let profile = recording(&folder, "prof.data");
        let ours = of_process(&profile, &spin);
        let right = ours.iter().filter(|sample| folded(&profile, sample).contains("main;outer;inner")).count();
        assert!(right > 10 && right * 10 > ours.len() * 9, "{right} of {}", ours.len());
        assert!(matching(&profile, "^swapper;.*;(do_idle|default_idle|.*safe_halt)$").is_empty(), "idling is left out");
    }
}

#[test]
fn with_no_target_all_cpus_are_sampled_until_ctrl_c() {
    let Some(folder) = with(&["spin"]) else { return };
    let (spin, prof) = (started(&folder, "./spin"), Background::start(&folder, "--call-graph dwarf"));
    wait_for_recording(&folder, |profile| !of_process(profile, &spin).is_empty());
    prof.signal(Signal::INT);
    prof.outcome(&folder).ok().says("of all CPUs");
    assert!(!recording(&folder, "prof.data").runs[0].unfinished);
    assert!(folder.read("flamegraph.svg").contains("</svg>"));
}

#[test]
fn a_cpu_list_samples_only_those_cpus() {
    let Some(folder) = with(&["spin"]) else { return };
    let cpu = rustix::thread::sched_getcpu() as u32;
    let spin = started(&folder, &format!("taskset -c {cpu} ./spin"));
    folder.sh(&format!("$PROF record -F 499 -C {cpu},4000 --duration 1s")).ok().says("CPU 4000 is not online");
    let profile = recording(&folder, "prof.data");
    assert!(!of_process(&profile, &spin).is_empty());
    assert!(profile.samples.iter().all(|sample| sample.cpu == Some(cpu)));
    folder.sh("$PROF record -C 4000").exits(1).says("none of the CPUs");
}

#[test]
fn attaches_to_a_process_or_to_one_thread_and_leaves_it_running() {
    let Some(folder) = with(&["crowd"]) else { return };
    let mut crowd = started(&folder, "./crowd");
    let pid = crowd.0.id();
    let threads_seen = |target: &str| {
        folder.sh(&format!("$PROF record -F 499 {target} -- sleep 0.7")).ok();
        let profile = recording(&folder, "prof.data");
        let busy = matching(&profile, "^(left;.*left|right;.*right)");
        busy.iter().map(|sample| profile[profile[sample.thread.unwrap()].name].to_owned()).collect::<BTreeSet<_>>()
    };
    assert_eq!(threads_seen(&format!("-p {pid}")), ["left", "right"].map(String::from).into());
    let tid = format!("$(grep -l right /proc/{pid}/task/*/comm | cut -d/ -f5)");
    assert_eq!(threads_seen(&format!("-t {tid}")), ["right".to_owned()].into());
    assert!(crowd.0.try_wait().unwrap().is_none());
}

#[test]
fn a_target_is_never_stopped_traced_or_woken() {
    let Some(folder) = with(&["crowd"]) else { return };
    let crowd = started(&folder, "./crowd 2");
    let pid = crowd.0.id();
    // A stop of any kind makes a busy thread give up its CPU, and a sleeping one wake and sleep again.
    let observe = || folder.sh(&format!("grep -E '^(voluntary_ctxt|TracerPid)' /proc/{pid}/task/*/status")).ok().stdout;
    wait_for_sleepers(&crowd, 3);
    let before = observe();
    for flags in ["-g", "--call-graph dwarf", "--wall"] {
        folder.sh(&format!("$PROF record {flags} -F 999 -p {pid} --duration 300ms")).ok().says("left");
        assert_eq!(observe(), before, "with {flags}");
    }
    // A stop would have shown.
    folder.sh(&format!("kill -STOP {pid}")).ok();
    wait_until(|| observe() != before);
}

#[test]
fn a_process_goes_by_the_name_that_it_has_at_the_time() {
    let Some(folder) = with(&["worker"]) else { return };
    folder.sh("$PROF record -F 999 -- ./worker").ok();
    let of = |name| folder.prof(&["fold", "prof.data", "--process", name]).ok().stdout;
    assert!(of("pooled").contains("main;after") && !of("pooled").contains(";before"));
    assert!(of("worker").contains("main;before") && !of("worker").contains(";after"));
}

#[test]
fn an_attached_recording_ends_with_its_target() {
    let Some(folder) = with(&["spin"]) else { return };
    let spin = started(&folder, "./spin");
    let prof = Background::start(&folder, &format!("-p {}", spin.0.id()));
    wait_for_recording(&folder, |profile| !profile.samples.is_empty());
    drop(spin);
    prof.outcome(&folder).ok().says("inner");
    folder.sh("$PROF record -p 4194305").exits(1).says("there is no process or thread 4194305");
}

#[test]
fn workers_that_ran_before_the_start_are_pointed_out() {
    let Some(folder) = with(&[]) else { return };
    let attach = "$PROF record --no-flame --duration 100ms -p";
    let script = format!("sleep 600 & echo $$; {attach} $$; {attach} $$,$! 2>all; kill $!");
    let outcome = folder.sh(&script).ok();
    let pid = outcome.stdout.trim().to_owned();
    outcome.says(&format!("Process {pid} has children")).says("The work may be in its children");
    assert!(!folder.read("all").contains("children"));
}

#[test]
fn a_cgroup_covers_its_processes_and_no_others() {
    let Some(folder) = with(&["spin"]) else { return };
    let name = format!("prof-test-{}", std::process::id());
    let Some(cgroup) = Cgroup::make(&name) else { return };
    let (inside, _outside) = (started(&folder, "./spin"), started(&folder, "./spin"));
    fs::write(cgroup.0.join("cgroup.procs"), inside.0.id().to_string()).unwrap();
    folder.sh(&format!("$PROF record -F 499 -G {name} --duration 1s")).ok();
    let profile = recording(&folder, "prof.data");
    assert!(!matching(&profile, "outer;inner").is_empty());
    assert_eq!(of_process(&profile, &inside).len(), profile.samples.len());
    folder.sh("$PROF record -G no/such").exits(1).says("there is no cgroup no/such in /sys/fs/cgroup");
}

#[test]
fn an_overloaded_recorder_counts_what_it_loses() {
    let Some(folder) = with(&["spin"]) else { return };
    let script = "touch begun; until [ -e stopped ]; do sleep 0.1; done; ./spin 1000; touch done";
    let prof = Background::start(&folder, &format!("-F 999 --call-graph dwarf,65528 -- sh -c '{script}'"));
    wait_until(|| folder.path("begun").exists());
    prof.signal(Signal::STOP);
    folder.write("stopped", "");
    wait_until(|| folder.path("done").exists());
    prof.signal(Signal::CONT);
    prof.outcome(&folder).ok().says("of samples were lost");
    let profile = recording(&folder, "prof.data");
    assert!(profile.runs[0].lost > 100);
    assert_near((profile.samples.len() as u64 + profile.runs[0].lost) as f64, 1000.0, 150.0);
}

#[test]
fn events_that_come_in_bursts_get_a_higher_frequency() {
    let Some(folder) = with(&[]) else { return };
    for (flags, frequency) in [("", 99), ("-e page-faults", 4000), ("-e page-faults -F 99", 99)] {
        folder.sh(&format!("$PROF record {flags} true")).ok();
        assert_eq!(recording(&folder, "prof.data").runs[0].frequency, Some(frequency));
    }
}
