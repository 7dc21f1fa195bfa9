//! Inputs whose weight could be dropped, doubled or moved without a word.

use std::collections::BTreeMap;

use prost::Message;
use serde_json::Value;

use crate::profiles::{SCRIPT, folder, recording_of, wall_clock_recording};

#[test]
fn a_sum_is_kept_out_of_the_folder_that_it_sums() {
    let folder = folder();
    std::fs::create_dir(folder.path("hour")).unwrap();
    let mut profile = prof_model::file::read(&recording_of("work", 0)).unwrap().profile;
    profile.runs[0].target = "all CPUs".to_owned();
    folder.write("hour/1.data", crate::profiles::recording(&profile));
    folder.prof(&["merge", "hour", "-o", "./hour/all.data"]).exits(2).says("count each sample twice");
    folder.prof(&["merge", "hour/1.data", "-o", "hour/all.data"]).ok();
    folder.prof(&["fold", "hour"]).exits(1).says("would count twice");
}

#[test]
fn no_sample_counts_twice_but_parts_of_one_recording_add_up() {
    let folder = folder();
    let samples = [("early", 0, prof_model::State::Running), ("late", 5, prof_model::State::Running)];
    folder.write("whole", crate::profiles::recording(&crate::profiles::profile("cpu-clock", &samples)));
    folder.sh("$PROF merge whole --focus early -o early && $PROF merge whole --since 2s -o late").ok();
    for inputs in ["whole whole", "early whole", "whole late"] {
        folder.sh(&format!("$PROF fold {inputs}")).exits(1).says("would count twice");
    }
    assert_eq!(folder.sh("$PROF fold early late").ok().stdout, folder.sh("$PROF fold whole").ok().stdout);
}

#[test]
fn a_useless_file_at_either_end_of_a_folder_moves_no_time() {
    let folder = folder();
    std::fs::create_dir(folder.path("hour")).unwrap();
    for second in 0..9 {
        let path = format!("hour/prof-20250615T1506{}.000Z.data", 40 + second);
        folder.write(&path, recording_of(&format!("f{second}"), second));
        folder.sh(&format!("touch -d @{} {path}", 1_750_000_001 + second)).ok();
    }
    for content in [&b""[..], b"PROFDATA\x01\0\0\0", b"PROFDATA\x01\0\0\0\xffchk", b"\0\0\0\0"] {
        folder.write("hour/prof-20200101T000000.000Z.data", content);
        folder.write("hour/prof-20990101T000000.000Z.data", content);
        for (time, expected) in
            [("--since 4s --until 5s", "f4"), ("--since -5s --until -4s", "f4"), ("--until 15:06:41", "f0")]
        {
            let folded = folder.sh(&format!("TZ=UTC $PROF fold hour {time}")).ok().stdout;
            assert_eq!(folded, format!("app;main;{expected} 1\n"), "{time} beside {content:?}");
        }
    }
}

#[test]
fn counts_that_would_weigh_nothing_beside_times_are_refused() {
    let folder = folder();
    folder.write("wall.data", wall_clock_recording());
    folder.write("extra.folded", "main;from_text 1000\n");
    folder.prof(&["fold", "wall.data", "extra.folded"]).exits(1).says("1,000 samples have no period");
    folder.write("bare.perf", "app 7 1.0: wall-clock:\n\t10 main (/srv/app)\n");
    assert_eq!(folder.prof(&["fold", "bare.perf"]).ok().stdout, "app;main 1\n");
}

#[test]
fn a_name_that_the_kernel_cut_inside_a_character_is_found() {
    let (folder, name) = (folder(), "обработчик");
    folder.write("cut.perf", [&name.as_bytes()[..15], b" 7/7 1.0: cycles:\n\t10 main (/srv/app)\n"].concat());
    for flag in ["--thread", "--process"] {
        assert_eq!(folder.prof(&["fold", "cut.perf", flag, name]).ok().stdout, "обработ\u{fffd};main 1\n");
    }
    folder.prof(&["fold", "cut.perf", "--thread", "обработ"]).exits(1);
}

#[test]
fn two_columns_take_memory_by_their_distinct_stacks() {
    let lines = "yes \"$(seq -s ';' -f 'f%g' 30) 1 2\" | head -n 200000";
    let outcome = folder().sh(&format!("{lines} | (ulimit -d 50000; $PROF report --json -)")).ok();
    assert_eq!(serde_json::from_str::<Value>(&outcome.stdout).unwrap()["total"], 400_000.0);
}

#[test]
fn firefox_takes_a_count_past_32_bits_as_several_samples() {
    let folder = folder();
    folder.write("large.folded", "main;a 7000000000\nmain;b 1000000000\n");
    folder.prof(&["export", "large.folded", "-o", "out.json"]).ok();
    let json: Value = serde_json::from_str(&folder.read("out.json")).unwrap();
    let column =
        |name: &str| json["threads"][0]["samples"][name].as_array().unwrap().iter().map(|n| n.as_u64().unwrap());
    let mut sums: BTreeMap<u64, u64> = BTreeMap::new();
    column("stack").zip(column("weight")).for_each(|(stack, weight)| *sums.entry(stack).or_default() += weight);
    assert_eq!(Vec::from_iter(sums.into_values()), [7_000_000_000, 1_000_000_000]);
    folder.write("huge.folded", "main 1e19\n");
    folder.prof(&["export", "huge.folded", "-o", "out.json"]).exits(1).says("too large for Firefox");
}

#[test]
fn the_first_mapping_of_a_pprof_is_the_program() {
    #[derive(Message)]
    struct Mapping {
        #[prost(uint64, tag = "5")]
        file: u64,
    }
    #[derive(Message)]
    struct Profile {
        #[prost(message, repeated, tag = "3")]
        mappings: Vec<Mapping>,
        #[prost(string, repeated, tag = "6")]
        strings: Vec<String>,
    }
    let folder = folder();
    assert!(SCRIPT.find("kallsyms") < SCRIPT.find("/srv/app"));
    folder.prof(&["export", "app.perf", "-o", "out.pb"]).ok();
    let pprof = Profile::decode(std::fs::read(folder.path("out.pb")).unwrap().as_slice()).unwrap();
    assert_eq!(pprof.strings[pprof.mappings[0].file as usize], "/srv/app");
}
