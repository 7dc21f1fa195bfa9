//! Reads off a stack which function of the program waits, and for what.

use std::sync::LazyLock;

use prof_model::{Call, FrameKind, Marker, Profile, StackId, State};
use regex::RegexSet;

use crate::analysis::own_code::{self, set};

/// The program's own code is taken to begin within so many frames of the leaf.
pub(super) const MOST_FRAMES: usize = 256;

const A_LOCK: &str = "a lock";

/// The first that some frame of the runtime matches. The kernel sees all of these as a futex.
const BY_RUNTIME: [(&str, &str); 8] = [
    ("the GIL", r"take_gil|^PyEval_(RestoreThread|AcquireThread)$"),
    (A_LOCK, r"pthread_mutex_cond_lock|^ObjectMonitor::[eE]nter|\.locks\.\w+(\$\w+Lock)?\.lock(Interruptibly)?$"),
    ("a sleep", r"^java\.lang\.Thread\.sleep"),
    ("a join", r"(?i)(pthread_|clock|thread::|[:.])join|^join \("),
    ("a channel", r"mpsc::|mpmc::|chanrecv|chansend|\(queue\.py"),
    ("a condition", r"(?i)cond_(timed|clock)?wait|condvar|condition_variable|^(Condition|Event)\.wait"),
    (A_LOCK, r"(?i)mutex|rwlock|lll_lock|acquire_lock|lock_contended"),
    ("a semaphore", r"sem_(timed|clock)?wait"),
];
/// By the system call.
const BY_KERNEL: [(&str, &str); 12] = [
    ("a page fault", r"page_fault$|^do_mem_abort$"),
    ("a futex", r"sys_futex"),
    ("a sleep", r"sys_((clock_)?nanosleep|pause)$|nanosleep_restart"),
    ("a read", r"sys_p?(read|recv)"),
    ("a write", r"sys_p?(write|send)"),
    ("a poll", r"sys_(p?poll|p?select6?|epoll_p?wait2?|io_uring_enter|io_p?getevents)$|do_epoll_wait"),
    ("a child", r"sys_(wait4|waitid|vfork)$"),
    ("a connection", r"sys_(accept4?|connect)$"),
    ("a sync", r"sys_(f|fdata|m)?sync"),
    ("a file lock", r"sys_(flock|fcntl)$"),
    ("a signal", r"sys_rt_sig(suspend|timedwait)$|^do_signal_stop$"),
    ("work", r"^(worker_thread|smpboot_thread_fn|rescuer_thread|kthread_worker_fn)$"),
];
static PATTERNS: LazyLock<[RegexSet; 2]> =
    LazyLock::new(|| [set(&BY_RUNTIME.map(|(_, pattern)| pattern)), set(&BY_KERNEL.map(|(_, pattern)| pattern))]);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Spot<'a> {
    pub function: &'a str,
    /// What `function` is, if it is none.
    pub marker: Option<Marker>,
    pub waits_for: &'a str,
    pub waker: Option<String>,
}

pub(crate) fn of(profile: &Profile, stack: Option<StackId>, state: State) -> Spot<'_> {
    let frames = profile.frames_from_leaf(stack).take(2 * MOST_FRAMES);
    let mut calls: Vec<Call<'_>> = frames.flat_map(|frame| profile.calls(frame).rev()).collect();
    let link = calls.iter().enumerate().find_map(|(link, call)| Some((link, call.waker()?)));
    let waker = link.map(|(link, who)| {
        let own: Vec<Call<'_>> = calls.drain(..=link).rev().skip(1).collect();
        own_code::position(profile, &own)
            .map_or_else(|| who.to_owned(), |index| format!("{who}, in {}", own[index].function))
    });
    if calls.len() > 1 && calls[0].marker == Some(Marker::RunQueue) {
        calls.remove(0);
    }
    let own = own_code::position(profile, &calls);
    let innermost = || calls.iter().find(|call| call.kind != FrameKind::Kernel);
    let in_kernel = || calls.iter().find(|call| !call.function.contains("schedule")).or(calls.first());
    let waits_in_code = state != State::Running && innermost().is_some_and(|call| call.marker.is_none());
    let in_runtime = || waits_in_code.then(|| own_code::waiter_in_runtime(profile, &calls)).flatten();
    let function = own.or_else(in_runtime).map(|index| &calls[index]).or_else(innermost).or_else(in_kernel);
    let waits_for = match state {
        State::Running => "",
        State::Preempted => "a CPU",
        State::Blocked => reason(&calls[..own.unwrap_or(calls.len())]),
    };
    let marker = function.and_then(|call| call.marker);
    Spot { function: function.map_or(Profile::UNKNOWN, |call| call.function), marker, waits_for, waker }
}

