//! How to get the names of frames that have none.

use prof_model::{Module, ModuleKind, Problem, hex};

const PERF_MAP_FLAGS: &str = "node --perf-basic-prof; java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or \
                              jcmd PID Compiler.perfmap; python -X perf; DOTNET_PerfMapEnabled=1";

pub(super) fn fix(module: &Module) -> Option<String> {
    match (module.kind, module.problem) {
        (ModuleKind::Jit, None) => Some(format!("Have the runtime list all its code: {PERF_MAP_FLAGS}.")),
        (ModuleKind::Jit, Some(_)) => Some(format!("Have the runtime write that file: {PERF_MAP_FLAGS}.")),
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
