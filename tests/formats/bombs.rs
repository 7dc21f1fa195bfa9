//! Small files that stand for huge profiles or huge outputs.

use prof_model::{Process, Profile, Sample, StackId, Thread};

use crate::profiles::recording;
use crate::support::Folder;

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
        let name = profile.intern(&format!("t{tid}"));
        let process = profile.add_process(Process { pid: Some(tid), name, host: None });
        let thread = Some(profile.add_thread(Thread { process, tid: Some(tid), name }));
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
    let mut profile = Profile::default();
    profile.samples = vec![Sample::default(); 2_500_000];
    folder.write("prof.data", recording(&profile));
    folder.prof(&["fold"]).exits(1).says("--trust-input");
    assert_eq!(folder.prof(&["fold", "--trust-input"]).ok().stdout, "[unknown] 2500000\n");
}
