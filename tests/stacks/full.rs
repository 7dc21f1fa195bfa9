//! `--call-graph full`: stacks that no dump holds, in code without frame pointers.

use crate::fixture::{
    GENTLY_FULL, MAIN, NO_FRAME_POINTERS, Recorded, build, built, record, record_in_container, sampling,
};
use crate::support::deadline::wait_for;
use crate::support::{Folder, have, may_sample};

/// Each leaf belongs to one root, so a guessed frame shows.
fn descent(depth: u32) -> String {
    format!(
        r"^work;[^\[][^;]*;.*run;(left_root;(descend;){{{depth}}}left_leaf|right_root;(descend;){{{depth}}}right_leaf)$"
    )
}

fn deep() -> Option<Folder> {
    built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=512"))
}

#[test]
fn a_stack_of_many_dumps_is_whole_on_any_thread() {
    let Some(folder) = deep() else { return };
    for command in ["./work 400", "./work 400 thread"] {
        record(&folder, "full", command).all("_leaf$", &descent(400));
    }
    record_in_container(&folder, "full", "./work 400 thread").all("_leaf$", &descent(400));
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_rule_that_reads_below_the_stack_pointer_is_followed() {
    let Some(folder) = built("red_zone", NO_FRAME_POINTERS) else { return };
    record(&folder, "full", "./work").all(";moves_its_stack$", &format!("{MAIN};moves_its_stack$"));
}

#[test]
fn the_threads_of_musl_are_whole() {
    if may_sample() && have(&["musl-gcc"]) {
        let folder = Folder::default();
        folder.sh("musl-gcc -O2 -DPAD=512 -static $WORKLOADS/stacks/deep.c -o work").ok();
        record(&folder, "full", "./work 200 thread").all("_leaf$", &descent(200));
    }
}

#[test]
fn every_target_and_event_gets_its_copies() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=512 -DMILLISECONDS=60000")) else { return };
    let running = folder.start("./work 200 thread");
    // With -a, the stacks of other tests count against the time that copying may take.
    let (pid, full) = (running.0.id(), format!("{GENTLY_FULL} --duration 600ms"));
    let own = format!("$PROF merge all --process {pid} -o prof.data");
    for script in [
        format!("$PROF record {full} -p {pid}"),
        format!("$PROF record {full} -a -o all && {own}"),
        format!("$PROF record {full} -p {pid} --rotate 250ms -o parts && $PROF merge parts -o prof.data"),
    ] {
        Recorded::by(&folder, &script).all("^work;.*_leaf$", &descent(200));
    }
}

#[test]
fn waits_and_page_faults_are_whole() {
    let Some(folder) = built("deep_waits", NO_FRAME_POINTERS) else { return };
    let record = |flags| Recorded::by(&folder, &format!("$PROF record --no-flame --call-graph full {flags} ./work"));
    record("--wall").all(";nap;", &format!("{MAIN};(descend;){{200}}nap;"));
    record("-e page-faults -c 1").all(";touch$", &format!("{MAIN};(descend;){{200}}touch$"));
}

#[test]
fn prof_may_itself_be_in_a_pid_namespace() {
    let Some(folder) = deep() else { return };
    let script = format!("unshare --pid --fork --mount-proc $PROF record {} ./work 400 thread", sampling("full"));
    Recorded::by(&folder, &script).all("_leaf$", &descent(400));
}

#[test]
fn pages_that_were_never_touched_are_crossed() {
    let Some(folder) = built("wide", &format!("{NO_FRAME_POINTERS} -DKIB=200 -DMILLISECONDS=600")) else { return };
    for command in ["./work", "./work thread"] {
        record(&folder, "full", command).all(";inner$", ";run;padded;wide;inner$").none(r"\[truncated\].*inner");
    }
}

#[test]
fn a_huge_frame_that_gives_way_to_many_small_ones_hides_none_of_them() {
    let Some(folder) = built("changing", &format!("{NO_FRAME_POINTERS} -DMILLISECONDS=900")) else { return };
    record(&folder, "full", "./work")
        .all(";under_huge$", &format!("{MAIN};huge;under_huge$"))
        .all(";under_many$", &format!("{MAIN};(descend;){{300}}under_many$"));
}

