//! JavaScript's functions among the native ones, in each version of node that prof reads.

use prof_model::ModuleKind;
use regex::Regex;

use crate::fixture::{GENTLY_FULL, Recorded, record, record_in_container, sampling};
use crate::support::deadline::wait_for;
use crate::support::{Folder, may_sample, versions};

/// Runs `test` with each version. Maglev is off where it would be on, since in node 24 its leaves lack their inlined functions.
fn each(test: impl Fn(&Folder, &str)) {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.sh("cp $WORKLOADS/node/work.js .").ok();
    for node in versions("node") {
        let has_maglev = node.as_str() >= "node24";
        test(&folder, &if has_maglev { format!("{node} --no-maglev") } else { node });
    }
}

/// Functions of `work.js` that call each other.
fn calls(functions: &str) -> String {
    functions.split(' ').map(|name| format!(r";{} \(work\.js\)", regex::escape(name))).collect()
}

fn count_in(folded: &str, words: &str) -> u64 {
    let stacks = folded.lines().filter(|line| line.contains(words));
    stacks.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum()
}

fn line_of(words: &str) -> usize {
    1 + include_str!("../workloads/node/work.js").lines().position(|line| line.contains(words)).unwrap()
}

#[test]
fn javascript_calls_native_code_and_builtins_which_call_back() {
    each(|folder, node| {
        let request = format!(r"^[^;]+;_start;.*;node::Start;.*{}", calls("mixed repeat request"));
        let arrow = format!("<anonymous:{}> spin", line_of("The line of an arrow"));
        record(folder, "full", &format!("exec {node} work.js mixed 1"))
            .most(98, ";deflate", &format!(r"{request}{};.*\(node:zlib\);.*deflate", calls("Handler.pack")))
            .most(98, r"\.rank .*;spin ", &format!("{request}{};.*Sort.*{}", calls("Handler.rank"), calls(&arrow)))
            .most(98, ";Handler .*;spin ", &format!("{request}{}", calls("Handler spin")))
            .most(98, "größe.*;spin ", &format!("{request}{}", calls("legacy.größe_漢 spin")))
            .most(98, ";produce .*;spin ", &format!("{request};(.*;)?Builtins_Generator.*{}", calls("produce spin")))
            .most(90, r"\[regular expression\]$", &format!("{request}{};", calls("Handler.match")))
            .none(r"\[perf-\d+\.map\]");
        // A frame for each address of generated code would make a profile grow as code comes and goes.
        let profile = prof_input::open(folder.path("prof.data")).unwrap().profile;
        let generated =
            profile.frames().filter(|(_, it)| it.module.is_some_and(|id| profile[id].kind == ModuleKind::Jit));
        assert_eq!(generated.count(), 1);
    });
}

#[test]
fn every_tier_gives_its_lines_and_inlined_functions() {
    let at = |function: &str, words| format!("{function} (work.js) work.js:{}", line_of(words));
    let callers = [at("outer", "outer call"), at("inner", "inner call"), "spin (work.js)".to_owned()].join(";");
    each(|folder, node| {
        let mut tiers = vec!["--no-opt --no-sparkplug", "--no-opt", "--opt"];
        tiers.extend(node.contains("maglev").then_some("--maglev --no-turbofan --max-maglev-inlined-bytecode-size=20"));
        for flags in tiers {
            record(folder, "full", &format!("exec {node} {flags} work.js tiers 0.4"));
            let folded = folder.prof(&["fold", "prof.data", "--lines"]).ok().stdout;
            let count = |words: &str| count_in(&folded, words);
            let (all, right) = (count(";spin (work.js)"), count(&callers));
            assert!(all >= 10 && right * 100 >= all * 95, "{node} {flags}: {right} of {all} in {folded}");
            let has_leaf_lines = flags.ends_with("opt");
            assert!(!has_leaf_lines || count(&at("spin", "The hot line")) * 2 > all, "{node} {flags}: {folded}");
        }
    });
}

#[test]
fn functions_that_come_and_go_on_two_threads_never_get_another_name() {
    each(|folder, node| {
        record_in_container(folder, "full", &format!("exec {node} --expose-gc work.js churnOnTwoThreads 1"))
            .most(98, ";leaf_main", r"node::Start;.*;made_main")
            .most(98, ";leaf_worker", r"worker::Worker::Run;.*;made_worker");
        let frame = Regex::new(r";(?:made|leaf)_(\w+) \((\w+)\.js\)").unwrap();
        for stack in folder.prof(&["fold", "prof.data"]).ok().stdout.lines() {
            let tags: Vec<&str> = frame.captures_iter(stack).flat_map(|found| found.extract::<2>().1).collect();
            assert!(tags.iter().all(|tag| *tag == tags[0]), "{stack}");
        }
    });
}

