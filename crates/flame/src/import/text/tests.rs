use std::fmt::Write;

use prof_model::{ModuleKind, Profile, Unit};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::import::{Error, Events, Input, Options, read};

const SCRIPT: &str = "\
app 7/8 [001] 1.000001: 1000 cpu-clock:
\tffffffff81000010 copy_user+0x1a ([kernel.kallsyms])
\t            1100 parse(char const*)+0x1a (/srv/app (deleted))
\t            1200 main+0x2b (/srv/app (deleted))

app 7/7 [000] 1.000002: 1000 cpu-clock:
\t            9000 [unknown] (/usr/lib/libz.so.1)
\t            1200 main+0x2b (/srv/app (deleted))
\t               0 [unknown] ([unknown])
";
const SCRIPT_STACKS: [&str; 2] = ["app;[unknown];main;[libz.so.1] 1", "app;main;parse;copy_user_[k] 1"];

/// As `prof fold` reads.
fn summing() -> Options {
    Options { events: Events::First, times: false, addresses: false, ..Options::default() }
}

fn text(input: &str) -> Input {
    read(input.as_bytes(), &summing()).unwrap()
}

fn error(input: impl AsRef<[u8]>) -> String {
    read(input.as_ref(), &summing()).unwrap_err().to_string()
}

fn stacks(profile: &Profile) -> Vec<String> {
    let lines = profile.samples.iter().map(|sample| {
        let calls = profile.frames_from_leaf(sample.stack).flat_map(|frame| profile.calls(frame).enumerate().rev());
        let mut names: Vec<String> = calls
            .map(|(depth, call)| match call.module.map_or(ModuleKind::User, |module| profile[module].kind) {
                _ if depth > 0 => format!("{}_[i]", call.name),
                ModuleKind::Kernel => format!("{}_[k]", call.name),
                ModuleKind::Jit => format!("{}_[j]", call.name),
                ModuleKind::User => call.name.to_owned(),
            })
            .chain(sample.thread.map(|thread| profile[profile[thread].name].to_owned()))
            .collect();
        names.reverse();
        format!("{} {}", names.join(";"), sample.count)
    });
    let mut lines: Vec<String> = lines.collect();
    lines.sort();
    lines
}

#[track_caller]
fn check(input: &str, expected: &[&str]) {
    let text = text(input);
    assert_eq!(stacks(&text.profile), expected, "{input}");
    assert_eq!(text.unreadable, None, "{input}");
}

#[test]
fn script_reads_the_same_however_it_was_saved() {
    for input in [
        SCRIPT.to_owned(),
        SCRIPT.trim_end().to_owned(),
        format!("\u{feff}{}", SCRIPT.replace('\n', " \r\n")),
        format!("\n# ========\n# event : name = cpu-clock, size = 128\n#\n{SCRIPT}\n\n"),
        SCRIPT.replace('\n', "\n\n"),
        SCRIPT.replace("\n\n", "\n"),
        SCRIPT.replace('\t', "        "),
        SCRIPT.lines().map(|line| line.trim().to_owned() + "\n").collect(),
    ] {
        check(&input, &SCRIPT_STACKS);
    }
}

#[test]
fn script_gives_its_run_and_each_samples_fields() {
    let input = format!("# hostname : web-1\n{SCRIPT}\napp 7/7 [000] 1.5: PERF_RECORD_LOST lost 12\n");
    let profile = read(input.as_bytes(), &Options::default()).unwrap().profile;
    let (run, sample) = (&profile.runs[0], profile.samples[0]);
    assert_eq!((&*run.host, &*run.event, run.unit, run.lost), ("web-1", "cpu-clock", Unit::Nanoseconds, 12));
    assert_eq!(run.span, Some(1_000_001_000..1_000_002_000));
    assert_eq!((sample.time, sample.cpu, sample.period), (Some(1_000_001_000), Some(1), 1000));
    assert_eq!(profile[profile[sample.stack.unwrap()].frame].address, Some(0xffff_ffff_8100_0010));
    assert_eq!((profile.threads().len(), profile.processes().len()), (2, 1));
}

#[test]
fn a_process_has_its_main_threads_name_and_an_exec_starts_another() {
    let sample = |task| format!("{task} 1.0: cycles:\n\t10 main (/srv/app)\n\n");
    let profile = text(&["worker 7/8", "sh 7/7", "app 7/7"].map(sample).concat()).profile;
    let names: Vec<&str> = profile.threads().map(|(_, thread)| &profile[profile[thread.process].name]).collect();
    assert_eq!(names, ["sh", "sh", "app"]);
}

