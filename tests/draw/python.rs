//! Python's frames when reading, and the flags that narrow a graph to some functions or modules.

use serde_json::json;

use crate::fixture::Fixture;

/// As `prof script` prints them.
fn fixture() -> Fixture {
    let sample = |leaves: &str| {
        format!("app 7/7 1.0: 5 cpu-clock:\n{leaves}\t0 <module> (app.py) (Python)\n\t20 main (/bin/app)\n\n")
    };
    let parse = "\t0 Handler.parse (service.py) (Python)\n";
    let samples = [sample(parse), sample(&format!("\t10 memcpy (/lib/libc.so.6)\n{parse}")).repeat(2), sample("")];
    let fixture = Fixture::default();
    fixture.0.write("app.perf", samples.concat());
    fixture.prof("merge app.perf -o app.data").ok();
    fixture.0.write("app.folded", fixture.stdout("fold app.data"));
    fixture
}

#[test]
fn the_innermost_python_function_owns_the_native_code_that_it_calls() {
    let fixture = fixture();
    for input in ["app.data", "app.folded"] {
        let expected = json!([
            { "name": "Handler.parse (service.py)", "module": null, "self": 3.0, "total": 3.0 },
            { "name": "<module> (app.py)", "module": null, "self": 1.0, "total": 4.0 },
        ]);
        let report = fixture.json(&format!("report {input}"));
        assert_eq!((&report["python"], &report["rows"][0]["name"]), (&expected, &json!("memcpy")));
        assert!(fixture.stdout(&format!("report {input}")).contains("Python function"));
    }
    assert!(fixture.json("report prof.data").get("python").is_none());
}

#[test]
fn python_keeps_its_name_and_its_own_colour_through_folded_text() {
    let fixture = fixture();
    for input in ["app.data", "app.folded"] {
        let svg = fixture.stdout(&format!("flame {input} --colors kind"));
        let svg = roxmltree::Document::parse(&svg).unwrap();
        let is_bluish = |name: &str| {
            let title =
                svg.descendants().find(|node| node.has_tag_name("title") && node.text().unwrap().starts_with(name));
            let fill = title.unwrap().parent().unwrap().descendants().find_map(|node| node.attribute("fill")).unwrap();
            fill[5..7] > fill[1..3]
        };
        assert_eq!(["Handler.parse (service.py) (3 samples", "memcpy"].map(is_bluish), [true, false]);
        assert!(svg.descendants().any(|node| node.text() == Some("Python")));
    }
    assert!(!fixture.stdout("flame prof.data --colors kind").contains("Python"));
}

#[test]
fn only_is_the_inverse_of_hide() {
    let fixture = fixture();
    let python = "app;<module> (app.py) 1\napp;<module> (app.py);Handler.parse (service.py) 3\n";
    assert_eq!(fixture.stdout(r"fold app.data --only '\.py\)$'"), python);
    assert_eq!(fixture.stdout("fold app.folded --only memcpy"), "[hidden] 2\nmemcpy 2\n");
}

#[test]
fn a_module_is_that_of_the_leaf_or_the_file_of_the_innermost_python_function() {
    let fixture = fixture();
    let total = |input, module| fixture.json(&format!("report {input} --module {module}"))["total"].as_f64().unwrap();
    let modules = ["libc", "/lib/libc.so.6", "service.py", "app.py,libc.so.6"];
    assert_eq!(modules.map(|module| total("app.data", module)), [2.0, 2.0, 3.0, 3.0]);
    assert_eq!([total("app.folded", "service"), total("prof.data", "kernel")], [3.0, 3.0]);
    fixture.prof("fold prof.data --module libz").exits(1).says("there are samples of libc.so.6, server");
}

#[test]
fn a_function_with_lines_is_one_function() {
    let report = Fixture::default().json("report --function parse --lines");
    let lines = report["lines"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| (row["name"].as_str().unwrap(), row["total"].as_f64().unwrap()));
    assert_eq!(Vec::from_iter(lines), [("parse server.c:22", 2.0), ("parse server.c:20", 4.0)]);
    assert_eq!((&report["function"]["total"], &report["callers"][0]["name"]), (&json!(6.0), &json!("main")));
    let line = Fixture::default().json("report --function 'parse server.c:22' --lines");
    assert_eq!(line["function"]["total"], 2.0);
}