/// Whether a thread that is blocked with this stack waits for a lock, of any language.
pub fn waits_for_lock(profile: &Profile, stack: Option<StackId>) -> bool {
    of(profile, stack, State::Blocked).waits_for == A_LOCK
}

fn reason<'a>(callees: &[Call<'a>]) -> &'a str {
    let names = |in_kernel| callees.iter().filter(move |it| (it.kind == FrameKind::Kernel) == in_kernel);
    let first = |in_kernel: bool| {
        names(in_kernel).filter_map(|call| PATTERNS[usize::from(in_kernel)].matches(call.function).iter().next()).min()
    };
    let by_kernel = first(true).map(|index| BY_KERNEL[index].0);
    let by_runtime = by_kernel.is_none_or(|reason| reason == "a futex").then(|| first(false)).flatten();
    let call =
        || names(true).rev().find_map(|call| Some(call.function.split_once("sys_")?.1).filter(|it| *it != "call"));
    by_runtime.map(|index| BY_RUNTIME[index].0).or(by_kernel).or_else(call).unwrap_or("")
}

#[cfg(test)]
mod tests {
    use prof_model::{Language, ModuleKind, Symbol};

    use super::*;

    #[test]
    fn a_thread_with_none_of_the_programs_code_is_placed_where_its_runtime_waits() {
        let condition = "c!pthread_cond_wait;c!__futex_abstimed_wait_common64";
        let semaphore = "PosixSemaphore::wait;c!__new_sem_wait_slow64;c!__futex_abstimed_wait_common64";
        let (take, park) = ("java.util.concurrent.LinkedBlockingQueue.take", "java!jdk.internal.misc.Unsafe.park");
        let cases = [
            (format!("Thread::call_run;WorkerThread::run;{semaphore}"), "WorkerThread::run", false),
            (format!("CompileQueue::get;Monitor::wait;PlatformMonitor::wait;{condition}"), "CompileQueue::get", false),
            (format!("java!{take};{park};Unsafe_Park;Parker::park;{condition}"), take, false),
            (format!("java!shop.Fn.audit;ObjectMonitor::enter;PlatformEvent::park;{condition}"), "shop.Fn.audit", true),
            (condition.to_owned(), "__futex_abstimed_wait_common64", false),
        ];
        for (folded, function, is_for_lock) in cases {
            let mut profile = Profile::default();
            let java = profile.add_interpreted_module(Language::Java);
            let [libc, jvm] =
                ["/lib/libc.so.6", "/jdk/libjvm.so"].map(|path| profile.add_module(path, &[], ModuleKind::User));
            let stack = format!("c!start_thread;{folded}").split(';').fold(None, |parent, text| {
                let (module, name) = match text.split_once('!') {
                    Some(("c", name)) => (libc, name),
                    Some((_, name)) => (java, name),
                    None => (jvm, text),
                };
                let file = (module == java).then(|| profile.intern(&name.replace('.', "/")));
                let (frame, name) = (profile.add_frame(Some(module), None), profile.intern(name));
                profile.name_frame(frame, &[Symbol { file, ..Symbol::named(name) }]);
                Some(profile.stack(parent, frame))
            });
            assert_eq!(of(&profile, stack, State::Blocked).function, function, "{folded}");
            assert_eq!(waits_for_lock(&profile, stack), is_for_lock, "{folded}");
        }
    }

    #[test]
    fn finds_the_programs_function_and_what_it_waits_for() {
        let futex = "__x64_sys_futex_[k];schedule_[k]";
        let cases = [
            (format!("main;save;pthread_mutex_lock;{futex}"), "save", "a lock"),
            (format!("main;app::run;std::sync::Mutex::lock;std::sys::futex_wait;{futex}"), "app::run", "a lock"),
            (format!("work;pthread_cond_wait;{futex}"), "work", "a condition"),
            (format!("app.Db.get;java.lang.Thread.sleep;pthread_cond_timedwait;{futex}"), "app.Db.get", "a sleep"),
            (format!("main;pthread_join;{futex}"), "main", "a join"),
            (format!("main.serve;runtime.futex;{futex}"), "main.serve", "a futex"),
            ("main.load;os.(*File).Read;syscall.read;ksys_read_[k];schedule_[k]".to_owned(), "main.load", "a read"),
            ("main;x64_sys_call_[k];__x64_sys_mount_[k];schedule_[k]".to_owned(), "main", "mount"),
        ];
        for (folded, function, waits_for) in cases {
            let mut profile = Profile::default();
            let frames: Vec<_> = folded.split(';').map(|name| profile.add_named_frame(None, name)).collect();
            let stack = frames.into_iter().fold(None, |parent, frame| Some(profile.stack(parent, frame)));
            let spot = of(&profile, stack, State::Blocked);
            assert_eq!((spot.function, spot.waits_for), (function, waits_for), "{folded}");
        }
    }
}
