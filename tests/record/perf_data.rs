//! Files that the real `perf record` wrote.

use crate::fixture::*;
use crate::support::{Folder, have_perf};

const PERF_RECORD: &str = "perf record -q -N -F 999 -o perf.data";

fn with_perf() -> Option<Folder> {
    have_perf().then(|| with(&["spin"]))?
}

fn count(folded: &str, words: &str) -> usize {
    let lines = folded.lines().filter(|line| line.contains(words));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum()
}

#[test]
fn every_form_gives_as_many_samples_as_perf_does() {
    let Some(folder) = with_perf() else { return };
    for (flags, input) in [
        ("-g", "perf.data"),
        ("--call-graph dwarf", "perf.data"),
        ("--call-graph dwarf -z", "- <perf.data"),
        ("-g -o - >perf.data", "perf.data"),
        ("--call-graph dwarf -o - >perf.data", "- <perf.data"),
    ] {
        folder.sh(&format!("rm -f perf.data; {PERF_RECORD} -e cpu-clock {flags} -- ./spin 100")).ok();
        let by_perf = folder.sh("perf script -i perf.data -G -F tid,time").ok().stdout.lines().count();
        let folded = folder.sh(&format!("$PROF fold --weight samples {input}")).ok().stdout;
        assert_eq!(count(&folded, ""), by_perf, "{flags}");
        assert!(count(&folded, "main;outer;inner") * 10 > by_perf * 7, "{flags}: {folded}");
    }
}

#[test]
fn samples_that_carry_counts_keep_their_chains() {
    let Some(folder) = with_perf() else { return };
    for flags in ["-e cpu-clock:S", "-e '{cpu-clock,page-faults}:S'", "-e cpu-clock:S -o - >perf.data"] {
        folder.sh(&format!("rm -f perf.data; {PERF_RECORD} -g {flags} -- ./spin 100")).ok();
        let folded = folder.sh("$PROF fold --weight samples perf.data").ok().stdout;
        assert!(count(&folded, "main;outer;inner") > 70, "{flags}: {folded}");
    }
}

#[test]
fn a_binary_that_was_rebuilt_gives_no_names() {
    let Some(folder) = with_perf() else { return };
    folder.sh(&format!("{PERF_RECORD} -e cpu-clock -g -- ./spin 100 && cc -O0 $WORKLOADS/record/spin.c -o spin")).ok();
    let report = folder.prof(&["report", "perf.data"]).ok().says("is not the build that perf sampled").stdout;
    assert!(report.contains("[spin]") && !report.contains("inner"), "{report}");
}

#[test]
fn of_several_events_the_first_is_read_unless_another_is_picked() {
    let Some(folder) = with_perf() else { return };
    folder.sh(&format!("{PERF_RECORD} -e cpu-clock,page-faults -g -- ./spin 100")).ok();
    assert!(folder.prof(&["fold", "perf.data"]).ok().says("--event-filter").stdout.contains("inner"));
    let faults = folder.prof(&["report", "perf.data", "--event-filter", "page-faults"]).ok().stdout;
    assert!(faults.contains("page-faults") && !faults.contains("cpu-clock"));
    folder.prof(&["fold", "perf.data", "--event-filter", "cycles"]).exits(1).says("cpu-clock, page-faults");
}

#[test]
fn what_cannot_be_read_is_refused_with_its_cause() {
    let Some(folder) = with_perf() else { return };
    folder.sh(&format!("{PERF_RECORD} -e cpu-clock -g ./spin 50 && head -c 3000 perf.data >cut")).ok();
    folder.prof(&["fold", "cut"]).exits(1).says("cut short");
    folder.sh(&format!("{PERF_RECORD} -e cpu-clock --threads -o threads ./spin 50")).ok();
    folder.prof(&["fold", "threads/data"]).exits(1).says("--threads");
}

#[test]
fn an_event_that_its_group_counts_has_perfs_total() {
    let Some(folder) = with_perf() else { return };
    folder.sh(&format!("{PERF_RECORD} -g -e '{{cpu-clock,task-clock,page-faults}}:S' -- ./spin 100")).ok();
    let by_perf = folder.sh("perf script -i perf.data -G -F event,period").ok().stdout;
    for event in ["task-clock", "page-faults"] {
        let periods = by_perf.lines().filter(|line| line.contains(event));
        let total: usize = periods.map(|line| line.split_whitespace().next().unwrap().parse::<usize>().unwrap()).sum();
        let folded = folder.sh(&format!("$PROF fold --weight period --event-filter {event} perf.data")).ok().stdout;
        assert!(total > 0 && count(&folded, "") == total, "{event}: {total} by perf, and\n{folded}");
        assert!(event != "task-clock" || count(&folded, "main;outer;inner") * 2 > total, "{folded}");
    }
}

#[test]
fn tracepoints_come_through_a_pipe() {
    let Some(folder) = with_perf() else { return };
    let record = "perf record -q -N -g -e sched:sched_switch -o - -- sh -c 'sleep 0.01; sleep 0.01' >piped";
    folder.write("record", format!("mount -t tracefs none /sys/kernel/tracing; {record}"));
    folder.sh("unshare --mount sh record").ok();
    let by_perf = folder.sh("perf script -i - -G -F event <piped").ok().stdout.lines().count();
    let read = folder.sh("$PROF fold --weight samples - <piped").ok();
    assert!(by_perf > 0 && count(&read.stdout, "") == by_perf && !read.stderr.contains("cut short"), "{read:?}");
    folder.sh("head -c -3 piped | $PROF fold").ok().says("cut short");
}

/// From perf 7.3 with `--call-graph fp,defer -o -`, over a static program that reads `/dev/zero` three calls deep. Its
/// mapping was made anonymous, so that the chains are followed without the binary. `perf script` gives 49 samples of
/// four user frames.
#[test]
fn deferred_chains_join_their_samples() {
    let fold = "$PROF fold --weight samples $WORKLOADS/../fixtures/deferred-chains.perf";
    let folded = Folder::default().sh(fold).ok().stdout;
    let deep: Vec<&str> = folded.lines().filter(|stack| stack.matches(".map]").count() == 4).collect();
    assert_eq!([count(&folded, ""), count(&deep.join("\n"), "")], [49, 49], "{folded}");
    assert!(count(&folded, "kernel") > 20, "{folded}");
}

#[test]
fn merge_keeps_each_event_as_it_reads_alone() {
    let Some(folder) = with_perf() else { return };
    for events in
        ["cpu-clock/call-graph=dwarf/ -e page-faults/call-graph=fp,period=1/", "'{cpu-clock,page-faults}:S' -g"]
    {
        folder.sh(&format!("rm -f perf.data; {PERF_RECORD} -e {events} -- ./spin 100")).ok();
        assert_eq!(folder.prof(&["merge", "perf.data", "-o", "prof.data"]).ok().stderr, "");
        for event in ["cpu-clock", "page-faults"] {
            let script = |input| folder.prof(&["script", input, "--event-filter", event]).ok().stdout;
            let (merged, alone) = (script("prof.data"), script("perf.data"));
            assert!(merged.contains(event), "{events}: no {event} in\n{merged}");
            for (merged, alone) in merged.split("\n\n").zip(alone.split("\n\n")) {
                assert!(merged == alone, "{events}: a sample reads, merged:\n{merged}\nand alone:\n{alone}");
            }
            assert_eq!(merged, alone, "{events}: {event}");
        }
    }
}
