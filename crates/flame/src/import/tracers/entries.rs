//! Makes a sample of each entry that a tool prints.

use indexmap::IndexMap;
use prof_model::{FrameId, ModuleKind, Run, Sample, Symbol, ThreadId, Track, printable};

use super::frame::FrameLine;
use crate::import::modules::module_kind;
use crate::import::tables::{Step, Tables};
use crate::import::{Error, Format, Input, Unreadable};

#[derive(Default)]
pub(super) struct Entry<'a> {
    /// The number of its first line.
    pub line: u64,
    /// Its keys that are no stacks.
    pub words: Vec<&'a str>,
    /// Each from the leaf.
    pub stacks: Vec<Vec<FrameLine<'a>>>,
    pub thread: Option<ThreadId>,
}

impl<'a> Entry<'a> {
    pub(super) fn at(line: u64) -> Self {
        Self { line, stacks: vec![Vec::new()], ..Self::default() }
    }

    pub(super) fn add_frame(&mut self, frame: FrameLine<'a>) {
        if let Some(stack) = self.stacks.last_mut() {
            stack.push(frame);
        }
    }

    /// From the root, each with whether it is the kernel's. Those go on top, whichever stack came first.
    fn frames(&self) -> impl Iterator<Item = (&FrameLine<'a>, bool)> {
        [false, true].into_iter().flat_map(move |in_kernel| {
            self.stacks.iter().rev().flat_map(move |stack| {
                // bcc may print no line between the two.
                let (kernel, user) =
                    stack.split_at(stack.iter().rposition(|frame| frame.in_kernel).map_or(0, |at| at + 1));
                (if in_kernel { kernel } else { user }).iter().rev().map(move |frame| (frame, in_kernel))
            })
        })
    }
}

#[derive(Default)]
struct Event {
    samples: Vec<Sample>,
    has_stacks: bool,
}

#[derive(Default)]
pub(super) struct Entries<'a> {
    pub tables: Tables,
    /// By the name of bpftrace's map.
    events: IndexMap<&'a str, Event>,
    unreadable: Unreadable,
}

impl<'a> Entries<'a> {
    pub(super) fn add(&mut self, event: &'a str, entry: &Entry<'_>, count: u64) {
        let mut steps = Vec::new();
        for word in &entry.words {
            let symbol = self.tables.verbatim(word);
            steps.push(Step { frame: self.tables.frame(None, None, Some(symbol)), inlined: false });
        }
        for (index, (frame, in_kernel)) in entry.frames().enumerate() {
            steps.push(Step { frame: self.frame(frame, in_kernel), inlined: frame.inlined && index > 0 });
        }
        let event = self.events.entry(event).or_default();
        event.has_stacks |= steps.len() > entry.words.len();
        let stack = self.tables.stack(&steps);
        event.samples.push(Sample { thread: entry.thread, stack, count: count as f64, ..Sample::default() });
    }

    fn frame(&mut self, line: &FrameLine<'_>, in_kernel: bool) -> FrameId {
        let tables = &mut self.tables;
        let module = match in_kernel {
            true => Some(tables.module("[kernel.kallsyms]", || ModuleKind::Kernel)),
            false => line.module.map(|path| tables.module(path, || module_kind(path))),
        };
        let (file, number) = line.source.map(|(file, number)| (tables.profile.intern(file), number)).unzip();
        let symbol = tables.symbol(line.name).map(|symbol| Symbol { file, line: number, ..symbol });
        tables.frame(module, line.address.filter(|_| symbol.is_none()), symbol)
    }

    /// Drops an entry that got no count: a histogram, or the end of a file that was cut.
    pub(super) fn abandon(&mut self, entry: &Entry<'_>) {
        self.unreadable.add(entry.line, b"a stack without a count");
    }

    /// `if_empty` says what the input is if no entry has a count.
    pub(super) fn finish(mut self, format: Format, if_empty: &'static str) -> Result<Input, Error> {
        if self.events.is_empty() {
            return Err(Error::OtherKind(if_empty));
        } else if self.events.len() > Track::MOST {
            return Err(Error::Malformed("the output of bpftrace, with more maps than the limit on events"));
        }
        // bpftrace prints every map at its exit, also those in which a script kept times by thread.
        self.events.sort_by_key(|_, event| !event.has_stacks);
        let track = |(name, event): (&str, Event)| {
            Track::new(vec![Run { event: printable(name).into_owned(), ..Run::default() }], event.samples)
        };
        let profile = self.tables.finish(self.events.into_iter().map(track));
        Ok(Input { unreadable: self.unreadable.if_any(), ..Input::new(format, profile) })
    }
}
