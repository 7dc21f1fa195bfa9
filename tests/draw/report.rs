use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::fixture::Fixture;

#[test]
fn tables_match_their_golden_files() {
    let fixture = Fixture::default();
    let views =
        ["-n 5", "--by module", "--by thread", "--by line --sort total", "--function pars", "--tree", "wall.data"];
    let reports = views.map(|view| {
        let report = fixture.stdout(&format!("report {view}"));
        let (tables, verdict) = report.rsplit_once("\n\n").unwrap();
        assert!(verdict.contains("of stacks whole") && verdict.contains("--call-graph") != (view == "wall.data"));
        format!("$ prof report {view}\n{tables}\n")
    });
    insta::assert_snapshot!("views", reports.join("\n"));
}

#[test]
fn recursion_counts_once_towards_a_total() {
    let fixture = Fixture::default();
    fixture.0.write("in", "main;f;f;f 3\nmain;f;g;f;g 2\nmain;g 5\n");
    let report = fixture.json("report in --function f");
    assert_eq!((&report["function"]["self"], &report["function"]["total"]), (&json!(3.0), &json!(5.0)));
    let edge = |name, weight: f64| json!({ "name": name, "weight": weight });
    assert_eq!(report["callers"], json!([edge("main", 5.0), edge("f", 3.0), edge("g", 2.0)]));
    assert_eq!(report["callees"], json!([edge("f", 3.0), edge("g", 2.0)]));
    let branch =
        |depth, name, own: f64, total: f64| json!({ "depth": depth, "name": name, "self": own, "total": total });
    let leaves_first = fixture.json("report in --tree --reverse --min-percent 40");
    assert_eq!(leaves_first["tree"], json!([branch(0, "g", 7.0, 7.0), branch(1, "main", 0.0, 5.0)]));
}

#[test]
fn json_has_every_row_and_the_unit() {
    let fixture = Fixture::default();
    let report = fixture.json("report --weight period");
    assert_eq!((&report["unit"], &report["total"], &report["samples"]), (&json!("ns"), &json!(2e10), &json!(20.0)));
    assert_eq!(report["rows"][0], json!({ "name": "memcpy", "module": "libc.so.6", "self": 6e9, "total": 6e9 }));
    assert_eq!(report["rows"].as_array().unwrap().len(), 12);
    assert_eq!(fixture.json("report --by process")["rows"][0]["id"], 100);
    let pools = fixture.json("report --by thread --merge-threads");
    assert_eq!((&pools["rows"][1]["name"], &pools["rows"][1]["self"]), (&json!("worker *"), &json!(9.0)));
}

#[test]
fn tables_fit_the_terminal_and_are_coloured_only_on_one() {
    let fixture = Fixture::default();
    fixture.0.write("in", format!("main;start_{}_end 1\nmain;\x1b[2J 1\n", "解析".repeat(60)));
    for (columns, args) in [(40, "report in"), (80, "report in"), (50, "report in --tree"), (60, "diff in in")] {
        let table = fixture.0.sh(&format!("COLUMNS={columns} $PROF {args}")).ok().stdout;
        assert!(table.lines().all(|line| line.width() <= columns) && !table.contains('\x1b'), "{table}");
        assert!(table.contains("start_") && table.contains("_end"), "{table}");
    }
    assert!(fixture.0.sh("env -u NO_COLOR CLICOLOR_FORCE=1 $PROF report").stdout.contains("\x1b[1m"));
    assert!(!fixture.0.sh("NO_COLOR=1 CLICOLOR_FORCE=1 $PROF report").stdout.contains('\x1b'));
}

#[test]
fn what_the_input_lacks_is_named() {
    let fixture = Fixture::default();
    fixture.0.write("in", "a;b 1\n");
    fixture.prof("report --function write_").exits(1).says("no sampled function");
    fixture.prof("report --function rit").exits(1).says("2 functions").says("sys_write");
    fixture.prof("report in --by module").exits(1).says("names no module");
    fixture.prof("report in --by line").ok().says("no source lines");
}
