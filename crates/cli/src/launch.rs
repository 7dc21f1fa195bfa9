//! The command that prof runs to sample it. It starts as if prof were not there, and is never held.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};

use prof_model::Failure;
use prof_record::Stopper;
use rustix::process::{
    Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getpgid, kill_process, pidfd_open,
    pidfd_send_signal, setrlimit, waitid,
};

use crate::messages;
use crate::signals::{self, Signals};

/// What a command runs, one after another. Only cargo has more than one.
pub(crate) struct Programs {
    pub first: Command,
    pub rest: Vec<Command>,
    pub stops_at_failure: bool,
}

impl Programs {
    pub(crate) fn one((program, arguments): (&OsString, &[OsString])) -> Self {
        let mut first = Command::new(program);
        first.args(arguments);
        Self { first, rest: Vec::new(), stops_at_failure: true }
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Command> {
        std::iter::once(&mut self.first).chain(&mut self.rest)
    }
}

#[derive(Clone)]
pub(crate) struct Launched(Arc<Mutex<State>>);

struct State {
    current: Child,
    waiting: std::vec::IntoIter<Command>,
    stops_at_failure: bool,
    /// The recording ends when the process that is sent here exits.
    last: Option<mpsc::Sender<Pid>>,
    earlier_failure: Option<Failure>,
    was_cut_short: bool,
}

impl Launched {
    /// On failure it has said why, and gives the status that a shell would.
    pub(crate) fn start(
        mut programs: Programs,
        signals: Signals,
        descriptors: Rlimit,
        stopper: Stopper,
    ) -> Result<Self, ExitCode> {
        signals::keep_statuses_of_children();
        let undo_our_changes = move || {
            signals.restore();
            Ok(setrlimit(Resource::Nofile, descriptors)?)
        };
        for command in programs.iter_mut() {
            // SAFETY: the closure makes two system calls, and neither allocates nor locks.
            unsafe { command.pre_exec(undo_our_changes) };
        }
        let Programs { first, rest, stops_at_failure } = programs;
        // Whatever can fail comes before the command.
        let (last, pid) = mpsc::channel();
        let stop_at_exit = move || pid.recv().map(|pid| (await_exit(pid, WaitIdOptions::empty()), stopper.stop()));
        std::thread::Builder::new().name("prof-command".to_owned()).spawn(stop_at_exit).map_err(|error| {
            messages::error(format_args!("cannot start a thread: {error}; raise `ulimit -u`"));
            ExitCode::FAILURE
        })?;
        let (current, waiting, last) = (spawn(first)?, rest.into_iter(), Some(last));
        let state = State { current, waiting, stops_at_failure, last, earlier_failure: None, was_cut_short: false };
        let launched = Self(Arc::new(Mutex::new(state)));
        launched.go_on();
        Ok(launched)
    }

    /// Starts the next program if its turn has come. Only the recorder's own thread has its children sampled.
    pub(crate) fn go_on(&self) {
        let mut state = self.state();
        if state.waiting.len() > 0 && !is_running(state.pid()) {
            state.start_next();
        }
        if state.waiting.len() == 0 {
            state.end_with_current();
        }
    }

    /// The program that runs now. No other starts after this call, so a signal to it ends the whole command.
    pub(crate) fn last(&self) -> Pid {
        self.state().end_with_current()
    }

    /// For a command that outlasts `--duration`.
    pub(crate) fn cut_short(&self) {
        let pid = self.last();
        self.state().was_cut_short = is_running(pid) && kill_process(pid, Signal::TERM).is_ok();
    }

    /// `None` if it succeeded, still runs, or was cut short.
    pub(crate) fn failure(&self) -> Option<Failure> {
        let state = self.state();
        state.earlier_failure.or_else(|| failure_of(state.pid()).filter(|_| !state.was_cut_short))
    }

    pub(crate) fn status(self) -> io::Result<ExitCode> {
        // Not under the lock, which the thread that passes on signals needs.
        await_exit(self.last(), WaitIdOptions::empty());
        let mut state = self.state();
        let status = state.current.wait()?;
        Ok(match (state.earlier_failure, status.code(), status.signal()) {
            (Some(Failure::Status(code)), ..) => ExitCode::from(code),
            (Some(_), ..) => ExitCode::FAILURE,
            (_, _, Some(libc::SIGTERM)) if state.was_cut_short => ExitCode::SUCCESS,
            (_, code, signal) => ExitCode::from(code.or(signal.map(|signal| 128 + signal)).unwrap_or(1) as u8),
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn start_next(&mut self) {
        let failure = failure_of(self.pid());
        if failure.is_some() && self.stops_at_failure {
            self.end_with_current();
        } else if let Some(next) = self.waiting.next() {
            let started = spawn(next).map(|child| std::mem::replace(&mut self.current, child).wait());
            self.earlier_failure = self.earlier_failure.or(failure).or(started.err().map(Failure::Status));
        }
    }

    fn end_with_current(&mut self) -> Pid {
        self.waiting = Vec::new().into_iter();
        if let Some(last) = self.last.take() {
            let _ = last.send(self.pid());
        }
        self.pid()
    }

    fn pid(&self) -> Pid {
        Pid::from_child(&self.current)
    }
}

fn spawn(mut command: Command) -> Result<Child, u8> {
    command.spawn().map_err(|error| {
        let (status, fix) = match error.kind() {
            io::ErrorKind::NotFound => (127, "check its spelling and PATH, which sudo replaces"),
            _ => (126, "check that it is a program that this user may run"),
        };
        messages::error(format_args!("cannot run {}: {error}; {fix}", command.get_program().display()));
        status
    })
}

pub(crate) fn is_running(pid: Pid) -> bool {
    !await_exit(pid, WaitIdOptions::NOHANG)
}

fn failure_of(pid: Pid) -> Option<Failure> {
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
    let ending = waitid(WaitId::Pid(pid), options).ok()??;
    let status = ending.exit_status().filter(|&status| status != 0).map(|status| Failure::Status(status as u8));
    status.or(ending.terminating_signal().map(|signal| Failure::Signal(signal as u8)))
}

/// Signals a command that is not yet reaped, and all that descends from it in its process group.
pub(crate) fn signal_family(command: Pid, signals: &[Signal]) {
    let (group, mut unvisited, mut descendants) = (getpgid(Some(command)), children(command), Vec::new());
    while let Some(pid) = unvisited.pop() {
        // Others reap them, so an id may pass to another process.
        if let Ok(process) = pidfd_open(pid, PidfdFlags::empty())
            && getpgid(Some(pid)) == group
        {
            descendants.push(process);
            unvisited.extend(children(pid));
        }
    }
    for &signal in signals {
        // The command is first, or a script would go on to its next line.
        let _ = kill_process(command, signal);
        descendants.iter().for_each(|process| _ = pidfd_send_signal(process, signal));
    }
}

fn children(parent: Pid) -> Vec<Pid> {
    let threads = std::fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let lists: String = threads.flat_map(|thread| std::fs::read_to_string(thread.path().join("children"))).collect();
    lists.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).collect()
}

/// Leaves the command unreaped, so that its id cannot pass to another process while we may still signal it.
fn await_exit(pid: Pid, options: WaitIdOptions) -> bool {
    let options = options | WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    !matches!(rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options)), Ok(None))
}
