//! How to mend broken stacks: by the one way that will work on the machine that was sampled.

use prof_model::{CallGraph, Language, ModuleId, ModuleKind, Profile, Run, Walk};
use prof_record::BpfObstacle;

use super::Invocation;

const LARGEST_DUMP: u32 = CallGraph::LARGEST_DUMP;
const FULL: &str = "prof record --call-graph full";
const REBUILD: &str = "build with -fno-omit-frame-pointer (C, C++) or -C force-frame-pointers=yes (Rust)";

pub(super) fn fix(profile: &Profile, walk: Walk, module: Option<ModuleId>, own: Option<&Invocation>) -> Option<String> {
    let (run, culprit) = (walked_run(profile), module.map(|id| &profile[id]));
    let packaged = culprit.map(|module| &profile[module.path]).filter(|path| is_packaged(path));
    let for_unread_file = culprit.and_then(|module| super::names::for_unread_file(module.problem?));
    Some(match (walk, run.call_graph) {
        (Walk::NotCopied, _) if profile.is_wall_clock() => "Sample fewer threads, with -p or -t.".to_owned(),
        (Walk::NotCopied, _) => "Lower -F.".to_owned(),
        (Walk::NoUnwindInfo, _) if culprit.is_some_and(|it| it.is_read_from_runtime()) => return None,
        (Walk::NoFramePointer | Walk::NoUnwindInfo, _)
            if culprit.is_some_and(|it| it.kind == ModuleKind::Jit && !it.is_read_from_runtime()) =>
        {
            super::runtimes::for_frame_pointers(profile, module?)
        }
        (Walk::NoUnwindInfo, _) => match (for_unread_file, packaged) {
            (Some(fix), _) => fix.to_owned(),
            (None, Some(path)) => format!("Only whoever ships {path} can add its unwind tables."),
            (None, None) => "Build with -fasynchronous-unwind-tables or -fno-omit-frame-pointer.".to_owned(),
        },
        (Walk::TooFewRegisters, _) => "Record with BPF, which needs root and Linux 5.10.".to_owned(),
        (Walk::Lost, _) => "Sample fewer threads, or use a smaller dump.".to_owned(),
        (Walk::ThirtyTwoBit, _) => "Profile a 64-bit build.".to_owned(),
        (Walk::CutByMaxStack, Some(CallGraph::Full { .. })) => "Raise kernel.perf_event_max_stack.".to_owned(),
        (Walk::NoFramePointer, Some(CallGraph::Full { .. })) => {
            "Copy more of each stack, or build with frame pointers.".to_owned()
        }
        (Walk::CutByDump, Some(CallGraph::Full { size: ..CallGraph::LARGEST_COPY })) => {
            record_again("full,8M", false, own)
        }
        (Walk::CutByDump, Some(CallGraph::Full { .. })) => {
            "No copy goes deeper. The frames shown are right.".to_owned()
        }
        (_, Some(CallGraph::Full { .. })) => return None,
        (Walk::CutByDump | Walk::CutByMaxStack | Walk::NoFramePointer | Walk::CutByAbsentPage, _) => {
            match obstacle_where_recorded(&run) {
                None => record_again("full", false, own),
                Some(obstacle) => without_bpf(walk, &run, &obstacle, packaged.is_some(), own),
            }
        }
        _ => return None,
    })
}

pub(super) fn for_interpreted(profile: &Profile, language: Language, own: Option<&Invocation>) -> String {
    let without_bpf = language.traits().interpreter.as_ref().and_then(|interpreter| interpreter.without_bpf);
    let otherwise = without_bpf.map(|step| format!(" {step}, and use --call-graph dwarf,{LARGEST_DUMP}."));
    match obstacle_where_recorded(&walked_run(profile)) {
        None => record_again("full", false, own),
        Some(BpfObstacle::Privilege) => record_again("full", true, own),
        Some(_) => format!(
            "{FULL} would show them, but `prof doctor` says why it cannot run here.{}",
            otherwise.unwrap_or_default()
        ),
    }
}

/// A line after the first is a command, which must not be wrapped.
fn record_again(walk: &str, needs_sudo: bool, own: Option<&Invocation>) -> String {
    match own {
        Some(invocation) => format!("Sample again with:\n{}", invocation.with_walk(walk, needs_sudo)),
        None => format!("Use {}prof record --call-graph {walk}.", if needs_sudo { "sudo " } else { "" }),
    }
}

fn walked_run(profile: &Profile) -> Run {
    profile.runs.iter().find(|run| run.call_graph.is_some()).cloned().unwrap_or_default()
}

/// Another machine is taken to allow BPF. If it does not, prof says so there.
fn obstacle_where_recorded(run: &Run) -> Option<BpfObstacle> {
    let is_here = rustix::system::uname().nodename().to_bytes() == run.host.as_bytes();
    is_here.then(prof_record::bpf_obstacle).flatten()
}

fn without_bpf(walk: Walk, run: &Run, obstacle: &BpfObstacle, is_packaged: bool, own: Option<&Invocation>) -> String {
    let may_grow = !matches!(run.call_graph, Some(CallGraph::Dwarf { dump_size: LARGEST_DUMP.. }));
    let is_within_dump = walk == Walk::CutByDump || run.call_graph == Some(CallGraph::FramePointer);
    match walk {
        Walk::CutByMaxStack => {
            let limit = run.max_stack.unwrap_or(127).saturating_mul(4).max(1024);
            format!("Run sudo sysctl kernel.perf_event_max_stack={limit}.")
        }
        _ if may_grow && is_within_dump => record_again(&format!("dwarf,{LARGEST_DUMP}"), false, own),
        _ if *obstacle == BpfObstacle::Privilege => record_again("full", true, own),
        _ if is_packaged => format!("Only {FULL} goes further, but {}.", obstacle.to_string().replace('\n', " ")),
        _ => format!("Without BPF, no dump goes further: {REBUILD}."),
    }
}

/// Whether it came from a distribution or a package manager, so that the user cannot well rebuild it.
fn is_packaged(path: &str) -> bool {
    const ROOTS: [&str; 7] = ["/usr/", "/lib", "/bin/", "/sbin/", "/nix/store/", "/snap/", "["];
    const FOLDERS: [&str; 5] = ["/site-packages/", "/dist-packages/", "/node_modules/", "/.rustup/", "conda"];
    (ROOTS.iter().any(|root| path.starts_with(root)) && !path.starts_with("/usr/local/"))
        || FOLDERS.iter().any(|folder| path.contains(folder))
}
