//! Python's functions among the native ones, in each version that prof reads.

mod dump;

use crate::fixture::{GENTLY_FULL, Recorded, record, record_in_container, sampling};
use crate::support::{Folder, have_package, may_sample, skip};

/// Without libc's symbols, its starter has no name.
const START: &str = r"^[^;]+;_start;__libc_start_main;[^;]+;(main;)?<module> \(work\.py\)";

/// Runs `test` with the path of each version that is installed.
fn each_version(minors: &[&str], test: impl Fn(&Folder, &str)) {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.sh("cp $WORKLOADS/python/work.py .").ok();
    for minor in minors {
        // A launcher, such as pyenv's, would be sampled too.
        match folder.sh(&format!("python3.{minor} -c 'import sys; print(sys.executable)'")).stdout.trim() {
            "" => skip(&format!("python3.{minor} is not installed")),
            python => test(&folder, python),
        }
    }
}

const ALL: &[&str] = &["9", "10", "11", "12", "13", "13t", "14", "14t"];

/// One for each way of keeping frames.
fn some_versions() -> &'static [&'static str] {
    if std::env::var_os("ALL_VERSIONS").is_some() { ALL } else { &["9", "11", "12", "14t"] }
}

/// Functions of `work.py` that call each other.
fn calls(functions: &str) -> String {
    functions.split(' ').map(|name| format!(r";{} \(work\.py\)", regex::escape(name))).collect()
}

fn line_of(words: &str) -> usize {
    1 + include_str!("../workloads/python/work.py").lines().position(|line| line.contains(words)).unwrap()
}

#[test]
fn python_calls_native_code_which_calls_python_again() {
    each_version(ALL, |folder, python| {
        let request = format!("{START}{}", calls("mixed repeat mixed.<locals>.request"));
        record(folder, "full", &format!("exec {python} -S work.py mixed 0.6"))
            .all(";deflate", &format!("{request}{};(.*;)?deflate", calls("Handler.pack")))
            .all(";score ", &format!("{request}{}(;.*)?{}", calls("Handler.rank"), calls("score")))
            .all(r"__init__ .*;spin ", &format!("{request}{}", calls("Handler.__init__ spin")))
            .all(";größe_漢 .*spin", &format!("{request}{}", calls("größe_漢 spin")))
            .all(";produce .*spin", &format!("{request}(;.*)?{}", calls("produce spin")))
            .none(r"_PyEval_EvalFrameDefault.*\(work\.py\)");
    });
}

#[test]
fn coroutines_stand_on_the_task_that_runs_them() {
    each_version(some_versions(), |folder, python| {
        let right = format!(r";Handle\._run \(events\.py\)(;.*)?{}", calls("handle fetch spin"));
        record(folder, "full", &format!("exec {python} -S work.py coroutines")).all(";spin ", &right);
    });
}

#[test]
fn a_coroutine_that_is_thrown_into_never_gets_the_wrong_callers() {
    each_version(&["9", "10"], |folder, python| {
        let (thrower, cleaner) =
            (calls("thrown repeat thrown.<locals>.cancel"), calls("thrown.<locals>.outer thrown.<locals>.inner spin"));
        let right = format!(r"({START}{thrower}|;\[unknown Python function\])(;[^; ]+)*{cleaner}");
        record(folder, "full", &format!("exec {python} -S work.py thrown 0.15")).all(";spin ", &right);
    });
}

#[test]
fn the_rare_paths_of_a_stripped_evaluator_count_as_its_own() {
    each_version(&["9"], |folder, python| {
        folder.sh(&format!("strip {python} -o python")).ok();
        let home = format!("PYTHONHOME=$({python} -c 'import sys; print(sys.prefix)')");
        let right = format!("{}(;[^; ]+)*{}", calls("rare.<locals>.enter"), calls("rare.<locals>.Lock.__aenter__"));
        record(folder, "full", &format!("{home} exec ./python -S work.py rare 0.15")).all(";spin ", &right);
    });
}

