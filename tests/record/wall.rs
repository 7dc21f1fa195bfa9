//! `--wall`: where elapsed time goes.

use prof_model::State;

use crate::fixture::*;

#[test]
fn spinning_and_sleeping_take_what_the_program_measures_with_both_walks() {
    let Some(folder) = with(&["waits"]) else { return };
    for (prof, walk) in [("$PROF", "fp"), ("$PROF", "dwarf"), (WITHOUT_BPF, "fp")] {
        let printed = folder.sh(&format!("{prof} record --wall --call-graph {walk} -- ./waits naps")).ok().stdout;
        let profile = recording(&folder, "prof.data");
        for (pattern, measured) in ["main;spin", "main;nap;"].into_iter().zip(printed.split(' ')) {
            assert_near(milliseconds(matching(&profile, pattern)), measured.parse().unwrap(), 100.0);
        }
        assert_eq!(in_state(&profile, "main;spin", State::Blocked), 0.0);
        let blocked = folder.prof(&["fold", "--state", "blocked"]).ok().stdout;
        assert!(blocked.contains("main;nap") && !blocked.contains("main;spin"));
    }
}

#[test]
fn a_contended_mutex_shows_who_waits_and_who_holds_it() {
    let Some(folder) = with(&["waits"]) else { return };
    folder.sh("$PROF record --wall --call-graph dwarf -- ./waits mutex").ok();
    let profile = recording(&folder, "prof.data");
    assert_at_least(in_state(&profile, "main;hold", State::Running), 450.0);
    assert!(in_state(&profile, "^contender;.*;contend;.*futex", State::Blocked) > 200.0);
}

#[test]
fn threads_that_share_a_cpu_are_preempted() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh(&format!("$PROF record --wall -- {} sh -c './spin 300 & ./spin 300; wait'", on_one_cpu())).ok();
    let profile = recording(&folder, "prof.data");
    let running = in_state(&profile, "outer;inner", State::Running);
    assert!(running > 520.0 && running < extent(&profile.samples) + 20.0, "{running}");
    assert!(in_state(&profile, "outer;inner", State::Preempted) > 200.0);
}

#[test]
fn a_wait_that_is_open_at_the_end_counts_up_to_the_end_across_intervals() {
    let Some(folder) = with(&["waits"]) else { return };
    folder
        .sh("$PROF record --wall --rotate 500ms -o parts --duration 2s ./waits forever && $PROF merge parts -o all")
        .ok();
    let profile = recording(&folder, "all");
    let mut waits = matching(&profile, "main;forever;");
    waits.retain(|sample| sample.state == State::Blocked);
    let start = waits.iter().filter_map(|sample| sample.time).min().unwrap();
    assert!(profile.runs.len() > 1);
    assert_near(milliseconds(waits), (profile.span().unwrap().end - start) as f64 / 1e6, 1.0);
}

#[test]
fn a_flood_of_switches_keeps_its_totals_in_few_rows() {
    let Some(folder) = with(&["waits"]) else { return };
    folder.sh(&format!("$PROF record --wall -- {} ./waits switches", on_one_cpu())).ok();
    let profile = recording(&folder, "prof.data");
    let echo = matching(&profile, "^echo");
    let switches: f64 = echo.iter().map(|sample| sample.count).sum();
    assert!((echo.len() as f64) < switches / 10.0 && echo.len() < 2000, "{switches} switches in {} rows", echo.len());
    assert_near(milliseconds(echo.iter().copied()), extent(echo), 100.0);
}

#[test]
fn threads_that_end_before_their_first_sample_keep_their_running_time() {
    let Some(folder) = with(&["waits"]) else { return };
    folder.sh("$PROF record --wall -- ./waits brief").ok();
    assert!(in_state(&recording(&folder, "prof.data"), "", State::Running) > 280.0);
}

#[test]
fn any_stretch_of_time_holds_that_much_of_a_thread_that_waits_often() {
    let Some(folder) = with(&["waits"]) else { return };
    folder.sh("$PROF record --wall -F 999 -- ./waits turns").ok();
    let profile = recording(&folder, "prof.data");
    // The timer starts within exec, and the switches are followed from its end.
    let first = matching(&profile, "main;turns").iter().filter_map(|sample| sample.time).min().unwrap();
    let since_then = || profile.samples.iter().filter(|sample| sample.time >= Some(first));
    assert_near(milliseconds(since_then()), extent(since_then()), 10.0);
    // A timer sample is not cut, and one stands for all the time in which a host had taken the CPU away.
    let ticks = profile.samples.iter().filter(|sample| sample.state == State::Running);
    let longest_tick = ticks.map(|sample| sample.period).max().unwrap() as f64 / 1e6;
    let first = first.saturating_sub(profile.span().unwrap().start) / 1_000_000;
    for from in (first + 300..first + 600).step_by(50) {
        let folded = folder.sh(&format!("$PROF fold prof.data --since {from}ms --until {}ms", from + 50)).ok().stdout;
        let total: f64 = folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
        assert_near(total / 1e6, 50.0, 10.0 + longest_tick);
    }
}

#[test]
fn the_summary_leads_with_the_states_and_keeps_idle_threads_apart() {
    let Some(folder) = with_bpf(&["crowd", "waits"]) else { return };
    let outcome = folder.sh("LINES=60 $PROF record --wall -- ./waits mutex").ok();
    assert!(!outcome.says("Thread time:").says("a lock contend").says("Running in").stderr.contains("schedule"));

    let crowd = started(&folder, "./crowd 50");
    wait_for_sleepers(&crowd, 51);
    let outcome = folder.sh(&format!("LINES=60 $PROF record --wall -p {} --duration 500ms", crowd.0.id())).ok();
    outcome.says("51 threads slept throughout").says("50 a sleep sleeper");
    let report = folder.prof(&["report", "--by", "state", "--json"]).ok().stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let time = |state: &str| report[state].as_f64().unwrap();
    assert_near(time("running") + time("preempted") + time("blocked") + time("asleep"), time("total"), 1.0);
    assert_near(time("asleep") / time("total"), 51.0 / 53.0, 0.01);
    folder.sh("$PROF record -- ./waits brief; $PROF report --by state").exits(1).says("--wall");
}

#[test]
fn the_summary_fits_the_screen_whatever_there_is_to_tell() {
    let Some(folder) = with_bpf(&["tail"]) else { return };
    let script = "./tail pool & ./tail | cat & ./tail bursts; kill $(jobs -p)";
    let outcome = folder.sh(&format!("COLUMNS=80 LINES=24 $PROF record --wall -- bash -c '{script}'")).ok();
    assert!(outcome.stderr.lines().count() < 24, "{}", outcome.stderr);
    outcome.says("Thread time:");
}
