//! The names of attributes. Those that start with `prof.` are our own, and the rest OpenTelemetry's semantic conventions.

use prof_model::{FrameKind, Label, Language};

pub const HOST: &str = "host.name";
pub const SERVICE: &str = "service.name";
pub const PID: &str = "process.pid";
pub(crate) const PROCESS: &str = "process.executable.name";
pub const COMMAND_LINE: &str = "process.command_line";
pub const CONTAINER: &str = "container.id";
pub const TID: &str = "thread.id";
pub const THREAD: &str = "thread.name";
pub const CPU: &str = "cpu.logical_number";
pub const BUILD_ID: &str = "process.executable.build_id.gnu";
pub(crate) const FRAME_TYPE: &str = "profile.frame.type";
/// Of a profile: the event, as perf names it.
pub const EVENT: &str = "prof.event";
/// Of one profile of each event: the samples that the recorder lost.
pub const LOST: &str = "prof.lost_samples";
/// Of a sample of elapsed time.
pub(crate) const STATE: &str = "prof.thread.state";
/// Of a sample whose values are periods: how many samples each stands for, unless it is one.
pub const COUNT: &str = "prof.sample.count";

pub(crate) const UNKNOWN_SERVICE: &str = "unknown_service";
/// A thread's labels, and their names as attributes of a resource. Any other keeps its key.
pub(crate) const LABELS: [(&str, &str); 5] = [
    (Label::CGROUP, "process.linux.cgroup"),
    (Label::UNIT, "prof.systemd.unit"),
    (Label::CONTAINER, CONTAINER),
    (Label::POD, "k8s.pod.uid"),
    (Label::COMMAND_LINE, COMMAND_LINE),
];

pub(crate) const KERNEL: &str = "kernel";
pub(crate) const NATIVE: &str = "native";
/// Generated code of no known language, for which the conventions have no word.
pub(crate) const JIT: &str = "jit";

pub(crate) fn frame_type(kind: FrameKind) -> Option<String> {
    Some(match kind {
        FrameKind::Kernel => KERNEL.to_owned(),
        FrameKind::User | FrameKind::Inlined => NATIVE.to_owned(),
        FrameKind::Jit => JIT.to_owned(),
        FrameKind::Interpreted(language) => runtime_of(language),
        FrameKind::Heading | FrameKind::Marker => return None,
    })
}

pub(crate) fn language_of(frame_type: &str) -> Option<Language> {
    Language::ALL.iter().copied().find(|&language| runtime_of(language) == frame_type)
}

/// The conventions call some languages by their runtimes.
fn runtime_of(language: Language) -> String {
    match language.key().as_str() {
        "python" => "cpython",
        "java" => "jvm",
        "javascript" => "v8js",
        key => key,
    }
    .to_owned()
}

/// Whether this is a whole id of a container, of which prof's label has only the start.
pub(crate) fn is_container_id(word: &str) -> bool {
    word.len() == 64 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}
