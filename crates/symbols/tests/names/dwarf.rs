//! Inlined functions and lines, in each form that compilers and linkers write them.

use object::{Object, ObjectSection};
use prof_model::Problem;
use prof_symbols::{ElfAddress, inspect};

use crate::fixture::{Fixture, INLINED, assert_has, assert_only, have, no_search, stacks};

fn inspected(fixture: &Fixture, name: &str) -> Option<Problem> {
    inspect(fixture.binary(name), &fixture.path(name), &no_search()).problem
}

#[track_caller]
fn assert_inlined(fixture: &Fixture) {
    let mut names = fixture.names("work");
    let hidden = fixture.function("work", "hidden");
    assert_has(&stacks(&mut names, hidden.clone()), INLINED);
    let file = names.lookup(ElfAddress(hidden.start))[0].file.clone().unwrap();
    assert_eq!(&*file, concat!(env!("CARGO_MANIFEST_DIR"), "/tests/names/sources/inlined.c"));
    assert_eq!(names.problem(), None);
}

#[test]
fn every_version_and_compression() {
    for flags in ["-gdwarf-2", "-gdwarf-4", "-gdwarf-5", "-g1", "-g -gdwarf64", "-g -gz", "-g -gz=zlib-gnu", "-g -flto"]
    {
        assert_inlined(&Fixture::build(&format!("cc -O2 {flags} $SOURCES/inlined.c -o work")));
    }
}

#[test]
fn zstd_sections() {
    let fixture = Fixture::build("cc -O2 -g $SOURCES/inlined.c -o work");
    if !fixture.sh("objcopy --help").contains("zstd") {
        return crate::fixture::skip("objcopy is older than 2.40");
    }
    fixture.sh("objcopy --compress-debug-sections=zstd work");
    assert_inlined(&fixture);
}

#[test]
fn without_an_address_index() {
    assert_inlined(&Fixture::build("cc -O2 -g $SOURCES/inlined.c -o work && objcopy -R .debug_aranges work"));
}

#[test]
fn discarded_code_does_not_cover_real_code() {
    let fixture = Fixture::build(
        r#"for n in 1 2 3 4 5 6; do echo "void unused$n(void) { __asm__(\".skip 10000$n\"); }"; done > unused.c
        cat $SOURCES/inlined.c unused.c > both.c
        cc -O2 -g -ffunction-sections -Wl,--gc-sections both.c -o work"#,
    );
    assert_only(&stacks(&mut fixture.names("work"), fixture.function("work", "_start")), "_start");
    assert_has(&stacks(&mut fixture.names("work"), fixture.function("work", "hidden")), INLINED);
}

#[test]
fn halves_of_a_split_function_are_one_frame() {
    let fixture = Fixture::build("cc -O2 -g -fPIC -shared $SOURCES/guarded.c -o work");
    let stacks = stacks(&mut fixture.names("work"), fixture.function("work", "guarded"));
    assert!(stacks.iter().all(|stack| stack.matches("guarded").count() == 1), "{stacks:#?}");
}

#[test]
fn split_dwarf_objects() {
    for version in [4, 5] {
        let fixture = Fixture::build(&format!("cc -O2 -gdwarf-{version} -gsplit-dwarf $SOURCES/inlined.c -o work"));
        assert_inlined(&fixture);
        // The object of another build must not be believed. Lines are in the binary itself.
        fixture.sh(&format!(
            "cp work kept && sed s/inner/decoy/ $SOURCES/inlined.c > inlined.c
            cc -O2 -gdwarf-{version} -gsplit-dwarf inlined.c -o work"
        ));
        let mut names = fixture.names("kept");
        assert_has(&stacks(&mut names, fixture.function("kept", "hidden")), "hidden:5");
        assert_eq!(names.problem(), Some(Problem::PartialDebugInfo));
        assert_eq!(inspected(&fixture, "kept"), Some(Problem::PartialDebugInfo));
    }
}

#[test]
fn split_dwarf_with_type_units() {
    if !have("g++") {
        return;
    }
    for version in [4, 5] {
        let build = |flags| format!("g++ -O2 -gdwarf-{version} {flags} $SOURCES/scopes.cpp -o work");
        let [plain, split] = ["", "-gsplit-dwarf -fdebug-types-section"].map(|flags| Fixture::build(&build(flags)));
        assert_eq!(split.all_stacks("work"), plain.all_stacks("work"));
        assert_eq!(inspected(&split, "work"), None);
    }
}

