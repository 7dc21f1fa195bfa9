use serde_json::json;

use crate::fixture::Fixture;
use crate::flame::{boxes, markup, named};
use crate::support::{Folder, have, may_sample};

/// `parse` goes from 20% to 30% of a profile twice as long, `legacy` goes, `cache` comes, and `log` wobbles.
fn changed() -> Fixture {
    let fixture = Fixture::default();
    fixture.0.write("a", "main;parse;scan 200\nmain;legacy 150\nmain;log 50\nmain;serve 600\n");
    fixture.0.write("b", "main;parse;scan 600\nmain;cache 90\nmain;log 110\nmain;serve 1200\n");
    fixture
}

#[test]
fn the_table_and_the_graph_match_their_golden_files() {
    let fixture = changed();
    insta::assert_snapshot!("table", fixture.stdout("diff a b"));
    insta::assert_snapshot!("graph", markup(&fixture.stdout("diff a b -o -")));
}

#[test]
fn growth_is_red_noise_is_grey_and_removed_code_has_a_width() {
    let fixture = changed();
    let hues = |flags: &str| {
        let boxes = boxes(&fixture.stdout(&format!("diff a b -o - {flags}")));
        assert!(named(&boxes, "legacy").width > 80.0);
        ["parse", "scan", "legacy", "log"]
            .map(|name| named(&boxes, name).fill)
            .map(|[red, _, blue]| red.cmp(&blue) as i8)
    };
    assert_eq!(hues(""), [1, 1, -1, 0]);
    assert_eq!(hues("--negate"), [-1, -1, 1, 0]);
    assert_eq!(hues("--sort self"), [0, 1, -1, 0]);
    assert_eq!(hues("--sort self --reverse"), [0, 1, -1, 0]);
}

#[test]
fn flame_draws_two_columns_as_a_comparison() {
    let fixture = changed();
    let columns = "main;parse;scan 200 600\nmain;legacy 150 0\nmain;cache 0 90\nmain;log 50 110\nmain;serve 600 1200\n";
    fixture.0.write("both", columns);
    assert_eq!(fixture.stdout("flame both"), fixture.stdout("diff a b -o -"));
    fixture.prof("flame both --flamechart").exits(1).says("two columns");
    fixture.prof("diff a b -o diff.html").ok();
    assert!(fixture.0.read("diff.html").contains("<script"));
}

#[test]
fn fail_above_needs_growth_past_the_limit_and_past_noise() {
    let fixture = changed();
    fixture.prof("diff a b --fail-above 5").exits(3).says("parse grew from 20.0% to 30.0%");
    fixture.prof("diff a b --fail-above 5 -o out.svg").exits(3);
    fixture.prof("diff a b --fail-above 10").ok();
    fixture.prof("diff a b --fail-above 5 --ignore 'parse|legacy|cache'").ok();
    fixture.0.write("many", "main;parse 200000\nmain;serve 800000\n");
    fixture.0.write("many-more", "main;parse 200300\nmain;serve 799700\n");
    fixture.prof("diff many many-more --fail-above 0").ok();
    fixture.0.write("few", "main;parse 4\nmain;serve 16\n");
    fixture.0.write("few-more", "main;parse 6\nmain;serve 14\n");
    assert!(fixture.stdout("diff few few-more --fail-above 0").contains("No function changed beyond sampling noise"));
}

#[test]
fn weights_that_are_not_sample_counts_get_no_claim_about_noise() {
    let fixture = changed();
    fixture.0.write("fractions", "main;parse 0.5\nmain;serve 1\n");
    fixture.0.write("periods", "main;parse 20202020\nmain;serve 10101010\n");
    for args in ["a fractions", "a periods", "a b --countname bytes", "wall.data wall.data --weight samples"] {
        let diff = fixture.json(&format!("diff {args}"));
        assert_eq!((&diff["noise_judged"], &diff["rows"][0]["total"]["beyond_noise"]), (&json!(false), &json!(null)));
    }
    fixture.prof("diff a fractions --fail-above 5").exits(3).says("cannot allow for noise");
}

#[test]
fn live_recordings_raise_the_alarm_only_when_the_program_changed() {
    if !have(&["cc"]) || !may_sample() {
        return;
    }
    let folder = Folder::default();
    folder.write("split.c", include_str!("split.c"));
    folder.sh("cc -O1 -fno-omit-frame-pointer split.c -o split").ok();
    for (name, percent) in [("first", "20"), ("second", "20"), ("slower", "30")] {
        folder.prof(&["record", "-F", "2999", "--no-flame", "-o", name, "--", "./split", percent]).ok();
    }
    folder.prof(&["diff", "first", "second", "--fail-above", "3"]).ok();
    folder.prof(&["diff", "first", "slower", "--fail-above", "3"]).exits(3).says("parse grew from");
}

#[test]
fn names_that_differ_from_run_to_run_raise_no_alarm() {
    let fixture = Fixture::default();
    for (file, number) in [("a", 17), ("b", 4711)] {
        let lambda = format!("Main$$Lambda${number}/0x00007f{number}a08.run");
        fixture.0.write(file, format!("java;{lambda} 500\njava;[perf-{number}.map] 500\n"));
    }
    let table = fixture.stdout("diff a b --fail-above 0");
    assert!(table.contains("[perf.map]") && table.contains("Main$$Lambda.run"), "{table}");
}

#[test]
fn a_recording_equals_its_own_folded_text() {
    let fixture = Fixture::default();
    for flags in ["", "--tid --all"] {
        fixture.0.write("folded", fixture.stdout(&format!("fold prof.data {flags}")));
        for inputs in ["prof.data folded", "folded prof.data"] {
            let diff = fixture.json(&format!("diff {inputs}"));
            let rows = diff["rows"].as_array().unwrap();
            assert!(rows.len() > 5 && rows.iter().all(|row| row["total"]["points"] == 0.0), "{diff:#}");
        }
    }
    fixture.0.write("threadless", "main;parse 5\n");
    let diff = fixture.json("diff prof.data threadless");
    assert!(diff["rows"].as_array().unwrap().iter().any(|row| row["name"] == "main" && row["total"]["after"] == 100.0));
}
