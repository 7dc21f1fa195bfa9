//! What `prof stacks` says of waits in any language.

use crate::fixture::built;
use crate::support::deadline::wait_for;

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
