//! One JVM, from when its library is mapped: it is waited for, then walked, or else refused with a reason.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use prof_model::{FrameId, Language, Marker, ModuleKind, Notice, Profile, Role, Symbol};
use prof_unwind::{Caller, GeneratedFrame, Stuck, Walked};

use super::counters::{Counters, Variables};
use super::frames::{Shown, Walker};
use super::layout::Layout;
use super::process::Process;
use super::processor::VERSIONS;
use super::tables::{Exports, Tables};
use super::threads::Threads;
use crate::{Claim, Instance, Memory, Needs, ThreadNames, Weaver};

const MILLISECOND: u64 = 1_000_000;
/// How long a sample may wait. What changes hands meanwhile has no name, and nothing can be read after an exit.
const PATIENCE: u64 = 20 * MILLISECOND;
const PATIENCE_DURING_TURNOVER: u64 = 4 * MILLISECOND;
/// A JVM counts as busy, or as replacing methods, for so long after it was last seen to be.
const AFTERGLOW: u64 = 2000 * MILLISECOND;
const GAP: Walked = Walked::Missing(Marker::Gap);
const STUBS: &str = "JVM stubs";

pub(super) struct Jvm {
    memory: Arc<dyn Memory>,
    state: State,
    last_sample: u64,
    /// A walk has come to generated code that nothing here could name.
    has_failed_a_walk: bool,
    /// What the frames of this walk stand for, by their depth.
    shown: Vec<Shown>,
    profile_number: u32,
    stubs: HashMap<Rc<str>, FrameId>,
    symbols: Vec<Symbol>,
}

enum State {
    Starting { symbols: (Exports, Variables), bias: u64, next_attempt: u64, pause: u64 },
    Running(Box<Walker>, Option<Box<Threads>>),
    Refused(String),
}

impl Jvm {
    pub(super) fn new(symbols: Option<(Exports, Variables)>, bias: u64, memory: Arc<dyn Memory>) -> Self {
        let state = match symbols {
            Some(symbols) => State::Starting { symbols, bias, next_attempt: 0, pause: 2 * MILLISECOND },
            None => State::Refused("it is not HotSpot, or was built without its tables for debuggers".to_owned()),
        };
        let (has_failed_a_walk, shown, profile_number, stubs, symbols) = Default::default();
        Self { last_sample: memory.now(), memory, state, has_failed_a_walk, shown, profile_number, stubs, symbols }
    }

    #[cfg(all(test, target_arch = "x86_64"))]
    pub(super) fn with_tables(tables: &Tables, variables: Variables, memory: Arc<dyn Memory>) -> Option<Self> {
        Some(Self { state: started(tables, variables, 0, &memory)?, ..Self::new(None, 0, memory) })
    }

    fn walker(&mut self) -> Option<&mut Walker> {
        if let State::Starting { symbols, bias, next_attempt, pause } = &mut self.state
            && self.memory.now() >= *next_attempt
        {
            let ((exports, variables), memory) = (*symbols, &self.memory);
            let tables = Tables::read(exports, *bias, &**memory);
            match tables.and_then(|tables| started(&tables, variables, *bias, memory)) {
                Some(state) => self.state = state,
                None => (*next_attempt, *pause) = (self.memory.now().saturating_add(*pause), AFTERGLOW.min(2 * *pause)),
            }
        }
        if let State::Running(walker, _) = &mut self.state { Some(walker) } else { None }
    }

    fn frame(&mut self, shown: &Shown, weaver: &mut Weaver, profile: &mut Profile) -> Option<FrameId> {
        let calls = match shown {
            Shown::Interpreted(call) => std::slice::from_ref(call),
            Shown::Compiled(calls) => calls,
            Shown::Stub(name) => {
                let add = || {
                    let module = profile.add_module(STUBS, &[], ModuleKind::Jit);
                    profile.set_role(module, Some(Role::Interpreter(Language::Java)));
                    profile.add_named_frame(Some(module), name)
                };
                return Some(*self.stubs.entry(name.clone()).or_insert_with(add));
            }
            Shown::Nothing | Shown::Unknown => return None,
        };
        self.symbols.clear();
        self.symbols.extend(calls.iter().map(|call| call.symbol(profile, self.profile_number)));
        Some(weaver.frame(Language::Java, &self.symbols, profile))
    }
}

