//! `prof stacks`: the names of Python's threads, and the tasks of asyncio.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{ALL, each_version};
use crate::support::{Folder, Running};

const PROGRAM: &str = include_str!("../../workloads/python/parked.py");

/// With the id of the child that does the work.
fn parked(folder: &Folder, python: &str, mode: &str) -> (Running, String) {
    folder.sh("rm -f ready").ok();
    folder.write("parked.py", PROGRAM);
    let (running, start) = (folder.start(&format!("{python} -S parked.py {mode}")), Instant::now());
    while !folder.path("ready").exists() {
        assert!(start.elapsed() < Duration::from_secs(120), "{python} never got ready");
        std::thread::sleep(Duration::from_millis(10));
    }
    (running, folder.read("ready"))
}

fn dump(folder: &Folder, pid: &str) -> Value {
    serde_json::from_str(&folder.prof(&["stacks", "-p", pid, "--json"]).ok().stdout).unwrap()
}

fn each<'a>(value: &'a Value, key: &str) -> impl DoubleEndedIterator<Item = &'a Value> {
    value[key].as_array().unwrap().iter()
}

/// How many there are with each chain and state.
fn tasks(dump: &Value) -> BTreeMap<String, usize> {
    let mut all = BTreeMap::new();
    for group in each(dump, "task_groups") {
        let names = each(group, "frames").rev().map(|frame| frame["function"].as_str().unwrap());
        let chain = Vec::from_iter(names.map(|name| name.split(" (").next().unwrap())).join(";");
        for task in each(group, "tasks") {
            *all.entry(format!("{chain}: {}", task["state"].as_str().unwrap())).or_default() += 1;
        }
    }
    all
}

#[test]
fn threads_have_their_names_and_tasks_their_chains_also_after_a_fork() {
    each_version(ALL, |folder, python| {
        let (_running, pid) = parked(folder, python, "");
        let expected = [
            ("handle;query;Event.wait: awaits a future", 200),
            ("refresh;sleep: awaits a future", 1),
            ("join: awaits task größe_漢", 1),
            ("export;Export.run;rows;query;Event.wait: awaits a future", 1),
            ("take;_ContextManagerMixin.__aenter__;Lock.acquire: awaits the lock", 2),
            ("main;wait;_wait: awaits a future", 1),
        ];
        let expected = BTreeMap::from(expected.map(|(chain, count)| (chain.to_owned(), count)));
        // `main` says that it is ready a moment before it waits.
        let mut dumps = (0..100).map(|_| dump(folder, &pid));
        let dump = dumps.find(|dump| tasks(dump).contains_key("main;wait;_wait: awaits a future")).unwrap();
        assert_eq!(tasks(&dump), expected, "{python}");
        assert_eq!(dump["warnings"], Value::Array(Vec::new()), "{python}");

        let crowd = each(&dump, "task_groups").next_back().unwrap();
        let line = 1 + PROGRAM.lines().position(|line| line.contains("The line that waits")).unwrap();
        assert!(crowd["tasks"][0]["name"] == "Task-2" && crowd["frames"][1]["line"] == line, "{python}: {crowd}");

        let threads = each(&dump, "groups").flat_map(|group| each(group, "threads"));
        let names: BTreeSet<&str> = threads.map(|thread| thread["name"].as_str().unwrap()).collect();
        assert_eq!(names, ["MainThread", "a long name, with größe_漢", "renamed"].into(), "{python}");
    });
}

#[test]
fn a_task_that_moves_has_a_chain_of_its_own_or_none() {
    each_version(&["9", "12", "14t"], |folder, python| {
        let (_running, pid) = parked(folder, python, "busy");
        let moving = r"^(go_left(;left(;sleep(;__sleep0)?)?)?|go_rite(;rite(;sleep(;__sleep0)?)?)?|churn|main.*|)";
        let moving = regex::Regex::new(&format!(r"{moving}(;\[unknown Python function\])?: ")).unwrap();
        let mut tasks = tasks(&dump(folder, &pid));
        tasks.retain(|chain, _| !moving.is_match(chain));
        assert!(tasks.len() == 5 && tasks.values().sum::<usize>() == 205, "{python}: {tasks:#?}");
    });
}

#[test]
fn a_task_outlives_the_thread_that_made_it() {
    each_version(&["12", "14", "14t"], |folder, python| {
        let (_running, pid) = parked(folder, python, "abandoned");
        let tasks = tasks(&dump(folder, &pid));
        assert_eq!(tasks.get("left: ready to run"), Some(&1), "{python}: {tasks:#?}");
    });
}
