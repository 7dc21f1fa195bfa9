//! Other profilers' files.

use std::io::Write;

use serde_json::{Value, json};

use crate::profiles::{FOLDED, folder, wall_clock_recording};
use crate::support::pprof::Pprof;
use crate::support::{Folder, have};

/// `py-spy record -f speedscope`, of version 0.4.
const PY_SPY: &str = include_str!("../fixtures/py-spy.json");
/// bpftrace 0.17, with `@[comm, ustack, kstack] = count(); @all[ustack(perf)] = count(); @n = count()`.
const BPFTRACE: &str = include_str!("../fixtures/bpftrace.txt");

fn report(folder: &Folder, arguments: &str) -> Value {
    serde_json::from_str(&folder.sh(&format!("$PROF report --json {arguments}")).ok().stdout).unwrap()
}

fn figure(report: &Value, function: &str, key: &str) -> f64 {
    report["rows"].as_array().unwrap().iter().find(|row| row["name"] == function).unwrap()[key].as_f64().unwrap()
}

#[test]
fn gos_profiles_have_the_totals_that_go_gives() {
    if !have(&["go"]) {
        return;
    }
    let folder = Folder::default();
    folder.sh("go build -o busy $WORKLOADS/formats/busy.go && ./busy").ok();
    for (file, kind, unit, flags, function) in [
        ("cpu", "cpu", "ns", "--weight period", "main.spin"),
        ("heap", "inuse_space", "B", "", "main.grow"),
        ("heap", "alloc_objects", "", "--event-filter alloc_objects", "main.grow"),
    ] {
        let top =
            folder.sh(&format!("go tool pprof -top -sample_index={kind} -unit='{unit}' {file}.pb.gz")).ok().stdout;
        let number = |word: &str| word.trim_end_matches(unit).parse::<f64>().unwrap();
        let total = top.split_once(" total\n").unwrap().0.rsplit(' ').next().unwrap();
        let row: Vec<&str> = top.lines().find(|line| line.ends_with(function)).unwrap().split_whitespace().collect();
        let ours = report(&folder, &format!("{file}.pb.gz {flags}"));
        let ours = [ours["total"].as_f64().unwrap(), figure(&ours, function, "self"), figure(&ours, function, "total")];
        assert_eq!(ours, [total, row[0], row[3]].map(number), "{top}");
    }
    folder.prof(&["export", "cpu.pb.gz", "--focus", "main.spin", "-o", "again.pb.gz"]).ok();
    assert_eq!(Pprof::decode(&std::fs::read(folder.path("again.pb.gz")).unwrap()).samples[0].labels["tenant"], "acme");
    folder.sh("zcat heap.pb.gz | head -c 500 | $PROF fold").exits(1).says("pprof profile that is damaged");
}

#[test]
fn a_pprof_export_reads_back() {
    let folder = folder();
    folder.write("wall.data", wall_clock_recording());
    for (input, flags) in [("app.perf", "--tid --kernel"), ("wall.data", "--state blocked")] {
        folder.prof(&["export", input, "-o", "out.pb.gz"]).ok();
        let fold = |input| folder.sh(&format!("$PROF fold {flags} {input}")).ok().stdout;
        assert_eq!(fold("out.pb.gz"), fold(input));
    }
}

