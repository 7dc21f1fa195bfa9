//! Random profiles that use every column, and a form in which two can be compared.

use prof_model::file::Writer;
use prof_model::{
    Attributes, CallGraph, Clock, Counterpart, FrameId, Language, ModuleKind, Notice, Problem, Process, Profile, Role,
    Run, Sample, State, Symbol, Thread, ThreadId, Unit, Walk,
};
use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

const NAMES: [&str; 6] = ["main", "parse", "größe<T>", "", "a;b c", "\x1b[2J"];
const WALKS: [Walk; 12] = [
    Walk::Imported,
    Walk::Whole,
    Walk::CutByDump,
    Walk::CutByMaxStack,
    Walk::NoFramePointer,
    Walk::NoUnwindInfo,
    Walk::NoUserState,
    Walk::ThirtyTwoBit,
    Walk::FramePointerOverwritten,
    Walk::Lost,
    Walk::CutByAbsentPage,
    Walk::NotCopied,
];
const PROBLEMS: [Problem; 7] = [
    Problem::Stripped,
    Problem::DamagedDebugInfo,
    Problem::Unreadable,
    Problem::Replaced,
    Problem::Unsupported,
    Problem::NoJitMap,
    Problem::KernelHidden,
];

/// A profile that grows as a recorder's does.
pub(crate) struct Growing {
    pub profile: Profile,
    random: TestRng,
}

impl Growing {
    pub(crate) fn new(seed: u8) -> Self {
        Self { profile: Profile::default(), random: TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]) }
    }

    /// Adds rows to every table, and names or renames frames that were there before.
    pub(crate) fn grow(&mut self) -> &Profile {
        let Self { profile, random } = self;
        for _ in 0..4 {
            let kind = pick(random, [ModuleKind::User, ModuleKind::Kernel, ModuleKind::Jit]);
            profile.add_module(pick(random, NAMES), pick(random, [&[][..], &[0, 255]]), kind);
            if let Some(module) = maybe(random, profile.modules().map(|(id, _)| id)) {
                profile.set_problem(module, maybe(random, PROBLEMS));
                profile.set_role(
                    module,
                    maybe(random, [Role::Interpreted, Role::Interpreter]).map(|of| of(Language::Python)),
                );
            }
            let module = maybe(random, profile.modules().map(|(id, _)| id));
            let frame = profile.add_frame(module, maybe(random, [0, 0x1234, u64::MAX - 1]));
            let symbols: Vec<Symbol> = (0..pick(random, 1..4)).map(|_| symbol(profile, random)).collect();
            if let Some(frame) = maybe(random, profile.frames().map(|(id, _)| id)) {
                profile.name_frame(frame, &symbols);
            }
            profile.stack(maybe(random, profile.stacks().map(|(id, _)| id)), frame);
            let (name, host) = (profile.intern(pick(random, NAMES)), profile.intern(pick(random, NAMES)));
            let (pid, tid) = (maybe(random, [0, 7]), maybe(random, [0, u32::MAX]));
            let process = profile.add_process(Process { pid, name, host: maybe(random, [host]) });
            let labels: Vec<_> = (0..pick(random, 0..3)).map(|_| (pick(random, NAMES), pick(random, NAMES))).collect();
            let labels = profile.add_labels(labels);
            profile.add_thread(Thread { process, tid, name: host, labels });
            let (file, peer) = (maybe(random, [name]), maybe(random, [host]));
            profile.add_attributes(Attributes {
                wait_count: pick(random, [0, 3]),
                wait_length: pick(random, [0, u64::MAX]),
                file,
                peer,
                counterpart: maybe(random, [Counterpart { name, pid: pid.and_then(|pid| pid.try_into().ok()) }]),
            });
        }
        for _ in 0..10 {
            let sample = sample(profile, random);
            profile.samples.push(sample);
        }
        profile.runs = (0..pick(random, 1..3)).map(|_| run(random)).collect();
        for (index, event) in ["page-faults", "cycles"].into_iter().enumerate() {
            let samples: Vec<Sample> = (0..pick(random, 0..3)).map(|_| sample(profile, random)).collect();
            profile.track_mut(index + 1).samples.extend(samples);
            profile.track_mut(index + 1).runs = vec![Run { event: event.to_owned(), ..run(random) }];
        }
        profile
    }
}

fn pick<T>(random: &mut TestRng, choices: impl IntoIterator<Item = T>) -> T {
    let mut choices = Vec::from_iter(choices);
    choices.swap_remove(random.next_u32() as usize % choices.len())
}

fn maybe<T>(random: &mut TestRng, choices: impl IntoIterator<Item = T>) -> Option<T> {
    pick(random, choices.into_iter().map(Some).chain([None]))
}