#[test]
fn inlined_functions_join_the_frame_at_their_address() {
    let plain =
        "app 7 1.0: cycles:\n\t10 inner (inlined)\n\t10 outer (/srv/app)\n\t20 alias (inlined)\n\t30 main (/srv/app)\n";
    check(plain, &["app;main;alias;outer;inner_[i] 1"]);
    let with_lines = "app 7 1.0: cycles:\n\t10 inner\n  a.h:3 (inlined)\n\t10 outer (/srv/app)\n  a.c:9\n\t30 main (/srv/app)\n  app[30]\n";
    check(with_lines, &["app;main;outer;inner_[i] 1"]);
    let profile = text(with_lines).profile;
    let places: Vec<_> =
        profile.calls(profile[profile.samples[0].stack.unwrap()].frame).map(|c| (c.file, c.line)).collect();
    assert_eq!(places, [(Some("a.c"), Some(9)), (Some("a.h"), Some(3))]);
    check("java 7 cycles:\n\t10 La/B;::run->La/C;::get (/tmp/perf-7.map)\n", &["java;a/B;::run_[j];a/C;::get_[i] 1"]);
}

#[test]
fn samples_without_call_chains_have_the_frame_in_their_header() {
    check("  app 7 1.0: 5 cycles:      55d0c0de1100 parse+0x1 (/srv/app)\n", &["app;parse 1"]);
    check("  app 7 1.0: 5 faults:      7f00c0de0000      55d0c0de1100 parse (/srv/app)\n", &["app;parse 1"]);
    check("app 7 1.0: 5 faults:      7f00c0de0000\n\t10 parse (/srv/app)\n", &["app;parse 1"]);
}

#[test]
fn headers_may_have_few_fields_or_none() {
    check("dd \n\t10 read\n\t20 main\n\ndd \n\tffffffff81000010 idle\n", &["dd;idle_[k] 1", "dd;main;read 1"]);
    check(" 4100 \n\t10 main\n\n 4100 \n\t10 main\n", &[":4100;main 2"]);
    check("\n\t10 read (/a)\n\t20 main (/a)\n\n\n\t20 main (/a)\n", &["main 1", "main;read 1"]);
}

#[test]
fn one_event_is_read_and_the_others_are_named() {
    let sample = |event| format!("app 7 1.0: 5 {event}:\n\t10 main (/srv/app)\n\n");
    let input = ["cpu_atom/cycles/", "faults:u", "cpu_core/cycles/"].map(sample).concat();
    let with = |event: Option<&str>| {
        let events = event.map_or(Events::First, |name| Events::Named(name.to_owned()));
        read(input.as_bytes(), &Options { events, ..summing() })
    };
    let first = with(None).unwrap();
    assert_eq!((stacks(&first.profile), first.other_events), (vec!["app;main 2".into()], vec!["faults:u".into()]));
    assert_eq!(with(Some("faults")).unwrap().profile.runs[0].event, "faults:u");
    assert!(matches!(with(Some("branches")), Err(Error::NoSuchEvent { present, .. }) if present.len() == 3));
}

#[test]
fn damage_never_joins_frames_that_were_apart() {
    let damaged_frame = text(&SCRIPT.replace("1100 parse", "?? parse"));
    assert_eq!(stacks(&damaged_frame.profile)[1], "app;main;[gap];copy_user_[k] 1");
    assert!(
        damaged_frame.unreadable.unwrap().to_string().starts_with("left out 1 unreadable line, line 3: \"?? parse")
    );

    let damaged_header = text(&SCRIPT.replace("app 7/7 [000] 1.000002: 1000 cpu-clock:", "app 7/"));
    assert_eq!(stacks(&damaged_header.profile), SCRIPT_STACKS[1..]);
    assert!(damaged_header.unreadable.unwrap().to_string().contains("4 unreadable lines, lines 6, 7, 8, 9;"));

    let without_start = text(SCRIPT.split_once("])\n").unwrap().1);
    assert_eq!(stacks(&without_start.profile), SCRIPT_STACKS[..1]);
}

#[test]
fn folded_lines_add_up() {
    check(
        "\u{feff}# a comment; 5\nmain;b 1\r\n\r\nmain;a\t0.5\nmain;b 3  \nmain;c 0\nmain; 2",
        &["main 2", "main;a 0.5", "main;b 4"],
    );
    check(
        "#1;run_[j];get(int)_[i];[unknown]_[k] 1\n#1;run_[j] 1\n",
        &["#1;run_[j] 1", "#1;run_[j];get_[i];[unknown]_[k] 1"],
    );
}

#[test]
fn a_leaf_is_not_taken_for_the_start_of_a_longer_name() {
    check("a;b 1\na;b c;d 2\na;b c 3\na;b;c 4\n", &["a;b 1", "a;b c 3", "a;b c;d 2", "a;b;c 4"]);
}