#[test]
fn zeros_in_a_section_lose_no_inlined_frame_silently() {
    let fixture = Fixture::build("cc -O2 -g $SOURCES/inlined.c -o whole");
    let whole = std::fs::read(fixture.path("whole")).unwrap();
    let (code, file) = (fixture.function("whole", "hidden"), object::File::parse(&*whole).unwrap());
    let expected = stacks(&mut fixture.names("whole"), code.clone());
    for section in ["info", "abbrev", "line", "str", "rnglists", "aranges"] {
        let (start, size) = file.section_by_name(&format!(".debug_{section}")).unwrap().file_range().unwrap();
        for sixths in [0..6, 0..3, 2..5, 3..6] {
            let mut bytes = whole.clone();
            bytes[(start + size * sixths.start / 6) as usize..(start + size * sixths.end / 6) as usize].fill(0);
            std::fs::write(fixture.path("work"), bytes).unwrap();
            let mut names = fixture.names("work");
            if stacks(&mut names, code.clone()) != expected {
                assert_eq!(names.problem(), Some(Problem::DamagedDebugInfo), "{section} {sixths:?}");
                assert!(section != "info" || inspected(&fixture, "work") == names.problem());
            }
        }
    }
}

#[test]
fn split_dwarf_package() {
    if have("dwp") {
        assert_inlined(&Fixture::build(
            "echo 'int first(int n) { return n; }' > first.c
            cc -O2 -gdwarf-4 -gsplit-dwarf first.c $SOURCES/inlined.c -o work && dwp -e work && rm *.dwo",
        ));
    }
}

#[test]
fn dwz_supplement() {
    if !have("dwz") {
        return;
    }
    for flags in ["", "--dwarf-5"] {
        let fixture = Fixture::build(&format!(
            "cc -O2 -g $SOURCES/inlined.c -o work && cp work twin && dwz {flags} -m common work twin"
        ));
        assert_inlined(&fixture);
        fixture.sh("rm common");
        assert_only(&stacks(&mut fixture.names("work"), fixture.function("work", "hidden")), "hidden");
        assert_eq!(inspected(&fixture, "work"), Some(Problem::PartialDebugInfo));
    }
}

#[test]
fn cpp_names_have_scopes_and_no_arguments() {
    if !have("g++") {
        return;
    }
    let stacks = Fixture::build("g++ -O2 -g $SOURCES/scopes.cpp -o work").all_stacks("work");
    let call = "store::Cache<long, 4>::operator()";
    assert_has(&stacks, &format!("{call}:12;store::Cache<long, 4>::touch:10;store::(anonymous namespace)::probe:6"));
    assert_has(&stacks, &format!("{call}:13;{call}::{{lambda()#1}}::operator():13"));
    assert_has(&stacks, "main:23;main::{lambda#1}::operator():22");
    assert_has(&stacks, "main:24;main::{lambda#2}::operator():24");
    assert_has(&stacks, "store::twice<int>:18");
}

#[test]
fn rust_in_both_manglings_and_packed() {
    for flags in ["", "-C symbol-mangling-version=v0", "-C split-debuginfo=packed -C dwarf-version=5"] {
        let fixture = Fixture::build(&format!("rustc -O -g -C prefer-dynamic {flags} $SOURCES/app.rs -o work"));
        let stacks = fixture.all_stacks("work");
        let expected = "app::handle:16;<[u8; 32] as app::Digest>::digest:10;core::hint::black_box";
        assert!(stacks.iter().any(|stack| stack.starts_with(expected)), "{flags}: {stacks:#?}");
    }
}

#[test]
fn go_with_and_without_symbols() {
    if !have("go") {
        return;
    }
    let fixture =
        Fixture::build("go build -o full $SOURCES/app.go && go build -ldflags='-s -w' -o work $SOURCES/app.go");
    let (serve, part) = (fixture.function("full", "main.(*Server).Serve"), fixture.function("full", "main.part"));
    for file in ["full", "work"] {
        assert_has(&stacks(&mut fixture.names(file), serve.clone()), "main.(*Server).Serve:11;main.count:7");
        assert_only(&stacks(&mut fixture.names(file), part.clone()), "main.part:15");
        assert_eq!(fixture.names(file).problem(), None);
    }
}
