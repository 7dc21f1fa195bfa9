//! Perf maps and jitdumps.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::FileExt;

use prof_symbols::JitNames;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixture::{Fixture, have};

const SECOND: u64 = 1_000_000_000;

fn file_with(contents: impl AsRef<[u8]>) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(contents.as_ref()).unwrap();
    file
}

fn name(names: &JitNames, address: u64, time: u64) -> String {
    names.lookup(address, time).map(|name| name.function.to_string()).unwrap_or_default()
}

#[test]
fn perf_map_as_runtimes_write_it() {
    let mut names = JitNames::default();
    names.read_perf_map(&file_with(
        b"1000 10 JS:*run app.js:3:1\r\n\nnonsense\n0x0000000000002000 0x0000000000000020 stub\n\
          ffffffffffffffff 10 wraps\n3000 0 empty\n4000 8 caf\xff\n",
    ));
    let found = [0xfff, 0x100f, 0x1010, 0x201f, 0x3000, 0x4000, u64::MAX].map(|address| name(&names, address, 0));
    assert_eq!(found, ["", "JS:*run app.js:3:1", "", "stub", "", "caf\u{fffd}", ""]);
}

#[test]
fn perf_map_grows_and_is_written_anew() {
    let mut names = JitNames::default();
    let mut file = file_with("1000 10 first\n2000 10 sec");
    names.read_perf_map(&file);
    assert_eq!(name(&names, 0x2000, 0), "");
    file.write_all(b"ond\n").unwrap();
    names.read_perf_map(&file);
    assert_eq!(name(&names, 0x2000, 0), "second");
    file.write_all_at(b"1000 10 another\n3000 10 longer file\n", 0).unwrap();
    names.read_perf_map(&file);
    assert_eq!(name(&names, 0x1000, 0), "another");
}

#[test]
fn perf_map_is_written_anew_with_the_same_ending() {
    let others: String = (1..1000).map(|index| format!("{:x} 10 other\n", 0x1000 + 16 * index)).collect();
    for addition in ["", "9000 10 added\n"] {
        let mut names = JitNames::default();
        let file = file_with(format!("1000 10 old\n{others}"));
        names.read_perf_map(&file);
        file.write_all_at(format!("1000 10 new\n{others}{addition}").as_bytes(), 0).unwrap();
        names.read_perf_map(&file);
        assert_eq!(name(&names, 0x1000, 0), "new");
    }
}

#[test]
fn of_a_huge_perf_map_the_end_is_read() {
    let file = file_with("1000 10 early\n");
    file.write_all_at(b"\n2000 10 late\n", 1 << 40).unwrap();
    let mut names = JitNames::default();
    names.read_perf_map(&file);
    assert_eq!([name(&names, 0x1000, 0), name(&names, 0x2000, 0)], ["", "late"]);
}

fn dump_header() -> Vec<u8> {
    [0x4a69_5444_u32, 1, 40, 62, 0, 1, 0, 0, 0, 0].iter().flat_map(|word| word.to_ne_bytes()).collect()
}

fn record(kind: u32, time: u64, fields: &[u64], tail: &[u8]) -> Vec<u8> {
    let size = (24 + 8 * fields.len() + tail.len()) as u32;
    let numbers = [time, 0].into_iter().chain(fields.iter().copied()).flat_map(u64::to_ne_bytes);
    kind.to_ne_bytes().into_iter().chain(size.to_ne_bytes()).chain(numbers).chain(tail.iter().copied()).collect()
}

fn load(time: u64, address: u64, size: u64, name: &str) -> Vec<u8> {
    record(0, time, &[address, address, size, 0], &[name.as_bytes(), &vec![0; 1 + size as usize]].concat())
}

#[test]
fn jitdump_names_follow_time() {
    let dump = [
        dump_header(),
        load(10 * SECOND, 0x10_0000, 100_000, "old"),
        record(2, 0, &[1, 2], b"lines"),
        record(1, 20 * SECOND, &[0x20_0000, 0x10_0000, 0x20_0000, 100_000, 0], b""),
        load(30 * SECOND, 0x10_0000, 16, "new"),
    ]
    .concat();
    let (early, late) = dump.split_at(dump.len() - 10);
    let mut file = file_with(early);
    let mut names = JitNames::default();
    names.read_jitdump(&file);
    file.write_all(late).unwrap();
    names.read_jitdump(&file);
    assert_eq!([5, 15, 29, 35].map(|time| name(&names, 0x10_0008, time * SECOND)), ["", "old", "old", "new"]);
    assert_eq!([15, 25].map(|time| name(&names, 0x20_0008, time * SECOND)), ["", "old"]);
}

#[test]
fn jitdump_of_node() {
    if !have("node") {
        return;
    }
    let fixture = Fixture::build(
        "node --perf-prof --log-code --logfile=log --no-logfile-per-isolate --allow-natives-syntax -e '
            function square(n) { return n * n }
            %PrepareFunctionForOptimization(square); square(1); %OptimizeFunctionOnNextCall(square); square(2)'
        mv jit-*.dump dump",
    );
    let address = fixture.sh(r"grep -a '^code-creation.*square.*\*$' log | cut -d, -f5");
    let address = u64::from_str_radix(address.trim().trim_start_matches("0x"), 16).unwrap();
    let mut names = JitNames::default();
    names.read_jitdump(&File::open(fixture.path("dump")).unwrap());
    assert!(name(&names, address + 4, u64::MAX).contains("square"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn later_lines_win(lines in prop::collection::vec((0..200_u64, 1..70_u64), 0..30)) {
        let text: String = lines.iter().enumerate().map(|(n, (start, size))| format!("{start:x} {size:x} f{n}\n")).collect();
        let mut names = JitNames::default();
        names.read_perf_map(&file_with(text));
        for address in 0..280 {
            let last = lines.iter().rposition(|&(start, size)| (start..start + size).contains(&address));
            prop_assert_eq!(name(&names, address, 0), last.map(|n| format!("f{n}")).unwrap_or_default());
        }
    }

    #[test]
    fn damaged_jitdump_causes_no_panic(patches in prop::collection::vec((0..200_usize, any::<u8>()), 1..8)) {
        let mut dump = [dump_header(), load(1, 64, 40, "f"), record(1, 2, &[128, 64, 128, 40, 0], b"")].concat();
        for (at, byte) in patches {
            dump[at] = byte;
        }
        let mut names = JitNames::default();
        names.read_jitdump(&file_with(dump));
        names.lookup(130, 5);
    }
}