#[test]
fn nodes_profile_has_its_samples_and_its_time() {
    if !have(&["node"]) {
        return;
    }
    let folder = Folder::default();
    folder.write("app.js", "function spin() { let s = 0; for (let i = 0; i < 2e8; i++) s ^= i; return s; }\nspin();\n");
    folder.sh("node --cpu-prof --cpu-prof-name=app.cpuprofile app.js").ok();
    let file: Value = serde_json::from_str(&folder.read("app.cpuprofile")).unwrap();
    let nodes = file["nodes"].as_array().unwrap().iter().filter(|node| node["callFrame"]["functionName"] == "spin");
    let (ids, samples) = (Vec::from_iter(nodes.map(|node| &node["id"])), file["samples"].as_array().unwrap());
    let counted = report(&folder, "app.cpuprofile --weight samples");
    assert_eq!(counted["total"], samples.len() as f64);
    assert_eq!(figure(&counted, "spin", "self"), samples.iter().filter(|id| ids.contains(id)).count() as f64);
    let lasted = file["endTime"].as_f64().unwrap()
        - file["startTime"].as_f64().unwrap()
        - file["timeDeltas"][0].as_f64().unwrap();
    assert!((report(&folder, "app.cpuprofile")["total"].as_f64().unwrap() / 1e3 / lasted - 1.0).abs() < 0.01);
    assert!(folder.prof(&["fold", "app.cpuprofile"]).ok().stdout.contains("(anonymous) app.js:1;spin "));
    folder.sh("head -c 900 app.cpuprofile | $PROF fold").exits(1).says("JSON is damaged");
}

#[test]
fn a_cpuprofile_may_link_nodes_to_their_parents_and_lack_its_samples() {
    let frame = |name| json!({"functionName": name});
    let mut file = json!({"nodes": [
        {"id": 3, "parent": 2, "hitCount": 3, "callFrame": frame("work")},
        {"id": 1, "children": [2], "callFrame": frame("(root)")},
        {"id": 2, "parent": 1, "hitCount": 1, "callFrame": frame("main")},
    ], "startTime": 0, "endTime": 4});
    let folder = Folder::default();
    folder.write("hits.cpuprofile", file.to_string());
    assert_eq!(folder.prof(&["fold", "hits.cpuprofile"]).ok().stdout, "main 1\nmain;work 3\n");
    (file["samples"], file["timeDeltas"]) = (json!([3, 3, 3, 2]), json!([0, 1, 1, 1]));
    folder.write("app.cpuprofile", file.to_string());
    assert_eq!(folder.prof(&["fold", "app.cpuprofile"]).ok().stdout, "main 1000\nmain;work 3000\n");
}

#[test]
fn a_string_of_a_pprof_need_not_be_utf8() {
    let folder = folder();
    folder.write("in.folded", "main;w0rk 3\n");
    folder.prof(&["export", "in.folded", "-o", "out.pb"]).ok();
    let mut bytes = std::fs::read(folder.path("out.pb")).unwrap();
    let at = bytes.windows(4).position(|word| word == b"w0rk").unwrap();
    bytes[at + 1] = 0xff;
    folder.write("out.pb", bytes);
    assert_eq!(folder.prof(&["fold", "out.pb"]).ok().stdout, "main;w\u{fffd}rk 3\n");
}

