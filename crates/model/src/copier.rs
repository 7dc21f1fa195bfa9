//! Moves rows from one profile to another.

use std::iter::successors;

use foldhash::HashMap;

use crate::unnamed::Unnamed;
use crate::{
    Attributes, AttributesId, Counterpart, FrameId, Label, Module, ModuleId, Process, ProcessId, Profile, Sample,
    StackId, StrId, Symbol, Thread, ThreadId,
};

/// Copies rows of one profile as they are asked for, each once and with all that it refers to.
///
/// Every call must be given the same target. Equal modules and frames become one there.
#[derive(Debug)]
pub struct Copier<'a> {
    source: &'a Profile,
    pub(crate) known: Known,
    strings: Vec<Option<StrId>>,
    modules: Vec<Option<ModuleId>>,
    frames: Vec<Option<FrameId>>,
    stacks: Vec<Option<StackId>>,
    processes: Vec<Option<ProcessId>>,
    threads: Vec<Option<ThreadId>>,
    /// The stacks on the way to a leaf that are yet to be copied.
    path: Vec<StackId>,
    /// Those of the frame that is being copied.
    symbols: Vec<Symbol>,
}

/// The target's rows, by their content.
#[derive(Debug, Default)]
pub(crate) struct Known {
    modules: HashMap<Module, ModuleId>,
    /// The first frame at each place. Most places have no other, and so are found without hashing any names.
    first_frames: HashMap<Place, FrameId>,
    other_frames: HashMap<(Place, Vec<Symbol>), FrameId>,
}

/// A module and an address.
type Place = (Option<ModuleId>, Option<u64>);

impl Known {
    fn frame(&mut self, place: Place, symbols: &[Symbol], target: &mut Profile) -> FrameId {
        let add = |target: &mut Profile| {
            let frame = target.add_frame(place.0, place.1);
            target.name_frame(frame, symbols);
            frame
        };
        let first = *self.first_frames.entry(place).or_insert_with(|| add(target));
        // The kind and the marker follow from the name, and a caller may have left them out.
        let stated = |symbol: &Symbol| Symbol { kind: None, marker: None, ..*symbol };
        if target.symbols(first).iter().map(stated).eq(symbols.iter().map(stated)) {
            return first;
        }
        *self.other_frames.entry((place, symbols.to_vec())).or_insert_with(|| add(target))
    }
}

impl<'a> Copier<'a> {
    pub fn new(source: &'a Profile) -> Self {
        Self {
            source,
            known: Known::default(),
            strings: vec![None; source.tables.strings.len()],
            modules: vec![None; source.tables.modules.len()],
            frames: vec![None; source.tables.frames.len()],
            stacks: vec![None; source.tables.stacks.len()],
            processes: vec![None; source.tables.processes.len()],
            threads: vec![None; source.tables.threads.len()],
            path: Vec::new(),
            symbols: Vec::new(),
        }
    }

    /// Copies every row of the tables, in their order, whether a sample refers to it or not.
    pub(crate) fn tables(&mut self, target: &mut Profile) {
        let source = self.source;
        (0..source.tables.strings.len()).for_each(|index| _ = self.string(StrId::at(index), target));
        source.modules().for_each(|(id, _)| _ = self.module(id, target));
        source.frames().for_each(|(id, _)| _ = self.frame(id, target));
        source.processes().for_each(|(id, _)| _ = self.process(id, target));
        source.threads().for_each(|(id, _)| _ = self.thread(id, target));
        source.attributes().for_each(|(id, _)| _ = self.attributes(id, target));
        source.stacks().for_each(|(id, _)| _ = self.stack(Some(id), target));
    }

    pub fn sample(&mut self, sample: &Sample, target: &mut Profile) -> Sample {
        let thread = sample.thread.map(|thread| self.thread(thread, target));
        let attributes = sample.attributes.map(|attributes| self.attributes(attributes, target));
        Sample { thread, stack: self.stack(sample.stack, target), attributes, ..*sample }
    }

