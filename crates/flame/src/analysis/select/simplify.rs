//! Rewrites stacks, into a new profile that holds only what its samples refer to.

use std::borrow::Cow;
use std::iter::successors;

use foldhash::HashMap;
use prof_model::{Call, Copier, FrameId, FrameKind, Profile, Sample, StackId, Symbol, ThreadId, Track};
use regex::Regex;

use super::filter::matches;
use super::pools::pool_names;
use super::recursion::repeated_cycle;

/// Stands for a stack whose frames are all hidden, so that its weight still has a place.
const HIDDEN: &str = "[hidden]";

/// Changes to stacks. None of them adds or removes weight.
#[derive(Clone, Debug, Default)]
pub struct Simplify {
    /// Frames whose names match are left out, and their callers get their weight.
    pub hide: Vec<Regex>,
    /// If there are any, frames whose names match none are left out too.
    pub only: Vec<Regex>,
    pub without_inlined: bool,
    /// `a;a;b` becomes `a;b`, and `a;b;a;b;c` becomes `a;b;c`.
    pub fold_recursion: bool,
    /// `worker-1` and `worker-2` become `worker-*`.
    pub merge_threads: bool,
    /// `parse` becomes `parse json.c:42`.
    pub lines: bool,
}

impl Simplify {
    pub fn changes_stacks(&self) -> bool {
        !self.hide.is_empty()
            || !self.only.is_empty()
            || self.without_inlined
            || self.fold_recursion
            || self.merge_threads
            || self.lines
    }

    /// Even with nothing to change, the result is rid of the names and threads that no sample refers to.
    pub fn apply(&self, source: &Profile) -> Profile {
        let threads = source.tracks().flat_map(|track| &track.samples).filter_map(|sample| sample.thread);
        let thread_names = threads.map(|id| &source[source[id].name]);
        // In folded text a thread's name is the first frame.
        let roots = source.stacks().filter(|(_, stack)| stack.parent.is_none() && !source.has_threads());
        let root_names = roots.flat_map(|(_, stack)| source.calls(stack.frame)).map(|call| call.name);
        let mut rewriter = Rewriter {
            options: self,
            source,
            target: Profile::default(),
            pools: if self.merge_threads { pool_names(thread_names.chain(root_names)) } else { HashMap::default() },
            shown: vec![None; source.frames().len()],
            steps: Vec::new(),
            last_steps: vec![None; source.stacks().len()],
            copier: Copier::new(source),
            hidden: None,
        };
        let rewrite = |track: &Track| Track::new(track.runs.clone(), rewriter.samples(&track.samples));
        let tracks: Vec<Track> = source.tracks().map(rewrite).collect();
        let mut target = rewriter.target;
        target.set_tracks(tracks);
        target.select(source.selected());
        target.allowance = source.allowance;
        target
    }
}

/// One call of a rewritten stack. Stacks are rewritten call by call, and then put together into frames again.
#[derive(Clone, Copy)]
struct Step {
    parent: Option<usize>,
    /// In the source.
    frame: FrameId,
    /// In the target.
    symbol: Symbol,
    inlined: bool,
    /// The target's stack that ends with this step, once it is made.
    stack: Option<StackId>,
}

struct Rewriter<'a> {
    options: &'a Simplify,
    source: &'a Profile,
    target: Profile,
    pools: HashMap<&'a str, String>,
    /// What stays of each source frame, once that is worked out.
    shown: Vec<Option<Vec<Symbol>>>,
    steps: Vec<Step>,
    /// The leaf of each source stack, once that is worked out: `Some(None)` if all of it is hidden.
    last_steps: Vec<Option<Option<usize>>>,
    copier: Copier<'a>,
    hidden: Option<FrameId>,
}

