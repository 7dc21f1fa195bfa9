use crate::fixture::{Fixture, SECOND, server};

#[test]
fn writes_the_conventions_of_stackcollapse() {
    let fixture = Fixture::default();
    insta::assert_snapshot!("plain", fixture.stdout("fold prof.data"));
    insta::assert_snapshot!("annotated", fixture.stdout("fold prof.data --tid --all --addrs"));
    assert!(fixture.stdout("fold prof.data --pid --kernel").contains("server-100;main;write;sys_write_[k] 3\n"));
    assert!(!fixture.stdout("fold prof.data --jit").contains("_[k]"));
}

#[test]
fn folded_text_goes_through_unchanged() {
    let fixture = Fixture::default();
    let folded = fixture.stdout("fold prof.data --all");
    fixture.0.write("in.folded", &folded);
    assert_eq!(fixture.stdout("fold in.folded"), folded);
    assert_eq!(fixture.stdout("fold --all < in.folded"), folded);
}

#[test]
fn sorts_by_the_bytes_of_the_whole_stack_and_adds_fractions() {
    let fixture = Fixture::default();
    fixture.0.write("in.folded", "a;c 0.1\na.b 1\na 2\nab 3\na;c 0.2\n");
    assert_eq!(fixture.stdout("fold in.folded"), "a 2\na.b 1\na;c 0.3\nab 3\n");
}

#[test]
fn weighs_by_period_only_when_periods_differ_or_when_asked() {
    let fixture = Fixture::default();
    assert_eq!(fixture.stdout("fold prof.data --process 200 --weight period"), "nightly-backup-;memcpy 2000000000\n");
    let mut uneven = server();
    uneven.samples[19].period = 3 * SECOND;
    fixture.save("uneven.data", &uneven);
    assert_eq!(fixture.stdout("fold uneven.data --process 200"), "nightly-backup-;memcpy 4000000000\n");
    assert_eq!(fixture.stdout("fold uneven.data --process 200 --weight samples"), "nightly-backup-;memcpy 2\n");
    assert!(!fixture.stdout("flame uneven.data").contains(" samples, "));

    fixture.0.write("in.folded", "a 1\n");
    fixture.prof("fold in.folded --weight period").exits(1).says("use --weight samples");
}

#[test]
fn an_empty_recording_says_why_in_every_command() {
    let fixture = Fixture::default();
    assert_eq!(fixture.prof("fold empty.data").ok().says("No thread ran for long enough").stdout, "");
    assert!(fixture.stdout("flame empty.data").contains("No thread ran for long enough"));
    assert!(fixture.stdout("report empty.data").contains("No thread ran for long enough"));
    assert_eq!(fixture.json("report empty.data --tree")["total"], 0.0);
    fixture.prof("diff prof.data empty.data").exits(1).says("the profile after has no samples");
}

#[test]
fn no_command_overflows_on_a_deep_stack() {
    let fixture = Fixture::default();
    let stack = (0..20_000).map(|depth| format!("f{}", depth % 1000)).collect::<Vec<_>>().join(";");
    fixture.0.write("deep", format!("{stack} 1\n"));
    let run = |args: &str| fixture.0.sh(&format!("ulimit -s 512; $PROF {args}")).ok().stdout;
    assert_eq!(run("fold deep --fold-recursion --hide absent"), format!("{stack} 1\n"));
    for args in ["flame deep", "flame deep --reverse", "flame deep --flamechart", "diff deep deep -o -"] {
        assert_eq!(run(args).matches("<title>").count(), 20_001, "{args}");
    }
    assert!(run("report deep --tree").lines().count() > 20_000);
    assert!(run("report deep --function f500").contains("f499"));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let fixture = Fixture::default();
    fixture.0.write("wide", (0..20_000).map(|n| format!("main;function_{n} 1\n")).collect::<String>());
    for args in ["fold wide", "flame wide --minwidth 0", "report wide -n 0", "diff wide wide -n 0"] {
        assert_eq!(fixture.0.sh(&format!("($PROF {args}; echo $? >&2) | head -1")).stderr, "0\n", "{args}");
    }
}
