//! `prof cargo`, on a workspace with a library, a program, an example, tests and a benchmark.

use std::collections::BTreeSet;

use prof_model::{Profile, ThreadId};

use crate::fixture::{matching, recording};
use crate::support::{Folder, Outcome, have, may_sample};

fn workspace() -> Option<Folder> {
    let folder = (may_sample() && have(&["cargo", "taskset"])).then(Folder::default)?;
    folder.sh("cp -r $WORKLOADS/cargo/. . && find . -name Cargo.toml.in -execdir mv {} Cargo.toml ';'").ok();
    Some(folder)
}

#[track_caller]
fn cargo(folder: &Folder, arguments: &str) -> Outcome {
    folder.sh(&format!("env -u CARGO_TARGET_DIR $PROF cargo {arguments}"))
}

/// Without cargo's hashes.
fn programs(profile: &Profile) -> BTreeSet<&str> {
    let name = |thread: ThreadId| profile[profile[profile[thread].process].name].split('-').next().unwrap();
    profile.samples.iter().filter_map(|sample| sample.thread).map(name).collect()
}

#[track_caller]
fn assert_sampled(folder: &Folder, names: &[&str], stacks: &[&str]) {
    let profile = recording(folder, "prof.data");
    assert_eq!(programs(&profile), names.iter().copied().collect());
    for stack in stacks {
        assert!(matching(&profile, stack).len() >= 10, "few stacks match {stack}");
    }
}

#[test]
fn a_program_and_an_example_are_built_apart_and_sampled_alone() {
    let Some(folder) = workspace() else { return };
    let ran = cargo(&folder, "run --release -p tool -- 'two words' '' --release").exits(3).says("optimized");
    assert_eq!(ran.stdout, "[\"two words\", \"\", \"--release\"] in tool\n");
    ran.says("of cargo run").says("(--call-graph full)");
    // The manifest strips its release builds, and `mix` is inlined.
    assert_sampled(&folder, &["tool"], &["_start;.*tool::main;.*work::spin;work::mix"]);
    assert!(!folder.path("target/release").exists() && !folder.path("target/debug").exists());

    cargo(&folder, "--call-graph dwarf run --example demo").ok();
    assert_sampled(&folder, &["demo"], &["demo::main;.*work::spin"]);

    folder.sh("rm prof.data && echo mistake >> tool/src/main.rs").ok();
    cargo(&folder, "run -p tool").exits(101).says("could not compile");
    assert!(!folder.path("prof.data").exists());
}

#[test]
fn tests_run_in_turn_and_end_as_under_cargo() {
    let Some(folder) = workspace() else { return };
    cargo(&folder, "test -p work --lib first").ok();
    assert_sampled(&folder, &["work"], &["tests::first;.*work::spin"]);
    assert!(matching(&recording(&folder, "prof.data"), "tests::second").is_empty());

    let all = cargo(&folder, "test -p work").ok();
    assert!(!all.stdout.contains("lib.rs - "), "a documentation test is said to have run: {}", all.stdout);
    assert_sampled(&folder, &["outer", "work"], &["tests::second;.*work::spin", "outer::third;.*work::spin"]);
    // On one CPU, prof and its child are sure to switch straight to each other.
    folder.sh("env -u CARGO_TARGET_DIR taskset -c 0 $PROF cargo test -p work").ok();
    assert_sampled(&folder, &["outer", "work"], &["outer::third;.*work::spin"]);
    cargo(&folder, "--wall test -p work").ok();
    assert_sampled(&folder, &["outer", "work"], &["outer::third;.*work::spin"]);

    let failing = "test -p work --no-fail-fast -- --include-ignored";
    assert!(cargo(&folder, failing).exits(101).stdout.contains("third ... ok"));
    assert!(!cargo(&folder, &failing.replace("--no-fail-fast", "")).exits(101).stdout.contains("third"));
    cargo(&folder, "test -p work --no-run").exits(1).says("nothing to sample");
}

#[test]
fn criterion_is_told_to_skip_its_analysis_unless_the_user_has_chosen() {
    let Some(folder) = workspace() else { return };
    let bench = cargo(&folder, "bench -p work decode").ok().says("no analysis");
    assert!(bench.stdout.contains("--profile-time 3 decode --bench"), "{}", bench.stdout);
    let samples = matching(&recording(&folder, "prof.data"), "speed::main;.*work::spin").len();
    assert!(samples >= 10, "{}", bench.stderr);
    assert_eq!(cargo(&folder, "bench --bench speed -- --profile-time=9").ok().stdout, "--profile-time=9 --bench\n");
}

#[test]
fn under_sudo_cargo_and_the_program_run_as_the_user() {
    let Some(folder) = workspace() else { return };
    // It stands in for a toolchain that this user can reach, and calls the runner as cargo does.
    let stand_in = r#"#!/bin/bash
        [ "$1" = -vV ] && exec echo host: any
        touch built; runner=${5#*runner=}; mapfile -t words < <(/usr/bin/python3 -c "print(*$runner, sep='\n')")
        exec "${words[@]}" /usr/bin/id -u"#;
    folder.write("cargo", stand_in);
    folder.sh("chmod +x cargo && chown -R 65534 .").ok();
    let ran = folder.sh("SUDO_UID=65534 SUDO_GID=65534 PATH=$PWD:/usr/bin:/bin CARGO_HOME=$PWD $PROF cargo run").ok();
    assert_eq!(ran.stdout + &folder.sh("stat -c %u built prof.data").ok().stdout, "65534\n".repeat(3));
}

#[test]
fn another_target_or_subcommand_is_wrong_usage() {
    let folder = Folder::default();
    cargo(&folder, "build").exits(2).says("run, test or bench");
    cargo(&folder, "-p work run").exits(2).says("go after run");
}