#[test]
fn deep_stacks_are_whole_and_those_past_the_limit_are_marked() {
    each_version(some_versions(), |folder, python| {
        let (descend, bounce, end) = (calls("descend"), calls("bounce"), calls("repeat spin"));
        let record =
            |case| Recorded::by(folder, &format!("$PROF record {GENTLY_FULL} -- {python} -S work.py {case} 0.2"));
        record("deep")
            .most(90, ";descend .*;spin ", &format!("{START}{}({descend}){{1200}}{end}", calls("deep")))
            .most(90, ";bounce .*;spin ", &format!("{START}{}({bounce}(;[^; ]+)*){{200}}{end}", calls("deep")));
        // Before 3.11, so many frames also need more of the native stack than is copied.
        let marked = format!(r";\[unknown Python function\]({descend}|;\[gap\])+{end}");
        record("too_deep").all(";spin ", &marked);
    });
}

#[test]
fn threads_and_forked_workers_have_their_own_frames_also_in_a_container() {
    each_version(some_versions(), |folder, python| {
        let on_thread = format!(r";Thread\.run \(threading\.py\){}", calls("family.<locals>.on_thread repeat spin"));
        record(
            folder,
            "full",
            &format!("exec unshare --mount --pid --fork --mount-proc {python} -S work.py family 0.15"),
        )
        .all("on_thread .*spin", &on_thread)
        .all("in_child .*spin", &format!("{START}{}", calls("family family.<locals>.in_child repeat spin")))
        .none("<module>.*on_thread");
    });
}

#[test]
fn an_address_that_is_reused_never_gives_the_earlier_name() {
    each_version(some_versions(), |folder, python| {
        let right = r"left \(work\.py\);left_made \(left\.py\)|rite \(work\.py\);rite_made \(rite\.py\)";
        record(folder, "full", &format!("exec {python} -S work.py churn")).all("_made ", right);
    });
}

#[test]
fn a_frame_that_is_half_pushed_or_popped_is_right_or_unknown() {
    each_version(some_versions(), |folder, python| {
        let record =
            format!("$PROF record --no-flame -e cpu-clock:u -F 3999 --call-graph full {python} -S work.py flicker");
        let (native, inner) =
            (r"(;[^; ]+|;\[unknown Python function\])*", |name: &str| calls(&format!("flicker.<locals>.{name}")));
        let side = |name: &str| format!("{native}{}({native}{})?", inner(name), inner(&format!("{name}_leaf")));
        let caller = format!("{START}{}{}", calls("flicker repeat"), inner("<lambda>"));
        let right = format!("{caller}({}|{})?{native}$", side("left"), side("rite"));
        Recorded::by(folder, &record).all(r"flicker\.<locals>", &right);
    });
}

#[test]
fn a_running_process_gives_its_lines_and_its_machinery_on_request() {
    each_version(&["9", "10", "13", "14t"], |folder, python| {
        let running = folder.start(&format!("{python} -S work.py mixed 60"));
        let record = format!("$PROF record {} --duration 300ms -p {}", sampling("full"), running.0.id());
        // On a busy machine it may still be starting, or get little time.
        let is_at_work = "awk '/;spin /{n += $NF} !/;mixed /{n -= 20 * $NF} END{exit n < 40}'";
        let attach = format!("while :; do {record} || exit; $PROF fold prof.data | {is_at_work} && break; done");
        let said = Recorded::by(folder, &attach).most(99, "_start", r"\(work\.py\)").outcome.stderr;
        assert!(said.contains("spin (work.py)"), "{said}");
        let fold = |flag| folder.prof(&["fold", "prof.data", flag]).ok().stdout;
        assert!(fold("--lines").contains(&format!("spin (work.py) work.py:{}", line_of("The hot line"))));
        let evaluated = regex::Regex::new(r";_PyEval_EvalFrameDefault(;\w+)*;<module> \(work\.py\);").unwrap();
        assert!(evaluated.is_match(&fold("--interpreter-frames")));
        let merged = folder.sh("$PROF merge prof.data -o merged && $PROF fold merged --interpreter-frames").ok();
        assert_eq!(merged.stdout, fold("--interpreter-frames"));
    });
}

