//! Frames that are hard to get past.

use crate::fixture::{BOTH_WALKS, FRAME_POINTERS, MAIN, NO_FRAME_POINTERS, Recorded, build, built, record};
use crate::support::{Folder, have, may_sample};

const NO_TABLES: &str = "-fno-asynchronous-unwind-tables -fno-unwind-tables";

#[test]
fn a_leaf_without_a_frame_keeps_its_caller() {
    let Some(folder) = built("copy", FRAME_POINTERS) else { return };
    record(&folder, "fp", "./work").all(";parse;", &format!("{MAIN};parse;")).none("main;[^;]*mem(cpy|move)");
}

#[test]
fn prologues_and_epilogues_keep_their_callers() {
    for flags in [FRAME_POINTERS.to_owned(), format!("{FRAME_POINTERS} {NO_TABLES}")] {
        let Some(folder) = built("edges", &flags) else { return };
        record(&folder, "fp", "./work").all(";(middle|inner)$", &format!("{MAIN};outer;middle(;inner)?$"));
    }
}

#[test]
fn without_frame_pointers_the_default_walk_invents_no_ancestry() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=512")) else { return };
    record(&folder, "fp", "./work 50").all("_leaf$", r"^work;\[truncated\];(descend;)*\w+_leaf$");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn callers_that_the_chain_skips_are_a_gap() {
    let Some(folder) = built("deep", &format!("{FRAME_POINTERS} -DPAD=512 -DFRAMELESS_DESCENT")) else { return };
    let gapped = format!(r"{MAIN};run;\[gap\];(descend;)+\w+_leaf$");
    record(&folder, "fp", "./work 50").all("_leaf$", &gapped);
}

#[test]
fn a_callback_from_libc_is_whole_or_marked() {
    let Some(folder) = built("callback", FRAME_POINTERS) else { return };
    let whole = format!("{MAIN};sort;.+;compare$");
    record(&folder, "dwarf", "./work").all(";compare$", &whole).none(r"\[gap\].*compare");
    record(&folder, "fp", "./work").all(";compare$", &format!(r"{whole}|\[(truncated|gap)\];"));
}

#[test]
fn signal_frames_are_crossed() {
    let Some(folder) = built("handler", NO_FRAME_POINTERS) else { return };
    record(&folder, "dwarf", "./work").all(";handle$", &format!("{MAIN};interrupted;g?(raise|signal);.*;handle$"));
}

#[test]
fn a_handler_on_its_own_stack_is_whole_or_marked() {
    let Some(folder) = built("handler", FRAME_POINTERS) else { return };
    for walk in BOTH_WALKS {
        let right = format!(r"{MAIN};interrupted;g?(raise|signal);.*;handle$|\[(truncated|gap)\];");
        record(&folder, walk, "./work own-stack").all(";handle$", &right);
    }
}

#[test]
fn the_vdso_is_walked_and_named() {
    let Some(folder) = built("clock", FRAME_POINTERS) else { return };
    for walk in BOTH_WALKS {
        let in_vdso = "clock_gettime;[^;]*clock_gettime$";
        record(&folder, walk, "./work").all(in_vdso, &format!("{MAIN};poll_clock;{in_vdso}")).none(r"\[vdso\]");
    }
}

#[test]
fn plt_stubs_of_each_linker_are_walked_and_named() {
    for linker in ["bfd", "gold", "lld"] {
        if !have(&[&format!("ld.{linker}")]) {
            return;
        }
        let flags = format!("-fno-builtin -fuse-ld={linker}");
        let Some(folder) = built("stubs", &flags) else { return };
        record(&folder, "dwarf", "./work")
            .all(";(call_out|abs|abs@plt)$", &format!("{MAIN};call_out(;abs(@plt)?)?$"))
            .none(r"\[work\]");
        // On some processors a timer hardly ever stops at the one instruction of a stub.
        build(&folder, "evicted_stubs", &format!("{flags} -fno-toplevel-reorder"));
        Recorded::by(&folder, "$PROF record --no-flame -e page-faults -c 1 --call-graph dwarf ./work")
            .all(";abs@plt$", &format!("{MAIN};call_out;abs@plt$"));
    }
}

#[test]
fn lazy_binding_is_crossed() {
    let Some(folder) = built("stubs", "-fno-builtin -Wl,-z,lazy") else { return };
    // With this variable, the loader binds the symbol anew at every call.
    let in_loader = r";(_dl_runtime_resolve\w*|call_out;\[ld-[^;]*);";
    record(&folder, "dwarf,32768", "LD_BIND_NOT=1 ./work").most(98, in_loader, &format!("{MAIN};call_out;"));
}

#[test]
fn realigned_frames_are_crossed() {
    for (walk, flags) in [("dwarf", NO_FRAME_POINTERS), ("fp", FRAME_POINTERS)] {
        let Some(folder) = built("realigned", flags) else { return };
        record(&folder, walk, "./work").shows_the_chain();
    }
}

#[test]
fn the_assembly_of_openssl_is_crossed() {
    if may_sample() && have(&["openssl"]) {
        let recorded = record(&Folder::default(), "dwarf,32768", "exec openssl speed -seconds 1 rsa2048");
        recorded.most(95, "^openssl;", r"^openssl;(_start|\[openssl\]);__libc_start_main");
    }
}

#[test]
fn every_way_to_build_gives_the_same_stack() {
    let debug_frame = format!("-g {NO_TABLES}");
    let ways = [&debug_frame, "-static", "-static-pie", "-no-pie", "-fuse-ld=lld", "-Wl,--no-eh-frame-hdr", "-O0"];
    if may_sample() && have(&["ld.lld"]) {
        for flags in ways {
            let folder = Folder::default();
            build(&folder, "chain", &format!("{NO_FRAME_POINTERS} {flags}"));
            record(&folder, "dwarf", "./work").all(";inner$", "^work;_start;.*;main;outer;middle;inner$");
        }
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn code_with_neither_tables_nor_frame_pointers_is_walked_by_its_instructions() {
    let Some(folder) = built("chain", &format!("{NO_FRAME_POINTERS} {NO_TABLES}")) else { return };
    record(&folder, "dwarf", "./work").shows_the_chain();
}

#[test]
fn a_coroutine_is_whole_at_its_own_root() {
    let Some(folder) = built("coroutine", FRAME_POINTERS) else { return };
    for walk in BOTH_WALKS {
        record(&folder, walk, "./work").all(";inner$", r"^work;(\w+context|\[libc[^;]*);coroutine;inner$");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_chain_that_reaches_main_is_whole_in_a_binary_with_no_symbols_at_all() {
    for linking in ["-static", "-static-pie"] {
        let Some(folder) = built("deep", &format!("{FRAME_POINTERS} -DPAD=512 -s {linking}")) else { return };
        record(&folder, "fp", "./work 50").most(95, "^work;", r"^work(;\[work\])+$");
    }
}

#[test]
fn the_threads_of_musl_are_whole() {
    if may_sample() && have(&["musl-gcc"]) {
        let folder = Folder::default();
        for linking in ["", "-static"] {
            folder.sh(&format!("musl-gcc -O2 -DPAD=64 {linking} $WORKLOADS/stacks/deep.c -o work")).ok();
            record(&folder, "dwarf", "./work 3 thread").all("_leaf$", r"^work(;start|;__clone|;\[libc.so\])+;run;");
        }
    }
}
