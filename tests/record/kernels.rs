//! Kernels that BPF can harm. This one is sound, and only claims to be one of them.

use prof_model::State;

use crate::fixture::*;
use crate::probes::with_probes;
use crate::support::{Folder, have};

/// As Debian's Linux 6.1.`patch` shows itself inside a container, where neither its configuration nor its mode of
/// preemption can be read.
fn prof_on(folder: &Folder, patch: u32) -> &'static str {
    folder.write("osrelease", "6.1.0-0-amd64\n");
    folder.write("version", format!("#1 SMP PREEMPT Debian 6.1.{patch}-1 (2023-05-08)\n"));
    let pretend = "for name in osrelease version; do mount --bind $name /proc/sys/kernel/$name; done; exec \"$@\"";
    folder.write("pretend", pretend);
    "unshare --mount sh -e pretend $PROF"
}

fn with_unshare(workloads: &[&str]) -> Option<Folder> {
    with_bpf(workloads).filter(|_| have(&["unshare"]))
}

#[test]
fn what_could_freeze_the_kernel_is_refused_and_never_advised() {
    let Some(folder) = with_unshare(&["spin"]) else { return };
    let (prof, fault) = (prof_on(&folder, 35), "Linux 6.1.35 has a fault");
    for flags in ["--call-graph full", "--wall --wakers"] {
        folder.sh(&format!("{prof} record {flags} -- touch ran")).exits(1).says(fault).says("6.1.36");
        assert!(!folder.path("ran").exists());
    }
    assert!(folder.sh(&format!("{prof} doctor")).ok().stdout.contains(fault));
    folder.sh("cc -O2 -fomit-frame-pointer $WORKLOADS/record/spin.c -o frameless").ok();
    assert!(folder.sh(&format!("{prof} doctor frameless")).stdout.contains("--call-graph dwarf"));

    let prof = prof_on(&folder, 36);
    folder.sh(&format!("{prof} record --call-graph full -- ./spin 50")).ok();
    assert!(folder.sh(&format!("{prof} doctor frameless")).stdout.contains("--call-graph full"));
}

#[test]
fn wall_and_stacks_keep_the_programs_that_are_safe() {
    let Some(folder) = with_unshare(&["spin", "handoff"]) else { return };
    let prof = prof_on(&folder, 35);
    folder.sh(&format!("{prof} record --wall -- ./handoff")).ok();
    let profile = recording(&folder, "prof.data");
    assert!(milliseconds(matching(&profile, "await_job;.*read")) > 700.0);
    assert!(matching(&profile, r"sleep.*;\[run queue\]$").iter().any(|sample| sample.state == State::Preempted));

    let spin = started(&folder, "./spin");
    // Under load it may be found waiting for a CPU, which the task iterator reads.
    let dump = folder.sh(&format!("{prof} stacks -p {}", spin.0.id())).ok();
    assert!(dump.stdout.contains("outer"), "{}", dump.stdout);
}

#[test]
fn probes_run_no_program_where_preemption_could_crash_the_kernel() {
    let Some(folder) = with_probes(&["spin"]).filter(|_| have(&["unshare"])) else { return };
    let prof = prof_on(&folder, 44);
    for flags in ["--heap", "-e uprobe:./spin:outer --call-graph full"] {
        folder.sh(&format!("{prof} record {flags} -- ./spin 1")).exits(1).says("could crash the machine");
    }
    folder.sh(&format!("{prof} record -e uprobe:./spin:outer -- ./spin 1")).ok();
}
