//! Comparing amounts, over one run a side or several.

use std::fmt::Write;

use prof_flame::Weight;
use prof_flame::diff::Diff;
use prof_model::{Failure, Profile, Run, Sample, Unit};

use crate::fixture::{Fixture, SECOND};

/// Runs a minute apart, each with the milliseconds of `checksum` and of `tally`.
fn runs(runs: &[[f64; 2]]) -> Profile {
    let mut profile = Profile::default();
    let [main, checksum, tally] = ["main", "checksum", "tally"].map(|name| profile.add_named_frame(None, name));
    let main = Some(profile.stack(None, main));
    for (start, counts) in (0..).map(|minute| minute * 60 * SECOND).zip(runs) {
        let span = Some(start..start + SECOND);
        profile.runs.push(Run { event: "cpu-clock".to_owned(), unit: Unit::Nanoseconds, span, ..Run::default() });
        for (frame, count) in [checksum, tally].into_iter().zip(counts.map(f64::round)) {
            let stack = Some(profile.stack(main, frame));
            profile.samples.push(Sample {
                time: Some(start),
                stack,
                count,
                period: count as u64 * 1_000_000,
                ..Sample::default()
            });
        }
    }
    profile
}

#[test]
fn the_gate_fails_more_work_and_passes_a_fix() {
    let fixture = Fixture::default();
    for (name, work) in [("base", [500.0, 500.0]), ("twice", [1000.0, 1000.0]), ("fixed", [100.0, 500.0])] {
        fixture.save(name, &runs(&[work]));
    }
    fixture.prof("diff base twice --fail-above 5").ok();
    let slower = fixture.prof("diff base twice --absolute --fail-above 5").exits(3);
    insta::assert_snapshot!("table", slower.says("the total grew from 1 s to 2 s: 100.0 points").stdout);
    fixture.prof("diff base fixed --fail-above 5").exits(3);
    assert_eq!(fixture.prof("diff base fixed --absolute --fail-above 5").ok().stderr, "");
    assert!(fixture.stdout("diff base twice --absolute -o -").contains("total 50.00% → 100.00%"));
}

#[test]
fn a_change_within_the_spread_of_the_runs_passes_with_a_warning() {
    let fixture = Fixture::default();
    fixture.save("before", &runs(&[[400.0, 400.0], [600.0, 600.0], [500.0, 500.0]]));
    fixture.save("after", &runs(&[[450.0, 450.0], [650.0, 650.0]]));
    fixture.prof("diff before after --absolute --fail-above 5").ok().says("the total grew by 10.0 points, but noise");
    let diff = fixture.json("diff before after --absolute");
    assert_eq!([&diff["before"]["runs"], &diff["after"]["runs"]], [3, 2]);
    assert_eq!(diff["whole"]["points"].as_f64().unwrap().round(), 10.0);
}

/// Each run's machine is up to 10% faster or slower, and each function up to 3% more so.
#[test]
fn over_five_noisy_runs_a_side_alarms_are_rare_and_a_tenth_is_caught() {
    let mut state = 1_u64;
    let mut noise = |most: f64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        1.0 + most * ((state >> 11) as f64 / (1_u64 << 52) as f64 - 1.0)
    };
    let mut side = |work: [f64; 2]| {
        let run = |_| {
            let speed = noise(0.1);
            work.map(|amount| amount * speed * noise(0.03))
        };
        runs(&Vec::from_iter((0..5).map(run)))
    };
    let mut alarms = |after| {
        let compare = |_: &u32| {
            Diff::absolute(&side([200.0, 800.0]), &side(after), Weight::Period).grown_above(5.0).next().is_some()
        };
        (0..500).filter(compare).count()
    };
    let (false_alarms, caught) = (alarms([200.0, 800.0]), alarms([300.0, 800.0]));
    assert!(false_alarms <= 10 && caught >= 450, "{false_alarms} and {caught} of 500");
}

fn script(program: &str, frames: &str) -> String {
    (0..50).fold(String::new(), |mut text, _| {
        writeln!(text, "{program} 7/7 1.0: 5 cpu-clock:\n{frames}\t20 main (/srv/{program})\n").unwrap();
        text
    })
}

#[test]
fn inlined_functions_that_one_side_cannot_show_are_left_out() {
    let fixture = Fixture::default();
    fixture.0.write("plain", script("app", "\t10 parse (/srv/app)\n"));
    fixture.0.write("debug", script("app", "\t10 next (inlined)\n\t10 parse (/srv/app)\n"));
    fixture.prof("diff plain debug --fail-above 5").ok().says("so both leave them out");
    // Another file that has a function of the same name is no other build.
    let namesake = script("app", "\t30 parse (/lib/libc.so.6)\n");
    fixture.0.write("mixed", fixture.0.read("debug") + &namesake);
    assert!(fixture.stdout("diff mixed mixed").contains("next"));
}

#[test]
fn two_builds_under_different_names_are_drawn_as_one() {
    let fixture = Fixture::default();
    for name in ["app-old", "app-new"] {
        fixture.0.write(name, script(name, &format!("\t10 [unknown] (/srv/{name})\n")));
    }
    let svg = fixture.stdout("diff app-old app-new -o -");
    assert_eq!(svg.matches("<title>main (").count(), 1);
    assert!(svg.contains("<title>app-old → app-new (") && svg.contains("<title>[app-old → app-new] ("));
}