impl Rewriter<'_> {
    fn stack(&mut self, leaf: StackId) -> StackId {
        let source = self.source;
        let new = successors(Some(leaf), |&stack| source[stack].parent);
        let new: Vec<StackId> = new.take_while(|stack| self.last_steps[stack.index()].is_none()).collect();
        for &stack in new.iter().rev() {
            let parent = source[stack].parent.and_then(|parent| self.last_steps[parent.index()]?);
            self.last_steps[stack.index()] = Some(self.add_steps(parent, stack));
        }
        let stack = self.last_steps[leaf.index()].flatten().and_then(|step| self.assemble(step));
        stack.unwrap_or_else(|| {
            let frame = *self.hidden.get_or_insert_with(|| self.target.add_named_frame(None, HIDDEN));
            self.target.stack(None, frame)
        })
    }

    fn add_steps(&mut self, mut last: Option<usize>, stack: StackId) -> Option<usize> {
        let frame = self.source[stack].frame;
        let is_thread = self.source[stack].parent.is_none() && !self.source.has_threads();
        let symbols = self.shown[frame.index()].take().unwrap_or_else(|| self.symbols_shown(frame));
        for (depth, &symbol) in symbols.iter().enumerate() {
            let mut step = Step { parent: last, frame, symbol, inlined: depth > 0, stack: None };
            if is_thread && let Some(pool) = self.pools.get(&self.target[symbol.name]) {
                step.symbol.name = self.target.intern(pool);
            }
            if self.options.fold_recursion {
                self.fold(&mut step);
            }
            self.steps.push(step);
            last = Some(self.steps.len() - 1);
        }
        self.shown[frame.index()] = Some(symbols);
        last
    }

    /// Puts a step in the place of its twin one turn earlier. The later one stays, since it has the line that ran.
    fn fold(&self, step: &mut Step) {
        let ancestry = successors(Some(*step), |step| Some(self.steps[step.parent?]));
        let cycle = repeated_cycle(ancestry.clone().map(|step| step.symbol.name));
        if let Some(twin) = cycle.and_then(|length| ancestry.clone().nth(length)) {
            (step.parent, step.inlined) = (twin.parent, twin.inlined);
        }
    }

    fn symbols_shown(&mut self, frame: FrameId) -> Vec<Symbol> {
        let Simplify { hide, only, without_inlined, .. } = self.options;
        let is_wanted = |(depth, call): &(usize, Call<'_>)| {
            !(*without_inlined && (*depth > 0 || call.kind == FrameKind::Inlined))
                && !matches(hide, call.function)
                && (only.is_empty() || matches(only, call.function))
        };
        self.source.calls(frame).enumerate().filter(is_wanted).map(|(_, call)| self.symbol(&call)).collect()
    }

    fn symbol(&mut self, call: &Call<'_>) -> Symbol {
        let name = self.target.intern(&if self.options.lines { with_line(call) } else { call.name.into() });
        let file = call.file.map(|file| self.target.intern(file));
        Symbol { file, line: call.line, start_line: call.start_line, ..Symbol::named(name) }
    }

    fn assemble(&mut self, leaf: usize) -> Option<StackId> {
        let (mut unmade, mut next) = (Vec::new(), Some(leaf));
        while let Some(last) = next.filter(|&step| self.steps[step].stack.is_none()) {
            let mut first = self.steps[last];
            let mut symbols = vec![first.symbol];
            while let Some(caller) = first.parent.filter(|_| first.inlined) {
                first = self.steps[caller];
                symbols.push(first.symbol);
            }
            symbols.reverse();
            unmade.push((last, symbols));
            next = first.parent;
        }
        let mut stack = next.and_then(|step| self.steps[step].stack);
        for (last, mut symbols) in unmade.into_iter().rev() {
            let frame = self.steps[last].frame;
            if self.source.symbols(frame).is_empty() && symbols.len() == 1 {
                symbols.clear();
            }
            let frame = self.copier.frame_named(frame, &symbols, &mut self.target);
            stack = Some(self.target.stack(stack, frame));
            self.steps[last].stack = stack;
        }
        stack
    }

    fn samples(&mut self, samples: &[Sample]) -> Vec<Sample> {
        let rewrite = |sample: &Sample| Sample {
            thread: sample.thread.map(|thread| self.thread(thread)),
            stack: sample.stack.map(|stack| self.stack(stack)),
            attributes: sample.attributes.map(|row| self.copier.attributes(row, &mut self.target)),
            ..*sample
        };
        samples.iter().map(rewrite).collect()
    }

    fn thread(&mut self, id: ThreadId) -> ThreadId {
        let name = &self.source[self.source[id].name];
        self.copier.thread_named(id, self.pools.get(name).map_or(name, String::as_str), &mut self.target)
    }
}

/// `parse json.c:42`, or without a line just `parse`.
pub(crate) fn with_line<'a>(call: &Call<'a>) -> Cow<'a, str> {
    match call.file.zip(call.line) {
        Some((path, line)) => format!("{} {}:{line}", call.name, path.rsplit('/').next().unwrap_or(path)).into(),
        None => call.name.into(),
    }
}
