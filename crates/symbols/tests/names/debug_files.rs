//! Finding a stripped binary's names elsewhere.

use std::path::Path;

use prof_model::Problem;
use prof_symbols::{BinaryNames, DebugSearch, Root};

use crate::fixture::{Fixture, INLINED, SPLIT, assert_has, assert_only, have, no_search, stacks};

#[track_caller]
pub(crate) fn assert_found(fixture: &Fixture, mut names: BinaryNames) {
    assert_has(&stacks(&mut names, fixture.function("full", "hidden")), INLINED);
    assert_eq!(names.problem(), None);
}

#[track_caller]
pub(crate) fn assert_not_found(fixture: &Fixture, mut names: BinaryNames) {
    assert_only(&stacks(&mut names, fixture.function("full", "hidden")), "");
    assert_eq!(names.problem(), Some(Problem::Stripped));
}

#[test]
fn debug_link_by_build_id_or_checksum() {
    for id in ["--build-id", "--build-id=none"] {
        let build = SPLIT.replace("--build-id", id);
        let fixture = Fixture::build(&format!("{build} && objcopy --add-gnu-debuglink=work.debug work"));
        assert_found(&fixture, fixture.names("work"));
        fixture.sh("mkdir .debug && mv work.debug .debug");
        assert_found(&fixture, fixture.names("work"));
        fixture.sh(&format!("cc -O2 -g -Dinner=decoy -Wl,{id} $SOURCES/inlined.c -o .debug/work.debug"));
        assert_not_found(&fixture, fixture.names("work"));
    }
}

#[test]
fn debug_dir_by_build_id_or_name() {
    let fixture = Fixture::build(SPLIT);
    let search = DebugSearch::new(vec![fixture.path("missing"), fixture.path("given")], "");
    assert_not_found(&fixture, fixture.names_with("work", &search));
    for place in [&fixture.build_id_path("work"), "work.debug", "work"] {
        fixture.sh(&format!("rm -rf given && install -D work.debug given/{place}"));
        assert_found(&fixture, fixture.names_with("work", &search));
    }
}

#[test]
fn debug_files_of_a_container() {
    let fixture = Fixture::build(&format!("{SPLIT} && objcopy --add-gnu-debuglink=work.debug work && mkdir root"));
    let root = Root::open(&fixture.path("root")).unwrap();
    let open = |path: &Path| BinaryNames::open(fixture.binary("work"), path, Some(&root), &no_search());
    // The host has a debug file beside this path, but the container does not.
    assert_not_found(&fixture, open(&fixture.path("work")));
    for place in [&fixture.build_id_path("work"), "app/work.debug"] {
        fixture.sh(&format!("rm -rf root/usr && install -D work.debug root/usr/lib/debug/{place}"));
        assert_found(&fixture, open(Path::new("/app/work")));
    }
}

#[test]
fn mini_debug_info_adds_to_the_exports() {
    if !have("xz") {
        return;
    }
    let fixture = Fixture::build(
        "cc -O2 -shared -fPIC $SOURCES/library.c -o full && objcopy --only-keep-debug full mini
        objcopy -S -K hidden mini && xz mini && strip full -o work && objcopy --add-section .gnu_debugdata=mini.xz work",
    );
    let mut names = fixture.names("work");
    for function in ["hidden", "exported"] {
        assert_only(&stacks(&mut names, fixture.function("full", function)), function);
    }
    assert_eq!(names.problem(), None);
}

#[test]
fn damaged_debug_info_falls_back_to_symbols() {
    for section in [".debug_info", ".debug_abbrev", ".debug_line"] {
        let fixture = Fixture::build(&format!(
            "cc -O2 -g $SOURCES/inlined.c -o work && yes | head -c 2000 > junk && objcopy --update-section {section}=junk work"
        ));
        let mut names = fixture.names("work");
        assert_only(&stacks(&mut names, fixture.function("work", "hidden")), "hidden");
        assert_eq!(names.problem(), Some(Problem::DamagedDebugInfo), "{section}");
    }
}
