//! How to get the names of frames that have none, and their lines.

use prof_flame::report;
use prof_model::{ModuleId, ModuleKind, Problem, Profile};

use super::debug_files::{from_distribution, wanted_file};

const BUILD_WITH_LINES: &str = "-g (C, C++) or debug = \"line-tables-only\" (Rust)";

pub(super) fn fix(profile: &Profile, id: ModuleId) -> Option<String> {
    let module = &profile[id];
    let fix = match (module.kind, module.problem) {
        (ModuleKind::Jit, problem) => return Some(super::runtimes::for_names(profile, id, problem.is_none())),
        (ModuleKind::Kernel, _) => {
            return Some(
                "Record as root, or run sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1.".to_owned(),
            );
        }
        (_, Some(problem @ (Problem::Unreadable | Problem::Replaced | Problem::Unsupported))) => {
            return for_unread_file(problem).map(str::to_owned);
        }
        _ if module.build_id.is_empty() => {
            "Install the debug file, pass --debug-dir or set DEBUGINFOD_URLS, and record again.".to_owned()
        }
        _ => match from_distribution(profile, module) {
            Some(ways) => format!("To name this recording, run {ways}, and then prof report."),
            None => format!(
                "To name this recording, run prof report --debug-dir DIR, where DIR has {}.",
                wanted_file(module)
            ),
        },
    };
    Some(fix)
}

pub(super) fn for_unread_file(problem: Problem) -> Option<&'static str> {
    match problem {
        Problem::Replaced => {
            Some("Put the build that ran back in place, or record as root while the process still runs.")
        }
        Problem::Unreadable => Some("Record as root, and keep the file in place until the recording ends."),
        _ => None,
    }
}

pub(crate) fn for_lines(profile: &Profile, id: ModuleId) -> String {
    let module = &profile[id];
    match (module.problem, from_distribution(profile, module)) {
        (Some(Problem::DamagedDebugInfo), _) => "Its debug information is damaged: rebuild or reinstall it.".to_owned(),
        (_, Some(ways)) => format!("For lines, run {ways}."),
        _ if report::is_runtime(profile, id) => {
            "For lines, pass --debug-dir with the folder of its debug file, if its makers publish one.".to_owned()
        }
        _ if module.build_id.is_empty() => format!("For lines, build it with {BUILD_WITH_LINES}, and record again."),
        _ => format!(
            "For lines, pass --debug-dir with the folder of its debug file. If there is none, build it with \
             {BUILD_WITH_LINES}, and record again."
        ),
    }
}
