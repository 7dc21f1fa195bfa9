//! Small files that stand for huge profiles or huge outputs.

use prof_model::{Allowance, Process, Profile, Sample, StackId, Symbol, Thread, ThreadId};

use crate::profiles::recording;
use crate::support::Folder;
use crate::support::pprof::Pprof;

/// With the stack at each depth.
fn chain(name: &str, depth: usize) -> (Profile, Vec<Option<StackId>>) {
    let mut profile = Profile::default();
    let frame = profile.add_named_frame(None, name);
    let call = |stack: &mut Option<StackId>, _| {
        *stack = Some(profile.stack(*stack, frame));
        Some(*stack)
    };
    let stacks = (0..depth).scan(None, call).collect();
    (profile, stacks)
}

fn lone_thread(profile: &mut Profile, tid: u32) -> ThreadId {
    let name = profile.intern(&format!("t{tid}"));
    let process = profile.add_process(Process { pid: Some(tid), name, host: None });
    profile.add_thread(Thread::new(process, Some(tid), name))
}

#[track_caller]
fn check(profile: &Profile, refused: &[&str], shown: &[&str]) {
    let folder = Folder::default();
    folder.write("prof.data", recording(profile));
    let run = |command| folder.sh(&format!("ulimit -v 1000000; $PROF {command} >/dev/null"));
    refused.iter().for_each(|command| drop(run(command).exits(1).says("--trust-input")));
    shown.iter().for_each(|command| drop(run(command).ok()));
}

#[test]
fn a_sample_at_each_depth_is_refused_where_stacks_are_spelled_out() {
    let (mut profile, stacks) = chain("f", 30_000);
    profile.samples.extend(stacks.into_iter().map(|stack| Sample { stack, ..Sample::default() }));
    let refused = ["flame --reverse", "report --tree --reverse", "script", "fold", "export -o x.pb.gz"];
    check(&profile, &refused, &["report", "merge prof.data -o x.data", "export -o x.json"]);
}

#[test]
fn threads_that_share_a_deep_stack_are_refused_where_each_gets_a_tree() {
    let (mut profile, stacks) = chain("f", 20_000);
    for tid in 0..2000 {
        let thread = Some(lone_thread(&mut profile, tid));
        profile.samples.push(Sample { thread, stack: stacks[19_999], ..Sample::default() });
    }
    let refused = ["flame", "flame -o x.html", "flame --flamechart", "fold", "export -o x.json"];
    check(&profile, &refused, &["report", "diff prof.data prof.data", "fold --merge-threads --fold-recursion"]);
}

#[test]
fn a_long_name_counts_wherever_it_would_be_written() {
    let (mut profile, stacks) = chain(&"f".repeat(1 << 20), 5000);
    profile.samples.push(Sample { stack: stacks[4999], ..Sample::default() });
    check(&profile, &["flame", "fold", "script", "report --tree"], &["report"]);
}

#[test]
fn gzip_is_held_to_the_size_of_the_file_unless_it_is_trusted() {
    let folder = Folder::default();
    folder.sh("(printf 'PROFDATA\\1\\0\\0\\0'; head -c 20M /dev/zero) | gzip > one.gz").ok();
    folder.sh("for i in $(seq 20); do cat one.gz; done | $PROF fold").exits(1).says("--trust-input");
    let many = format!(r#"{{"nodes": [], "unused": "{}"}}"#, "0".repeat(10 << 20));
    folder.write("many.zst", zstd::encode_all(many.as_bytes(), 0).unwrap());
    folder.prof(&["fold", "many.zst"]).exits(1).says("--trust-input");
    folder.prof(&["fold", "many.zst", "--trust-input"]).ok();
}

#[test]
fn what_prof_writes_of_deep_and_regular_stacks_is_read_with_no_flag() {
    // Two calls of one function to itself, which part early. The inlined ones make rows dear while the test stays quick.
    let mut profile = Profile::default();
    let merge = Symbol::named(profile.intern("merge"));
    let calls = [1, 2].map(|address| profile.add_frame(None, Some(address)));
    calls.iter().for_each(|&call| profile.name_frame(call, &[merge; 16]));
    for turn in 0..300 {
        let call = |stack, depth| Some(profile.stack(stack, calls[usize::from(depth == turn)]));
        let stack = (0..1400).fold(None, call);
        profile.samples.push(Sample { stack, ..Sample::default() });
    }
    assert!(!Allowance::for_stored(20_000).admits(&profile));
    let folder = Folder::default();
    folder.write("prof.data", recording(&profile));
    folder.prof(&["export", "-o", "out.pb.gz"]).ok();
    assert_eq!(Pprof::decode(&std::fs::read(folder.path("out.pb.gz")).unwrap()).count(), 300);
    let expected = format!("{} 300\n", vec!["merge"; 16 * 1400].join(";"));
    for input in ["prof.data", "out.pb.gz"] {
        assert!(folder.prof(&["fold", input]).ok().stdout == expected, "{input}");
    }
}

#[test]
fn a_recursion_is_judged_by_its_reversed_tree_and_its_distinct_stacks() {
    let (mut profile, stacks) = chain("f", 3800);
    profile.samples.extend(stacks.iter().map(|&stack| Sample { stack, ..Sample::default() }));
    check(&profile, &[], &["report --tree --reverse"]);
    profile.samples = vec![Sample { stack: stacks[3799], ..Sample::default() }; 100_000];
    check(&profile, &["script"], &["fold"]);
}

#[test]
fn threads_that_run_one_recursion_are_judged_by_the_graph_that_merges_its_calls() {
    let mut profile = Profile::default();
    let calls = ["merge"; 2].map(|name| profile.add_named_frame(None, name));
    let stacks = Vec::from_iter((0..100).map(|turn| {
        (0..1000).fold(None, |stack, depth| Some(profile.stack(stack, calls[usize::from(depth == turn)])))
    }));
    for tid in 0..50 {
        let thread = Some(lone_thread(&mut profile, tid));
        profile.samples.extend(stacks.iter().map(|&stack| Sample { thread, stack, ..Sample::default() }));
    }
    check(&profile, &["flame -o x.html"], &["fold"]);
}
