//! Java's methods among the native frames, in each version of HotSpot that prof reads.

#![cfg(target_arch = "x86_64")]

use crate::fixture::{Recorded, record, record_in_container};
use crate::support::{Folder, have, may_sample, versions};

const MAIN: &str = r"^[^;]+;[^\[]*;JavaMain;[^\[]*;call_stub;Work\.main";

/// Runs `test` with the path of each version's `java`, from this one on.
fn each_version_from(oldest: u32, test: impl Fn(&Folder, &str)) {
    let Some(folder) = (may_sample() && have(&["javac"])).then(Folder::default) else { return };
    folder.sh("javac --release 8 -d . $WORKLOADS/java/Work.java").ok();
    for java in versions("java").iter().filter(|java| java["java".len()..].parse::<u32>().unwrap() >= oldest) {
        test(&folder, folder.sh(&format!("realpath -e \"$(command -v {java})\"")).ok().stdout.trim());
    }
}

fn each_version(test: impl Fn(&Folder, &str)) {
    each_version_from(8, test);
}

/// A script that starts a JVM which holds a lock, and goes on with its id in `$!`.
fn contended(java: &str, then: &str) -> String {
    format!(
        "mkfifo -m 600 out; {java} Work contend 6000 >out & read held <out; rm out; {then}; status=$?; kill $!; exit $status"
    )
}

#[test]
fn methods_are_named_whether_interpreted_compiled_or_inlined_and_native_code_is_crossed_both_ways() {
    each_version(|folder, java| {
        let serve = format!(r"{MAIN};[^\[]*forName0;[^\[]*;call_stub;Work\$Starter\.<clinit>;Work\.serve");
        record(folder, "full", &format!("exec {java} Work calls 10000"))
            .most(95, r";Work\.parse;Work", &format!(r"{serve};Work\.parse;Work\.spin"))
            .most(95, r"Disk\.handle;Work", &format!(r"{serve};Work\.route;Work\$Disk\.handle;Work\.spin"))
            .most(95, r"descend;Work\.spin", &format!(r"{serve}(;Work\.descend){{21}};Work\.spin"))
            .none(r"Work\.parse;.*\.(route|handle|descend)|(Work\.descend;){22}")
            .says("Java function")
            .says("went to compiling");
        let line =
            1 + include_str!("../workloads/java/Work.java").lines().position(|it| it.contains("parse calls")).unwrap();
        let lines = folder.prof(&["fold", "--lines", "prof.data"]).ok().stdout;
        assert!(lines.contains(&format!(";Work.parse Work.java:{line};Work.spin")), "{lines}");
    });
}

#[test]
fn a_jvm_that_describes_all_its_code_gives_compiled_leaves_their_lines() {
    each_version(|folder, java| {
        let flags = "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints";
        record(folder, "full", &format!("exec {java} {flags} Work calls 10000"));
        let lines = folder.prof(&["fold", "--lines", "prof.data"]).ok().stdout;
        let stacks = || lines.lines().filter_map(|line| line.rsplit_once(";Work.spin ")).map(|(_, rest)| rest);
        let count = |rest: &str| rest.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        let with_line: u64 = stacks().filter(|rest| rest.starts_with("Work.java:")).map(count).sum();
        assert!(2 * with_line > stacks().map(count).sum(), "{lines}");
    });
}

#[test]
fn a_dump_is_enough_also_in_a_container_and_for_the_interpreter_alone() {
    each_version(|folder, java| {
        let right = format!(r"{MAIN};[^\[]*;Work\.serve;Work\.parse;Work\.spin");
        record_in_container(folder, "dwarf,32768", &format!("exec {java} -Xint Work calls 600")).most(
            98,
            r"\.parse;",
            &right,
        );
    });
}

#[test]
fn the_default_walk_names_the_leaf_and_marks_what_it_skips() {
    each_version_from(25, |folder, java| {
        record(folder, "fp", &format!("exec {java} Work calls 8000"))
            .all(r"Disk\.handle;", r"(\[(gap|truncated)\]|Work\.route);Work\$Disk\.handle;")
            .says("--call-graph");
    });
}

#[test]
fn an_address_that_has_changed_hands_never_gives_the_other_name() {
    each_version(|folder, java| {
        let mixed = r"Work\.ants;.*\$Bee|Work\.bees;.*\$Ant|\$Ant.*\$Bee|\$Bee.*\$Ant";
        record(folder, "full", &format!("exec {java} -Xmx32m Work churn 10"))
            .most(90, r"\$(Ant|Bee)\.run", r"ants;Work\.round;Work\$Ant\.run|bees;Work\.round;Work\$Bee\.run")
            .none(mixed);
        record(folder, "full", &format!("exec {java} -XX:-UsePerfData -Xmx32m Work churn 6"))
            .none(mixed)
            .says("Java function");
    });
}

