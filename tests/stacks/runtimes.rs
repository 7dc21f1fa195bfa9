//! Code that is generated at run time, and runtimes with stacks of their own. Those that write a perf map run in a
//! container, which keeps it out of the machine's `/tmp`.

use crate::fixture::{BOTH_WALKS, FRAME_POINTERS, MAIN, built, record, record_in_container};
use crate::support::{Folder, have, may_sample};

fn with(programs: &[&str]) -> Option<Folder> {
    let folder = (may_sample() && have(programs) && have(&["unshare"])).then(Folder::default)?;
    folder.sh("cp $WORKLOADS/stacks/?ash.* .").ok();
    Some(folder)
}

#[test]
fn generated_code_is_crossed_and_named_by_a_map_that_comes_late() {
    let Some(folder) = built("generated", FRAME_POINTERS).filter(|_| have(&["unshare"])) else { return };
    for (walk, memory) in [("fp", ""), ("dwarf", ""), ("dwarf", "memfd")] {
        record_in_container(&folder, walk, &format!("exec ./work {memory} >/tmp/perf-1.map"))
            .all(";inner$", &format!("{MAIN};outer;compiled;inner$"));
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn the_trampolines_of_python_are_crossed_without_frame_pointers() {
    let Some(folder) = built("trampoline", "-fomit-frame-pointer").filter(|_| have(&["unshare"])) else { return };
    record_in_container(&folder, "dwarf", "mv work python && exec ./python >/tmp/perf-1.map")
        .all(";inner$", &format!("{MAIN};outer;py::work;_PyEval_EvalFrameDefault;inner$"));
}

#[test]
fn node_is_named_by_its_perf_map_or_its_jitdump() {
    let Some(folder) = with(&["node"]) else { return };
    for flag in ["--perf-basic-prof", "--perf-prof"] {
        record_in_container(&folder, "dwarf,32768", &format!("exec node {flag} --no-turbo-inlining hash.js")).most(
            95,
            "hashAll[^;]*$",
            "^[^;]+;(_start|__libc_start_call_main);(.*;)?node::Start;.*(route|InterpreterEntry)[^;]*;[^;]*hashAll",
        );
    }
}

#[test]
fn node_without_a_map_is_told_the_walk_that_needs_no_restart() {
    let Some(folder) = with(&["node"]) else { return };
    let said = record_in_container(&folder, "fp", "exec node hash.js").says("there is no perf-1.map").outcome;
    let said = said.says("--call-graph full");
    assert!(!said.stderr.contains("jcmd") && !said.stderr.contains("Restart"), "{}", said.stderr);
}

/// Only there does prof not read the JVM itself.
#[cfg(not(target_arch = "x86_64"))]
#[test]
fn a_jvm_is_named_by_the_map_that_it_writes_at_exit() {
    let Some(folder) = with(&["java", "javac"]) else { return };
    folder.sh("javac Hash.java").ok();
    let java = "exec java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-Inline -Xbatch";
    // Frames that are still interpreted all have the interpreter's name.
    let whole = r"^java;([^;]+;){1,2}ThreadJavaMain;JavaMain;.*;(Interpreter|[^;]*Hash\.route);[^;]*Hash\.hashAll$";
    record_in_container(&folder, "dwarf", &format!("{java} -XX:+PreserveFramePointer Hash")).most(
        95,
        r"Hash\.hashAll$",
        whole,
    );
}

/// Debian strips its JVM.
#[cfg(target_arch = "x86_64")]
#[test]
fn the_jvm_of_the_distribution_is_read_whether_or_not_it_keeps_frame_pointers() {
    let Some(folder) = with(&["java", "javac"]) else { return };
    folder.sh("javac Hash.java").ok();
    for flag in ["-XX:-PreserveFramePointer", "-XX:+PreserveFramePointer"] {
        record_in_container(&folder, "dwarf", &format!("exec java {flag} -XX:-Inline Hash")).most(
            90,
            r"Hash\.hashAll$",
            r";call_stub;Hash\.main;Hash\.route;Hash\.hashAll$",
        );
    }
}

#[test]
fn go_is_whole_with_and_without_symbols() {
    let Some(folder) = with(&["go"]) else { return };
    for flags in ["", "-ldflags=-s"] {
        folder.sh(&format!("go build {flags} -o work hash.go")).ok();
        for walk in BOTH_WALKS {
            let whole = r"^work;runtime\.goexit[^;]*;runtime\.main;main\.main;main\.route;main\.hashAll$";
            record(&folder, walk, "./work").all(r"main\.hashAll$", whole);
        }
    }
}
