//! Binaries that are damaged, or made to do harm.

use std::path::Path;
use std::sync::Arc;

use prof_model::Problem;
use prof_symbols::{Binary, BinaryError, BinaryNames, ElfAddress, inspect};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::fixture::{Fixture, SPLIT, assert_only, have, no_search, stacks};

#[test]
fn overwritten_file_is_not_believed() {
    for change in ["truncate -s 100 work", "cc -O2 -g -Dinner=decoy $SOURCES/inlined.c -o next && cat next > work"] {
        let fixture = Fixture::build("cc -O2 -g $SOURCES/inlined.c -o work && touch -d yesterday work");
        let (binary, hidden) = (fixture.binary("work"), fixture.function("work", "hidden"));
        let mut names = fixture.names("work");
        assert!(binary.is_unchanged());
        fixture.sh(change);
        assert!(!binary.is_unchanged());
        // The symbols may have been read in time. The DWARF was not.
        assert!(stacks(&mut names, hidden).iter().all(|stack| ["", "hidden"].contains(&stack.as_str())));
        assert_eq!(names.problem(), Some(Problem::Replaced));
    }
}

#[test]
fn other_files_are_refused() {
    for bytes in [&b""[..], b"#!/bin/sh\n", b"\x7fELF\x02\x02\x01"] {
        assert!(matches!(Binary::from_bytes(bytes.to_vec()), Err(BinaryError::NotElf)));
    }
    assert!(matches!(Binary::from_bytes(b"\x7fELF\x02\x01\x01".to_vec()), Err(BinaryError::Damaged)));
}

#[test]
fn fifo_in_place_of_a_debug_file() {
    let script = "objcopy --add-gnu-debuglink=work.debug work && rm work.debug && mkfifo work.debug";
    assert_eq!(Fixture::build(&format!("{SPLIT} && {script}")).names("work").problem(), Some(Problem::Stripped));
}

#[test]
fn compressed_section_bomb() {
    let fixture = Fixture::build(
        "cc -O2 -g $SOURCES/inlined.c -o work && truncate -s 20M zeros
        objcopy --update-section .debug_str=zeros work && objcopy --compress-debug-sections work",
    );
    assert!(fixture.binary("work").section(".debug_str").is_none());
    let mut names = fixture.names("work");
    assert_only(&stacks(&mut names, fixture.function("work", "hidden")), "hidden");
    assert_eq!(names.problem(), Some(Problem::DamagedDebugInfo));
}

#[test]
fn mini_debug_info_bomb() {
    if have("xz") {
        let script = "truncate -s 20M full && xz -0 full && objcopy --add-section .gnu_debugdata=full.xz work";
        let fixture = Fixture::build(&format!("{SPLIT} && {script}"));
        assert_eq!(fixture.names("work").problem(), Some(Problem::DamagedDebugInfo));
    }
}

#[test]
fn names_that_nest_or_multiply() {
    let base36 = |n: u32| char::from_digit(n, 36).unwrap().to_ascii_uppercase();
    // Each argument is the one before it, twice.
    let doubling: String = (0..35).map(|n| format!("S_IS{0}_S{0}_E", base36(n))).collect();
    let symbols = [
        format!("_Z1fI1AS_IS0_S0_E{doubling}Evv"),
        format!("_Z1pI{}iEvv", "P".repeat(50_000)),
        format!("_Z1q{}i{}v", "I1a".repeat(5_000), "E".repeat(5_000)),
        format!("_Z1fI{}i{}Evv", "1aI".repeat(40), "E".repeat(40)),
        format!("_Z1xIX{}Li0EEEvv", "ng".repeat(5_000)),
        format!("_Z1gI{}", "S_I".repeat(40)),
        format!("_RINvC1a1f{}uE", "R".repeat(50_000)),
    ];
    let fixture = Fixture::build("");
    let source: String = symbols.iter().map(|symbol| format!("{symbol}: nop\n")).collect();
    std::fs::write(fixture.path("names.s"), source).unwrap();
    fixture.sh("cc -shared -nostdlib names.s -o work");
    let names = fixture.all_stacks("work");
    assert_eq!(names.len(), symbols.len());
    assert!(names.iter().all(|name| (1..17_000).contains(&name.len())));
}

