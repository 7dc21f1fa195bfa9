//! How to mend broken stacks.

use prof_model::{CallGraph, Module, ModuleKind, Profile, Walk};

const LARGEST_DUMP: u32 = CallGraph::LARGEST_DUMP;
const REBUILD: &str = "build with -fno-omit-frame-pointer (C, C++) or -C force-frame-pointers=yes (Rust)";

pub(super) fn fix(profile: &Profile, walk: Walk, culprit: Option<&Module>) -> Option<String> {
    let run = profile.runs.iter().find(|run| run.call_graph.is_some()).cloned().unwrap_or_default();
    Some(match (walk, run.call_graph) {
        (Walk::CutByDump, Some(CallGraph::Dwarf { dump_size: ..LARGEST_DUMP })) => {
            format!("Record with --call-graph dwarf,{LARGEST_DUMP}.")
        }
        (Walk::CutByDump, _) => format!("To go deeper, {REBUILD}."),
        (Walk::CutByMaxStack, call_graph) => {
            let limit = run.max_stack.unwrap_or(127).saturating_mul(4).max(1024);
            let or_dump = match call_graph {
                Some(CallGraph::Dwarf { dump_size: LARGEST_DUMP.. }) => String::new(),
                _ => format!(", or record with --call-graph dwarf,{LARGEST_DUMP}"),
            };
            format!("Run sysctl kernel.perf_event_max_stack={limit}{or_dump}.")
        }
        _ if culprit.is_some_and(|module| module.kind == ModuleKind::Jit) => return None,
        (Walk::NoFramePointer, Some(CallGraph::Dwarf { .. })) => {
            format!("No dump reaches past a switch of stacks, as to a signal handler's own: {REBUILD}.")
        }
        (Walk::NoFramePointer, _) => format!("Record with --call-graph dwarf, or {REBUILD}."),
        _ => return None,
    })
}
