//! The command that prof runs to sample it. It starts as if prof were not there, and is never held.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitCode};

use prof_model::Failure;
use prof_record::Stopper;
use rustix::process::{
    Pid, PidfdFlags, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getpgid, kill_process, pidfd_open,
    pidfd_send_signal, setrlimit, waitid,
};

use crate::messages;
use crate::signals::{self, Signals};

pub(crate) struct Launched {
    child: Child,
    was_cut_short: bool,
}

impl Launched {
    /// On failure it has said why, and gives the status that a shell would.
    pub(crate) fn start(
        (program, arguments): (&OsString, &[OsString]),
        prepare: impl FnOnce(&mut Command),
        signals: Signals,
        descriptors: Rlimit,
        stopper: Stopper,
    ) -> Result<Self, ExitCode> {
        signals::keep_statuses_of_children();
        let mut command = Command::new(program);
        prepare(&mut command);
        let undo_our_changes = move || {
            signals.restore();
            Ok(setrlimit(Resource::Nofile, descriptors)?)
        };
        // SAFETY: the closure makes two system calls, and neither allocates nor locks.
        unsafe { command.args(arguments).pre_exec(undo_our_changes) };
        // Whatever can fail comes before the command.
        let (started, pid) = std::sync::mpsc::channel();
        let stop_at_exit = move || pid.recv().map(|pid| (await_exit(pid, WaitIdOptions::empty()), stopper.stop()));
        std::thread::Builder::new().name("prof-command".to_owned()).spawn(stop_at_exit).map_err(|error| {
            messages::error(format_args!("cannot start a thread: {error}; raise `ulimit -u`"));
            ExitCode::FAILURE
        })?;
        let child = command.spawn().map_err(|error| {
            let (status, fix) = match error.kind() {
                io::ErrorKind::NotFound => (127, "check its spelling and PATH, which sudo replaces"),
                _ => (126, "check that it is a program that this user may run"),
            };
            messages::error(format_args!("cannot run {}: {error}; {fix}", program.display()));
            ExitCode::from(status)
        })?;
        let _ = started.send(Pid::from_child(&child));
        Ok(Self { child, was_cut_short: false })
    }

    pub(crate) fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    /// For a command that outlasts `--duration`.
    pub(crate) fn cut_short(&mut self) {
        self.was_cut_short = self.is_running() && kill_process(self.pid(), Signal::TERM).is_ok();
    }

    pub(crate) fn is_running(&self) -> bool {
        !await_exit(self.pid(), WaitIdOptions::NOHANG)
    }

    /// `None` if it succeeded, still runs, or was cut short.
    pub(crate) fn failure(&self) -> Option<Failure> {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT | WaitIdOptions::NOHANG;
        let ending = waitid(WaitId::Pid(self.pid()), options).ok()?.filter(|_| !self.was_cut_short)?;
        let status = ending.exit_status().filter(|&status| status != 0).map(|status| Failure::Status(status as u8));
        status.or(ending.terminating_signal().map(|signal| Failure::Signal(signal as u8)))
    }

    pub(crate) fn status(mut self) -> io::Result<ExitCode> {
        let status = self.child.wait()?;
        Ok(match (status.code(), status.signal()) {
            (_, Some(libc::SIGTERM)) if self.was_cut_short => ExitCode::SUCCESS,
            (code, signal) => ExitCode::from(code.or(signal.map(|signal| 128 + signal)).unwrap_or(1) as u8),
        })
    }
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