/// A function of one instruction, with `calls` as the entries inside it. Abbreviation 3 is an inlined call with a list
/// of ranges, and 4 the same with calls inside it. The one list has `ranges` ranges.
fn with_entries(calls: &str, ranges: usize) -> Fixture {
    let source = format!(
        r#".globl f; .type f, @function; f: nop; .size f, 1
        .section .debug_abbrev; .byte 1,0x11,1,0x11,1,0x12,0xb,0,0, 2,0x2e,1,0x11,1,0x12,0xb,0,0
        .byte 3,0x1d,0,0x55,0x17,0,0, 4,0x1d,1,0x55,0x17,0x59,0x21,1,0,0, 0
        .section .debug_ranges; .rept {ranges}; .quad 0, 1; .endr; .quad 0, 0
        .section .debug_info; .long 2f - 1f; 1: .short 4; .long 0; .byte 8
        .byte 1; .quad f; .byte 1, 2; .quad f; .byte 1; {calls}; .byte 0, 0; 2:
        "#
    );
    let fixture = Fixture::build("");
    std::fs::write(fixture.path("work.s"), source).unwrap();
    fixture.sh("cc -nostdlib -static -Wl,-e,f work.s -o work");
    fixture
}

#[test]
fn inlined_calls_that_nest_or_multiply() {
    let nested = |depth| format!(".rept {depth}; .byte 4; .long 0; .endr; .skip {depth}");
    for (calls, ranges, problem) in [
        (nested(256), 1, None),
        (nested(100_000), 1, Some(Problem::DamagedDebugInfo)),
        (".rept 100000; .byte 3; .long 0; .endr".to_owned(), 100_000, Some(Problem::DamagedDebugInfo)),
    ] {
        let fixture = with_entries(&calls, ranges);
        let mut names = fixture.names("work");
        let frames = names.lookup(ElfAddress(fixture.function("work", "f").start));
        assert_eq!((&*frames[0].function, frames.len() > 1, names.problem()), ("f", problem.is_none(), problem));
    }
}

fn use_fully(bytes: Vec<u8>, code: &[u64]) {
    let Ok(binary) = Binary::from_bytes(bytes).map(Arc::new) else { return };
    binary.load_bias(0x1000, 0x1000, 0x1000);
    binary.read(binary.entry(), 16);
    binary.symbol_named("main");
    inspect(binary.clone(), Path::new("/missing/work"), &no_search());
    let mut names = BinaryNames::open(binary, Path::new("/missing/work"), None, &no_search());
    for &address in code {
        names.lookup(ElfAddress(address));
    }
}

#[test]
fn no_damage_causes_a_panic() {
    for flags in ["-gdwarf-4", "-gdwarf-5", "-g -gz"] {
        let fixture = Fixture::build(&format!("cc -O2 {flags} -Wl,-z,noseparate-code $SOURCES/inlined.c -o work"));
        let whole = std::fs::read(fixture.path("work")).unwrap();
        let sections = [".plt", ".plt.got", ".text"].map(|name| fixture.binary("work").section_range(name));
        let code: Vec<u64> = sections.into_iter().flatten().flatten().step_by(5).chain([0, u64::MAX]).collect();
        let patch = (0..whole.len(), prop_oneof![any::<u8>(), Just(0), Just(0xff)], prop_oneof![Just(1), 1..9_usize]);
        let damage = (prop::collection::vec(patch, 1..12), prop::option::weighted(0.05, 0..whole.len()));
        let config = Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&damage, |(patches, cut)| {
            let mut bytes = whole.clone();
            for (at, byte, count) in patches {
                bytes[at..whole.len().min(at + count)].fill(byte);
            }
            bytes.truncate(cut.unwrap_or(whole.len()));
            use_fully(bytes, &code);
            Ok(())
        });
        outcome.unwrap();
    }
}
