//! Goroutines in `prof stacks`, beside the runtime's own dump.

use std::collections::BTreeMap;

use regex::Regex;
use serde_json::Value;

use crate::support::deadline::wait_for;
use crate::support::{Folder, Running, have, may_sample, versions};

/// The machine's own Go, and then any others.
fn compilers() -> Vec<String> {
    let own = (may_sample() && have(&["go"])).then(|| "go".to_owned());
    own.map(|own| [vec![own], versions("go")].concat()).unwrap_or_default()
}

fn built(go: &str, flags: &str) -> Folder {
    let folder = Folder::default();
    folder.sh(&format!("GOTOOLCHAIN=local {go} build {flags} -o work $WORKLOADS/stacks/goroutines.go")).ok();
    folder
}

fn started(folder: &Folder, command_line: &str) -> (Running, u32) {
    let work = folder.start(command_line);
    let pid = work.0.id();
    folder.sh(&wait_for("[ -e ready ]", pid)).ok();
    (work, pid)
}

#[derive(Debug, PartialEq)]
struct Goroutine {
    state: String,
    /// Each is a function, a file and a line. The creator comes last.
    frames: Vec<String>,
}

impl Goroutine {
    /// Go's dump leaves out the runtime's own frames, and the wrappers that a `go` statement makes.
    fn new(state: &str, frames: impl Iterator<Item = String>) -> Self {
        let is_shown = |frame: &String| !frame.starts_with("runtime.") && !frame.starts_with("main.main.");
        Self { state: state.to_owned(), frames: frames.filter(is_shown).collect() }
    }
}

fn by_go(dump: &str) -> BTreeMap<String, Goroutine> {
    let heading = Regex::new(r"^goroutine (\d+) \[([^,\]]+)").unwrap();
    let frame = Regex::new(r"(?m)^(?:created by (\S+).*|(\S+)\([^()]*\))\n\t(\S+)").unwrap();
    let goroutine = |text: &str| {
        let heading = heading.captures(text).unwrap();
        let frames =
            frame.captures_iter(text).map(|it| format!("{} {}", it.get(1).or(it.get(2)).unwrap().as_str(), &it[3]));
        (heading[1].to_owned(), Goroutine::new(&heading[2], frames))
    };
    dump.split("\n\n").map(goroutine).collect()
}

fn groups(folder: &Folder, pid: u32) -> Vec<Value> {
    let dump: Value = serde_json::from_str(&folder.sh(&format!("$PROF stacks --json -p {pid}")).ok().stdout).unwrap();
    dump["task_groups"].as_array().unwrap().clone()
}

fn list<'a>(group: &'a Value, key: &str) -> &'a [Value] {
    group[key].as_array().unwrap()
}

fn text<'a>(value: &'a Value, key: &str) -> &'a str {
    value[key].as_str().unwrap_or_default()
}

fn by_prof(groups: &[Value]) -> BTreeMap<String, Goroutine> {
    let mut all = BTreeMap::new();
    for group in groups {
        let frames = list(group, "frames").iter().chain([&group["created_by"]]);
        let frames = frames.map(|it| format!("{} {}:{}", text(it, "function"), text(it, "file"), it["line"]));
        for task in list(group, "tasks") {
            all.insert(text(task, "name").to_owned(), Goroutine::new(text(task, "state"), frames.clone()));
        }
    }
    all
}

#[test]
fn goroutines_are_as_in_the_runtimes_own_dump() {
    for go in compilers() {
        for flags in ["", "-ldflags='-s -w'"] {
            let folder = built(&go, flags);
            let (_work, pid) = started(&folder, "./work 500");
            let groups = groups(&folder, pid);
            let (mut ours, mut theirs) = (by_prof(&groups), by_go(&folder.read("own.txt")));
            // The main goroutine has moved on since it wrote that.
            assert!(ours.remove("1").and(theirs.remove("1")).is_some());
            assert_eq!((ours.len(), ours.keys().eq(theirs.keys())), (506, true), "{go} {flags}");
            ours.values().zip(theirs.values()).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{go} {flags}"));

            let spares = list(groups.last().unwrap(), "tasks");
            assert_eq!(spares.len(), 500);
            assert!(spares.iter().all(|it| it["address"].is_string() && it["address"] == spares[0]["address"]));
            assert!(spares.iter().all(|it| it["waited_seconds"].is_u64()));
            let mut tasks = groups.iter().flat_map(|group| list(group, "tasks"));
            assert!(tasks.any(|task| task["state"] == "syscall" && task["tid"].is_u64()));

            let printed = folder.sh(&format!("$PROF stacks -p {pid}")).ok().stdout;
            let parts = ["and 507 goroutines of work", "500 goroutines (", "    main.debit  goroutines.go:28\n"];
            assert!(parts.iter().all(|part| printed.contains(part)), "{printed}");
            let mut after_roots = printed.split("    runtime.goexit").skip(1).filter_map(|rest| rest.lines().nth(1));
            assert!(after_roots.all(|line| !line.contains("[truncated]")), "{printed}");
        }
    }
}

#[test]
fn a_goroutine_that_moves_has_a_right_stack_or_none() {
    let right = Regex::new(concat!(
        r"^goexit;(startMoving\.\w+;)?(restless(;(eastOuter(;eastInner.*)?|westOuter(;westInner.*)?|asyncPreempt.*))?",
        r"(;asyncPreempt.*)?|spinner(;spin)?(;asyncPreempt.*)?)$|^goexit;startMoving\.\w+$"
    ))
    .unwrap();
    for go in compilers() {
        let folder = built(&go, "-ldflags='-s -w'");
        let (_work, pid) = started(&folder, "env GOMAXPROCS=2 nice ./work 0 restless");
        // Says whether it found a goroutine that a signal had interrupted.
        let check = || {
            let groups = groups(&folder, pid);
            let moving = groups.iter().filter(|group| group["created_by"]["function"] == "main.startMoving");
            let stacks = moving.map(|group| {
                let task = &list(group, "tasks")[0];
                let names =
                    list(group, "frames").iter().rev().map(|it| text(it, "function").split_once('.').unwrap().1);
                let stack = names.collect::<Vec<_>>().join(";");
                let has_excuse = task["moved"] == true || task["state"] == "running";
                assert!(right.is_match(&stack) || (stack.is_empty() && has_excuse), "{go}: {stack} {task}");
                stack
            });
            stacks.filter(|stack| stack.contains("spinner;spin;asyncPreempt")).count() > 0
        };
        assert_eq!((0..200).filter(|_| check()).take(3).count(), 3);
    }
}

#[test]
fn a_go_that_is_too_old_says_so() {
    if compilers().is_empty() {
        return;
    }
    let folder = built("go", "-ldflags='-s -w'");
    let mut binary = std::fs::read(folder.path("work")).unwrap();
    let version = memchr::memmem::find(&binary, b"\xff Go buildinf:").unwrap() + 33;
    binary[version..][..6].copy_from_slice(b"go1.17");
    folder.write("work", binary);
    let (_work, pid) = started(&folder, "./work 0");
    folder.sh(&format!("$PROF stacks -p {pid}")).ok().says("are not listed: that is Go 1.17");
}
