use crate::fixture::{Fixture, server};

fn samples(fixture: &Fixture, flags: &str) -> f64 {
    fixture.json(&format!("report {flags}"))["total"].as_f64().unwrap()
}

#[test]
fn each_filter_keeps_its_samples() {
    let fixture = Fixture::default();
    let cases = [
        ("--process server", 18),
        ("--process 200", 2),
        ("--process nightly-backup-job", 2),
        ("--thread server", 9),
        ("--thread 'worker 1',102", 9),
        ("--host web1", 20),
        ("--cpu 0,2-3", 16),
        ("--space kernel", 3),
        ("--space user", 17),
        ("--focus memcpy", 6),
        ("--focus '^skip_' --focus walk", 8),
        ("--ignore parse", 14),
        ("--process server --focus memcpy", 4),
        ("--since 5 --until 8.5s", 4),
        ("--since -3s", 3),
        ("--since 03:10:12", 8),
        ("--since 03:09 --until 03:10:02", 2),
        ("--since 2025-03-01 --until '2025-03-01 03:10:07'", 7),
        ("--until 2025-03-01T05:10:06+02:00", 6),
        ("--since @1740798619", 1),
    ];
    for (flags, count) in cases {
        assert_eq!(samples(&fixture, flags), f64::from(count), "{flags}");
    }
}

#[test]
fn a_time_of_day_is_local() {
    let folded = Fixture::default().0.sh("TZ=JST-9 $PROF fold prof.data --since 12:10:18").ok().stdout;
    assert_eq!(folded, "nightly-backup-;memcpy 2\n");
}

#[test]
fn each_simplification_rewrites_stacks_and_keeps_their_weight() {
    let fixture = Fixture::default();
    let cases = [
        ("--hide parse", "server;main;skip_space;memcpy 4\n"),
        ("--hide parse", "server;main 2\n"),
        ("--hide memcpy", "nightly-backup-;[hidden] 2\n"),
        ("--no-inline", "server;main;parse;memcpy 4\n"),
        ("--fold-recursion", "worker_1;work;walk;visit 4\n"),
        ("--merge-threads", "worker_*;work;Lambda:.run 2\n"),
        ("--lines", "server;main server.c:10;parse server.c:20;skip_space server.c:31;memcpy 4\n"),
        ("--lines --addrs", "worker_2;[truncated];[libc.so.6 <"),
        ("--focus parse --hide parse", "server;main 2\n"),
    ];
    for (flags, line) in cases {
        let folded = fixture.stdout(&format!("fold prof.data {flags}"));
        assert!(folded.contains(line), "{flags}:\n{folded}");
        let total: u32 = folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap()).sum();
        assert_eq!(total, if flags.contains("focus") { 6 } else { 20 }, "{flags}");
    }
}

#[test]
fn folded_text_is_selected_by_its_names_and_marks() {
    let fixture = Fixture::default();
    fixture
        .0
        .write("in", "pool-1;a;b;a;b;c_[i];read_[k] 1\npool-22;a;b;c_[i] 2\npython3;a 4\nsha1sum 1\nsha256sum 1\n");
    let simplified = fixture.stdout("fold in --merge-threads --fold-recursion --no-inline");
    assert_eq!(simplified, "pool-*;a;b 2\npool-*;a;b;read_[k] 1\npython3;a 4\nsha1sum 1\nsha256sum 1\n");
    assert_eq!(samples(&fixture, "in --space kernel"), 1.0);
    assert_eq!(samples(&fixture, "in --focus '^c$'"), 3.0);
}

#[test]
fn states_are_selected_and_a_wait_is_cut_to_the_window() {
    let fixture = Fixture::default();
    assert_eq!(fixture.stdout("fold wall.data --state blocked"), "app;main;nap;schedule 2500000000\n");
    assert_eq!(samples(&fixture, "wall.data --state running,preempted"), 1.5e9);
    let window = fixture.stdout("fold wall.data --since 3 --until 3.75");
    assert_eq!(window, "app;main;nap;schedule 500000000\napp;main;spin;preempt 250000000\n");
}