#[test]
fn speedscope_has_samples_or_events() {
    let folder = Folder::default();
    folder.write("py-spy.json", PY_SPY);
    let end = serde_json::from_str::<Value>(PY_SPY).unwrap()["profiles"][0]["endValue"].as_f64().unwrap();
    assert_eq!(report(&folder, "py-spy.json")["total"], (end * 1e9).round());
    assert!(
        folder.prof(&["fold", "py-spy.json"]).ok().stdout.contains(";<module> (app.py);serve (app.py);parse (app.py)")
    );

    let events = [('O', 1, 0), ('O', 2, 1), ('C', 5, 1), ('C', 6, 0)];
    let events =
        events.map(|(kind, at, frame)| format!(r#"{{"type": "{kind}", "at": {at}, "frame": {frame}}}"#)).join(",");
    let file = format!(
        r#"{{"shared": {{"frames": [{{"name": "main"}}, {{"name": "read"}}]}},
            "profiles": [{{"type": "evented", "name": "t", "unit": "microseconds", "events": [{events}]}}]}}"#
    );
    folder.write("events.json", &file);
    assert_eq!(folder.prof(&["fold", "events.json"]).ok().stdout, "t;main 2000\nt;main;read 3000\n");
    let left_open = file.replace(r#",{"type": "C", "at": 6, "frame": 0}]"#, r#"], "endValue": 10"#);
    folder.write("events.json", left_open);
    assert_eq!(folder.prof(&["fold", "events.json"]).ok().stdout, "t;main 6000\nt;main;read 3000\n");
    folder.write("events.json", file.replace("\"at\": 5", "\"at\": 1"));
    folder.prof(&["fold", "events.json"]).exits(1).says("do not fit together");
    folder.sh("$PROF export py-spy.json -o firefox.json && $PROF fold firefox.json").exits(1).says("Firefox");
}

#[test]
fn each_of_bpftraces_maps_is_an_event() {
    let folder = Folder::default();
    folder.write("out.txt", BPFTRACE);
    let total: f64 = BPFTRACE.split_once("@n: ").unwrap().1.trim().parse().unwrap();
    assert_eq!(
        [&report(&folder, "out.txt")["total"], &report(&folder, "out.txt --event-filter @all")["total"]],
        [total; 2]
    );

    let (kernel, user) = ("\n    vfs_read+12\n    entry_SYSCALL_64+118\n", "\n    read+3\n    main+52\n");
    folder.write("out.txt", format!("@[{kernel}, {user}, app]: 30\n@[app, {user}, {kernel}]: 5\n@[sh]: 2\n@[{user}"));
    let folded = folder.prof(&["fold", "--kernel", "out.txt"]).ok().says("1 unreadable line, line 16");
    assert_eq!(folded.stdout, "app;main;read;entry_SYSCALL_64_[k];vfs_read_[k] 35\nsh 2\n");
}

#[test]
fn bccs_stacks_have_their_processes() {
    let folder = Folder::default();
    let profile = "Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n\n    vfs_read\n    \
                   entry_SYSCALL_64\n    read\n    main\n    -                app (7)\n        30\n\n";
    let stackcount =
        "  vfs_read\n  entry_SYSCALL_64\n    --\n  read+0x3\n  main+0x34\n    app [7]\n    30\n\nDetaching...\n";
    for text in [profile, stackcount] {
        folder.write("out.txt", text);
        let folded = folder.prof(&["fold", "--kernel", "--pid", "out.txt"]).ok();
        assert_eq!((&*folded.stdout, &*folded.stderr), ("app-7;main;read;entry_SYSCALL_64_[k];vfs_read_[k] 30\n", ""));
    }
}

#[test]
fn a_java_method_is_one_function_in_all_of_async_profilers_tiers() {
    let folder = Folder::default();
    folder.write("java.txt", "Db.get_[0] 1\nDb.get_[1] 2\nDb.get_[j] 3\nDb.get_[i] 4\n");
    assert_eq!(figure(&report(&folder, "java.txt"), "Db.get", "self"), 10.0);
}

#[test]
fn zstd_and_xz_are_unpacked_and_archives_refused() {
    if !have(&["xz"]) {
        return;
    }
    let folder = folder();
    folder.write("app.zst", zstd::encode_all(FOLDED.as_bytes(), 0).unwrap());
    // As `zstd --long=31` writes to a pipe, after the skippable frame with which pzstd begins.
    let mut long = zstd::Encoder::new(b"\x50\x2a\x4d\x18\x04\0\0\0size".to_vec(), 0).unwrap();
    long.window_log(31).and_then(|()| long.write_all(FOLDED.as_bytes())).unwrap();
    folder.write("long.zst", long.finish().unwrap());
    for script in ["$PROF fold app.zst", "$PROF fold long.zst", "xz < app.perf | $PROF fold"] {
        assert_eq!(folder.sh(script).ok().stdout, FOLDED);
    }
    folder.sh("xz < app.perf | head -c 100 | $PROF fold").exits(1).says("xz is damaged or cut short");
    folder.sh("tar cz app.perf | $PROF fold").exits(1).says("an archive");
}
