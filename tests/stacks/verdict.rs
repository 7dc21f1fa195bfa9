//! What prof says of its own stacks. The advice on depth and on runtimes is tested with those.

use crate::fixture::{FRAME_POINTERS, NO_FRAME_POINTERS, Recorded, build, built, record, sampling};
use crate::support::deadline::wait_for;
use crate::support::{Folder, have, may_sample};

#[test]
fn a_healthy_profile_gets_one_line() {
    let Some(folder) = built("chain", &format!("-static {FRAME_POINTERS} -DMILLISECONDS=500")) else { return };
    let said = folder.sh("$PROF record --no-flame -e cpu-clock:u -F 499 ./work").ok().stderr;
    let verdict: Vec<_> = said.lines().skip_while(|line| !line.contains("of stacks whole")).collect();
    assert!(matches!(verdict[..], [_, written] if written.starts_with("Wrote ")), "{said}");
}

#[test]
fn the_advice_for_broken_stacks_can_be_pasted_and_stays_out_of_files() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=512")) else { return };
    let command = r#"-e cpu-clock:u -F 199 -g -- env "A=it's a \$secret" sh -c './work 50; echo "$A"'"#;
    let said = folder.sh(&format!("COLUMNS=40 $PROF record {command}")).ok().stderr;
    let advised = said.lines().skip_while(|line| !line.ends_with("Sample again with:")).nth(1).expect(&said);
    assert!(!folder.read("flamegraph.svg").contains("Sample again"));
    let mended = Recorded::by(&folder, advised).all("_leaf$", ";run;");
    assert_eq!(mended.outcome.stdout, "it's a $secret\n");
}

#[test]
fn missing_frame_pointers_name_the_binary_and_the_fix_wherever_the_profile_is_shown() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=512")) else { return };
    let problem = "are broken by missing frame pointers in work.";
    record(&folder, "fp", "./work 50").says(problem).says("prof record --call-graph full --no-flame");
    for command in ["report", "flame"] {
        let shown = folder.prof(&[command, "prof.data"]).ok().stdout;
        assert!(shown.split_whitespace().collect::<Vec<_>>().join(" ").contains(problem), "{shown}");
    }
}

#[test]
fn a_stripped_binary_is_told_its_debug_file() {
    let Some(folder) = built("chain", "-s -Wl,--build-id=0x0123456789abcdef") else { return };
    record(&folder, "dwarf", "./work").says("symbols are missing for work").says("build id 0123456789abcdef");
}

#[test]
fn a_nameless_leaf_under_many_named_callers_is_told() {
    let Some(folder) = built("deep", &format!("{FRAME_POINTERS} -DPAD=8")).filter(|_| have(&["strip"])) else { return };
    folder.sh("strip -N left_leaf -N right_leaf work").ok();
    record(&folder, "fp", "./work 100")
        .says("of samples are in functions that have no name: symbols are missing for work");
}

#[test]
fn a_callback_is_not_blamed_for_the_library_that_calls_it() {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.sh("cc -O2 -shared -fPIC -DLIBRARY $WORKLOADS/stacks/spoiler.c -o libspoiler.so").ok();
    build(&folder, "spoiler", &format!("{FRAME_POINTERS} ./libspoiler.so"));
    // The dump ends in the library, and then in the program.
    for pad in [4096, 16] {
        record(&folder, "fp", &format!("./work {pad}")).says("missing frame pointers in libspoiler.so.");
    }
}

#[test]
fn without_bpf_only_what_can_help_is_advised() {
    let Some(folder) = built("handler", NO_FRAME_POINTERS) else { return };
    let advice = |walk, command| {
        let record = format!("$PROF record {} {command}", sampling(walk));
        folder.sh(&format!("unshare --mount sh -c 'mount -t tmpfs none /sys/kernel/btf && {record}'")).ok()
    };
    advice("dwarf", "./work own-stack").says("a stack that the dump does not hold");
    build(&folder, "wide", &format!("{NO_FRAME_POINTERS} -DKIB=40"));
    let said = advice("dwarf,65528", "./work").says(FRAME_POINTERS);
    assert!(!said.stderr.contains("--call-graph"), "{}", said.stderr);

    folder.sh("mkdir site-packages && cp work site-packages").ok();
    let said = advice("dwarf,65528", "site-packages/work").says("CONFIG_DEBUG_INFO_BTF");
    assert!(!said.stderr.contains(FRAME_POINTERS), "{}", said.stderr);

    build(&folder, "deep", &format!("{FRAME_POINTERS} -DPAD=512"));
    let limit: u32 = std::fs::read_to_string("/proc/sys/kernel/perf_event_max_stack").unwrap().trim().parse().unwrap();
    let said = advice("dwarf,65528", &format!("./work {}", limit + 200)).says("sysctl kernel.perf_event_max_stack=");
    assert!(!said.stderr.contains("--call-graph"), "{}", said.stderr);
}

#[test]
fn damaged_debug_information_costs_a_warning_and_no_names() {
    let Some(folder) = built("chain", "-g").filter(|_| have(&["objcopy"])) else { return };
    folder.sh("yes | head -c 999 >rubbish && objcopy --update-section .debug_info=rubbish work").ok();
    record(&folder, "dwarf", "./work").shows_the_chain().says("The debug information of work is damaged");
}

#[test]
fn an_empty_profile_says_why() {
    if may_sample() {
        let folder = Folder::default();
        let sleeper = folder.start("sleep 60");
        let attach = format!("$PROF record --no-flame -p {} -F", sleeper.0.id());
        let pid = sleeper.0.id();
        folder.sh(&wait_for(&format!("grep -q '(sleep) S' /proc/{pid}/stat"), pid)).ok();
        folder.sh(&format!("{attach} 999 --duration 200ms")).says("No samples.").says("No thread ran for long enough");
        folder.sh(&format!("{attach} 2 --duration 10ms")).says("too short for 2 samples a second");
    }
}
