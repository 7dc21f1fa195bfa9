//! What is installed beside the binary.

use crate::support::{Folder, PROF, have};

#[test]
fn bash_completes_subcommands_and_flags() {
    if !have(&["bash"]) {
        return;
    }
    let folder = Folder::default();
    let complete =
        "source <($PROF completions bash); COMP_WORDS=(prof fold --even); COMP_CWORD=2; _prof prof --even fold";
    assert_eq!(folder.sh(&format!("bash -c '{complete}; echo $COMPREPLY'")).ok().stdout, "--event-filter\n");
}

#[test]
fn the_man_page_has_every_subcommands_flags() {
    if !have(&["groff"]) {
        return;
    }
    let page = Folder::default().sh("$PROF man | groff -man -Tascii -P-cbou -rLL=200n").ok();
    assert_eq!(page.stderr, "");
    for words in ["PROF RECORD", "PROF EXPORT", "--event-filter", "--since", "EXIT STATUS"] {
        assert!(page.stdout.contains(words), "no {words:?} in:\n{}", page.stdout);
    }
}

#[test]
fn a_closed_pipe_ends_each_command_quietly() {
    let folder = Folder::default();
    folder.write("prof.data", crate::profiles::recording_of("work", 0));
    for command in ["man", "completions zsh", "script", "export --format firefox -o -"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(PROF).args(command.split(' ')).stdout(writer).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{command}: {output:?}");
    }
}

#[test]
fn systemd_accepts_the_unit_and_the_lines_that_make_it_push() {
    if !have(&["systemd-analyze"]) {
        return;
    }
    let folder = Folder::default();
    let unit = include_str!("../../contrib/prof.service");
    let (_, example) = include_str!("../../docs/fleet.md").split_once("```ini").unwrap();
    for unit in [unit, &[unit, example.split_once("```").unwrap().0].concat()] {
        folder.write("prof.service", unit.replace("ExecStart=prof", &format!("ExecStart={PROF}")));
        // It only warns of a setting that it does not know.
        let verified = folder.sh("systemd-analyze verify ./prof.service").ok();
        assert!(!verified.stderr.contains("prof.service"), "{}", verified.stderr);
    }
}
