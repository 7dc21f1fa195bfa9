//! What else may happen to the file, the pipe or the folder while prof records into it.

use std::fs;

use prof_model::Profile;
use rustix::process::Signal;

use crate::fixture::*;
use crate::support::Folder;

/// It works, and then waits for the file `stop`.
/// It also ends with its folder, so that it cannot outlive a test that has killed prof.
const UNTIL_STOP: &str = "-F 999 -- sh -c './spin 100; until [ -e stop ] || [ ! -e spin ]; do sleep 0.05; done'";

fn has_work(profile: &Profile) -> bool {
    !matching(profile, "outer;inner").is_empty()
}

fn rescued(folder: &Folder) -> Profile {
    recording(folder, folder.sh("ls prof-*Z.data").ok().stdout.trim())
}

#[test]
fn no_command_replaces_a_recording_that_still_grows() {
    let Some(folder) = with(&["spin"]) else { return };
    let prof = Background::start(&folder, UNTIL_STOP);
    wait_for_recording(&folder, has_work);
    folder.sh("ln -s prof.data link; echo 'a 1' >folded").ok();
    for other in ["record -- touch ran", "record -o link -- touch ran", "merge folded -o prof.data"] {
        folder.sh(&format!("$PROF {other}")).exits(1).says("another prof is recording into it");
    }
    folder.write("stop", "");
    prof.outcome(&folder).ok();
    assert!(has_work(&recording(&folder, "prof.data")) && !folder.path("ran").exists());
}

#[test]
fn a_recording_that_is_deleted_replaced_or_moved_is_kept_once() {
    for (meddling, words, kept, old) in [
        ("rm prof.data", "is written again", "prof.data", None),
        ("echo other >x; mv x prof.data", "is written again", "prof.data", Some("other\n")),
        ("mv prof.data moved", "was moved", "moved", None),
    ] {
        let Some(folder) = with(&["spin"]) else { return };
        let prof = Background::start(&folder, UNTIL_STOP);
        wait_for_recording(&folder, has_work);
        folder.sh(&format!("{meddling}; touch stop")).ok();
        let stderr = prof.outcome(&folder).ok().says(words).stderr;
        let profile = recording(&folder, kept);
        assert!(has_work(&profile) && !profile.runs[0].unfinished);
        assert_eq!([folder.path("prof.data").exists(), stderr.contains("Wrote prof.data")], [kept == "prof.data"; 2]);
        assert_eq!(fs::read_to_string(folder.path("prof.data.old")).ok().as_deref(), old);
    }
}

#[test]
fn a_disk_that_is_already_full_is_found_before_the_command_starts() {
    let Some(folder) = with(&[]) else { return };
    let full = "mount -t tmpfs -o size=64k none disk; cat /dev/zero >disk/filler 2>/dev/null";
    for flags in ["-o disk/x", "--flame disk/x.svg", "--rotate 1s -o disk"] {
        let script = format!("mkdir -p disk; unshare --mount sh -c '{full}; $PROF record {flags} touch ran'");
        folder.sh(&script).exits(1).says("No space left");
    }
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_link_stays_and_its_target_is_the_recording() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("mkdir d; echo earlier >d/x; ln -s d/x prof.data; $PROF record -F 999 ./spin 50").ok();
    assert!(folder.path("prof.data").is_symlink() && has_work(&recording(&folder, "d/x")));
    assert_eq!(folder.read("d/x.old"), "earlier\n");
    folder.sh("chown -h 1234 prof.data; $PROF record true").exits(1).says("another user's link");
    folder.sh("SUDO_UID=1234 $PROF record true").ok();
}

#[test]
fn one_signal_ends_prof_although_nobody_reads_its_output() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("mkfifo pipe").ok();
    let prof = Background::start(&folder, "-F 999 -o pipe ./spin 100");
    wait_until(|| fs::read_to_string(folder.path("stderr")).is_ok_and(|text| text.contains("waiting for pipe")));
    prof.signal(Signal::TERM);
    prof.outcome(&folder).exits(1).says("nobody reads it. The whole recording is in prof-");
    assert!(has_work(&rescued(&folder)) && folder.read("flamegraph.svg").contains("inner"));
}

#[test]
fn a_later_sigterm_ends_prof_although_nobody_reads_its_graph() {
    let Some(folder) = with(&[]) else { return };
    folder.sh("mkfifo pipe").ok();
    let mut prof = Background::start(&folder, "--flame pipe true");
    wait_for_recording(&folder, |profile| !profile.runs[0].unfinished);
    wait_until(|| {
        prof.signal(Signal::TERM);
        prof.0.0.try_wait().unwrap().is_some()
    });
    prof.outcome(&folder).exits(143);
}

#[test]
fn when_the_reader_leaves_prof_ends_and_keeps_the_recording() {
    let Some(folder) = with(&["spin"]) else { return };
    let spin = started(&folder, "./spin");
    folder.sh("mkfifo pipe").ok();
    let prof = Background::start(&folder, &format!("-o pipe --no-flame -p {}", spin.0.id()));
    let reader = folder.start("cp pipe prof.data");
    wait_for_recording(&folder, has_work);
    drop(reader);
    prof.outcome(&folder).exits(1).says("its reader has left");
    assert!(has_work(&rescued(&folder)));
}

#[test]
fn a_folder_that_is_deleted_is_made_again_and_locked() {
    let Some(folder) = with(&["spin"]) else { return };
    let prof = Background::start(&folder, &format!("--rotate 1h -o parts {UNTIL_STOP}"));
    wait_until(|| folder.sh("$PROF fold parts").stdout.contains("inner"));
    folder.sh("rm -r parts; touch stop").ok();
    prof.outcome(&folder).ok().says("prof has made it again");
    assert!(folder.sh("rm stop; $PROF fold parts").ok().stdout.contains("inner"));

    let _prof = Background::start(&folder, &format!("--rotate 250ms -o more {UNTIL_STOP}"));
    wait_until(|| folder.sh("$PROF fold more").stdout.contains("inner"));
    wait_until(|| fs::remove_dir_all(folder.path("more")).is_ok());
    wait_until(|| fs::read_dir(folder.path("more")).is_ok_and(|files| files.count() >= 2));
    folder.sh("$PROF record --rotate 1s -o more true; s=$?; touch stop; exit $s").exits(1).says("another prof");
}
