//! `--rotate`, `--keep` and `--push`.

use std::fs;

use prof_model::Profile;
use rustix::process::Signal;

use crate::fixture::*;
use crate::support::Folder;
use crate::support::pyroscope::{Answer, Server};

fn names(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.path("parts")).into_iter().flatten();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    names
}

fn intervals(folder: &Folder) -> Vec<Profile> {
    names(folder).iter().map(|name| recording(folder, &format!("parts/{name}"))).collect()
}

#[test]
fn rotated_files_are_complete_adjacent_and_add_up_to_the_cpu_time() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("$PROF record -F 999 --rotate 500ms -o parts -- ./spin 1600").ok();
    let intervals = intervals(&folder);
    assert!(intervals.len() >= 3);
    assert!(intervals.is_sorted_by(|a, b| a.span().unwrap().end == b.span().unwrap().start));
    for profile in &intervals {
        let span = profile.span().unwrap();
        assert!(!profile.runs[0].unfinished);
        assert!(profile.samples.iter().all(|sample| (span.start..=span.end).contains(&sample.time.unwrap())));
    }
    let inner: Vec<_> = intervals.iter().flat_map(|profile| matching(profile, "main;outer;inner")).collect();
    assert_near(milliseconds(inner), 1600.0, 160.0);

    let total = |flags: &str| -> usize {
        let folded = folder.sh(&format!("$PROF fold parts {flags}")).ok().stdout;
        folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
    };
    assert_eq!(total(""), intervals.iter().map(|profile| profile.samples.len()).sum::<usize>());
    assert_eq!(total("--until 1s") + total("--since 1s"), total(""));
}

#[test]
fn a_duration_of_whole_intervals_leaves_no_empty_one() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("$PROF record --rotate 500ms --delay 0.25s --duration 1s -o parts -- ./spin").ok();
    assert!(intervals(&folder).iter().all(|profile| profile.span().is_some_and(|span| !span.is_empty())));
}

#[test]
fn intervals_outside_the_window_are_not_read() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("$PROF record --rotate 250ms -o parts -- sh -c './spin 200; sleep 4; ./spin 200'").ok();
    let (start, end) = ("--until 0.25", "--since -0.25");
    let fold = |flags: &str| folder.sh(&format!("$PROF fold parts {flags}")).ok();
    let before = [start, end].map(|flags| fold(flags).stdout);
    folder.sh("third=$(ls parts/* | sed -n 3p); head -c 99 /dev/zero >$third; touch -d 2020-01-01 $third").ok();
    fold("").says("left out");
    for (flags, before) in [start, end].into_iter().zip(before) {
        let after = fold(flags);
        assert!(!after.stderr.contains("left out"), "{}", after.stderr);
        assert_eq!(after.stdout, before);
    }
}

#[test]
fn a_window_can_be_read_although_earlier_intervals_are_of_another_event() {
    let Some(folder) = with(&["spin"]) else { return };
    let record = "$PROF record --rotate 10s -o parts";
    folder.sh(&format!("{record} ./spin 50; sleep 0.5; {record} --wall ./spin 400")).ok();
    folder.sh("$PROF fold parts").exits(1).says("do not add up");
    assert!(folder.sh("$PROF fold parts --since -0.3").ok().stdout.contains("main;outer;inner"));
}

#[test]
fn faults_are_told_after_the_first_interval() {
    let Some(folder) = with(&["spin"]) else { return };
    let outcome = folder.sh("strip spin; $PROF record -q -F 999 --rotate 500ms -o parts ./spin 1200").ok();
    assert_eq!(outcome.stderr.matches("symbols are missing").count(), 1, "{}", outcome.stderr);
}

#[test]
fn a_fault_that_starts_later_is_told_once() {
    let Some(folder) = with(&["spin"]) else { return };
    let script = "./spin 600; echo later >&2; ./bare 1200";
    let outcome =
        folder.sh(&format!("strip spin -o bare; $PROF record -q -F 999 --rotate 250ms -o parts sh -c '{script}'"));
    let stderr = outcome.ok().stderr;
    let (_, later) = stderr.split_once("later\n").unwrap();
    assert_eq!(later.matches("symbols are missing for bare").count(), 1, "{stderr}");
}

#[test]
fn samples_that_only_a_server_was_to_keep_are_lost_if_it_refuses_them() {
    let Some(folder) = with(&["spin"]) else { return };
    let server = Server::start(&[Answer::Status(401)]);
    let outcome = folder.sh(&format!("$PROF record --rotate 250ms --push {} -- ./spin 400", server.url));
    assert!(!outcome.exits(1).says("Recorded 0 samples").says("error: pushed 0 samples").stderr.contains(", 0 lost"));
}

#[test]
fn only_its_own_expired_files_are_deleted() {
    let Some(folder) = with(&[]) else { return };
    let old = ["mine.data", "prof-20200101T000000.000Z.data", "prof-20200101T000001.000Z.data"];
    let prepare = format!("cp prof.data parts/{}; echo other >parts/{}; cp prof.data parts/{}", old[0], old[1], old[2]);
    folder.sh(&format!("mkdir parts; $PROF record true; {prepare}; touch -d 2020-01-01 parts/*")).ok();
    let prof = Background::start(&folder, "--rotate 250ms --keep 1s -o parts -- sleep 60");
    wait_until(|| names(&folder).len() > 3);
    let first = names(&folder).swap_remove(2);
    folder.sh("$PROF record --rotate 1s -o parts true").exits(1).says("another prof is recording");
    wait_until(|| !names(&folder).contains(&first));
    prof.signal(Signal::TERM);
    prof.outcome(&folder);
    let names = names(&folder);
    assert!(names[..2] == old[..2] && names[2] != old[2], "{names:?}");
}

#[test]
fn every_interval_arrives_after_an_outage() {
    let Some(folder) = with(&["spin"]) else { return };
    let server = Server::start(&[Answer::Status(503), Answer::Status(429), Answer::Status(200)]);
    let flags = format!("--rotate 500ms -o parts --push {} --label zone=a --push-timeout 30s", server.url);
    let outcome = folder.sh(&format!("PYROSCOPE_AUTH_TOKEN=s3cret $PROF record -F 999 {flags} -- ./spin 1200")).ok();
    let recorded: usize = intervals(&folder).iter().map(|profile| profile.samples.len()).sum();
    assert!(!outcome.says(&format!("pushed {recorded} samples")).stderr.contains("s3cret"));
    let accepted = server.accepted();
    assert!(accepted.len() >= 3 && accepted.iter().all(|series| series.labels["zone"] == "a"));
}

#[test]
fn a_server_that_never_answers_costs_no_sample() {
    let Some(folder) = with(&["spin"]) else { return };
    let server = Server::start(&[Answer::Nothing]);
    let flags = format!("--rotate 500ms -o parts --push {} --push-timeout 1s", server.url);
    folder
        .sh(&format!("$PROF record -F 999 {flags} -- ./spin 1200"))
        .ok()
        .says("0 lost")
        .says("pushed 0 samples and dropped");
    let intervals = intervals(&folder);
    assert_near(milliseconds(intervals.iter().flat_map(|profile| &profile.samples)), 1200.0, 120.0);
}
