//! A disk that fills under `--rotate`.

use prof_model::Profile;

use crate::fixture::*;
use crate::support::{Folder, Outcome};

/// Each hit is a sample, so the right total is known.
const RECORD: &str = "$PROF record -e syscalls:sys_enter_getppid --rotate 250ms -o disk/parts sh script 2>log";
const CALLS: &str = "calls() { for i in $(seq $1); do ./call; sleep 0.01; done; }";

/// Records `script` on a small disk of its own, and copies the folder out. Stdout has the free blocks and inodes.
fn record_on_disk(options: &str, script: &str) -> Option<(Folder, Outcome)> {
    let folder = with(&[])?;
    folder.write("call.c", "#include <unistd.h>\nint main(void) { getppid(); }");
    folder.write("script", format!("{CALLS}; {script}"));
    let after = "status=$?; stat -fc \"%a %d\" disk; cp -a disk/parts .; cat log >&2; exit $status";
    let run = format!("unshare --mount sh -c 'mount -t tmpfs -o {options} none disk; {RECORD}; {after}'");
    let outcome = folder.sh(&format!("cc call.c -o call; mkdir disk; {run}"));
    Some((folder, outcome))
}

/// The samples that are kept, and those that the gaps stand for. Together they are what the summary says was taken.
#[track_caller]
fn kept_and_lost(folder: &Folder, outcome: Outcome) -> (u64, u64) {
    folder.sh("$PROF merge parts -o all").ok();
    let all: Profile = recording(folder, "all");
    let (kept, lost) = (all.samples.len() as u64, all.runs.iter().filter(|run| run.is_gap).map(|run| run.lost).sum());
    outcome.exits(1).says(&format!("Recorded {kept} samples")).says(&format!(", {lost} lost")).says("tell of the gap");
    let mut spans: Vec<_> = all.runs.iter().filter_map(|run| run.span.clone()).collect();
    spans.sort_by_key(|span| (span.start, span.end));
    assert!(spans.is_sorted_by(|a, b| a.end == b.start), "{spans:?}");
    (kept, lost)
}

#[test]
fn rotation_stops_short_of_the_last_blocks_and_inodes() {
    for (options, column, least) in [("size=80k", 0, 5), ("nr_inodes=40,size=1m", 1, 3)] {
        let take_inodes = "[ $(stat -fc %c disk) = 40 ] && touch $(seq -f disk/%g 30)";
        let script = format!("{take_inodes}; until grep -q warning:.cannot log; do calls 5; done; calls 60");
        let Some((folder, outcome)) = record_on_disk(options, &script) else { return };
        let free: u64 = outcome.stdout.split_whitespace().nth(column).unwrap().parse().unwrap();
        assert!(free >= least, "{outcome:?}");
        assert_eq!(outcome.stderr.matches("prof leaves the last").count(), 1, "{outcome:?}");
        assert!(kept_and_lost(&folder, outcome).1 >= 60);
    }
}

#[test]
fn intervals_that_another_program_left_no_room_for_count_as_lost() {
    let fill = "cat /dev/zero >disk/filler 2>/dev/null";
    let until_told = "until grep -q warning:.cannot log; do sleep 0.1; done";
    let room_again = "rm disk/filler; until grep -q written.to.*again log; do sleep 0.1; done; calls 20";
    for ending in [room_again, ""] {
        let script = format!("calls 20; sleep 1.2; {fill}; {until_told}; calls 50; sleep 1; {ending}");
        let Some((folder, outcome)) = record_on_disk("size=1m", &script) else { return };
        let (kept, lost) = kept_and_lost(&folder, outcome);
        // The shell asks for its parent once.
        assert!(lost >= 50 && kept + lost == if ending.is_empty() { 71 } else { 91 }, "{kept} and {lost}");
        let report = folder.sh("$PROF report parts >&2").ok().says("has a gap of").stderr;
        assert!(!report.contains("too narrow"), "{report}");
        // A gap is not a time in which nothing happened.
        let gap = recording(&folder, "all").runs.iter().find(|run| run.is_gap).unwrap().span.clone().unwrap();
        let rows = folder.sh("$PROF report parts --by time --interval 100ms --json").ok().stdout;
        let rows: serde_json::Value = serde_json::from_str(&rows).unwrap();
        let is_in_gap =
            |row: &serde_json::Value| ["start", "end"].iter().all(|&edge| gap.contains(&row[edge].as_u64().unwrap()));
        assert!(!rows["rows"].as_array().unwrap().iter().any(is_in_gap), "{rows}");
    }
}