#[test]
fn deep_stacks_and_resumed_functions_are_whole() {
    each(|folder, node| {
        let deep = format!("node::Start;.*{}({}){{601}}{}", calls("deep"), calls("descend"), calls("repeat"));
        Recorded::by(folder, &format!("$PROF record {GENTLY_FULL} -- {node} work.js deep")).most(90, ";repeat ", &deep);
        let resumed = format!("node::Start;.*;Builtins_RunMicrotasks;.*{}", calls("resumed repeat"));
        record(folder, "full", &format!("exec {node} work.js resumed 0.3")).most(98, ";repeat ", &resumed);
        let told = record(folder, "full", &format!("exec {node} work.js awaiting 0.3")).outcome.stderr;
        assert!(!told.contains("lack its"), "time between microtasks is in no function: {told}");
    });
}

#[test]
fn webassembly_is_called_so_and_no_source_is_kept() {
    each(|folder, node| {
        let caller = format!("{}{}", calls("assembly repeat"), r";<anonymous:\d+> \(work\.js\);");
        record(folder, "full", &format!("exec {node} work.js assembly 0.3")).most(95, r"\[WebAssembly\]$", &caller);
        record(folder, "full", &format!("exec {node} work.js secret 0.3"))
            .most(95, ";spin ", r";hidden \(<data URL>\);spin ")
            .none("SECRET");
        assert!(!folder.prof(&["script", "prof.data"]).ok().stdout.contains("SECRET"));
    });
}

#[test]
fn a_perf_map_shows_no_function_twice() {
    each(|folder, node| {
        let flags = "--perf-basic-prof --interpreted-frames-native-stack";
        record_in_container(folder, "full", &format!("exec {node} {flags} work.js tiers 0.3"))
            .most(98, ";spin ", &calls("tiers repeat outer inner spin"))
            .none(r";(JS|LazyCompile|Function):");
    });
}

#[test]
fn a_running_process_shows_the_line_that_waits_and_the_one_that_works() {
    each(|folder, node| {
        let (asleep, line) = (folder.start(&format!("{node} work.js nap 60")), line_of("The line that waits"));
        let pid = asleep.0.id();
        let until_asleep = format!("timeout 30 sh -c 'until $PROF stacks -p {pid} | grep -q Atomics; do :; done'");
        let dump = folder.sh(&format!("{until_asleep}; $PROF stacks -p {pid}")).ok().stdout;
        assert!(dump.contains(&format!("nap (work.js)  line {line}")), "{dump}");
        folder.sh(&format!("$PROF record -q --no-flame --wall --call-graph full --duration 200ms -p {pid}")).ok();
        let blocked = folder.prof(&["fold", "prof.data", "--lines", "--state", "blocked"]).ok().stdout;
        assert!(blocked.contains(&format!("nap (work.js) work.js:{line};")), "{blocked}");

        let busy = folder.start(&format!("{node} work.js tiers 60"));
        let pid = busy.0.id();
        let until_warm = wait_for(&format!("[ $(cut -d ' ' -f 14 /proc/{pid}/stat) -gt 40 ]"), pid);
        let attach = format!("{until_warm}; $PROF record {} --duration 500ms -p {pid}", sampling("full"));
        Recorded::by(folder, &attach)
            .most(98, ";spin ", &calls("tiers repeat outer inner spin"))
            .says("spin (work.js)");
    });
}

#[test]
fn without_the_whole_stack_the_verdict_counts_only_threads_that_run_javascript() {
    each(|folder, node| {
        let told = record(folder, "dwarf", &format!("exec {node} work.js helpers 0.1")).says("--call-graph full");
        let told = Vec::from_iter(told.outcome.stderr.split_whitespace()).join(" ");
        let share = Regex::new(r"([\d.]+)% of stacks are in JavaScript").unwrap().captures(&told).expect(&told);
        let folded = folder.prof(&["fold", "prof.data", "--tid"]).ok().stdout;
        let helper = folded.lines().find(|stack| stack.contains("PBKDF2")).unwrap().split(';').next().unwrap();
        let of_helpers = 100.0 * count_in(&folded, &format!("{helper};")) as f64 / count_in(&folded, "") as f64;
        assert!(of_helpers > 5.0 && share[1].parse::<f64>().unwrap() < 101.0 - of_helpers, "{of_helpers}: {told}");
    });
}

#[test]
fn another_version_keeps_its_native_stack_and_is_told_why() {
    let Some(folder) = crate::fixture::built("chain", "") else { return };
    let version = "int _ZN2v88internal7Version6major_E = 99, _ZN2v88internal7Version6minor_E = 1;";
    folder.write("version.c", version);
    crate::fixture::build(&folder, "chain", "-rdynamic version.c");
    record(&folder, "full", "exec ./work").shows_the_chain().says("a version that prof does not know");
}
