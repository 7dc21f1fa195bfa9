//! Stacks that are deeper than the dump, or than the kernel's chain.

use crate::fixture::{FRAME_POINTERS, MAIN, NO_FRAME_POINTERS, built, record};

fn whole(depth: u32) -> String {
    format!("{MAIN};run;(left_root;(descend;){{{depth}}}left_leaf|right_root;(descend;){{{depth}}}right_leaf)$")
}

#[test]
fn where_the_dump_ends_the_chain_carries_on() {
    let Some(folder) = built("deep", &format!("{FRAME_POINTERS} -DPAD=512")) else { return };
    record(&folder, "dwarf", "./work 100").all("_leaf$", &whole(100));
}

#[test]
fn a_dump_that_ends_at_an_untouched_page_is_told_from_a_switch_of_stacks() {
    let Some(folder) = built("wide", &format!("{NO_FRAME_POINTERS} -DKIB=40")) else { return };
    record(&folder, "dwarf,65528", "./work")
        .all(";inner$", r"^work;\[truncated\];wide;inner$")
        .says("end in work, at a page of the stack that was not in memory");
}

#[test]
fn no_frame_limit_cuts_what_the_dump_holds() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=8")) else { return };
    record(&folder, "dwarf,65528", "./work 1200").all("_leaf$", &whole(1200));
}

#[test]
fn a_stack_that_cannot_be_finished_is_marked_and_the_walk_that_can_is_advised() {
    let Some(folder) = built("deep", &format!("{NO_FRAME_POINTERS} -DPAD=512")) else { return };
    record(&folder, "dwarf", "./work 100")
        .all("_leaf$", r"^work;\[truncated\];(descend;)+\w+_leaf$")
        .says("are deeper than the 8192-byte dump, and end in work.")
        .says("prof record --call-graph full --no-flame");
    record(&folder, "dwarf,65528", "./work 200").says("deeper than the largest dump").says("--call-graph full");
}

#[test]
fn a_chain_that_the_kernel_cut_is_marked_and_its_limit_is_named() {
    let Some(folder) = built("deep", &format!("{FRAME_POINTERS} -DPAD=64")) else { return };
    let limit: u32 = std::fs::read_to_string("/proc/sys/kernel/perf_event_max_stack").unwrap().trim().parse().unwrap();
    record(&folder, "fp", &format!("./work {}", 2 * limit + 100))
        .all("_leaf$", r"^work;\[truncated\];(descend;)+\w+_leaf$")
        .says(&format!("cut at the kernel's limit of {limit} frames, in work."))
        .says("--call-graph full");
}
