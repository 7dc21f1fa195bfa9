//! A folder of so many intervals that they are decoded side by side, and summed as they are read.

use prof_model::{Sample, State};

use crate::profiles::{SECOND, START, profile, recording};
use crate::support::Folder;

#[test]
fn sums_of_a_long_recording_are_exact_in_any_window() {
    let folder = Folder::default();
    std::fs::create_dir(folder.path("day")).unwrap();
    // Each second has 8,000 samples, of which every fourth is in `rare`, on CPU 1.
    for second in 0..70 {
        let mut interval = profile("cpu-clock", &[("rare", second, State::Running), ("usual", second, State::Running)]);
        let [rare, usual] = interval.samples[..] else { panic!() };
        let at = |tick: u64| {
            let (time, is_rare) = (Some(START + second * SECOND + tick * SECOND / 8000), tick.is_multiple_of(4));
            Sample { time, cpu: Some(is_rare.into()), ..if is_rare { rare } else { usual } }
        };
        interval.samples = (0..8000).map(at).collect();
        let name = jiff::Timestamp::from_second((START / SECOND + second) as i64).unwrap();
        folder.write(&name.strftime("day/prof-%Y%m%dT%H%M%S.000Z.data").to_string(), recording(&interval));
    }
    assert_eq!(folder.prof(&["fold", "day"]).ok().stdout, "app;main;rare 140000\napp;main;usual 420000\n");
    let part = folder.prof(&["fold", "day", "--since", "1.5", "--until", "68.25", "--cpu", "1"]).ok();
    assert_eq!(part.stdout, "app;main;rare 133500\n");
    let report = folder.sh("$PROF report day --by time --interval 20s --json").ok().stdout;
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let totals: Vec<_> = report["rows"].as_array().unwrap().iter().map(|row| row["total"].as_f64().unwrap()).collect();
    assert_eq!(totals, [160_000.0, 160_000.0, 160_000.0, 80_000.0]);
}
