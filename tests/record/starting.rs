//! prof starts on the machine as it is, or says exactly why not.

use crate::fixture::*;
use crate::support::{Folder, skip};

/// The build's folder may be closed to other users.
const AS_NOBODY: &str = "cp $PROF prof; chmod 777 .; ./confine nobody ./prof";

fn paranoid_level() -> i32 {
    std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid").unwrap().trim().parse().unwrap()
}

#[test]
fn an_ordinary_user_gets_what_doctor_foretells() {
    let Some(folder) = with(&["confine", "spin"]) else { return };
    let doctor = folder.sh(&format!("{AS_NOBODY} doctor"));
    let record = folder.sh(&format!("{AS_NOBODY} record -F 999 -- ./spin 100"));
    assert_eq!(doctor.code, record.code, "{doctor:?} {record:?}");
    if record.code == Some(0) {
        assert_eq!(record.says("inner").stderr.contains("Only user space"), paranoid_level() >= 2);
    } else {
        let cause = if paranoid_level() > 2 { "sudo sysctl kernel.perf_event_paranoid=2" } else { "hardening policy" };
        record.exits(1).says(cause).says("sudo");
        assert!(doctor.stdout.contains(cause) && !folder.path("prof.data").exists());
    }
}

#[test]
fn each_kind_of_refusal_has_its_own_fix() {
    let Some(folder) = with(&["confine", "spin"]) else { return };
    folder.sh("./confine seccomp $PROF record -- touch ran").exits(1).says("seccomp").says("--cap-add PERFMON");
    assert!(!folder.path("ran").exists());
    let spin = started(&folder, "./spin");
    folder.sh(&format!("{AS_NOBODY} record -p {}", spin.0.id())).exits(1).says("belongs to another user");
    if paranoid_level() <= 0 {
        return skip("this kernel lets anyone sample every process");
    }
    folder.sh("./confine powerless $PROF record -a true").exits(1).says("without the capability CAP_PERFMON");
}

#[test]
fn a_hardware_event_is_sampled_or_refused_for_want_of_a_pmu() {
    let Some(folder) = with(&["spin"]) else { return };
    let outcome = folder.sh("$PROF record -e cycles -F 999 -- ./spin 100");
    if outcome.code == Some(0) {
        outcome.says("inner")
    } else {
        outcome.exits(1).says("no PMU").says("cpu-clock")
    };
}

#[test]
fn a_frequency_over_the_limit_is_lowered_with_a_notice() {
    let Some(folder) = with(&[]) else { return };
    folder.sh("$PROF record -F 9000000 -- true").ok().says("kernel.perf_event_max_sample_rate");
    assert!(recording(&folder, "prof.data").runs[0].frequency < Some(9_000_000));
}

#[test]
fn a_low_limit_on_locked_memory_gives_smaller_rings() {
    let Some(folder) = with(&["confine", "spin"]) else { return };
    if paranoid_level() < 0 {
        return skip("this kernel does not limit locked memory");
    }
    // The other tests use up root's free allowance, so the limit must hold the smallest rings by itself.
    let script =
        "ulimit -l $((512 * $(nproc --all))); ./confine unlockable $PROF record -F 999 --call-graph dwarf ./spin 200";
    folder.sh(script).ok().says("allows sample buffers of only").says("inner");
}

#[test]
fn a_thousand_threads_work_under_a_low_soft_limit_and_a_low_hard_one_is_named() {
    let Some(folder) = with(&["crowd"]) else { return };
    let crowd = started(&folder, "./crowd 1000");
    let record = |limit: &str| folder.sh(&format!("ulimit {limit}; $PROF record -p {} --duration 500ms", crowd.0.id()));
    let refusal = record("-n 256").exits(1).says("1003 threads").stderr;
    let needed = refusal.split("`ulimit -n ").nth(1).unwrap().split('`').next().unwrap();
    record(&format!("-n {needed}")).ok().says("left");
    record("-Sn 256").ok().says("left");
}

#[test]
fn an_older_kernel_gets_plainer_events() {
    let Some(folder) = with(&["spin"]) else { return };
    folder.sh("cc -shared -fPIC -w $WORKLOADS/record/old_kernel.c -o old.so -ldl").ok();
    folder.sh("LD_PRELOAD=./old.so $PROF record -F 999 --call-graph dwarf -- ./spin 100").ok();
    assert!(folder.path("refused").exists());
    assert!(!matching(&recording(&folder, "prof.data"), "main;outer;inner").is_empty());
}

#[test]
fn doctor_says_what_a_binary_lacks() {
    let folder = Folder::default();
    let answers = |flags: &str| {
        let script = format!("cc -O1 -pthread {flags} $WORKLOADS/record/waits.c -o x && $PROF doctor x");
        let report = folder.sh(&script).ok().stdout;
        report
            .lines()
            .filter_map(|line| line.split(' ').next().filter(|word| ["yes", "no"].contains(word)))
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(answers("-g -fno-omit-frame-pointer"), "yes yes yes yes");
    assert_eq!(answers("-s -fomit-frame-pointer"), "no yes no no");
    folder.sh("echo text >x; $PROF doctor x").exits(1).says("ELF");
}

#[test]
fn build_ids_are_never_asked_for() {
    let Some(folder) = with(&[]) else { return };
    folder.sh("cc -shared -fPIC $WORKLOADS/record/no_build_ids.c -o guard.so -ldl").ok();
    folder.sh("LD_PRELOAD=./guard.so $PROF record --no-flame -- true").ok();
    assert!(folder.path("asked-for-mappings").exists() && !folder.path("asked-for-build-ids").exists());
}

#[test]
fn a_time_namespace_does_not_move_the_dates() {
    let Some(folder) = with(&["spin"]) else { return };
    for offset in [-30, 90_000] {
        folder.sh(&format!("unshare --time --monotonic {offset} --fork $PROF record -F 999 ./spin 300")).ok();
        folder.sh("$PROF merge prof.data --since '25s ago' --until '0s ago' -o recent").ok();
        assert_near(milliseconds(matching(&recording(&folder, "recent"), "inner")), 300.0, 60.0);
    }
}

#[test]
fn time_in_a_kernel_that_may_not_be_sampled_is_no_wait_and_no_zero() {
    let Some(folder) = with(&["confine"]) else { return };
    let busy_in_kernel = "dd if=/dev/zero of=/dev/null bs=4M count=4000 status=none";
    let outcome = folder.sh(&format!("{AS_NOBODY} record --no-flame -- {busy_in_kernel}"));
    // Other tests cover the kernels that give an ordinary user everything, or nothing.
    if outcome.stderr.contains("Only user space") {
        let said = outcome.ok().says("it ran in the kernel").stderr;
        assert!(!said.contains("waited") && !said.contains("more work"), "{said}");
        let profile = recording(&folder, "prof.data");
        assert_eq!(profile.event(), Some("cpu-clock:u"));
        assert!(milliseconds(matching(&profile, "not sampled")) > milliseconds(&profile.samples) / 2.0);
        assert!(!folder.sh("$PROF report --by command").ok().stdout.contains("Kernel"));
    }
}

#[test]
fn a_notice_is_told_once_and_stays_with_every_event() {
    let Some(folder) = with(&[]) else { return };
    let said = folder.sh("$PROF record -e cpu-clock/period=1/,page-faults -- true").ok().stderr;
    assert_eq!(said.matches("The period is").count(), 1, "{said}");
    assert!(folder.sh("$PROF report --event-filter page-faults").ok().stdout.contains("The period is"));
}
