use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use crate::profiles::{FOLDED, SCRIPT, START, folder, recording_of, wall_clock_recording};
use crate::support::pprof::Pprof;
use crate::support::{Folder, have, may_sample, skip};

#[test]
fn script_prints_what_perf_does() {
    let folder = folder();
    folder.prof(&["merge", "app.perf", "-o", "prof.data"]).ok();
    assert_eq!(folder.prof(&["script"]).ok().stdout, SCRIPT.split_once('\n').unwrap().1);
    assert!(
        folder
            .prof(&["script", "--ns", "--thread", "71"])
            .ok()
            .stdout
            .starts_with("io 1    70/71    [001]    10.010000000:")
    );
    folder.write("app.folded", FOLDED);
    folder.prof(&["script", "app.folded"]).exits(1).says("use `prof fold`");
}

#[test]
fn script_keeps_the_length_of_a_wait() {
    let folder = folder();
    folder.write("prof.data", wall_clock_recording());
    assert_eq!(folder.sh("$PROF script | $PROF fold").ok().stdout, folder.prof(&["fold"]).ok().stdout);
}

#[test]
fn merge_keeps_each_samples_host() {
    let folder = folder();
    folder.write("other.data", recording_of("elsewhere", 0));
    folder.prof(&["merge", "app.perf", "other.data", "-o", "other.data"]).ok();
    assert_eq!(folder.prof(&["fold", "other.data", "--host", "web-1"]).ok().stdout, FOLDED);
    assert_eq!(folder.prof(&["fold", "other.data", "--host", "web-2"]).ok().stdout, "app;main;elsewhere 1\n");
    assert_eq!(folder.path("other.data").metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

fn export_pprof(folder: &Folder, input: &str) -> Pprof {
    folder.prof(&["export", input, "-o", "out.pb.gz"]).ok();
    Pprof::decode(&std::fs::read(folder.path("out.pb.gz")).unwrap())
}

#[test]
fn pprof_has_counts_periods_and_labels() {
    let folder = folder();
    let pprof = export_pprof(&folder, "app.perf");
    assert_eq!(pprof.sample_types, ["samples:count", "cpu:nanoseconds"]);
    let sample = &pprof.samples[1];
    assert_eq!((&*sample.stack, &sample.values[..]), ("work;[libz.so.1]", &[2, 20_000_000][..]));
    assert_eq!(sample.labels.values().collect::<Vec<_>>(), ["web-1", "70", "app", "io 1", "71"]);

    folder.write("wall.data", wall_clock_recording());
    let wall = export_pprof(&folder, "wall.data");
    assert_eq!(
        (&*wall.period_type, wall.time, &*wall.samples[1].labels["state"]),
        ("wall:nanoseconds", START, "blocked")
    );

    folder.write("app.folded", "main;read_[k] 3\n");
    let folded = export_pprof(&folder, "app.folded");
    assert_eq!((&*folded.samples[0].stack, &folded.samples[0].values[..]), ("main;read", &[3][..]));
}

#[test]
fn go_tool_pprof_agrees_on_the_totals() {
    if !have(&["go"]) {
        return;
    }
    let folder = folder();
    folder.prof(&["export", "app.perf", "-o", "app.pb.gz"]).ok();
    let top = |flags| {
        let report = folder.sh(&format!("GOTOOLCHAIN=local go tool pprof -top {flags} app.pb.gz")).ok().stdout;
        let rows = report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let rows = rows.filter(|row| row.len() > 5 && row[1].ends_with('%') && row[0] != "flat");
        let mut rows: Vec<String> = rows.map(|row| format!("{} {} {}", row[5..].join(" "), row[0], row[3])).collect();
        rows.sort();
        (rows, report)
    };
    let (rows, report) = top("");
    assert_eq!(rows, ["[libz.so.1] 2 2", "copy_user 1 1", "main 0 1", "next (inline) 0 1", "parse 0 1", "work 0 2"]);
    assert!(report.contains("100% of 3 total"), "{report}");
    assert!(top("-sample_index=cpu").1.contains("100% of 30ms total"));
}

/// Each thread's name, unit and weighted stacks.
fn export_firefox(folder: &Folder, input: &str) -> BTreeMap<String, i64> {
    let json = folder.sh(&format!("$PROF export {input} -o out.json.gz && gzip -dc out.json.gz")).ok().stdout;
    let profile: Value = serde_json::from_str(&json).unwrap();
    let mut stacks = BTreeMap::new();
    for thread in profile["threads"].as_array().unwrap() {
        let cell = |table: &str, column: &str, row: u64| thread[table][column][row as usize].as_u64();
        for sample in 0..thread["samples"]["length"].as_u64().unwrap() {
            let rows =
                std::iter::successors(cell("samples", "stack", sample), |&row| cell("stackTable", "prefix", row));
            let names = rows
                .map(|row| cell("funcTable", "name", cell("frameTable", "func", cell("stackTable", "frame", row)?)?));
            let names = names.map(|name| &thread["stringArray"][name.unwrap() as usize]);
            let names = names.chain([&thread["name"], &thread["samples"]["weightType"]]);
            let mut names: Vec<&str> = names.map(|name| name.as_str().unwrap()).collect();
            names.reverse();
            *stacks.entry(names.join(";")).or_default() += cell("samples", "weight", sample).unwrap() as i64;
        }
    }
    stacks
}

#[test]
fn firefox_has_each_threads_stacks_in_samples_or_milliseconds() {
    let folder = folder();
    folder.write("wall.data", wall_clock_recording());
    folder.write("app.folded", "main;a 5\nmain 2\n");
    for (input, expected) in [
        ("app.perf", [("samples;app;main;parse;next;copy_user", 1), ("samples;io 1;work;[libz.so.1]", 2)]),
        ("wall.data", [("tracing-ms;app;main;sleep", 30), ("tracing-ms;app;main;spin", 10)]),
        ("app.folded", [("samples;all;main", 2), ("samples;all;main;a", 5)]),
    ] {
        assert_eq!(export_firefox(&folder, input), expected.map(|(stack, weight)| (stack.to_owned(), weight)).into());
    }
}

#[test]
fn the_format_comes_from_the_name_or_the_flag() {
    let folder = folder();
    folder.prof(&["export", "app.perf", "-o", "out.gz"]).exits(2).says("--format");
    folder.prof(&["export", "app.perf", "-o", "out.json"]).ok();
    assert_eq!(folder.sh("$PROF export app.perf --format firefox -o - | gzip -d").ok().stdout, folder.read("out.json"));
    folder.write("half.folded", "main 1.5\n");
    folder.prof(&["export", "half.folded", "-o", "out.pb"]).ok().says("rounded");
}

#[test]
fn gos_compiler_inlines_the_call_that_an_export_shows_to_be_hot() {
    let folder = folder();
    if !may_sample() || !have(&["go"]) {
        return;
    } else if !folder.sh("go help build").ok().stdout.contains("-pgo") {
        return skip("this Go is older than 1.20, and has no -pgo");
    }
    let record = "$PROF record -q --no-flame -F 999 -- ./hot && $PROF export -o hot.pb.gz";
    folder.sh(&format!("cp $WORKLOADS/formats/hot.go . && go build hot.go && {record}")).ok();
    // `-pgo` hands the profile to the compiler as this does, but would build the standard library again.
    let inlines = |flags: &str, mark: &str| {
        let line = folder.read("hot.go").lines().position(|line| line.ends_with(mark)).unwrap() + 1;
        let said = folder.sh(&format!("go build -gcflags='-m {flags}' hot.go")).ok().stderr;
        said.lines().any(|said| said.contains(&format!("hot.go:{line}:")) && said.ends_with("inlining call to mix"))
    };
    let guided = format!("-pgoprofile={}", folder.path("hot.pb.gz").display());
    assert_eq!([inlines("", "hot"), inlines(&guided, "hot"), inlines(&guided, "cold")], [false, true, false]);

    // Without DWARF, Go's own table has the lines and what is inlined.
    for flags in ["-w", "-s -w"] {
        folder.sh(&format!("go build -ldflags='{flags}' hot.go && {record}")).ok();
        assert!(inlines(&guided, "hot"), "{flags}");
    }
}