#[test]
fn a_selection_that_cannot_work_says_what_would() {
    let fixture = Fixture::default();
    fixture.0.write("folded", "a;b 1\n");
    fixture.0.write("script", "app 41 700.000001: 1 cpu-clock:\n\t1100 main (/srv/app)\n\n");
    let cases = [
        ("prof.data --process redis", 1, "there are samples of server (100), nightly-backup- (200)"),
        ("prof.data --since 1m", 1, "lasts 20s, from 2025-03-01 03:10:00 UTC"),
        ("prof.data --state blocked", 1, "--wall"),
        ("prof.data --focus absent", 1, "--focus leaves no samples"),
        ("folded --thread a", 1, "--focus"),
        ("folded --since 1", 1, "no times"),
        ("script --cpu 0", 1, "names no CPUs"),
        ("script --since 03:10", 1, "as offsets"),
        ("prof.data --since 5 --until 2", 2, "later than --since"),
        ("prof.data --since soon", 2, "a time of day"),
        ("prof.data --cpu 3-1", 2, "0,4-7"),
        ("prof.data --hide '('", 2, "unclosed group"),
    ];
    for (args, code, words) in cases {
        assert_eq!(fixture.prof(&format!("fold {args}")).exits(code).says(words).stdout, "");
    }
}

#[test]
fn the_verdict_is_of_the_samples_kept_and_of_their_stacks_as_recorded() {
    let fixture = Fixture::default();
    let mut lossy = server();
    lossy.runs[0].lost = 20;
    fixture.save("lossy.data", &lossy);
    let shares = |flags: &str| fixture.json(&format!("report lossy.data {flags}"))["verdict"]["shares"].clone();
    assert_eq!(shares("")["whole_stacks"], 85.0);
    assert_eq!(shares("--hide 'truncated|libc' --no-inline"), shares(""));
    assert_eq!(shares("--thread 102")["whole_stacks"], 40.0);
    assert_eq!(shares("--thread 102")["lost_samples"], 50.0);
}

#[test]
fn waits_are_not_lost_in_silence() {
    let fixture = Fixture::default();
    let text = "app 7/7 [000] 1.0: 5 wall-clock:\n\t1 run (/app)\n\napp 7/7 2.0: 9 wall-clock:\n\t2 wait (/app)\n";
    fixture.0.write("script", text);
    for state in ["blocked", "running"] {
        fixture.prof(&format!("fold script --state {state}")).exits(1).says("text does not tell running from waiting");
    }
    let mut wall = crate::fixture::wall_clock();
    wall.samples[1..].iter_mut().for_each(|wait| wait.cpu = None);
    fixture.save("wall.data", &wall);
    for selection in ["script", "wall.data", "wall.data --state blocked,running"] {
        fixture.prof(&format!("fold {selection} --cpu 0")).exits(1).says("--cpu cannot choose waits");
    }
    assert_eq!(fixture.stdout("fold wall.data --cpu 0 --state running"), "app;main;spin 1000000000\n");
    fixture.0.write("folded", "main;work 7\n");
    fixture.prof("fold folded wall.data").exits(1).says("7 samples have no period");
}

#[test]
fn a_thread_sleeps_throughout_only_if_it_did_nothing_else_in_that_time() {
    let fixture = Fixture::default();
    let blocked_and_asleep = |flags: &str| {
        let report = fixture.json(&format!("report wall.data --by state {flags}"));
        ["blocked", "asleep"].map(|key| report[key].as_f64().unwrap() / 1e9)
    };
    for flags in ["--state blocked", "--focus nap", "--ignore spin --merge-threads"] {
        assert_eq!(blocked_and_asleep(flags), [2.5, 0.0], "{flags}");
    }
    assert_eq!(blocked_and_asleep("--since 2s --until 3s --state blocked"), [0.0, 1.0]);
}
