//! How to get the names of frames that have none.

use prof_model::{Module, ModuleId, ModuleKind, Problem, Profile, hex};

pub(super) fn fix(profile: &Profile, id: ModuleId) -> Option<String> {
    let module = &profile[id];
    match (module.kind, module.problem) {
        (ModuleKind::Jit, problem) => super::runtimes::for_names(profile, id, problem.is_none()),
        (ModuleKind::Kernel, _) | (_, Some(Problem::Unreadable | Problem::Replaced | Problem::Unsupported)) => None,
        (ModuleKind::User, _) => {
            let file = debug_file(module).map_or(String::new(), |file| format!(" ({file})"));
            Some(format!("Install the debug file{file}, pass --debug-dir or set DEBUGINFOD_URLS, and record again."))
        }
    }
}

fn debug_file(module: &Module) -> Option<String> {
    let (first, rest) = module.build_id.split_at_checked(1)?;
    Some(format!("/usr/lib/debug/.build-id/{}/{}.debug", hex(first), hex(rest)))
}
