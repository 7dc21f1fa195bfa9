//! What follows a loss is unknown until it is learnt again, and a shortage is named.

use prof_model::State;
use rustix::process::Signal;

use crate::fixture::*;
use crate::support::Folder;

fn with_libraries() -> Option<Folder> {
    let folder = with(&["mapper"])?;
    folder
        .sh("for it in first second; do cc -shared -fPIC -DNAME=$it $WORKLOADS/record/library.c -o $it.so; done")
        .ok();
    Some(folder)
}

#[test]
fn lost_mappings_give_no_wrong_name_and_what_proc_confirms_keeps_its_own() {
    for stays in [false, true] {
        let Some(folder) = with_libraries() else { return };
        folder.sh(if stays { "touch stay" } else { "true" }).ok();
        let prof = Background::start(&folder, &format!("-- {} ./mapper turns", on_one_cpu()));
        wait_until(|| folder.path("done").exists());
        prof.signal(Signal::CONT);
        if stays {
            wait_for_recording(&folder, |profile| !profile.runs[0].notices.is_empty());
            folder.sh("rm stay").ok();
        }
        let outcome = prof.outcome(&folder).ok().says("Records of mappings and processes were lost");
        let profile = recording(&folder, "prof.data");
        assert!(matching(&profile, ";first$").is_empty() && !outcome.stderr.contains("unwind-tables"), "{outcome:?}");
        assert!(!stays || milliseconds(matching(&profile, "main;.*own_work")) > 200.0);
    }
}

#[test]
fn lost_switches_leave_time_unknown_and_make_none_running() {
    let Some(folder) = with(&["waits"]) else { return };
    let prof =
        Background::start(&folder, &format!("--wall --call-graph dwarf,16384 -- {} ./waits unwatched", on_one_cpu()));
    wait_until(|| folder.path("done").exists());
    prof.signal(Signal::CONT);
    folder.write("resumed", "");
    prof.outcome(&folder).ok().says("Records of context switches were lost");
    let profile = recording(&folder, "prof.data");
    let sleeper = matching(&profile, "^sleeper");
    assert!(milliseconds(sleeper.iter().copied().filter(|sample| sample.state == State::Running)) < 50.0);
    assert!(!matching(&profile, "^sleeper;.unknown: switches").is_empty());
    let start = sleeper.iter().filter_map(|sample| sample.time).min().unwrap();
    let end = sleeper.iter().map(|sample| sample.time.unwrap() + sample.period).max().unwrap();
    assert_near(milliseconds(sleeper), (end - start) as f64 / 1e6, 50.0);
}

#[test]
fn files_that_are_never_sampled_leave_descriptors_for_those_that_are() {
    let Some(folder) = with_libraries() else { return };
    folder.sh("tee $(seq -f copy%g.so 300) <first.so >/dev/null; ulimit -n 256; $PROF record ./mapper many").ok();
    let profile = recording(&folder, "prof.data");
    assert!(["first", "own_work"].iter().all(|name| milliseconds(matching(&profile, name)) > 200.0));
}

#[test]
fn children_share_the_mappings_of_their_parent() {
    let Some(folder) = with(&["mapper"]) else { return };
    let script = "$PROF record --no-flame -- sh -c './mapper forks; sleep 0.5; grep VmHWM /proc/$PPID/status'";
    let peak_kib: u64 = folder.sh(script).ok().stdout.split_whitespace().nth(1).unwrap().parse().unwrap();
    assert!(peak_kib < 150_000, "{peak_kib} KiB");
}
