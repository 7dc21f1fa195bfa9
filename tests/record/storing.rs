//! Where the recording goes, who may read it, and what happens when it does not fit.

use std::os::unix::fs::MetadataExt;

use crate::fixture::*;

#[test]
fn an_earlier_recording_moves_to_old() {
    let Some(folder) = with(&[]) else { return };
    folder.write("prof.data", "earlier");
    folder.sh("$PROF record -- true").ok();
    assert_eq!(folder.read("prof.data.old"), "earlier");
}

#[test]
fn under_sudo_the_files_belong_to_the_user_and_the_recording_is_private() {
    let Some(folder) = with(&[]) else { return };
    folder
        .sh("umask 022; export SUDO_UID=1234 SUDO_GID=56; $PROF record true && $PROF record --rotate 1s -o d true")
        .ok();
    for (name, mode) in [("prof.data", 0o600), ("flamegraph.svg", 0o644), ("d", 0o700)] {
        let facts = folder.path(name).metadata().unwrap();
        assert_eq!((facts.uid(), facts.gid(), facts.mode() & 0o777), (1234, 56, mode), "{name}");
    }
}

#[test]
fn an_unwritable_output_is_found_before_the_command_starts() {
    let Some(folder) = with(&[]) else { return };
    for flags in ["-o missing/x.data", "--flame missing/x.svg", "-o .", "--rotate 1s -o /proc/x"] {
        folder.sh(&format!("$PROF record {flags} -- touch ran")).exits(1).says("cannot write");
    }
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_device_is_written_and_not_replaced() {
    let Some(folder) = with(&["spin"]) else { return };
    let folded =
        folder.sh("ln -s /dev/null null; $PROF record -o null true && $PROF record -o - ./spin 100 | $PROF fold").ok();
    assert!(folder.path("null").is_symlink() && folded.stdout.contains("inner"));
}

#[test]
fn a_full_disk_keeps_what_was_written_and_says_so() {
    let Some(folder) = with(&["spin"]) else { return };
    let command = "./spin 200; until $PROF fold disk/x | grep -q inner; do sleep 0.1; done; cat /dev/zero >disk/filler; ./spin 1500";
    folder.write("command", command);
    let script =
        "mount -t tmpfs -o size=1m none disk; $PROF record -F 4999 -o disk/x sh command; echo $? >status; cp disk/x x";
    let outcome = folder.sh(&format!("mkdir disk; unshare --mount sh -c '{script}'")).ok();
    outcome.says("cannot write disk/x: No space left").says("is kept");
    assert_eq!(folder.read("status"), "1\n");
    assert!(!matching(&recording(&folder, "x"), "outer;inner").is_empty());
    assert!(folder.read("flamegraph.svg").contains("inner"));
}

#[test]
fn wrong_usage_exits_with_2_and_names_the_fix() {
    let folder = crate::support::Folder::default();
    for (flags, words) in [
        ("--call-graph dwarf,70000", "dwarf,65528"),
        ("--call-graph lbr", "write auto, fp, dwarf"),
        ("-F 0", "above zero"),
        ("-F 9 -c 9", "cannot be used with"),
        ("-a -p 1", "cannot be used with"),
        ("-e nonsense", "prof list"),
        ("-C 3-1", "rising ranges"),
        ("--duration soon", "30s"),
        ("--wall -e faults", "cpu-clock"),
        ("--rotate 10s", "-o DIR"),
        ("--keep 1h", "--rotate"),
        ("--flame graph.png", ".svg"),
        ("-o out.svg", "--flame names the graph"),
        ("-o x.HTM --flame ./x.HTM", "--flame names the graph"),
        ("--label a=b", "--push"),
        ("--debug-dir nowhere", "no such folder"),
    ] {
        folder.sh(&format!("$PROF record {flags} -- true")).exits(2).says(words);
    }
}

#[test]
fn a_recording_on_stdout_is_not_mixed_with_the_commands_output() {
    let Some(folder) = with(&["spin"]) else { return };
    let piped = folder.sh("$PROF record -q -o - --no-flame -- sh -c 'echo hello; ./spin 100' | $PROF fold -").ok();
    assert!(piped.stdout.contains("main;outer;inner") && !piped.stderr.contains("damaged"), "{}", piped.stderr);
    piped.says("hello");
}

#[test]
fn under_sudo_every_new_folder_belongs_to_the_user() {
    let Some(folder) = with(&[]) else { return };
    let record = "SUDO_UID=1234 SUDO_GID=1234 $PROF record --rotate 1s -o a/b true";
    assert_eq!(folder.sh(&format!("{record} && stat -c %u a a/b")).ok().stdout, "1234\n1234\n");
}
