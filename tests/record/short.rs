//! Processes that end before a timer of their own would fire.

use crate::fixture::*;

#[test]
fn samples_of_a_script_match_its_cpu_time_and_hold_no_other_process() {
    let Some(folder) = with(&["script", "spin"]) else { return };
    let _stranger = started(&folder, "./spin");
    let outcome = folder.sh("$PROF record -F 997 -- ./script").ok();
    assert!(!outcome.stderr.contains("not sampled"), "{}", outcome.stderr);
    let (profile, used) = (recording(&folder, "prof.data"), outcome.stdout.parse::<f64>().unwrap());
    assert_near(milliseconds(&profile.samples), used, used / 10.0);
    assert_near(milliseconds(matching(&profile, "lasting")), 150.0, 45.0);
    assert!(profile.processes().all(|(_, process)| &profile[process.name] == "script"));
}

#[test]
fn where_timers_stay_with_tasks_the_time_that_they_miss_is_the_first_row() {
    let Some(folder) = with(&["script"]) else { return };
    let script = folder.start("./script go >used");
    let prof = Background::start(&folder, &format!("-p {}", script.0.id()));
    wait_for_recording(&folder, |_| true);
    folder.write("go", "");
    let outcome = prof.outcome(&folder).ok().says("CPU time is in no sample");
    let mut table = outcome.stderr.lines().skip_while(|line| !line.ends_with("Function"));
    assert!(table.nth(1).unwrap().ends_with("[not sampled: short tasks]"), "{}", outcome.stderr);
    // The kernel stops counting a process a little before it has gone.
    let used: f64 = folder.read("used").parse().unwrap();
    assert_near(milliseconds(&recording(&folder, "prof.data").samples), used, used / 4.0);
}

#[test]
fn long_threads_leave_nothing_to_report() {
    let Some(folder) = with(&["waits"]) else { return };
    assert!(!folder.sh("$PROF record -- ./waits mutex").ok().stderr.contains("in no sample"));
}
