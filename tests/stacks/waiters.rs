//! What `prof stacks` says of waits in any language.

use crate::fixture::{built, stacks_of_sleeper};
use crate::support::deadline::wait_for;
use crate::support::{Folder, have, may_sample, versions};

#[test]
fn threads_on_one_futex_are_together_and_unlisted_tasks_are_told_of() {
    let Some(folder) = built("futexes", "") else { return };
    let work = folder.start("./work");
    let pid = work.0.id();
    let all_wait = format!("[ -s ready ] && [ $(grep -l futex /proc/{pid}/task/*/wchan | wc -l) = 7 ]");
    folder.sh(&wait_for(&all_wait, pid)).ok();
    let outcome = folder.sh(&format!("COLUMNS=200 $PROF stacks -p {pid}")).ok().says("may have tokio tasks");
    let entries = outcome.stdout.split("\n\n").map(|entry| entry.split("\n    ").next().unwrap().replace('\n', " "));
    let headings: Vec<String> = entries.filter(|heading| heading.contains("in futex")).collect();
    let [writer, readers, alone] = &headings[..] else { panic!("{}", outcome.stdout) };
    let futex = format!("in futex at {}", folder.read("ready"));
    assert!(writer.starts_with("writer") && writer.ends_with(&format!("{futex}, with 2 other threads")), "{writer}");
    assert!(
        readers.starts_with("2 threads") && readers.ends_with(&format!("{futex}, with 1 other thread")),
        "{readers}"
    );
    assert!(alone.starts_with("4 threads, alone") && alone.ends_with("in futex"), "{alone}");
}

#[test]
fn a_jvm_that_has_run_virtual_threads_says_that_they_are_missing() {
    let Some(folder) = (may_sample() && have(&["javac"])).then(Folder::default) else { return };
    folder.sh("javac --release 11 -d . $WORKLOADS/java/Virtual.java").ok();
    for java in versions("java").iter().filter(|java| java["java".len()..].parse::<u32>().unwrap() >= 21) {
        let said = |argument| stacks_of_sleeper(&folder, &format!("{java} Virtual {argument}")).stderr;
        let warns = |argument| said(argument).contains("virtual threads");
        assert_eq!((warns("virtual"), warns("")), (true, false), "{java}");
    }
}

#[test]
fn node_says_that_its_async_functions_are_missing() {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.write("idle.js", "setTimeout(() => require('fs').writeFileSync('ready', '')); setTimeout(() => {}, 6e5);");
    for node in versions("node") {
        let said = stacks_of_sleeper(&folder, &format!("{node} idle.js")).stderr;
        assert!(said.contains("may have async functions"), "{node}: {said}");
    }
}
