//! A recording of each released version, which every later prof must read. Never make these files again.

use std::fs;
use std::path::Path;

use prof_model::{CallGraph, Clock, ModuleKind, State, Unit, Walk, file};

use crate::support::Folder;

/// `prof record --wall --call-graph dwarf -- ./waits mutex`, of `tests/workloads/record/waits.c`.
const VERSION_1: &[u8] = include_bytes!("../fixtures/version-1.data");

#[test]
fn version_1_opens_whole() {
    let file::Recording { profile, damage } = file::read(VERSION_1).unwrap();
    let [run] = &profile.runs[..] else { panic!("{:?}", profile.runs) };
    assert_eq!((damage, run.unfinished, run.lost, profile.samples.len()), (None, false, 0, 73));
    assert_eq!((&*run.host, &*run.target, &*run.event), ("example", "./waits mutex", "wall-clock"));
    assert_eq!(
        (run.unit, run.clock, run.call_graph),
        (Unit::Nanoseconds, Clock::Unix, Some(CallGraph::Dwarf { dump_size: 8192 }))
    );
    assert!(profile.samples.iter().all(|sample| sample.walk == Walk::Whole));
    let time = |state| profile.samples.iter().filter(|row| row.state == state).map(|row| row.period).sum::<u64>();
    assert_eq!([State::Running, State::Blocked, State::Preempted].map(time), [557_340_350, 887_153_904, 320_670_893]);

    let wait = profile.samples.iter().max_by_key(|sample| sample.period).unwrap();
    assert_eq!(wait.time, Some(1_798_268_756_059_037_178));
    let mut frames = profile.frames_from_leaf(wait.stack).map(|frame| &profile[frame]);
    assert_eq!(profile[frames.next().unwrap().module.unwrap()].kind, ModuleKind::Kernel);
    let module = &profile[frames.find(|frame| frame.address == Some(0x12db)).unwrap().module.unwrap()];
    assert_eq!((&profile[module.path], &module.build_id[..3]), ("/tmp/work/waits", &[0x8d, 0x70, 0xa1][..]));
}

/// Each was recorded by the first release, from a program in `tests/workloads`. The text beside it has commands, each
/// after a `$`, and what that release printed for them.
#[test]
fn each_kind_of_recording_opens_whole_and_gives_the_answers_of_its_release() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/version-1");
    for kind in ["python", "wall", "wakers", "heap", "events"] {
        let bytes = fs::read(fixtures.join(format!("{kind}.data"))).unwrap();
        let file::Recording { profile, damage } = file::read(&bytes).unwrap();
        assert_eq!(damage, None, "{kind}");
        assert!(profile.tracks().all(|track| !track.samples.is_empty() && !track.runs[0].unfinished), "{kind}");

        let folder = Folder::default();
        folder.write("prof.data", &bytes);
        let transcript = fs::read_to_string(fixtures.join(format!("{kind}.txt"))).unwrap();
        let answers: Vec<_> = transcript.split("$ prof ").filter_map(|part| part.split_once('\n')).collect();
        assert!(answers.len() >= profile.track_count(), "{kind}");
        for (command, answer) in answers {
            assert_eq!(folder.prof(&Vec::from_iter(command.split(' '))).ok().stdout, answer, "{kind}: {command}");
        }
    }
}

/// Two seconds of a merge sort with a recursive merge: millions of rows in 45 KB.
#[test]
fn a_deep_recursion_opens_with_no_flag() {
    let profile = file::read(include_bytes!("../fixtures/version-1/deep.data")).unwrap().profile;
    assert_eq!(profile.samples.len(), 2005);
    assert!(profile.stacks().len() > 5_000_000);
}

#[test]
fn the_notes_of_version_1_are_still_shown() {
    let folder = Folder::default();
    folder.write("prof.data", include_bytes!("../fixtures/version-1/heap.data"));
    let report = folder.prof(&["report", "--json"]).ok().stdout;
    assert!(report.contains("42% of what is held came straight from mmap."), "{report}");
}

#[test]
fn version_1_gives_its_threads_inlined_functions_and_lines() {
    let folder = Folder::default();
    folder.write("prof.data", VERSION_1);
    let folded = folder.prof(&["fold", "--lines", "--tid", "--thread", "contender"]).ok();
    assert_eq!(folded.stderr, "");
    assert_eq!(
        folded.stdout,
        "contender-26116/26117;clone3 clone3.S:81;start_thread pthread_create.c:442;contend waits.c:15;\
         pthread_mutex_lock pthread_mutex_lock.c:93;lll_mutex_lock_optimized pthread_mutex_lock.c:48;\
         __lll_lock_wait lowlevellock.c:49;futex_wait futex-internal.h:146;entry_SYSCALL_64_after_hwframe;\
         do_syscall_64;__se_sys_futex;do_futex;futex_wait;__futex_wait;schedule 887071179\n"
    );
}
