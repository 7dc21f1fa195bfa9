//! From a live recording to an answer: who, when, and did it get slower.

use serde_json::Value;

use crate::fixture::{assert_near, with};
use crate::support::Folder;

fn json(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.sh(&format!("$PROF {arguments} --json")).ok().stdout).unwrap()
}

#[test]
fn the_summary_of_several_processes_leads_with_them_and_fits_a_screen() {
    let Some(folder) = with(&["spin", "phases"]) else { return };
    let script =
        "./spin 100; ./spin 100; ./spin 100; ./phases 100 0; dd if=/dev/zero of=/dev/null bs=1M count=300 status=none";
    let summary =
        folder.sh(&format!("COLUMNS=80 LINES=24 $PROF record -F 999 --no-flame -- sh -c '{script}'")).ok().stderr;
    assert!(summary.find("Command").unwrap() < summary.find("Function").unwrap(), "{summary}");
    assert!(summary.lines().count() < 24, "{summary}");
    let row = summary.lines().find(|line| line.ends_with("  spin") && line.contains(" 3  ")).expect(&summary);

    let report = json(&folder, "report --by command");
    let of = |name: &str| report["rows"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
    let figure = |name, key: &str| of(name)[key].as_f64().unwrap();
    let span = crate::fixture::recording(&folder, "prof.data").span().unwrap();
    assert_near(figure("spin", "cpu") / 100.0 * (span.end - span.start) as f64 / 1e6, 300.0, 45.0);
    assert!(row.trim_start().starts_with(&format!("{:.1}%", figure("spin", "cpu"))), "{row}");
    assert!(
        figure("dd", "kernel") > figure("dd", "total") / 2.0
            && figure("spin", "kernel") < figure("spin", "total") / 2.0
    );
}

#[test]
fn a_spike_is_found_by_time_and_explained_by_comparing_two_times() {
    let Some(folder) = with(&["phases"]) else { return };
    folder.sh("$PROF record -q -F 999 --rotate 250ms -o hour -- ./phases 400 400").ok();
    let report = json(&folder, "report hour --by time --interval 100ms");
    let rows = report["rows"].as_array().unwrap();
    let led_by = |name: &str| Vec::from_iter(rows.iter().filter(|row| row["function"]["name"] == name));
    let (steady, spike) = (led_by("steady"), led_by("spike"));
    assert!(steady.last().unwrap()["start"].as_u64() < spike[0]["start"].as_u64(), "{report}");
    assert!(spike.iter().all(|row| row["cpu"].as_f64().is_none_or(|cpu| cpu < 125.0)), "{report}");

    let start = spike[0]["start"].as_u64().unwrap();
    let moment = format!("@{}.{:09}", start / 1_000_000_000, start % 1_000_000_000);
    let gate = folder.sh(&format!("$PROF diff hour --before ..{moment} --after {moment}.. --fail-above 50"));
    gate.exits(3).says("spike grew");
}

#[test]
fn the_recipe_for_ci_fails_more_work_and_passes_the_same_or_less() {
    let Some(folder) = with(&["phases"]) else { return };
    let record = |side, work| {
        format!("mkdir -p {side}; $PROF record -q -F 1999 --no-flame -o {side}/$run.data -- ./phases {work}")
    };
    let sides = [("base", "50 50"), ("same", "50 50"), ("twice", "100 100"), ("fixed", "50 10")];
    let sides = sides.map(|(side, work)| record(side, work)).join("; ");
    folder.sh(&format!("set -e; for run in 1 2 3 4 5; do {sides}; done")).ok();
    let gate = |side| folder.sh(&format!("$PROF diff --absolute --fail-above 10 base {side}"));
    assert!(gate("same").ok().stdout.contains("means of 5 and 5 runs"));
    gate("fixed").ok();
    gate("twice").exits(3).says("the total grew").says("steady grew");
    for (command, ending) in [("kill -ABRT $$", "died of SIGABRT"), ("exit 7", "exited with 7")] {
        folder.sh(&format!("ulimit -c 0; $PROF record -q -F 999 -o fixed/1.data -- sh -c './phases 20 0; {command}'"));
        gate("fixed").exits(1).says(ending);
    }
}