/// Gives `None` until it has generated the stub through which it calls Java.
fn started(tables: &Tables, variables: Variables, bias: u64, memory: &Arc<dyn Memory>) -> Option<State> {
    let version = Layout::version(tables, &**memory).filter(|&version| version > 0)?;
    if !VERSIONS.contains(&version) {
        let known = Vec::from_iter(VERSIONS.iter().map(u64::to_string)).join(", ");
        return Some(State::Refused(format!("it is of version {version}, and prof reads only {known}")));
    }
    let layout = match Layout::of(tables, version) {
        Ok(layout) => layout,
        Err(missing) => return Some(State::Refused(format!("this build of version {version} lacks {missing}"))),
    };
    let call_stub_return = layout.call_stub_return.read_static(&**memory).filter(|&address| address != 0)?;
    let counters =
        Counters::new(layout.counters.read_static(&**memory)?, variables, bias, layout.may_redefine, version);
    let mut process = Process::new(memory.clone(), layout, counters);
    if process.take_reading().is_none() {
        let why = "its library is stripped and it keeps no performance counters, so no name could be proved. In place \
                   of -XX:-UsePerfData, start it with -XX:+PerfDisableSharedMem";
        let is_alive = process.layout.counters.read_static(&**memory).is_some();
        return is_alive.then(|| State::Refused(why.to_owned()));
    }
    Some(State::Running(Box::new(Walker::new(process, call_stub_return)?), Threads::of(tables).ok().map(Box::new)))
}

impl Instance for Jvm {
    fn tend(&mut self) -> Needs {
        let now = self.memory.now();
        let is_recent = |time: u64| now.saturating_sub(time) < AFTERGLOW;
        let has_turnover = self.walker().is_some_and(|walker| {
            if !walker.process.history.reaches(now.saturating_sub(MILLISECOND)) {
                walker.process.take_reading();
            }
            // A count that stands in for that of unloaded classes would never let prof slow down.
            walker.process.counters.counts_unloaded_classes()
                && walker.process.history.last_turnover.is_some_and(is_recent)
        });
        let patience = match self.state {
            State::Refused(_) => None,
            _ => Some(if has_turnover { PATIENCE_DURING_TURNOVER } else { PATIENCE }),
        };
        let language = || Language::Java.name().to_owned();
        let notice = match &self.state {
            _ if !std::mem::take(&mut self.has_failed_a_walk) => None,
            State::Starting { .. } => Some(Notice::UnreadableRuntime { language: language() }),
            State::Running(..) => None,
            State::Refused(why) => Some(Notice::UnknownRuntime { language: language(), why: why.clone() }),
        };
        Needs { patience: patience.filter(|_| is_recent(self.last_sample)), notice }
    }

    fn claim(&mut self, time: u64, weaver: &mut Weaver, profile: &mut Profile) -> Option<Claim> {
        self.last_sample = self.last_sample.max(time);
        self.shown.clear();
        let walker = self.walker()?;
        walker.process.begin_sample(time);
        Some(Claim { addresses: walker.code.addresses.clone(), unknown: weaver.unknown(Language::Java, profile) })
    }

    fn step(&mut self, frame: &mut GeneratedFrame<'_, '_>) -> Option<Result<Caller, Stuck>> {
        let State::Running(walker, _) = &mut self.state else {
            self.has_failed_a_walk = true;
            return None;
        };
        walker.code.addresses.contains(&frame.address.inside()).then_some(())?;
        let (shown, caller) = walker.step(frame);
        self.shown.truncate(frame.depth);
        self.shown.resize(frame.depth, Shown::Nothing);
        self.shown.push(shown);
        Some(caller)
    }

    fn name(&mut self, walked: &mut Vec<Walked>, weaver: &mut Weaver, profile: &mut Profile) {
        let mut has_gaps = false;
        for (depth, walked) in walked.iter_mut().enumerate() {
            has_gaps |= *walked == GAP;
            let (Walked::Frame(reached), State::Running(walker, _)) = (&mut *walked, &mut self.state) else { continue };
            if walker.code.addresses.contains(&reached.address.inside()) {
                let stepped = self.shown.get_mut(depth).map(|shown| std::mem::replace(shown, Shown::Nothing));
                let shown = stepped.unwrap_or_else(|| walker.shown_at(reached.address));
                match self.frame(&shown, weaver, profile) {
                    Some(frame) => reached.frame = frame,
                    // The kernel's chain passes through interpreted frames, and tells nothing of their methods.
                    None if has_gaps && reached.stack_pointer.is_none() => *walked = GAP,
                    None => {}
                }
            }
        }
        if has_gaps {
            walked.dedup_by(|one, next| (*one, *next) == (GAP, GAP));
        }
    }

    fn name_threads(&mut self, names: &mut ThreadNames, _: &dyn Memory) {
        if let State::Running(walker, Some(threads)) = &self.state {
            threads.complete_names(&mut names.by_id, &walker.process);
        }
    }

    fn forget_profile(&mut self) {
        self.profile_number = self.profile_number.wrapping_add(1);
        self.stubs.clear();
    }
}
