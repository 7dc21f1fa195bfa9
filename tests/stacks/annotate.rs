//! `prof annotate`.

use crate::fixture::*;
use crate::support::{Folder, have_aarch64_compiler, may_sample};

/// Loops of one shape run at one speed only if they are aligned alike.
pub(crate) const BUILD: &str =
    "mkdir -p src stacks && cp $WORKLOADS/annotate/lines.c src && cp $WORKLOADS/stacks/work.h stacks &&
    cc -O2 -g -falign-loops=32 -fno-omit-frame-pointer -Wl,--build-id -DMILLISECONDS=400 src/lines.c -o work";

pub(crate) fn recorded(after_building: &str) -> Option<(Folder, Recorded)> {
    let folder = may_sample().then(Folder::default)?;
    folder.sh(&format!("{BUILD} {after_building}")).ok();
    let recorded = record(&folder, "fp", "exec ./work");
    Some((folder, recorded))
}

/// The self and total share of the first row that has these words.
#[track_caller]
fn shares(listing: &str, words: &str) -> [f64; 2] {
    let row = listing.lines().find(|row| row.contains(words)).unwrap_or_else(|| panic!("no {words} in\n{listing}"));
    [&row[..6], &row[8..14]].map(|cell| cell.trim().trim_end_matches('%').parse().unwrap_or(0.0))
}

#[test]
fn lines_have_their_share_and_inlined_code_stands_under_its_call() {
    let Some((folder, _)) = recorded("") else { return };
    let listing = folder.prof(&["annotate", "split"]).ok().stdout;
    let [hot, call, inlined] = ["the hot line", "helper();", "the inlined line"].map(|words| shares(&listing, words));
    assert!((60.0..90.0).contains(&hot[0]) && (10.0..40.0).contains(&inlined[0]), "{listing}");
    assert!(call[0] < 3.0 && call[1] >= inlined[1] && hot[1] + call[1] > 97.0, "{listing}");
    assert!(listing.find("helper();") < listing.find("the inlined line"), "{listing}");
    assert!(listing.contains(&format!("Source: {}", folder.path("src/lines.c").display())) && !listing.contains('!'));

    let inlined = folder.prof(&["annotate", "helper"]).ok().stdout;
    assert_eq!(shares(&inlined, "the inlined line"), [100.0, 100.0], "{inlined}");
    let recursive = folder.prof(&["annotate", "recursive"]).ok().stdout;
    assert!((90.0..=100.0).contains(&shares(&recursive, "else other")[1]), "{recursive}");
}

#[test]
fn a_library_without_source_is_shown_only_where_it_is_entered() {
    let Some(folder) = may_sample().then(Folder::default) else { return };
    folder.sh("cc -O1 -g $WORKLOADS/annotate/library.c -o work && $PROF record -F 9999 -- ./work").ok();
    let listing = folder.prof(&["annotate", "main"]).ok().stdout;
    assert!(listing.contains("library_entry") && listing.contains("the callback's line"), "{listing}");
    assert!(!listing.contains("┌ library_inside"), "{listing}");
}

#[test]
fn instructions_have_their_share_between_their_lines() {
    let Some((folder, _)) = recorded("") else { return };
    let listing = folder.prof(&["annotate", "split", "--asm"]).ok().stdout;
    let hot_loop = listing.split_once("the hot line").unwrap().1.split_once("helper();").unwrap().0;
    let sum: f64 = hot_loop.lines().filter(|row| row.len() > 14).map(|row| shares(row, "")[0]).sum();
    assert!((60.0..90.0).contains(&sum), "{listing}");
    let by_objdump = folder.sh("objdump --disassemble=split --no-show-raw-insn work | grep '^ '").ok().stdout;
    for address in by_objdump.lines().map(|line| line.trim().split_once(':').unwrap().0) {
        assert!(listing.contains(&format!(" {address}  ")), "no instruction at {address}:\n{listing}");
    }
    let caller = folder.prof(&["annotate", "main", "--asm"]).ok().stdout;
    assert!(shares(&caller, "→ split")[1] > 60.0, "{caller}");
}

