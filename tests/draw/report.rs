use prof_model::{Language, ModuleKind, Role, Symbol};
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

#[test]
fn frames_without_a_name_have_none_after_an_export_either() {
    let fixture = Fixture::default();
    let unnamed =
        |input: &str| fixture.json(&format!("report {input}"))["verdict"]["shares"]["unnamed_leaves"].as_f64().unwrap();
    assert_eq!(unnamed("prof.data"), 15.0);
    for export in ["export -o out --format pprof", "export -o out --format otlp", "fold > out", "script > out"] {
        fixture.prof(export).ok();
        assert_eq!(unnamed("out"), 15.0, "{export}");
    }
    let names = ["[gzip]", "[gzip+0x12f0]", "[[vdso]]", "[ext4]_[k]", "0x7f12", "[unknown Python function]"];
    for name in names {
        fixture.0.write("text", format!("main;{name} 1\n"));
        assert!(fixture.stdout("report text").contains("50.0% of frames named"), "{name}");
    }
    for name in ["[gap]", "[run queue]", "[hidden]", "[main tid=7]", "operator[]"] {
        fixture.0.write("text", format!("main;{name};work 1\n"));
        assert!(fixture.stdout("report text").contains("100% of frames named"), "{name}");
    }
    let speedscope = r#"{"$schema": "https://www.speedscope.app/file-format-schema.json",
        "shared": {"frames": [{"name": "main"}, {"name": "[gzip]"}]},
        "profiles": [{"type": "sampled", "name": "app", "unit": "none", "samples": [[0, 1]], "weights": [1]}]}"#;
    fixture.0.write("app.json", speedscope);
    assert_eq!(unnamed("app.json"), 100.0);
}

#[test]
fn nobody_is_told_to_rebuild_a_runtime_for_its_lines() {
    let fixture = Fixture::default();
    let warning = |path: &str, role: Option<Role>| {
        let mut profile = crate::fixture::server();
        let scripts = profile.add_interpreted_module(Language::JavaScript);
        let (script, name) = (profile.add_frame(Some(scripts), None), profile.intern("handle (app.js)"));
        let file = Some(profile.intern("/srv/app.js"));
        profile.name_frame(script, &[Symbol { file, line: Some(3), ..Symbol::named(name) }]);
        let binary = profile.add_module(path, &[], ModuleKind::User);
        profile.set_role(binary, role);
        let (leaf, caller) = (profile.add_named_frame(Some(binary), "work"), profile.stack(None, script));
        let stack = Some(profile.stack(Some(caller), leaf));
        profile.samples.iter_mut().for_each(|sample| sample.stack = stack);
        fixture.save("node.data", &profile);
        fixture.prof("report node.data --lines").ok().stderr
    };
    assert_eq!(warning("/opt/node/lib/libnode.so.137", Some(Role::Interpreter(Language::JavaScript))), "");
    assert_eq!(warning("/opt/node/lib/libcrypto.so.3", None), "");
    assert!(warning("/srv/addon.node", None).contains("/srv/addon.node"));
}

#[test]
fn annotate_says_why_a_java_method_has_no_lines() {
    let (fixture, mut profile) = (Fixture::default(), crate::fixture::server());
    profile.runs[0].max_stack = Some(127);
    let java = profile.add_interpreted_module(Language::Java);
    let method = profile.add_named_frame(Some(java), "shop.Fn.score");
    let stack = Some(profile.stack(None, method));
    profile.samples.iter_mut().for_each(|sample| sample.stack = stack);
    fixture.save("java.data", &profile);
    fixture
        .prof("annotate shop.Fn.score java.data")
        .exits(1)
        .says("no sample of shop.Fn.score has a line")
        .says("-XX:+DebugNonSafepoints");
}
