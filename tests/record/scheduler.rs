//! The run queue, quotas, wakers, and threads that switch all the time.

use std::fs;
use std::path::PathBuf;

use prof_model::{Profile, State};
use serde_json::Value;

use crate::fixture::*;
use crate::support::{Folder, skip};

fn state_report(folder: &Folder, flags: &str) -> Value {
    serde_json::from_str(&folder.sh(&format!("$PROF report --by state --json {flags}")).ok().stdout).unwrap()
}

fn wakeups(folder: &Folder) -> Profile {
    let mut profile = recording(folder, "prof.data");
    assert!(profile.is_wall_clock() && profile.select_event("wakeups"));
    profile
}

#[test]
fn time_on_the_run_queue_agrees_with_schedstat() {
    let Some(folder) = with_bpf(&["starved"]) else { return };
    for flags in ["", "--call-graph full"] {
        let outcome = folder.sh(&format!("$PROF record --wall {flags} -- {} ./starved", on_one_cpu())).ok();
        let (profile, queued) = (recording(&folder, "prof.data"), outcome.stdout.parse::<f64>().unwrap() / 1e6);
        assert_near(in_state(&profile, "^starved;.*tick", State::Preempted), queued, queued * 0.05 + 60.0);
        assert!(in_state(&profile, r"^starved;.*tick;.*sleep.*;\[run queue\]$", State::Preempted) > 0.0);
        assert!(in_state(&profile, "^starved;.*tick", State::Blocked) < 400.0);
        let report = state_report(&folder, "--thread starved");
        let rivals = report["rivals"].as_array().unwrap();
        let time = |rival: &Value| rival["time"].as_f64().unwrap() / 1e6;
        assert!(rivals.iter().map(time).sum::<f64>() > 0.5 * queued, "{report:#}");
        let neighbours = rivals.iter().find(|rival| rival["process"] == "neighbour").unwrap();
        let children = matching(&profile, "^neighbour").into_iter().map(|it| profile[it.thread.unwrap()].process);
        let children: Vec<Value> = children.map(|process| profile[process].pid.into()).collect();
        assert!(neighbours["pids"].as_array().unwrap().iter().any(|pid| children.contains(pid)), "{report:#}");
        folder.sh("$PROF report --by state --thread starved -n 0 >&2").ok().says("a CPU that went to");
    }
}

#[test]
fn without_wake_ups_the_verdict_gives_schedstats_figure() {
    let Some(folder) = with(&["starved"]) else { return };
    let record = format!("{WITHOUT_BPF} record --wall -t $! --duration 1s");
    let started = "until [ -n \"$(cat /proc/$!/task/$!/children)\" ]; do sleep 0.01; done";
    let outcome = folder.sh(&format!("{} ./starved 60000 & {started}; {record}; kill $!", on_one_cpu())).ok();
    let said = outcome.says("By the kernel's schedstat the threads waited").stderr;
    let seconds: f64 = said.split("threads waited").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
    assert!((0.2..4.0).contains(&seconds), "{said}");
}

#[test]
fn a_quota_is_named_with_the_time_that_it_took() {
    let Some(folder) = with(&["spin"]) else { return };
    let name = format!("prof-quota-{}", std::process::id());
    let limits = [("/sys/fs/cgroup/cpu", "cpu.cfs_quota_us"), ("/sys/fs/cgroup", "cpu.max")];
    let Some(cgroup) = limits.into_iter().find_map(|(root, file)| {
        let cgroup = Cgroup(PathBuf::from(root).join(&name));
        (fs::create_dir(&cgroup.0).is_ok() && fs::write(cgroup.0.join(file), "10000").is_ok()).then_some(cgroup)
    }) else {
        return skip("no cgroup with a quota can be made");
    };
    let join = format!("echo $$ >{}/cgroup.procs", cgroup.0.display());
    let outcome = folder.sh(&format!("$PROF record -- sh -c '{join}; exec ./spin 150'")).ok();
    let said = outcome.says(&format!("{name} used up its quota of 0.10 CPUs in")).stderr;
    let words: Vec<&str> = said.split_whitespace().collect();
    let number_before = |word: &str, distance: usize| {
        words[words.iter().position(|&it| it == word).unwrap() - distance].parse::<f64>().unwrap()
    };
    let statistics = fs::read_to_string(cgroup.0.join("cpu.stat")).unwrap();
    let sum = |label| statistics.lines().find_map(|line| line.strip_prefix(label)?.parse::<f64>().ok());
    let seconds = sum("throttled_usec ").map_or_else(|| sum("throttled_time ").unwrap() / 1e9, |time| time / 1e6);
    // prof counts from when it first sees the process in the cgroup.
    for share in
        [number_before("CPU-seconds,", 1) / seconds, number_before("periods", 4) / sum("nr_throttled ").unwrap()]
    {
        assert!((0.4..1.05).contains(&share), "{said}");
    }
}

