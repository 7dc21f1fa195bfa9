//! Makes a command that hangs fail its test, and leaves nothing of it running.

use std::fmt::Display;
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::channel;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

/// Far more than any command of a test takes, even on a busy machine.
pub const DEADLINE: Duration = Duration::from_secs(180);

#[track_caller]
pub fn output_within(deadline: Duration, command: &mut Command) -> Output {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (pid, (sender, output)) = (Pid::from_child(&child), channel());
    std::thread::spawn(move || sender.send(child.wait_with_output().unwrap()));
    if let Ok(output) = output.recv_timeout(deadline) {
        return output;
    }
    kill_with_descendants(pid);
    let stderr = output.recv_timeout(Duration::from_secs(5)).map(|output| output.stderr).unwrap_or_default();
    let arguments: Vec<_> = command.get_args().collect();
    panic!("{arguments:?} did not end in {deadline:?}:\n{}", String::from_utf8_lossy(&stderr));
}

/// A line of shell that waits for `condition`, and fails the script at once if the process that was to meet it has ended.
pub fn wait_for(condition: &str, pid: impl Display) -> String {
    let lives = format!("grep -qs '^State:.[^Z]' /proc/{pid}/status");
    format!("until {condition}; do {lives} || {condition} || {{ echo {pid} has ended >&2; exit 1; }}; sleep 0.01; done")
}

fn kill_with_descendants(pid: Pid) {
    // So that it starts no more.
    let _ = kill_process(pid, Signal::STOP);
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children: String = threads.flat_map(|task| std::fs::read_to_string(task.path().join("children"))).collect();
    children.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)).for_each(kill_with_descendants);
    let _ = kill_process(pid, Signal::KILL);
}
