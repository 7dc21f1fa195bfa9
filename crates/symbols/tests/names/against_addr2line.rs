//! addr2line as we use it, a unit at a time, beside addr2line given the whole file.

use std::path::{Path, PathBuf};

use cpp_demangle::{DemangleOptions, Symbol};
use gimli::{EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use prof_model::tidy_name;
use prof_symbols::ElfAddress;

use crate::fixture::{Fixture, have};

const MOST_ADDRESSES: u64 = 50_000;

type Place = (Option<PathBuf>, Option<u32>);

fn place(file: Option<&str>, line: Option<u32>) -> Place {
    (file.map(|file| Path::new(file).to_owned()), line)
}

/// Whether we show the function that DWARF calls `theirs`. We add scopes to a name that is not mangled.
fn is_same_function(ours: &str, theirs: &str) -> bool {
    if let Ok(rust) = rustc_demangle::try_demangle(theirs) {
        return ours == tidy_name(&format!("{rust:#}"));
    }
    if !theirs.starts_with("_Z") {
        return ours.strip_suffix(&*tidy_name(theirs)).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"));
    }
    let options = DemangleOptions::new().no_params().no_return_type();
    match Symbol::new(theirs).ok().and_then(|symbol| symbol.demangle_with_options(&options).ok()) {
        Some(cpp) => without_templates(ours) == without_templates(&tidy_name(&cpp)),
        None => ours.ends_with('…'),
    }
}

/// We respell the numbers among a template's arguments.
fn without_templates(name: &str) -> String {
    let mut depth = 0;
    let is_outside = |letter: &char| {
        depth += i32::from(*letter == '<') - i32::from(*letter == '>');
        depth <= 0
    };
    name.chars().filter(is_outside).collect()
}

/// Builds `work`, of which at least `fewest_inlined` addresses must be in inlined code.
#[track_caller]
fn assert_agrees(script: &str, fewest_inlined: usize) {
    let fixture = Fixture::build(script);
    let bytes = std::fs::read(fixture.path("work")).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let dwarf = gimli::Dwarf::load(|id| {
        let section = file.section_by_name(id.name()).map_or(Ok(&[][..]), |section| section.data());
        section.map(|bytes| EndianSlice::new(bytes, LittleEndian))
    });
    let reference = addr2line::Context::from_dwarf(dwarf.unwrap()).unwrap();

    let mut names = fixture.names("work");
    let (mut inlined, mut differences) = (0, Vec::new());
    let text = fixture.binary("work").section_range(".text").unwrap();
    for address in text.clone().step_by((text.end - text.start).div_ceil(MOST_ADDRESSES) as usize) {
        let mut frames = reference.find_frames(address).skip_all_loads().unwrap();
        let mut theirs: Vec<(String, Place)> = Vec::new();
        while let Some(frame) = frames.next().unwrap() {
            let Some(function) = frame.function else { continue };
            let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
            theirs.insert(0, (function.raw_name().unwrap().into_owned(), place(file, line)));
        }
        let ours = names.lookup(ElfAddress(address));
        let agrees = match theirs.len() {
            0 => ours.len() <= 1,
            // The outermost name is the symbol table's, and may be an alias.
            depth if depth == ours.len() => ours.iter().zip(&theirs).enumerate().all(|(level, (ours, theirs))| {
                place(ours.file.as_deref(), ours.line) == theirs.1
                    && (level == 0 || is_same_function(&ours.function, &theirs.0))
            }),
            _ => false,
        };
        inlined += usize::from(theirs.len() > 1);
        if !agrees {
            differences.push(format!("{address:#x}:\n  ours   {ours:?}\n  theirs {theirs:?}"));
        }
    }
    assert!(differences.is_empty(), "{script}: {} addresses differ, first {}", differences.len(), differences[0]);
    assert!(inlined >= fewest_inlined, "{script}: only {inlined} addresses are in inlined code");
    assert_eq!(names.problem(), None);
}

#[test]
fn c() {
    for flags in ["-O2 -gdwarf-2", "-O3 -gdwarf-4 -funroll-loops", "-O3 -gdwarf-5 -funroll-loops -flto"] {
        assert_agrees(&format!("cc {flags} -fcommon $SOURCES/inlined.c $SOURCES/library.c -o work"), 10);
    }
}

#[test]
fn cpp() {
    if have("g++") {
        // We show the halves of a split function as one frame, and addr2line as two.
        assert_agrees("g++ -O2 -g -fno-partial-inlining $SOURCES/containers.cpp -o work", 5_000);
    }
}

#[test]
fn rust_with_its_standard_library() {
    assert_agrees("rustc -O -g $SOURCES/app.rs -o work", 10_000);
}

#[test]
fn go_with_its_runtime() {
    if have("go") {
        assert_agrees("go build -ldflags=-compressdwarf=false -o work $SOURCES/app.go", 2_000);
    }
}
