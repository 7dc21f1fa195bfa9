//! What to tell the runtime that generated some code, by the runtime and the process that were sampled.

use prof_model::{Language, ModuleId, ModuleKind, Process, Profile, Role};

#[derive(Clone, Copy)]
enum Runtime {
    Jvm,
    Node,
    DotNet,
    Interpreter(Language),
    Erlang,
}

/// How its program or its library is named.
const FILE_NAMES: [(&str, Runtime); 7] = [
    ("libjvm.", Runtime::Jvm),
    ("java", Runtime::Jvm),
    ("node", Runtime::Node),
    ("libnode.", Runtime::Node),
    ("libcoreclr.", Runtime::DotNet),
    ("dotnet", Runtime::DotNet),
    ("beam.", Runtime::Erlang),
];

/// `is_listed` says that it has a map, which lacks some of its code.
pub(super) fn for_names(profile: &Profile, code: ModuleId, is_listed: bool) -> String {
    let Some((process @ Process { pid: Some(pid), .. }, runtime)) = owner(profile, code) else {
        return format!("Have the runtime {}.", if is_listed { "list all its code" } else { "write that file" });
    };
    let who = describe(profile, process);
    let restart = |runtime: &str, with: &str| format!("Restart {runtime} ({who}) with {with}.");
    match runtime {
        Some(Runtime::Jvm) => format!(
            "Run `jcmd {pid} Compiler.perfmap` {}; it needs no restart of the JVM, but does nothing for a finished \
             recording.",
            if is_listed { "again, late in the recording" } else { "just before or during the recording" }
        ),
        Some(Runtime::Node) if is_listed => restart("node", "--perf-basic-prof --interpreted-frames-native-stack"),
        Some(Runtime::Node) => restart("node", "--perf-basic-prof"),
        Some(Runtime::DotNet) => restart(".NET", "DOTNET_PerfMapEnabled=1"),
        Some(Runtime::Erlang) => restart("Erlang", "+JPperf true"),
        Some(Runtime::Interpreter(language)) => {
            format!("{} ({who}) has a compiler of its own loaded, which must write that file.", language.name())
        }
        None => format!("prof does not know the runtime of {who}: look for an option that has it write a perf map."),
    }
}

pub(super) fn for_frame_pointers(profile: &Profile, code: ModuleId) -> String {
    let Some((process, runtime)) = owner(profile, code) else {
        return "Make the runtime keep frame pointers: for a JVM, -XX:+PreserveFramePointer.".to_owned();
    };
    let who = describe(profile, process);
    match runtime {
        Some(Runtime::Jvm) => format!("Restart the JVM ({who}) with -XX:+PreserveFramePointer."),
        _ => format!("No walk gets past it, unless the runtime of {who} can be told to keep frame pointers."),
    }
}

/// The language of some generated code, if a copy of the whole stack would have named that.
pub(super) fn readable_language(profile: &Profile, code: ModuleId) -> Option<Language> {
    let language = Language::JavaScript;
    let is_readable = profile.modules().any(|(_, module)| module.role == Some(Role::Interpreter(language)));
    let is_unread = profile[code].kind == ModuleKind::Jit && is_readable && !profile.languages().contains(&language);
    (is_unread && matches!(owner(profile, code)?, (_, Some(Runtime::Node)))).then_some(language)
}

fn describe(profile: &Profile, process: Process) -> String {
    process.pid.map_or_else(|| profile[process.name].to_owned(), |pid| format!("process {pid}"))
}

fn owner(profile: &Profile, code: ModuleId) -> Option<(Process, Option<Runtime>)> {
    let runtime_named = |path: &str| {
        let name = path.rsplit('/').next()?;
        let interprets = |language: &&Language| {
            language.traits().interpreter.iter().flat_map(|it| it.file_names).any(|start| name.starts_with(start))
        };
        let known = FILE_NAMES.iter().find(|(start, _)| name.starts_with(start)).map(|&(_, runtime)| runtime);
        known.or_else(|| Language::ALL.iter().find(interprets).copied().map(Runtime::Interpreter))
    };
    let of_modules: Vec<_> = profile.modules().map(|(_, module)| runtime_named(&profile[module.path])).collect();
    // For each stack: whether it has that code, and the runtime whose files it has.
    let mut stacks: Vec<(bool, Option<Runtime>)> = Vec::with_capacity(profile.stacks().len());
    for (_, stack) in profile.stacks() {
        let (has_code, runtime) = stack.parent.map(|parent| stacks[parent.index()]).unwrap_or_default();
        let module = profile[stack.frame].module;
        stacks
            .push((has_code || module == Some(code), module.and_then(|module| of_modules[module.index()]).or(runtime)));
    }
    let samples = || {
        profile
            .samples
            .iter()
            .filter_map(|sample| Some((profile[sample.thread?].process, stacks[sample.stack?.index()])))
    };
    let (process, _) = samples().find(|&(_, (has_code, _))| has_code)?;
    let runtime = samples().filter(|&(id, _)| id == process).find_map(|(_, (_, runtime))| runtime);
    Some((profile[process], runtime.or_else(|| runtime_named(&profile[profile[process].name]))))
}