#[test]
fn other_collectors_leave_stacks_whole_and_the_summary_points_at_what_inlining_may_hide() {
    each_version_from(25, |folder, java| {
        for collector in ["Serial", "Z", "Shenandoah"] {
            let flags = "-XX:CompileCommand=quiet -XX:CompileCommand=dontinline,Work::digest -Xbatch -Xmx64m";
            record(folder, "full", &format!("exec {java} -XX:+Use{collector}GC {flags} Work collect 500000"))
                .most(90, r"Work\.digest", &format!(r"{MAIN};Work\.collect;Work\.digest"))
                .says("went to garbage collection")
                .says("Work.digest (")
                .says("-XX:+DebugNonSafepoints");
        }
    });
}

#[test]
fn the_rights_of_the_service_are_enough_and_names_outlast_rotation_and_export() {
    let unit = include_str!("../../contrib/prof.service");
    let rights = unit.lines().filter_map(|line| line.strip_prefix("AmbientCapabilities=")).flat_map(|it| it.split(' '));
    // Some kernels let nobody else sample.
    let rights = String::from_iter(rights.chain(["CAP_SYS_ADMIN"]).map(|it| it.to_lowercase().replace("cap_", ",+")));
    each_version_from(25, |folder, java| {
        let user = format!("setpriv --reuid 65534 --inh-caps -all{rights} --ambient-caps -all{rights}");
        let script = format!(
            "chmod a+rx .; mkdir -m 777 turns; {java} Work calls 1000000000 & java=$!
             until [ $(cut -d ' ' -f 14 /proc/$java/stat) -gt 50 ]; do sleep 0.1; done
             {user} $PROF record -a -F 499 --call-graph auto --rotate 1s -o turns &
             until [ $(ls turns | wc -l) -gt 2 ]; do sleep 0.1; done; kill -INT $!; wait $!; kill $java
             $PROF export turns --process $java -o all.pb.gz && $PROF merge all.pb.gz -o prof.data"
        );
        Recorded::by(folder, &script).most(90, r"Work\.parse", r"call_stub;Work\.main;.*;Work\.serve;Work\.parse");
        folder.sh("cp $WORKLOADS/java/Work.java .").ok();
        let source = folder.prof(&["annotate", "Work.parse", "turns"]).ok().stdout;
        assert!(source.contains("// parse calls"), "{source}");
    });
}

#[test]
fn the_frames_of_a_virtual_thread_that_are_in_the_heap_are_a_gap() {
    each_version_from(21, |folder, java| {
        let carried =
            r"ForkJoinWorkerThread\.run;[^\[]*Continuation\.run;([^\[]*|\[gap\];)(Work\.yielding;)+Work\.spin";
        record(folder, "full", &format!("exec {java} Work virtual 600")).most(90, r"Work\.spin", carried).most(
            95,
            r"Continuation\.run;\[gap\]",
            "ForkJoinWorkerThread",
        );
    });
}

#[test]
fn a_wait_for_a_monitor_shows_its_method_in_a_jvm_that_ran_before() {
    each_version(|folder, java| {
        let wall = "$PROF record --no-flame --wall --call-graph full --duration 0.4s -p $!";
        let script = contended(java, &format!("{wall} && $PROF stacks -p $! >&2"));
        Recorded::by(folder, &script)
            .all(r"^a-thread.*;ObjectMonitor::", r";java\.lang\.Thread\.run;[^\[]*Work\$\$Lambda\.run;Work\.enter;")
            .says("Work.contend")
            .says("a lock")
            .says("a-thread-with-a-long-name");
        let dump = folder.sh(&contended(java, "COLUMNS=200 $PROF stacks -p $!")).ok().stdout;
        let place = |text: &str| dump.find(text).unwrap_or_else(|| panic!("no {text} in {dump}"));
        assert!(place(", waits for a lock") < place("VM Thread"), "{dump}");
    });
}

#[test]
fn a_jvm_without_tables_keeps_its_native_stack_and_its_perf_map_and_the_verdict_says_why() {
    let Some(folder) = (may_sample() && have(&["unshare"])).then(Folder::default) else { return };
    folder.write("large.c", r#"void large(void) { __asm__(".skip 1 << 20"); }"#);
    folder.sh("cc -shared large.c -o libjvm.so").ok();
    crate::fixture::build(&folder, "generated", "-Wl,--no-as-needed ./libjvm.so");
    record_in_container(&folder, "dwarf", "exec ./work >/tmp/perf-1.map")
        .all(";inner$", ";compiled;inner$")
        .says("since it is not HotSpot");
}
