//! Small recordings in which every figure is known.

use std::collections::HashMap;

use prof_model::{
    CallGraph, Clock, FrameId, Marker, ModuleId, ModuleKind, Process, Profile, Run, Sample, State, Symbol, Thread,
    ThreadId, Unit, Walk,
};

use crate::support::{Folder, Outcome, PROF};

pub(crate) const SECOND: u64 = 1_000_000_000;
/// 2025-03-01 03:10:00 UTC.
const START: u64 = 1_740_798_600 * SECOND;

/// A folder that holds these recordings:
///
/// - `prof.data`: 20 samples of two processes, one a second.
/// - `wall.data`: one thread that runs for 1 s, sleeps for 2.5 s and is preempted for 0.5 s.
/// - `empty.data`: no samples.
pub(crate) struct Fixture(pub Folder);

impl Default for Fixture {
    fn default() -> Self {
        let fixture = Self(Folder::default());
        fixture.save("prof.data", &server());
        fixture.save("wall.data", &wall_clock());
        fixture.save("empty.data", &Builder::new("cpu-clock", 20).profile);
        fixture
    }
}

impl Fixture {
    pub(crate) fn save(&self, name: &str, profile: &Profile) {
        self.0.write(name, prof_model::file::Writer::new(Vec::new()).unwrap().finish(profile).unwrap());
    }

    /// Runs prof in UTC, with arguments as a shell would split them.
    pub(crate) fn prof(&self, args: &str) -> Outcome {
        self.0.sh(&format!("TZ=UTC exec {PROF} {args}"))
    }

    #[track_caller]
    pub(crate) fn stdout(&self, args: &str) -> String {
        self.prof(args).ok().stdout
    }

    #[track_caller]
    pub(crate) fn json(&self, args: &str) -> serde_json::Value {
        serde_json::from_str(&self.stdout(&format!("{args} --json"))).unwrap()
    }
}

pub(crate) fn server() -> Profile {
    let mut builder = Builder::new("cpu-clock", 20);
    let [main, first, second] = builder.threads("server", 100, ["server", "worker 1", "worker 2"]);
    let [backup] = builder.threads("nightly-backup-", 200, ["nightly-backup-"]);
    let stacks = [
        (4, main, "main:10 parse:20+skip_space:31 libc!memcpy"),
        (2, main, "main:10 parse:22"),
        (3, main, "main:11 libc!write kernel!sys_write"),
        (4, first, "work:40 walk:50 walk:50 walk:51+visit:60"),
        (2, second, "work:40 jit!Lambda;.run"),
        (3, second, "[truncated] libc!"),
        (2, backup, "libc!memcpy"),
    ];
    for (count, thread, frames) in stacks {
        for _ in 0..count {
            builder.sample(thread, frames, SECOND, State::Running);
        }
    }
    builder.profile
}

pub(crate) fn wall_clock() -> Profile {
    let mut builder = Builder::new(Run::WALL_CLOCK, 4);
    let [thread] = builder.threads("app", 300, ["app"]);
    builder.sample(thread, "main spin", SECOND, State::Running);
    builder.sample(thread, "main nap kernel!schedule", 5 * SECOND / 2, State::Blocked);
    builder.sample(thread, "main spin kernel!preempt", SECOND / 2, State::Preempted);
    builder.profile
}

struct Builder {
    profile: Profile,
    now: u64,
    modules: HashMap<&'static str, ModuleId>,
    frames: HashMap<&'static str, FrameId>,
}

impl Builder {
    fn new(event: &str, seconds: u64) -> Self {
        let mut profile = Profile::default();
        profile.runs.push(Run {
            host: "web1".to_owned(),
            target: "all CPUs".to_owned(),
            event: event.to_owned(),
            unit: Unit::Nanoseconds,
            frequency: Some(1),
            call_graph: Some(CallGraph::FramePointer),
            clock: Clock::Unix,
            span: Some(START..START + seconds * SECOND),
            ..Run::default()
        });
        let modules = [
            ("", "/srv/server", ModuleKind::User),
            ("libc", "/lib/libc.so.6", ModuleKind::User),
            ("kernel", "[kernel]", ModuleKind::Kernel),
            ("jit", "/tmp/perf-100.map", ModuleKind::Jit),
        ];
        let modules = modules.map(|(key, path, kind)| (key, profile.add_module(path, &[], kind))).into();
        Self { profile, now: START, modules, frames: HashMap::new() }
    }

    fn threads<const N: usize>(&mut self, process: &str, pid: u32, names: [&str; N]) -> [ThreadId; N] {
        let (name, host) = (self.profile.intern(process), Some(self.profile.intern("web1")));
        let process = self.profile.add_process(Process { pid: Some(pid), name, host });
        let mut tids = pid..;
        names.map(|name| {
            let name = self.profile.intern(name);
            self.profile.add_thread(Thread::new(process, tids.next(), name))
        })
    }

    /// A frame is `module!function:line+inlined:line`, where any part may be missing. The CPU is the thread's number.
    fn sample(&mut self, thread: ThreadId, frames: &'static str, period: u64, state: State) {
        let stack = frames.split(' ').fold(None, |parent, text| {
            let frame = self.frames.get(text).copied().unwrap_or_else(|| self.frame(text));
            self.frames.insert(text, frame);
            Some(self.profile.stack(parent, frame))
        });
        let walk = if frames.starts_with("[truncated]") { Walk::NoFramePointer } else { Walk::Whole };
        let (time, cpu) = (Some(self.now), Some(thread.index() as u32));
        self.profile.samples.push(Sample {
            time,
            thread: Some(thread),
            cpu,
            stack,
            count: 1.0,
            period,
            walk,
            state,
            attributes: None,
        });
        self.now += period;
    }

    fn frame(&mut self, text: &str) -> FrameId {
        if let Some(marker) = Marker::named(text) {
            return self.profile.marker(marker);
        }
        let (module, calls) = text.split_once('!').unwrap_or(("", text));
        let symbol = |call: &str| {
            let (name, line) = call.split_once(':').map_or((call, None), |(name, line)| (name, line.parse().ok()));
            let named = Symbol::named(self.profile.intern(name));
            Symbol { file: line.map(|_| self.profile.intern("/src/server.c")), line, ..named }
        };
        let symbols: Vec<Symbol> = calls.split_terminator('+').map(symbol).collect();
        let frame = self.profile.add_frame(Some(self.modules[module]), Some(0x1000 + self.frames.len() as u64));
        self.profile.name_frame(frame, &symbols);
        frame
    }
}
