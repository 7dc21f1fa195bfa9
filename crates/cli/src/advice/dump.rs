//! The words for what is missing from `prof stacks`.

use prof_flame::Amount;
use prof_model::printable;
use prof_record::{DumpNotice, TaskKind, Unlisted, WhichThreads};

const MOST_NAMED: usize = 3;

/// What one task of a kind is called, and several.
pub(crate) fn task_nouns(kind: TaskKind) -> [&'static str; 2] {
    match kind {
        TaskKind::Goroutine => ["goroutine", "goroutines"],
        TaskKind::Asyncio => ["asyncio task", "asyncio tasks"],
        TaskKind::Greenlet => ["greenlet", "greenlets"],
        TaskKind::VirtualThread => ["virtual thread", "virtual threads"],
        TaskKind::Promise => ["async function", "async functions"],
        TaskKind::RubyFiber | TaskKind::PhpFiber => ["fiber", "fibers"],
        TaskKind::Tokio => ["tokio task", "tokio tasks"],
        TaskKind::ErlangProcess => ["Erlang process", "Erlang processes"],
    }
}

pub(crate) fn describe_dump(notice: &DumpNotice) -> String {
    let words = match notice {
        DumpNotice::RunningUnread { error } => format!("The threads that run have no stacks, since {error}."),
        DumpNotice::ClosedThreads => {
            "Some threads have no stacks: this user may not trace them, or kernel.yama.ptrace_scope forbids it.".into()
        }
        DumpNotice::WithoutBpf { threads, obstacle } => {
            let stacks = match threads {
                WhichThreads::All => "stacks",
                WhichThreads::Waiting => "the stacks of waiting threads",
                WhichThreads::Running => "the stacks of running threads",
            };
            format!("Without BPF, {stacks} have no frames of scripts and may be cut short: {obstacle}.")
        }
        DumpNotice::UnlistedTasks { kind, why, processes } => unlisted(*kind, why, processes),
    };
    printable(&words.replace('\n', " ")).into_owned()
}

fn unlisted(kind: TaskKind, why: &Unlisted, processes: &[(u32, String)]) -> String {
    let [_, tasks] = task_nouns(kind);
    let named: Vec<_> = processes.iter().take(MOST_NAMED).map(|(pid, name)| format!("{name} ({pid})")).collect();
    let owners = match processes.len().saturating_sub(MOST_NAMED) {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    };
    let missing = format!("The {tasks} of {owners} are not listed");
    let problem = match why {
        Unlisted::Kind => format!("{owners} may have {tasks} that wait on no thread, and prof cannot list those."),
        Unlisted::Version { found, known } => format!("{missing}: that is {found}, and prof reads those of {known}."),
        Unlisted::Layout => format!("{missing}: prof could not find them in this build."),
        Unlisted::Changing => {
            return format!("Some {tasks} of {owners} may be missing: their list kept changing. Try again.");
        }
        Unlisted::Memory => return format!("{missing}: prof could not read that memory. Run it as root."),
        Unlisted::TooMany(most) => return format!("Only {} of {owners} are listed.", Amount(*most as f64, tasks)),
    };
    let pid = if let [(pid, _)] = processes { pid.to_string() } else { "PID".to_owned() };
    match other_way(kind, &pid) {
        Some(other_way) => format!("{problem} {other_way}"),
        None => problem,
    }
}

/// Only ways that need no restart, and leave the process running.
fn other_way(kind: TaskKind, pid: &str) -> Option<String> {
    Some(match kind {
        TaskKind::Goroutine => "If it serves net/http/pprof, /debug/pprof/goroutine?debug=2 has them.".into(),
        TaskKind::VirtualThread => format!("`jcmd {pid} Thread.dump_to_file FILE` writes them to a file."),
        _ => return None,
    })
}
