//! Fills a profile's tables, with each distinct row once.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use prof_model::{
    FrameId, Language, ModuleId, ModuleKind, Process, Profile, Sample, StackId, StrId, Symbol, Thread, ThreadId, Track,
    tidy_name,
};

/// A function on a stack as text gives it: one line of `perf script`, one name of a folded stack.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Step {
    pub frame: FrameId,
    /// It was inlined into the step before, and shares a frame of the profile with it.
    pub inlined: bool,
}

/// A module, an address and a name.
type FrameKey = (Option<ModuleId>, Option<u64>, Option<Symbol>);

#[derive(Default)]
pub(super) struct Tables {
    pub profile: Profile,
    modules: HashMap<Box<str>, ModuleId>,
    frames: HashMap<FrameKey, FrameId>,
    joined: HashMap<Box<[FrameId]>, FrameId>,
    /// The steps of the last stack, each with the stack that ends in its frame. Neighbours share most of theirs.
    last: Vec<(Step, StackId)>,
    group: Vec<FrameId>,
    lone_threads: HashMap<(StrId, Option<u32>), ThreadId>,
}

impl Tables {
    pub(super) fn module(&mut self, path: &str, kind: impl FnOnce() -> ModuleKind) -> ModuleId {
        if let Some(&module) = self.modules.get(path) {
            return module;
        }
        let module = match Language::named(path) {
            Some(language) => self.profile.add_interpreted_module(language),
            None => self.profile.add_module(path, &[], kind()),
        };
        self.modules.insert(path.into(), module);
        module
    }

    pub(super) fn symbol(&mut self, name: &str) -> Option<Symbol> {
        let name = tidy_name(name);
        let is_named = !name.is_empty() && name != Profile::UNKNOWN;
        is_named.then(|| self.verbatim(&name))
    }

    pub(super) fn verbatim(&mut self, name: &str) -> Symbol {
        Symbol::named(self.profile.intern(name))
    }

    pub(super) fn frame(&mut self, module: Option<ModuleId>, address: Option<u64>, symbol: Option<Symbol>) -> FrameId {
        *self.frames.entry((module, address, symbol)).or_insert_with(|| {
            let frame = self.profile.add_frame(module, address);
            self.profile.name_frame(frame, symbol.as_slice());
            frame
        })
    }

    /// A function that another profiler names with its source file. Scripts are spelled as prof's own.
    pub(super) fn located(&mut self, name: &str, file: &str, line: Option<u32>) -> FrameId {
        // The names in a `.cpuprofile` stay those that Chrome's tools show.
        let language = Language::of_script(file).filter(|&language| language != Language::JavaScript);
        let module = language.map(|language| self.module(language.name(), || ModuleKind::User));
        let symbol = match language {
            Some(language) => Some(self.verbatim(&language.spell(name, file))),
            None => self.symbol(name),
        };
        let file = (!file.is_empty()).then(|| self.profile.intern(file));
        self.frame(module, None, symbol.map(|symbol| Symbol { file, line, ..symbol }))
    }

    /// A thread of a process of its own.
    pub(super) fn lone_thread(&mut self, name: &str, pid: Option<u32>) -> ThreadId {
        let name = self.profile.intern(name);
        *self.lone_threads.entry((name, pid)).or_insert_with(|| {
            let process = self.profile.add_process(Process { pid, name, host: None });
            self.profile.add_thread(Thread::new(process, None, name))
        })
    }

    /// The first track is selected.
    pub(super) fn finish(self, tracks: impl IntoIterator<Item = Track>) -> Profile {
        let mut profile = self.profile;
        profile.set_tracks(tracks);
        profile
    }

    /// One frame for a function and those inlined into it.
    pub(super) fn join(&mut self, frames: &[FrameId]) -> FrameId {
        if let Some(&joined) = self.joined.get(frames) {
            return joined;
        }
        let symbols: Vec<Symbol> = frames.iter().flat_map(|&frame| self.profile.symbols(frame)).copied().collect();
        let outermost = self.profile[frames[0]].clone();
        let joined = self.profile.add_frame(outermost.module, outermost.address);
        self.profile.name_frame(joined, &symbols);
        self.joined.insert(frames.into(), joined);
        joined
    }

    /// The stack of these steps, from the root.
    pub(super) fn stack(&mut self, steps: &[Step]) -> Option<StackId> {
        let mut shared = steps.iter().zip(&self.last).take_while(|(step, (last, _))| *step == last).count();
        // A frame is shared only if all the functions inlined in it are.
        let continues = |at: usize| steps.get(at).into_iter().chain(self.last.get(at).map(|last| &last.0));
        while shared > 0 && continues(shared).any(|step| step.inlined) {
            shared -= 1;
        }
        self.last.truncate(shared);
        let mut stack = self.last.last().map(|&(_, stack)| stack);
        if steps[shared..].iter().all(|step| !step.inlined) {
            let keep = |frame, stack| self.last.push((Step { frame, inlined: false }, stack));
            self.profile.stacks_along(stack, steps[shared..].iter().map(|step| step.frame), keep);
            return self.last.last().map(|&(_, stack)| stack);
        }
        for steps in steps[shared..].chunk_by(|_, next| next.inlined) {
            if let [step] = steps {
                stack = Some(self.profile.stack(stack, step.frame));
            } else {
                stack = self.push_inlined(stack, steps);
            }
            if let Some(stack) = stack {
                self.last.extend(steps.iter().map(|&step| (step, stack)));
            }
        }
        stack
    }

    fn push_inlined(&mut self, mut stack: Option<StackId>, steps: &[Step]) -> Option<StackId> {
        let mut group = std::mem::take(&mut self.group);
        group.clear();
        group.extend(steps.iter().map(|step| step.frame));
        if group.iter().all(|&frame| !self.profile.symbols(frame).is_empty()) {
            let joined = self.join(&group);
            group.clear();
            group.push(joined);
        }
        // A function without a name has no symbol to join, and would vanish.
        for &frame in &group {
            stack = Some(self.profile.stack(stack, frame));
        }
        self.group = group;
        stack
    }
}

/// The samples read so far.
pub(super) struct Samples {
    pub rows: Vec<Sample>,
    /// Where the sum of each kind of sample is, unless every sample is kept.
    sums: Option<HashMap<SumKey, usize>>,
}

type SumKey = (Option<ThreadId>, Option<u32>, Option<StackId>);

impl Samples {
    pub(super) fn new(keep_each: bool) -> Self {
        Self { rows: Vec::new(), sums: (!keep_each).then(HashMap::default) }
    }

    pub(super) fn add(&mut self, sample: Sample) {
        let Some(sums) = &mut self.sums else {
            return self.rows.push(sample);
        };
        match sums.entry((sample.thread, sample.cpu, sample.stack)) {
            Entry::Occupied(row) => {
                let sum = &mut self.rows[*row.get()];
                sum.count += sample.count;
                sum.period = sum.period.saturating_add(sample.period);
            }
            Entry::Vacant(row) => {
                row.insert(self.rows.len());
                self.rows.push(Sample { time: None, ..sample });
            }
        }
    }
}