/// One run for each list of stacks and their samples, of a millisecond each.
fn stacks(runs: &[Vec<(&str, u64)>]) -> Profile {
    let mut profile = Profile::default();
    for (start, stacks) in (0..).map(|minute| minute * 60 * SECOND).zip(runs) {
        let span = Some(start..start + SECOND);
        profile.runs.push(Run { event: "cpu-clock".to_owned(), unit: Unit::Nanoseconds, span, ..Run::default() });
        for &(folded, count) in stacks {
            let frames: Vec<_> = folded.split(';').map(|name| profile.add_named_frame(None, name)).collect();
            let stack = frames.into_iter().fold(None, |parent, frame| Some(profile.stack(parent, frame)));
            let (time, period) = (Some(start), count * 1_000_000);
            profile.samples.push(Sample { time, stack, count: count as f64, period, ..Sample::default() });
        }
    }
    profile
}

#[test]
fn a_function_that_itself_grew_fails_under_a_noisy_callee_but_not_by_inlining_it() {
    let fixture = Fixture::default();
    let noisy = |own| Vec::from_iter((0..10).map(|run| vec![("outer", own), ("outer;callee", 40 + 15 * run)]));
    fixture.save("before", &stacks(&noisy(20)));
    fixture.save("after", &stacks(&noisy(45)));
    fixture.prof("diff before after --absolute --fail-above 5").exits(3).says("outer itself grew from 20 ms to 45 ms");
    fixture.save("inlined", &stacks(&Vec::from_iter((0..10).map(|run| vec![("outer", 60 + 15 * run)]))));
    for mode in ["", "--absolute"] {
        fixture.prof(&format!("diff before inlined {mode} --fail-above 5")).ok();
    }
}

#[test]
fn one_run_a_side_fails_only_past_the_usual_spread_and_says_what_would_settle_less() {
    let fixture = Fixture::default();
    fixture.save("base", &runs(&[[500.0, 500.0]]));
    fixture.save("slower", &runs(&[[700.0, 700.0]]));
    fixture.prof("diff base slower --absolute --fail-above 5").ok().says("about 12 runs a side would tell");
    // Too few runs for a t-test must not hide what one run would show.
    fixture.save("thrice", &runs(&[[1400.0, 1400.0], [1700.0, 1700.0]]));
    fixture.prof("diff base thrice --absolute --fail-above 5").exits(3);
}

#[test]
fn a_few_large_blocks_and_the_sums_of_pprof_are_not_a_few_samples() {
    let fixture = Fixture::default();
    for (name, blocks) in [("small", 1), ("large", 3)] {
        let mut heap = stacks(&[vec![("main;load", 100); blocks]]);
        heap.samples.iter_mut().for_each(|block| block.count = 1.0);
        (heap.runs[0].event, heap.runs[0].unit, heap.runs[0].uneven_periods) =
            (Run::HEAP_HELD.into(), Unit::Bytes, true);
        fixture.save(name, &heap);
        (heap.runs[0].event, heap.runs[0].unit) = ("page-faults".into(), Unit::Events);
        fixture.save("faults", &heap);
        fixture.prof(&format!("export faults --weight period -o {name}.pb.gz")).ok();
    }
    fixture.prof("diff small large --absolute --fail-above 5").exits(3).says("load grew from 100 MB to 300 MB");
    fixture.prof("diff small.pb.gz large.pb.gz --absolute --fail-above 5").exits(3).says("load grew");
}

#[test]
fn a_failure_names_the_programs_own_function_first() {
    let fixture = Fixture::default();
    for (name, writing) in [("before", 100), ("after", 900)] {
        let of_log = ("main;serve;log;syscall;do_syscall_64_[k];vfs_write_[k]", writing);
        fixture.save(name, &stacks(&[vec![of_log, ("main;do_syscall_64_[k]", writing / 50), ("main;serve", 300)]]));
    }
    for mode in ["", "--absolute"] {
        let said = fixture.prof(&format!("diff before after {mode} --fail-above 5")).exits(3).stderr;
        let first = said.lines().find(|line| !line.contains("the total")).unwrap();
        assert!(first.contains(" log grew") && said.contains("do_syscall_64"), "{said}");
    }
}

#[test]
fn the_gate_does_not_judge_runs_that_were_cut_short() {
    let fixture = Fixture::default();
    let save = |name, change: fn(&mut Run)| {
        let mut profile = runs(&[[500.0, 500.0]; 2]);
        profile.runs.iter_mut().for_each(change);
        fixture.save(name, &profile);
    };
    save("base", |_| {});
    save("crashed", |run| run.failure = Some(Failure::Signal(11)));
    save("failed", |run| run.failure = Some(Failure::Status(1)));
    save("lossy", |run| run.lost = 250);
    save("user", |run| run.event.push_str(":u"));
    let gate = |sides| fixture.prof(&format!("diff {sides} --absolute --fail-above 5"));
    gate("base crashed").exits(1).says("died of SIGSEGV in 2 runs after");
    gate("crashed crashed").exits(1);
    gate("failed base").exits(1).says("exited with 1 in 2 runs before");
    gate("failed failed").ok();
    gate("base lossy").exits(1).says("20.0% after");
    gate("base user").exits(1).says("the kernel was not sampled after");
    fixture.prof("diff base crashed").ok().says("died of SIGSEGV");
    fixture.0.write("folded", "main;spin 5\n");
    fixture.prof("diff wall.data folded").exits(1).says("only counts");
}