    pub fn attributes(&mut self, id: AttributesId, target: &mut Profile) -> AttributesId {
        let row = self.source[id];
        let [file, peer] = [row.file, row.peer].map(|text| text.map(|text| self.string(text, target)));
        let counterpart = row.counterpart.map(|it| Counterpart { name: self.string(it.name, target), ..it });
        target.add_attributes(Attributes { file, peer, counterpart, ..row })
    }

    pub fn stack(&mut self, leaf: Option<StackId>, target: &mut Profile) -> Option<StackId> {
        let Self { source, stacks, path, .. } = self;
        path.extend(successors(leaf, |&id| source[id].parent).take_while(|id| stacks[id.index()].is_none()));
        while let Some(id) = self.path.pop() {
            let stack = self.source[id];
            let frame = self.frame(stack.frame, target);
            let parent = stack.parent.and_then(|parent| self.stacks[parent.index()]);
            self.stacks[id.index()] = Some(target.stack(parent, frame));
        }
        self.stacks[leaf?.index()]
    }

    fn frame(&mut self, id: FrameId, target: &mut Profile) -> FrameId {
        if let Some(copy) = self.frames[id.index()] {
            return copy;
        }
        let mut symbols = std::mem::take(&mut self.symbols);
        symbols.clear();
        symbols.extend(self.source.symbols(id).iter().map(|symbol| Symbol {
            name: self.string(symbol.name, target),
            file: symbol.file.map(|file| self.string(file, target)),
            ..*symbol
        }));
        let copy = self.frame_named(id, &symbols, target);
        self.symbols = symbols;
        *self.frames[id.index()].insert(copy)
    }

    /// A frame's module and address, under symbols of the target.
    pub fn frame_named(&mut self, id: FrameId, symbols: &[Symbol], target: &mut Profile) -> FrameId {
        let frame = &self.source[id];
        let place = (frame.module.map(|module| self.module(module, target)), frame.address);
        let copy = self.known.frame(place, symbols, target);
        if symbols.is_empty()
            && let Some(&Unnamed { start, label }) = self.source.tables.unnamed.get(&id)
        {
            let label = label.map(|label| self.string(label, target));
            target.tables_mut().unnamed.entry(copy).or_insert(Unnamed { start, label });
        }
        copy
    }

    fn module(&mut self, id: ModuleId, target: &mut Profile) -> ModuleId {
        if let Some(copy) = self.modules[id.index()] {
            return copy;
        }
        let row = &self.source[id];
        let row = Module { path: self.string(row.path, target), label: self.string(row.label, target), ..row.clone() };
        let copy = *self.known.modules.entry(row).or_insert_with_key(|row| {
            target.tables_mut().modules.push(row.clone());
            ModuleId::at(target.tables.modules.len() - 1)
        });
        *self.modules[id.index()].insert(copy)
    }

    fn thread(&mut self, id: ThreadId, target: &mut Profile) -> ThreadId {
        let source = self.source;
        self.threads[id.index()].unwrap_or_else(|| self.thread_named(id, &source[source[id].name], target))
    }

    /// A thread under another name. One that was copied before keeps the name that it got then.
    pub fn thread_named(&mut self, id: ThreadId, name: &str, target: &mut Profile) -> ThreadId {
        if let Some(copy) = self.threads[id.index()] {
            return copy;
        }
        let row = self.source[id];
        let row = Thread { process: self.process(row.process, target), name: target.intern(name), ..row };
        let labels = self.source.label_rows(id).iter();
        let labels =
            labels.map(|label| Label { key: self.string(label.key, target), value: self.string(label.value, target) });
        let labels = labels.collect();
        let labels = target.add_label_rows(labels);
        *self.threads[id.index()].insert(target.add_thread(Thread { labels, ..row }))
    }

    fn process(&mut self, id: ProcessId, target: &mut Profile) -> ProcessId {
        if let Some(copy) = self.processes[id.index()] {
            return copy;
        }
        let Process { pid, name, host } = self.source[id];
        let row = Process { pid, name: self.string(name, target), host: host.map(|host| self.string(host, target)) };
        *self.processes[id.index()].insert(target.add_process(row))
    }

    fn string(&mut self, id: StrId, target: &mut Profile) -> StrId {
        *self.strings[id.index()].get_or_insert_with(|| target.intern(&self.source[id]))
    }
}
