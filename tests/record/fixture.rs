//! Workloads, and ways to look at what was recorded of them.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::{Duration, Instant};

use prof_model::{Profile, Sample, State};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, Outcome, Running, may_sample, skip};

/// A folder with these workloads built in it, or `None` where the test cannot run.
#[track_caller]
pub(crate) fn with(workloads: &[&str]) -> Option<Folder> {
    let folder = may_sample().then(Folder::default)?;
    for name in workloads {
        folder.sh(&format!("cc -O1 -fno-omit-frame-pointer -pthread $WORKLOADS/record/{name}.c -o {name}")).ok();
    }
    Some(folder)
}

pub(crate) fn recording(folder: &Folder, name: &str) -> Profile {
    prof_model::file::read(&std::fs::read(folder.path(name)).unwrap()).unwrap().profile
}

/// `thread;root;...;leaf`.
pub(crate) fn folded(profile: &Profile, sample: &Sample) -> String {
    let calls = profile.frames_from_leaf(sample.stack).flat_map(|frame| profile.calls(frame).rev());
    let mut names: Vec<&str> = calls.map(|call| call.name).collect();
    names.push(&profile[profile[sample.thread.unwrap()].name]);
    names.reverse();
    names.join(";")
}

/// The samples whose folded stack matches a regular expression.
pub(crate) fn matching<'a>(profile: &'a Profile, pattern: &str) -> Vec<&'a Sample> {
    let pattern = regex::Regex::new(pattern).unwrap();
    profile.samples.iter().filter(|sample| pattern.is_match(&folded(profile, sample))).collect()
}

pub(crate) fn of_process<'a>(profile: &'a Profile, process: &Running) -> Vec<&'a Sample> {
    let pid = |sample: &Sample| profile[profile[sample.thread.unwrap()].process].pid;
    profile.samples.iter().filter(|sample| pid(sample) == Some(process.0.id())).collect()
}

pub(crate) fn milliseconds<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> f64 {
    samples.into_iter().map(|sample| sample.period as f64 / 1e6).sum()
}

/// The milliseconds that the matching stacks spent in a state.
pub(crate) fn in_state(profile: &Profile, pattern: &str, state: State) -> f64 {
    milliseconds(matching(profile, pattern).into_iter().filter(|sample| sample.state == state))
}

/// The milliseconds from the start of the first sample to the end of the last. A timer sample comes at its own end.
pub(crate) fn extent<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> f64 {
    let span = |sample: &Sample| {
        let start = sample.time.unwrap() - if sample.cpu.is_some() { sample.period } else { 0 };
        start..start + sample.period
    };
    let span = prof_model::union_of_spans(samples.into_iter().map(span)).unwrap();
    (span.end - span.start) as f64 / 1e6
}

pub(crate) fn wait_for_sleepers(process: &Running, count: usize) {
    let states = || {
        let threads = std::fs::read_dir(format!("/proc/{}/task", process.0.id())).unwrap();
        threads.map(|thread| std::fs::read_to_string(thread.unwrap().path().join("stat")).unwrap())
    };
    wait_until(|| states().filter(|state| state.contains(") S")).count() >= count);
}

/// For a time that a busy machine can only stretch.
#[track_caller]
pub(crate) fn assert_at_least(actual: f64, least: f64) {
    assert!(actual >= least && actual < 4.0 * least, "{actual} is not {least} or somewhat more");
}

#[track_caller]
pub(crate) fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

#[track_caller]
pub(crate) fn wait_until(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it did not happen in a minute");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Waits until the growing `prof.data` holds something.
#[track_caller]
pub(crate) fn wait_for_recording(folder: &Folder, holds: impl Fn(&Profile) -> bool) {
    let read = || prof_model::file::read(&std::fs::read(folder.path("prof.data")).ok()?).ok();
    wait_until(|| read().is_some_and(|recording| holds(&recording.profile)));
}

/// Starts a workload, and waits until it runs.
pub(crate) fn started(folder: &Folder, command_line: &str) -> Running {
    let process = folder.start(command_line);
    let path = format!("/proc/{}/comm", process.0.id());
    wait_until(|| match std::fs::read_to_string(&path).unwrap().trim() {
        "crowd" => folder.path("ready").exists(),
        name => ["spin", "starter"].contains(&name),
    });
    process
}

/// Starts a program, and waits until its process has this name. The kernel gives the name before it maps the program.
pub(crate) fn running(folder: &Folder, command_line: &str, name: &str) -> Running {
    let process = folder.start(command_line);
    wait_until(|| std::fs::read_to_string(format!("/proc/{}/comm", process.0.id())).unwrap().trim() == name);
    process
}

/// Keeps the command that follows on one CPU.
pub(crate) fn on_one_cpu() -> String {
    format!("taskset -c {}", rustix::thread::sched_getcpu())
}

/// Runs prof as root, but without the capabilities that BPF takes.
pub(crate) const WITHOUT_BPF: &str = "setpriv --bounding-set -bpf,-sys_admin $PROF";

/// Like [`with`], for a test that needs BPF.
#[track_caller]
pub(crate) fn with_bpf(workloads: &[&str]) -> Option<Folder> {
    if !std::path::Path::new("/sys/kernel/btf/vmlinux").exists() {
        crate::support::skip("the kernel has no BTF");
        return None;
    }
    with(workloads)
}

/// A `prof record` that runs beside the test.
pub(crate) struct Background(pub Running);

impl Background {
    pub(crate) fn start(folder: &Folder, arguments: &str) -> Self {
        let mut command = folder.command("sh");
        command.args(["-c", &format!("exec $PROF record {arguments} 2>stderr")]).stdout(Stdio::null());
        Self(Running(command.spawn().unwrap()))
    }

    pub(crate) fn id(&self) -> u32 {
        self.0.0.id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0.0), signal).unwrap();
    }

    #[track_caller]
    pub(crate) fn outcome(mut self, folder: &Folder) -> Outcome {
        wait_until(|| self.0.0.try_wait().unwrap().is_some());
        Outcome { code: self.0.0.wait().unwrap().code(), stdout: String::new(), stderr: folder.read("stderr") }
    }
}

/// A cgroup that ends with the test.
pub(crate) struct Cgroup(pub PathBuf);

impl Cgroup {
    /// `None` where the test cannot run.
    pub(crate) fn make(name: &str) -> Option<Self> {
        let roots = ["/sys/fs/cgroup/perf_event", "/sys/fs/cgroup/unified", "/sys/fs/cgroup"].map(PathBuf::from);
        let root = roots.into_iter().find(|root| root.join("cgroup.procs").exists());
        let made = root.map(|root| Self(root.join(name))).filter(|cgroup| std::fs::create_dir(&cgroup.0).is_ok());
        made.or_else(|| {
            skip("no cgroup can be made");
            None
        })
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir(&self.0);
    }
}