#[test]
fn folded_text_has_two_columns_only_if_every_line_does() {
    let two = text("main;a 7 10\nmain;b 3 0\n");
    assert_eq!(stacks(&two.baseline.unwrap()), ["main;a 7", "main;b 3"]);
    assert_eq!(stacks(&two.profile), ["main;a 10"]);
    let one = text("main;worker 7 10\nmain;idle 5\n");
    assert!(one.baseline.is_none());
    assert_eq!(stacks(&one.profile), ["main;idle 5", "main;worker 7 10"]);
}

#[test]
fn a_count_is_a_number_that_a_sum_can_hold() {
    let text = text(&format!("a 1\na 1\nb -1\nc inf\nd NaN\ne 1e99\nf 1,5\ng\n3\n{}", "a 1\n".repeat(8)));
    assert_eq!(stacks(&text.profile), ["a 10"]);
    assert!(text.unreadable.unwrap().to_string().contains("7 unreadable lines, lines 3, 4, 5, 6, 7 and more"));
}

#[test]
fn other_input_is_named() {
    assert!(error("\n \n").contains("empty"));
    assert!(error("# captured on: today\n").contains("comments"));
    assert!(error("main 0\n").contains("every count is 0"));
    assert!(error("app 7 1.0: cycles:\n").contains("no stacks"));
    assert!(error("<?xml version=\"1.0\"?>\n<svg/>\n").contains("SVG"));
    assert!(error(b"\xff\xfea\0 \x001\0").contains("UTF-16"));
    assert!(error("a;b 1\ra;c 2\r").contains("CR alone"));
    assert!(error(b"\x7fELF\x02\0\0 1\n").contains("a program"));
    assert!(error("Dear reader,\nsee page 5\nof\nthis\nlong\nletter.\n").contains("neither"));
    assert!(error("a".repeat(18 << 20)).contains("16 MiB"));
}

#[test]
fn chunks_and_threads_do_not_show() {
    let mut input = String::new();
    for index in 0..30_000 {
        let (leaf, padding) = (index % 3, "/".repeat(index % 50));
        writeln!(input, "app 7 1.{index:06}: 5 cycles:\n\t{index:x} f{leaf} (/a)\n\t10 main ({padding}/a)\n").unwrap();
    }
    let text = text(&(input + "what?\n"));
    let total = |leaf: &str| -> f64 {
        let lines = stacks(&text.profile);
        lines.iter().filter_map(|line| line.strip_prefix(leaf)).map(|count| count.parse::<f64>().unwrap()).sum()
    };
    assert_eq!(["app;main;f0 ", "app;main;f1 ", "app;main;f2 "].map(total), [10_000.0; 3]);
    assert!(text.profile.samples.len() <= 150);
    assert!(text.unreadable.unwrap().to_string().contains("line 120001:"));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Each stack is built on the one before it, which must leave no trace.
    #[test]
    fn stacks_come_back_as_they_were(lines in prop::collection::btree_set("t;[ab](;[ab](_\\[i\\])?){0,5}", 1..12)) {
        let frame = |name: &str| match name.strip_suffix("_[i]") {
            Some(name) => format!("\t10 {name} (inlined)\n"),
            None => format!("\t10 {name} (/app)\n"),
        };
        let sample = |line: &String| format!("t 7 cycles:\n{}", line[2..].rsplit(';').map(frame).collect::<String>());
        let mut expected: Vec<String> = lines.iter().map(|line| format!("{line} 1")).collect();
        expected.sort();
        prop_assert_eq!(&stacks(&text(&lines.iter().map(sample).collect::<String>()).profile), &expected);
        prop_assert_eq!(&stacks(&text(&expected.join("\n")).profile), &expected);
    }
}

#[test]
fn a_line_is_a_sample_where_there_are_neither_chains_nor_times() {
    let samples = |fields: &str, module: &str| format!("{fields}             1200 leaf{module}\n").repeat(3);
    check(&samples(" 5783 ", " (/srv/app)"), &[":5783;leaf 3"]);
    check(&samples("             app  5783 ", " (/srv/app)"), &["app;leaf 3"]);
    check(&samples("             app ", ""), &["app;leaf 3"]);
    check(&samples("   1001001 ", ""), &["leaf 3"]);
    check(&samples("", ""), &["leaf 3"]);
    check("             1200 leaf (/a)\n             1300 main (/a)\n\n".repeat(2).as_str(), &["main;leaf 2"]);
}

