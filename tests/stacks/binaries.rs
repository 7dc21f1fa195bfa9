//! Binaries that are not, or no longer, where their paths say.

use crate::fixture::{FRAME_POINTERS, Recorded, build, built, record, sampling};
use crate::support::deadline::wait_for;
use crate::support::{Folder, have};

/// `decoy` is `work` with other names.
fn with_decoy(flags: &str) -> Option<Folder> {
    let folder = built("chain", &format!("{flags} -Dinner=decoy_inner -Dmiddle=decoy_middle -Douter=decoy_outer"))?;
    folder.sh("mv work decoy").ok();
    build(&folder, "chain", flags);
    Some(folder)
}

#[test]
fn a_container_is_not_named_from_the_hosts_file() {
    for flags in ["", "-Wl,--build-id=none"] {
        let Some(folder) = with_decoy(flags).filter(|_| have(&["unshare"])) else { return };
        folder.sh("mkdir app && cp decoy app/work").ok();
        let inside = "mount -t tmpfs none app && cp work app && exec app/work";
        record(&folder, "dwarf", &format!("unshare --mount --pid --fork sh -c '{inside}'"))
            .shows_the_chain()
            .none("decoy");
    }
}

#[test]
fn a_process_that_has_left_its_container_before_prof_looks_keeps_its_names() {
    let Some(folder) = with_decoy("-DMILLISECONDS=200").filter(|_| have(&["unshare"])) else { return };
    let inside = "mount -t tmpfs none app && cp work /bin/sleep app || exit
        app/sleep 600 &
        for round in $(seq 600); do ls -l /proc/$PPID/fd | grep -q app/sleep && break; sleep 0.1; done
        kill -STOP $PPID; app/work; kill -CONT $PPID
        for round in $(seq 200); do $PROF fold prof.data | grep -q inner && break; sleep 0.1; done
        kill $!";
    folder.write("inside", inside);
    folder.sh("mkdir app && cp decoy app/work").ok();
    record(&folder, "dwarf", "exec unshare --mount sh inside").shows_the_chain().none("decoy");
}

#[test]
fn a_binary_that_was_deleted_or_replaced_before_attaching_keeps_its_names() {
    for (flags, change) in [("", "rm work"), ("", "mv decoy work"), ("-Wl,--build-id=none", "mv decoy work")] {
        let Some(folder) = with_decoy(&format!("-DMILLISECONDS=60000 {flags}")) else { return };
        let process = folder.start("./work");
        let pid = process.0.id();
        folder.sh(&format!("{}; {change}", wait_for(&format!("grep -qx work /proc/{pid}/comm"), pid))).ok();
        let script = format!("$PROF record {} -p {pid} -- sleep 0.5", sampling("dwarf"));
        Recorded::by(&folder, &script).shows_the_chain().none("decoy");
    }
}

#[test]
fn builds_that_take_turns_at_one_path_keep_their_own_names() {
    let Some(folder) = with_decoy("") else { return };
    record(&folder, "dwarf", "./work && mv decoy work && ./work")
        .shows_the_chain()
        .all(";decoy_inner$", ";main;decoy_outer;decoy_middle;decoy_inner$");
}

#[test]
fn a_binary_that_was_written_over_before_prof_could_open_it_has_no_names() {
    for change in ["cp decoy work", "cp -p decoy work", "rm work && cp -p decoy work"] {
        let Some(folder) = with_decoy("") else { return };
        let script = format!(
            "kill -STOP $PPID; while grep -q \"State:.[RSD]\" /proc/$PPID/task/*/status; do :; done; ./work; {change}; kill -CONT $PPID"
        );
        folder.sh(&format!("$PROF record --no-flame -- sh -c '{script}'")).ok();
        let stacks = folder.prof(&["fold", "prof.data"]).ok().stdout;
        assert!(stacks.contains("[work]") && !stacks.contains("decoy"), "after {change}:\n{stacks}");
    }
}

#[test]
fn code_that_was_copied_to_anonymous_memory_keeps_its_names_and_its_unwind_tables() {
    for linker in ["", "-fuse-ld=lld"].into_iter().filter(|flag| flag.is_empty() || have(&["ld.lld"])) {
        let flags = format!("-fno-toplevel-reorder {linker}");
        let Some(folder) = built("remapped", &flags) else { return };
        record(&folder, "dwarf", "./work").shows_the_chain();
        folder.sh("rm ready").ok();
        build(&folder, "remapped", &format!("{flags} -DMILLISECONDS=60000"));
        let process = folder.start("./work");
        let pid = process.0.id();
        let attach = format!("$PROF record {} -p {pid} -- sleep 0.5", sampling("dwarf"));
        Recorded::by(&folder, &format!("{}; {attach}", wait_for("[ -e ready ]", pid))).shows_the_chain();
    }
}

#[test]
fn a_binary_that_was_never_on_disk_has_names() {
    let Some(folder) = built("from_memory", "") else { return };
    folder.sh("mv work from_memory").ok();
    build(&folder, "chain", "");
    record(&folder, "dwarf", "./from_memory <work").shows_the_chain();
}

#[test]
fn processes_that_exit_before_their_samples_are_read_have_names() {
    let Some(folder) = built("chain", "-DMILLISECONDS=10") else { return };
    record(&folder, "dwarf", "for round in $(seq 30); do ./work; done").shows_the_chain().none(r"^work;.*\[work\]$");
}

#[test]
fn a_hidden_function_of_a_stripped_binary_shows_its_file() {
    let exports = "-Wl,--export-dynamic-symbol=main,--export-dynamic-symbol=inner,--export-dynamic-symbol=outer";
    let Some(folder) = built("chain", &format!("-s {FRAME_POINTERS} {exports}")) else { return };
    record(&folder, "fp", "./work").all(";inner$", r";main;outer;\[work\];inner$");
}

#[test]
fn a_debug_file_inside_a_container_is_found() {
    let Some(folder) = built("chain", "-g").filter(|_| have(&["unshare", "objcopy"])) else { return };
    let inside = "mount -t tmpfs none app && objcopy --only-keep-debug work app/work.debug &&
        objcopy -S --add-gnu-debuglink=app/work.debug work app/work && app/work
        # Its mounts end with it, so it stays until the names are in.
        for round in $(seq 200); do $PROF fold prof.data | grep -q inner && break; sleep 0.1; done";
    folder.write("inside", inside);
    record(&folder, "dwarf", "mkdir app && unshare --mount --pid --fork sh inside").shows_the_chain();
}

/// On aarch64 the start-up files bring CFI of their own.
#[cfg(target_arch = "x86_64")]
#[test]
fn doctor_does_not_guess_at_frame_pointers_without_cfi() {
    let flags = "-fno-omit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables";
    let Some(folder) = built("chain", flags) else { return };
    let said = folder.prof(&["doctor", "work"]).ok().stdout;
    assert!(said.contains("?    Frame pointers") && said.contains("no   CFI"), "{said}");
    assert!(!said.contains("-fno-omit-frame-pointer"), "{said}");
}