#[test]
fn a_wait_shows_the_line_that_waits() {
    each_version(&["11", "14"], |folder, python| {
        folder.sh(&format!("$PROF record -q --no-flame --wall --call-graph full {python} -S work.py waits")).ok();
        let blocked = folder.prof(&["fold", "prof.data", "--lines", "--state", "blocked"]).ok().stdout;
        let waiting = format!("nap (work.py) work.py:{};", line_of("The line that waits"));
        let nanoseconds = |line: &str| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        let waited: u64 = blocked.lines().filter(|line| line.contains(&waiting)).map(nanoseconds).sum();
        assert!(waited > 190_000_000, "{blocked}");
    });
}

#[test]
fn the_verdict_says_why_python_has_no_frames() {
    each_version(&["11"], |folder, python| {
        for walk in ["fp", "dwarf"] {
            record(folder, walk, &format!("exec {python} -S work.py mixed"))
                .says("of stacks are in Python")
                .says("prof record --call-graph full ");
        }
    });
    each_version(&["8"], |folder, python| {
        record(folder, "full", &format!("exec {python} -S work.py mixed"))
            .all("_PyEval_EvalFrameDefault", "^[^;]+;_start;")
            .says("lack its functions: it is CPython 3.8 or older.");
    });
}

/// The compiler's flag for the version's headers, if they are installed. Its library comes with them.
fn headers(python: &str) -> Option<String> {
    let flag = format!("-I$({python} -c 'import sysconfig; print(sysconfig.get_path(\"include\"))')");
    have_package("python3-dev", &format!("echo '#include <Python.h>' | cc {flag} -M -xc -")).then_some(flag)
}

#[test]
fn a_program_of_any_name_may_embed_a_shared_libpython_and_have_copies_of_its_variables() {
    each_version(&["11"], |folder, python| {
        if headers(python).is_none() {
            return;
        }
        let library = "$($0 -c 'import sysconfig as s; print(s.get_config_var(\"LIBDIR\"))')".replace("$0", python);
        for (name, status) in [("host", "0"), ("python-host", "PyCode_Type[0] == _PyRuntime[0] + 999")] {
            let declarations = "int Py_BytesMain(int, char **); extern char PyCode_Type[], _PyRuntime[];";
            let main = format!("int main(int n, char **a) {{ return Py_BytesMain(n, a) + ({status}); }}");
            folder.write("host.c", format!("{declarations}\n{main}"));
            let flags = format!("-fno-pie -no-pie -L{library} -Wl,-rpath,{library} -lpython3.11");
            folder.sh(&format!("cc host.c -o {name} {flags}")).ok();
            let recorded = record(folder, "full", &format!("exec ./{name} -S work.py mixed"))
                .all(";spin ", &format!("{START}{}", calls("mixed repeat")));
            assert!(!recorded.outcome.stderr.contains("or older"), "{}", recorded.outcome.stderr);
        }
    });
}

#[test]
fn a_function_that_calls_back_has_the_same_callers_while_it_does_not() {
    each_version(some_versions(), |folder, python| {
        let Some(headers) = headers(python) else { return };
        let source = "$WORKLOADS/python/extension.c";
        folder.sh(&format!("cc -O1 -shared -fPIC {headers} {source} -o extension.so")).ok();
        let caller = calls("callbacks.<locals>.<lambda>");
        let recorded = record(folder, "full", &format!("exec {python} -S work.py callbacks 0.6"))
            .all(";kernel$", &format!("{caller};kernel$"))
            .all(";kernel;.*spin ", &format!("{caller};kernel{}", calls("spin")));
        // Debian's has no name for it.
        if !python.ends_with("3.11") {
            recorded.all(r"callbacks\.<locals>.*builtin_sorted", &format!("{caller};builtin_sorted")).most(
                99,
                ";builtin_sorted",
                r"\(work\.py\)",
            );
        }
    });
}

#[test]
fn a_greenlet_has_a_root_of_its_own_also_in_a_stripped_library() {
    each_version(&["11"], |folder, python| {
        if !have_package("python3-greenlet", &format!("{python} -c 'import greenlet'")) {
            return;
        }
        let on_root = |job| format!("^[^;]+;[^;]*greenlet[^;]*{}", calls(&format!("greenlets.<locals>.{job} spin")));
        record(folder, "full", &format!("exec {python} work.py greenlets"))
            .all("first .*;spin ", &on_root("first"))
            .all("second .*;spin ", &on_root("second"))
            .all("<lambda> .*;spin ", &format!("{START}{}", calls("greenlets repeat")));
    });
}