#[test]
fn wakers_share_out_the_wait_and_leave_the_wall_clock_as_it_is() {
    let Some(folder) = with_bpf(&["handoff"]) else { return };
    let outcome = folder.sh("$PROF record --wall --wakers -- ./handoff").ok();
    let (wall, wakeups) = (recording(&folder, "prof.data"), wakeups(&folder));
    let giver = wall[matching(&wall, "hand_over")[0].thread.unwrap()].process;
    outcome.says(&format!("a read handoff, in hand_over {} await_job", wall[giver].pid.unwrap()));
    let by = |source| {
        let pattern = format!(r"await_job;.*;\[woken by handoff\];try_to_wake_up;.*write;hand_over;{source};main");
        milliseconds(matching(&wakeups, &pattern))
    };
    let (slow, quick) = (by("slow_source"), by("quick_source"));
    assert!(slow > 1.2 * quick && quick > 0.0, "{slow} and {quick}");
    assert_near((slow + quick) / in_state(&wall, "await_job", State::Blocked), 1.0, 0.2);
    assert!(matching(&wall, "woken by").is_empty());
    let by_timers = matching(&wakeups, r"hand_over;.*;\[woken by an interrupt\];.*hrtimer_wakeup");
    assert!(milliseconds(by_timers) > 600.0 && matching(&wakeups, r"interrupt\];.*(main|do_idle)").is_empty());
}

#[test]
fn a_waker_outside_the_target_has_its_stack() {
    let Some(folder) = with_bpf(&["handoff"]) else { return };
    let give = "until [ -e begun ]; do sleep 0.01; done; exec ./giver give";
    folder
        .sh(&format!("cp handoff giver; ({give}) | $PROF record --wall --wakers sh -c 'touch begun; ./handoff take'"))
        .ok();
    let profile = wakeups(&folder);
    assert!(milliseconds(matching(&profile, r"await_job;.*woken by giver.*;hand_over;slow_source;main")) > 300.0);
    assert!(matching(&recording(&folder, "prof.data"), "^giver").is_empty());
    folder.sh(&format!("{WITHOUT_BPF} record --wall --wakers true")).exits(1).says("--wakers needs BPF");
}

#[test]
fn a_waker_has_the_frames_of_its_language() {
    let Some(folder) = with_bpf(&[]) else { return };
    folder.sh("$PROF record --wall --wakers --call-graph full -- python3 $WORKLOADS/record/relay.py").ok();
    let pattern = r"consume \(relay.py.*woken by python3.*write;.*hand_over \(relay.py.*<module> \(relay.py";
    assert!(!matching(&wakeups(&folder), pattern).is_empty());
    folder.sh("$PROF report --event-filter wakeups --by state >&2").ok().says("python3, in hand_over (relay.py)");
}

#[test]
fn a_hasty_thread_keeps_its_totals_and_the_stacks_of_its_long_waits() {
    let Some(folder) = with_bpf(&["waits"]) else { return };
    let outcome = folder.sh(&format!("$PROF record --wall -F 999 -- {} ./waits hasty", on_one_cpu())).ok();
    let (profile, cpu_time) = (recording(&folder, "prof.data"), outcome.stdout.parse::<f64>().unwrap());
    assert_near(in_state(&profile, "^waits", State::Running), cpu_time, cpu_time * 0.3 + 100.0);
    assert_at_least(in_state(&profile, "hasty;at_length;", State::Blocked), 400.0);
    assert!(in_state(&profile, "^echo;.*echo;.*pipe_read", State::Blocked) > 1400.0, "its last wait never ends");
    assert!(matching(&profile, r"\[truncated\]$|bpf_prog.*\[run queue").is_empty());
    let count = |pattern| matching(&profile, pattern).iter().map(|sample| sample.count).sum::<f64>();
    assert!(count("hasty;often;exchange") > count("hasty;seldom;exchange"));
    let echo = matching(&profile, "^echo");
    assert_near(milliseconds(echo.iter().copied()), extent(echo), 100.0);
}