#[test]
fn the_sampled_instruction_is_no_part_of_a_stack() {
    check("app 7 1.5: 9 cycles:              1200 leaf (/srv/app) ilen: 2 insn: 49 89\n", &["app;leaf 1"]);
    check("app 7 1.5: 9 cycles:\n\t1200 leaf (/srv/app)\n insn: 49 89\n", &["app;leaf 1"]);
}

#[test]
fn a_header_that_repeats_keeps_its_own_time_period_and_event() {
    let sample = |time, period, event| format!("a: 7 [001] {time}: {period} {event}:\n\t1200 leaf (/srv/app)\n\n");
    let samples = [("1.5", 9, "cycles"), ("2.25", 10, "cycles"), ("3.0", 11, "faults"), ("4.0", 12, "cycles")];
    for name in ["a:", "app"] {
        let input = samples
            .map(|(time, period, event)| sample(time, period, event))
            .concat()
            .replace("a: ", &format!("{name} "));
        let profile = read(input.as_bytes(), &Options { times: true, ..summing() }).unwrap().profile;
        let rows: Vec<_> =
            profile.samples.iter().map(|row| (row.time.unwrap() / 1_000_000, row.period, row.cpu)).collect();
        assert_eq!(rows, [(1500, 9, Some(1)), (2250, 10, Some(1)), (4000, 12, Some(1))]);
    }
}

#[test]
fn a_count_without_frames_keeps_its_weight() {
    check("main;work 60\n 40\n", &[" 40", "main;work 60"]);
}

#[test]
fn a_deferred_chain_completes_the_samples_that_wait_for_it() {
    let sample =
        |leaf, cookie| format!("dd 7 1.5: 9 cycles:\n\tffffffff81000010 {leaf}\n\t{cookie} (cookie) ([unknown])\n\n");
    let chain = "dd 7 1.6: DEFERRED CALLCHAIN [cookie: 3a]\n\t10 read (/a)\n\t20 main (/a)\n\n".to_owned();
    let input = [sample("copy", "3a"), sample("clear", "3a"), chain, sample("exit", "5a")].concat();
    for input in [input.replace(" ([unknown])", ""), input] {
        check(&input, &["dd;[truncated];exit_[k] 1", "dd;main;read;clear_[k] 1", "dd;main;read;copy_[k] 1"]);
    }
}

#[test]
fn what_merely_has_lines_that_end_in_numbers_is_refused_by_its_name() {
    let tar = format!("{:\0<257}ustar\0{:\0<249}main;a 10\nmain;b 20\n", "f.txt", "");
    for (input, name) in [
        (&b"[10:00:05] Top 1 stacks with outstanding allocations:\n\t80 bytes in 5 allocations from stack\n\t\t0x12\tmain+0x6 [a]\n"[..], "memleak"),
        (b"80 bytes in 5 allocations from stack\n\t0 [<0000559a00001189>] main+0x6 [/a]\n", "memleak"),
        (b"    waker:           sshd 7\n    --               --\n    target:          app 8\n        30\n\n", "wakeuptime"),
        (b"    target:          app\n    ffffffff81000010 ttwu\n    waker:           sshd\n        30\n\n", "wakeuptime"),
        (b"    Caller   Avg Spin  Count   Max spin Total spin\n  pipe_read+0x5  12 3 20 36\n", "klockstat"),
        (b"PID TID COMM FUNC -\n7 7 app read size 5\n        vfs_read+0x1 [kernel]\n", "stackcount"),
        (b"version: 1\nevents: Time_(10ns) Memory_(bytes)\n\nfl=(1) a.php\nfn=(1) total\n7 900 64\n", "Callgrind"),
        (b"Report\nof the day\nerrors 3\nall is well\n", "most of its lines"),
        (b"              libc.so.1`read+0x7\n              app`main+0x12\n               30\n", "DTrace"),
        (b"{\n  \"pid\": 7\n}\n", "JSON"),
        (b"[{\"ts\": 1,\n\"dur\": 2\n}]\n", "JSON"),
        (b"\x28\xb5\x2f\xfd\x24\x14\xa1main;a 10\nmain;b 20\n", "zstd is damaged"),
        (tar.as_bytes(), "archive"),
        (b"# callgrind format\nfn=main\n16 20\n17 400\n", "Callgrind"),
        (b"goroutine profile: total 4\n1 @ 0x43 0x44\n", "Go"),
        (b"app 7 [000] 1.5: kmem:kfree: ptr=(nil)\n", "with -g"),
    ] {
        assert!(error(input).contains(name), "{name}: {}", error(input));
    }
    check("<module> (a.py);{{closure}} 1\n@[x];b 2\n", &["<module> (a.py);{{closure}} 1", "@[x];b 2"]);
}