#[test]
fn another_build_is_refused_and_the_right_one_is_found_by_its_id() {
    let Some((folder, _)) = recorded("") else { return };
    folder.sh("mkdir kept && mv work kept/any-name && cc -O1 -g -Wl,--build-id src/lines.c -o work").ok();
    for flags in ["", "--asm"] {
        folder.sh(&format!("$PROF annotate split {flags}")).exits(1).says("not the build that was sampled");
        assert!(
            folder.sh(&format!("$PROF annotate split --debug-dir kept {flags}")).ok().stdout.contains("the hot line")
        );
    }
    folder.sh("rm work; $PROF annotate split --asm").exits(1).says("not on this machine");
    folder.sh("$PROF script >text; $PROF annotate split text --asm").exits(1).says("annotate a recording");
}

#[test]
fn sources_that_moved_changed_or_are_none() {
    let Some((folder, _)) = recorded("") else { return };
    let annotate = |script: &str| folder.sh(&format!("{script} | tr -s ' \\n' ' '")).ok().stdout;
    let missing = annotate("mv src moved; $PROF annotate split");
    assert!(missing.contains("--source-map") && !missing.contains("the hot line"), "{missing}");
    let mapped = "$PROF annotate split --source-map $PWD/src=moved";
    assert!(annotate(mapped).contains("the hot line") && !annotate(mapped).contains('!'));
    let saved = annotate(&format!(
        r"sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/; s/hot line/hot \x1b[2J/' moved/lines.c; {mapped} --context 99"
    ));
    assert!(saved.contains("newer than the binary") && saved.contains(" 1 // Three"), "{saved}");
    assert!(!saved.contains(['\x1b', '\r']) && saved.matches('\u{fffd}').count() == 1, "{saved}");
    let linked = annotate("mkdir src; yes secret | head -n 50 >key; ln -s ../key src/lines.c; $PROF annotate split");
    assert!(linked.contains("not opened") && !linked.contains("secret"), "{linked}");
}

#[test]
fn without_line_tables_prof_says_how_to_get_them() {
    let Some((folder, _)) = recorded("&& mkdir full && cp work full && strip --strip-debug work") else { return };
    folder.prof(&["report", "--by", "line"]).ok().says("have no source lines").says("-g (C, C++)");
    let listing = folder.prof(&["annotate", "split"]).ok().stdout;
    assert!(listing.contains("no line tables") && listing.contains("Address"), "{listing}");
    assert!(folder.prof(&["annotate", "split", "--debug-dir", "full"]).ok().stdout.contains("the hot line"));
}

/// The samples are placed by hand, since the program cannot run here.
#[test]
fn a_recording_of_aarch64_is_annotated_on_any_machine() {
    if !have_aarch64_compiler() {
        return;
    }
    let folder = Folder::default();
    folder.sh(&BUILD.replace("cc -O2", "aarch64-linux-gnu-gcc -O2")).ok();
    let binary = prof_symbols::Binary::from_bytes(std::fs::read(folder.path("work")).unwrap()).unwrap();
    let mut profile = prof_model::Profile::default();
    let module =
        profile.add_module(folder.path("work").to_str().unwrap(), binary.build_id(), prof_model::ModuleKind::User);
    profile.set_problem(module, Some(prof_model::Problem::Stripped));
    for address in binary.symbol_named("split").unwrap().step_by(4) {
        let frame = profile.add_frame(Some(module), Some(address));
        let stack = Some(profile.stack(None, frame));
        profile.samples.push(prof_model::Sample { stack, ..Default::default() });
    }
    folder.write("prof.data", prof_model::file::Writer::new(Vec::new()).unwrap().finish(&profile).unwrap());
    let listing = folder.prof(&["annotate", "split", "--asm"]).ok().stdout;
    assert!(
        ["the hot line", "b.le 0x", "add x0, x0, #0x1", " ret"].iter().all(|row| listing.contains(row)),
        "{listing}"
    );
}