fn symbol(profile: &mut Profile, random: &mut TestRng) -> Symbol {
    let file = maybe(random, NAMES).map(|file| profile.intern(file));
    let start_line = pick(random, [0, 9, u32::MAX]).try_into().ok();
    Symbol {
        file,
        line: maybe(random, [0, 12, u32::MAX]),
        start_line,
        ..Symbol::named(profile.intern(pick(random, NAMES)))
    }
}

fn sample(profile: &Profile, random: &mut TestRng) -> Sample {
    Sample {
        attributes: maybe(random, profile.attributes().map(|(id, _)| id)),
        time: maybe(random, [0, 1_750_000_000_123_456_789, u64::MAX - 1]),
        thread: maybe(random, profile.threads().map(|(id, _)| id)),
        cpu: maybe(random, [0, u32::MAX]),
        stack: maybe(random, profile.stacks().map(|(id, _)| id)),
        count: pick(random, (0..20).map(|index| [0.0, 0.1, 1e15].get(index).copied().unwrap_or(1.0))),
        period: pick(random, [0, 10_101_010, u64::MAX]),
        walk: pick(random, WALKS),
        state: pick(random, [State::Running, State::Blocked, State::Preempted]),
    }
}

fn run(random: &mut TestRng) -> Run {
    Run {
        host: pick(random, ["", "web-1"]).to_owned(),
        target: pick(random, ["", "all CPUs"]).to_owned(),
        event: "cpu-clock".to_owned(),
        unit: pick(random, [Unit::Events, Unit::Nanoseconds, Unit::Bytes]),
        frequency: maybe(random, [0, 99]),
        call_graph: maybe(random, [CallGraph::FramePointer, CallGraph::Dwarf { dump_size: 8192 }, CallGraph::FULL]),
        max_stack: maybe(random, [0, 127]),
        clock: pick(random, [Clock::Relative, Clock::Unix]),
        span: maybe(random, [0..0, 5..u64::MAX]),
        lost: pick(random, 0..9),
        throttled: pick(random, 0..9),
        idle: pick(random, 0..9),
        failure: maybe(random, [prof_model::Failure::Status(255), prof_model::Failure::Signal(6)]),
        uneven_periods: pick(random, [false, true]),
        unfinished: false,
        is_gap: false,
        notices: Vec::from_iter(maybe(
            random,
            [Notice::Sentence { text: "A note.".to_owned() }, Notice::ProbeCost { time: 9, hits: 2 }],
        )),
    }
}

/// All that a profile says of each sample, without any handle.
pub(crate) fn spell(profile: &Profile) -> Vec<String> {
    let spell_frame = |frame: FrameId| {
        let module = profile[frame].module.map(|module| &profile[module]);
        let module =
            module.map(|module| (&profile[module.path], &module.build_id, module.kind, module.problem, module.role));
        let calls: Vec<_> = profile.calls(frame).map(|call| (call.name, call.file, call.line)).collect();
        format!("{module:?} {:?} {calls:?}", profile[frame].address)
    };
    let spell_thread = |id: ThreadId| {
        let (thread, labels) = (profile[id], std::collections::BTreeMap::from_iter(profile.labels(id)));
        let Process { pid, name, host } = profile[thread.process];
        (host.map(|host| &profile[host]), pid, &profile[name], thread.tid, &profile[thread.name], labels)
    };
    let spell_sample = |sample: &Sample| {
        let frames: Vec<String> = profile.frames_from_leaf(sample.stack).map(spell_frame).collect();
        let thread = sample.thread.map(spell_thread);
        let attributes = sample.attributes.map(|id| profile[id]).map(|row| {
            (row.wait_count, row.wait_length, [row.file, row.peer].map(|text| text.map(|text| &profile[text])))
        });
        format!(
            "{:?} {thread:?} {frames:?} {attributes:?}",
            Sample { thread: None, stack: None, attributes: None, ..*sample }
        )
    };
    profile.samples.iter().map(spell_sample).collect()
}

/// A recording of a profile that grew some times, with each chunk's end and the profile as it was then.
pub(crate) fn record(seed: u8, chunks: usize) -> (Vec<u8>, Vec<(usize, Profile)>) {
    let write = |appended: usize, finished: bool| {
        let (mut growing, mut bytes) = (Growing::new(seed), Vec::new());
        let mut writer = Writer::new(&mut bytes).unwrap();
        (0..appended).for_each(|_| writer.append(growing.grow()).unwrap());
        if finished {
            writer.finish(growing.grow()).unwrap();
        }
        (bytes, growing.profile)
    };
    let (whole, last) = write(chunks - 1, true);
    let stages = (0..chunks).map(|appended| write(appended, false)).map(|(bytes, profile)| (bytes.len(), profile));
    let stages = stages.chain([(whole.len(), last)]).collect();
    (whole, stages)
}
