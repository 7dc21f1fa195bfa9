//! Targets that try to hang the recorder, or to make it show what is not theirs.

use crate::fixture::{BOTH_WALKS, FRAME_POINTERS, MAIN, built, record, record_in_container};
use crate::support::have;

#[test]
fn a_perf_map_that_is_no_file_of_the_process_is_not_read() {
    let Some(folder) = built("generated", FRAME_POINTERS).filter(|_| have(&["unshare"])) else { return };
    folder.write("private", "0 7fffffffffffffff private\n");
    let private = folder.path("private");
    let traps = [
        "mkfifo /tmp/perf-1.map".to_owned(),
        "ln -s /dev/zero /tmp/perf-1.map".to_owned(),
        format!("ln -s {} /tmp/perf-1.map", private.display()),
        "cp private /tmp/perf-1.map && chown 65534 /tmp/perf-1.map".to_owned(),
        "cp private /tmp/perf-1.map && touch -d yesterday /tmp/perf-1.map".to_owned(),
    ];
    for trap in traps {
        record_in_container(&folder, "fp", &format!("{trap} && exec ./work"))
            .all(";inner$", &format!(r"{MAIN};outer;\[perf-1\.map\];inner$"));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn rules_that_loop_and_a_stack_of_rubbish_give_a_marked_stack() {
    let Some(folder) = built("hostile", "") else { return };
    for frame in ["expression", "standstill", "rubbish"] {
        for walk in BOTH_WALKS {
            let marked = format!(r"^work;(\[truncated\]|.*\[gap\]);{frame}$");
            record(&folder, walk, &format!("./work {frame}")).most(98, &format!(";{frame}$"), &marked);
        }
    }
}
