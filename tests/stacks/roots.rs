//! Where whole stacks begin.

use crate::fixture::{BOTH_WALKS, FRAME_POINTERS, NO_FRAME_POINTERS, built, record};

#[test]
fn deep_and_shallow_stacks_share_one_root() {
    let Some(folder) = built("deep", &format!("{FRAME_POINTERS} -DPAD=512")) else { return };
    for walk in BOTH_WALKS {
        record(&folder, walk, "./work 100").one_tower("run");
        record(&folder, walk, "./work 100 thread").one_tower("run");
    }
}

#[test]
fn a_dump_that_ends_in_main_makes_no_second_tower() {
    let Some(folder) = built("sweep", NO_FRAME_POINTERS) else { return };
    for depths in ["30 70", "70 30"] {
        record(&folder, "fp", &format!("./work {depths}")).one_tower("main");
    }
}

#[test]
fn the_root_outlasts_an_interval() {
    let Some(folder) = built("sweep", &format!("{FRAME_POINTERS} -DMILLISECONDS=1000")) else { return };
    let rotate = "$PROF record -e cpu-clock:u -F 997 --call-graph dwarf,1024 --rotate 250ms -o parts ./work 10 60";
    crate::fixture::Recorded::by(&folder, &format!("{rotate} && $PROF merge parts -o prof.data")).one_tower("main");
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_stack_that_a_library_made_is_whole_at_its_mark() {
    for (how, root) in [("-DCLEARING", "stub;"), ("-DCLEARING -DDESCRIBED", "stub;"), ("-DPLANTED", "")] {
        let Some(folder) = built("own_stack", &format!("{FRAME_POINTERS} {how}")) else { return };
        for walk in BOTH_WALKS {
            record(&folder, walk, "./work").all(";inner$", &format!("^work;{root}body;inner$"));
        }
    }
    let Some(folder) = built("own_stack", &format!("{FRAME_POINTERS} -DCLEARING -s")) else { return };
    record(&folder, "fp", "./work").most(95, "^work;", r"^work(;\[work\]){3}$");
}