#[test]
fn a_stack_past_the_limit_is_marked_and_a_larger_limit_mends_it() {
    let Some(folder) = deep() else { return };
    record(&folder, "full,64K", "./work 400")
        .all("_leaf$", r"^work;\[truncated\];(descend;)+\w+_leaf$")
        .says("are deeper than the 64 KiB that are copied, and end in work.")
        .says("prof record --call-graph full,8M --no-flame");
    record(&folder, "full,8M", "./work 400").all("_leaf$", &descent(400));
    build(&folder, "deep", "-fno-omit-frame-pointer -DPAD=4096");
    record(&folder, "full,64K", "./work 100").all("_leaf$", &descent(100));
}

#[test]
fn a_handler_on_its_own_stack_leads_back_to_the_thread() {
    let Some(folder) = built("handler", NO_FRAME_POINTERS) else { return };
    record(&folder, "full", "./work own-stack")
        .all(";handle$", &format!("{MAIN};interrupted;g?(raise|signal);.*;handle$"));
}

#[test]
fn stacks_that_the_program_made_are_whole() {
    let Some(folder) = built("coroutine", &format!("{NO_FRAME_POINTERS} -DMILLISECONDS=600")) else { return };
    record(&folder, "full", "./work").all(";inner$", r"^work;(\w+context|\[libc[^;]*);coroutine;inner$");
    if cfg!(target_arch = "x86_64") {
        build(&folder, "own_stack", &format!("{NO_FRAME_POINTERS} -DLINKED"));
        for command in ["./work", "./work thread"] {
            record(&folder, "full", command).most(98, ";inner$", r"^work;[^\[].*;run;enter;body;inner$");
        }
    }
}

#[test]
fn overload_costs_the_callers_of_some_samples_and_says_so() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=4096")) else { return };
    let script = "$PROF record --no-flame -e cpu-clock:u -F 1997 --call-graph full,8M ./work 1500";
    Recorded::by(&folder, script)
        .all("_leaf$", r"^work;(\[truncated\]|.*;run;\w+_root);(descend;)*\w+_leaf$")
        .says("were not copied, to spare the target");
}

#[test]
fn auto_copies_whole_stacks_where_it_may() {
    let Some(folder) = deep() else { return };
    Recorded::by(&folder, "$PROF record -e cpu-clock:u -F 199 --call-graph auto ./work 400")
        .says("(--call-graph full)")
        .all("_leaf$", &descent(400));
}

#[test]
fn where_bpf_is_refused_prof_says_why_and_records_nothing() {
    let Some(folder) = deep().filter(|_| have(&["setpriv"])) else { return };
    let without_btf = "unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && \"$@\"' -";
    let unprivileged = "setpriv --bounding-set -bpf,-sys_admin";
    for (confined, cause) in [(without_btf, "CONFIG_DEBUG_INFO_BTF"), (unprivileged, "CAP_BPF")] {
        let refused = folder.sh(&format!("{confined} $PROF record --call-graph full -- touch ran")).exits(1);
        refused.says(cause).says("--call-graph dwarf,65528");
        assert!(!folder.path("ran").exists());
        assert!(folder.sh(&format!("{confined} $PROF doctor")).ok().stdout.contains(cause));
        let chosen = Recorded::by(&folder, &format!("{confined} $PROF record {} ./work 50", sampling("auto")));
        chosen.says("(--call-graph dwarf,65528)").all("_leaf$", &descent(50));
        // The other walks need no BPF, and advise none.
        let advised = folder.sh(&format!("{confined} $PROF record {} ./work 50", sampling("fp"))).ok();
        advised.says("prof record --call-graph dwarf,65528 --no-flame");
    }
}

#[test]
fn a_killed_prof_leaves_no_program_in_the_kernel() {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    let mut prof = folder.start("$PROF record --call-graph full -a");
    let (pid, loaded) = (prof.0.id(), |id: u32| aya::programs::loaded_programs().flatten().any(|it| it.id() == id));
    folder.sh(&wait_for("[ -s prof.data ]", pid)).ok();
    let ids = folder.sh(&format!("awk '/^prog_id/ {{ print $2 }}' /proc/{pid}/fdinfo/*")).stdout;
    let id = ids.lines().next().unwrap().parse().unwrap();
    assert!(loaded(id));
    prof.0.kill().and_then(|()| prof.0.wait()).unwrap();
    let is_gone = |_| !loaded(id) || folder.sh("sleep 0.1").code.is_none();
    assert!((0..200).any(is_gone), "program {id} is still loaded");
}