#[test]
fn a_subinterpreter_stands_on_the_code_that_runs_it() {
    each_version(&["11", "12", "13", "14t"], |folder, python| {
        let (native, script) = ("(;[^; ]+)*", |name| format!(r";<module> \(<\w+>\);{name} \(<\w+>\)"));
        let (relay, tenant) = (script("relay"), script("tenant"));
        let nested = format!("{START}{}{native}{relay}", calls("subinterpreters subinterpreters.<locals>.nested"));
        let borrowed = format!(r";Thread\.run \(threading\.py\){}", calls("subinterpreters.<locals>.borrowed"));
        record(folder, "full", &format!("exec {python} -S work.py subinterpreters 0.15"))
            .all("_start;.*;tenant ", &format!("{nested}{native}{tenant}"))
            .all(r"Thread\.run .*;tenant ", &format!("{borrowed}{native}{tenant}"))
            .all(";tenant ", &format!("({nested}|{borrowed}){native}{tenant}"));
    });
}

#[test]
fn the_trampolines_for_perf_are_crossed_and_name_a_function_only_where_nothing_else_does() {
    each_version(&["12", "13", "14"], |folder, python| {
        let command = format!("exec {python} -X perf -S work.py mixed");
        record_in_container(folder, "full", &command)
            .all(";spin ", &format!("{START}{}", calls("mixed repeat mixed.<locals>.request")))
            .none(r"py::.*\(work\.py\)|\(work\.py\).*py::");
        record_in_container(folder, "dwarf,65528", &command).most(
            98,
            "py::spin",
            "^[^;]+;_start;.*;py::<module>.*;py::mixed:.*;py::repeat:",
        );
    });
}

#[test]
fn code_from_the_jit_is_that_of_its_function() {
    each_version(&["13", "14"], |folder, python| {
        let request = format!("{START}{}", calls("mixed repeat mixed.<locals>.request"));
        record(folder, "full", &format!("PYTHON_JIT=1 exec {python} -S work.py mixed 0.6"))
            .all(";spin ", &request)
            .all(";score ", &format!("{request}{}(;[^; ]+)*{}", calls("Handler.rank"), calls("score")))
            .none(r"\[perf-");
        record(folder, "full", &format!("PYTHON_JIT=1 exec {python} -S work.py lookups"))
            .all(r"\.look ", &format!("{START}{}", calls("lookups repeat lookups.<locals>.look")));
    });
}

#[test]
fn two_files_of_one_name_stay_apart_in_diff_and_merge_across_releases() {
    each_version(&["11"], |folder, python| {
        for release in ["1", "2"] {
            folder.sh(&format!("mkdir -p {release}/billing {release}/search")).ok();
            for package in ["billing", "search"] {
                folder.write(&format!("{release}/{package}/views.py"), "def index():\n for _ in range(50000): pass");
            }
            let work = "while time.process_time() < 0.2: billing.views.index(); search.views.index()";
            folder.write(&format!("{release}/app.py"), format!("import billing.views, search.views, time\n{work}"));
            record(folder, "full", &format!("exec {python} -S {release}/app.py")).says("index (billing/views.py)");
            folder.sh(&format!("mv prof.data {release}.data")).ok();
        }
        folder.sh("$PROF merge 1.data 2.data -o both.data && $PROF fold 1.data >1.folded").ok();
        for command in
            ["report 1.data", "report both.data --interpreter-frames", "diff 1.data 2.data", "diff 1.folded 2.data"]
        {
            let json = folder.sh(&format!("$PROF {command} --json")).ok().stdout;
            let json: serde_json::Value = serde_json::from_str(&json).unwrap();
            let names = json["rows"].as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap());
            let mut names: Vec<&str> = names.filter(|name| name.starts_with("index (")).collect();
            names.sort_unstable();
            assert_eq!(names, ["index (billing/views.py)", "index (search/views.py)"], "{command}");
        }
    });
}
