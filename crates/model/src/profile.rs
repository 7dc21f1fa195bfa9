//! The tables of a profile.

use std::ops::{Index, Range};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::label::LabelSet;
use crate::track::event_of;
use crate::unnamed::Unnamed;
use crate::{
    Allowance, Clock, Frame, FrameId, FrameKind, Label, Language, Marker, Measure, Module, ModuleId, ModuleKind,
    Problem, Process, ProcessId, Role, Run, Sample, Stack, StackId, StrId, Symbol, Thread, ThreadId, Track, printable,
    union_of_spans,
};

/// Samples and everything that they refer to. Index it with any of its handles: `profile[thread_id]`.
///
/// No row is ever removed or moved, so a handle stays valid. Every string in the tables is [`printable`].
///
/// `runs` and `samples` are those of one event, so their weights always add up.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub runs: Vec<Run>,
    /// In no promised order.
    pub samples: Vec<Sample>,
    /// The events that are not [selected](Self::select_event).
    pub other_tracks: Vec<Track>,
    /// That of the inputs which it was read from.
    pub allowance: Allowance,
    pub(crate) strings: IndexSet<Box<str>, RandomState>,
    /// The bytes in all strings.
    pub(crate) text_size: usize,
    pub(crate) modules: Vec<Module>,
    pub(crate) frames: Vec<Frame>,
    pub(crate) symbols: Vec<Symbol>,
    /// For each symbol, the kind that its name states.
    pub(crate) stated_kinds: Vec<Option<FrameKind>>,
    pub(crate) unnamed: IndexMap<FrameId, Unnamed, RandomState>,
    pub(crate) stacks: Vec<Stack>,
    pub(crate) processes: Vec<Process>,
    pub(crate) threads: Vec<Thread>,
    pub(crate) thread_labels: Vec<LabelSet>,
    pub(crate) label_sets: IndexSet<Box<[Label]>, RandomState>,
    /// For each stack, the first that extends it. Most have no other, and so are found without hashing.
    first_callees: Vec<Option<StackId>>,
    other_stacks: HashMap<Stack, StackId>,
    markers: HashMap<Marker, FrameId>,
}

impl Profile {
    /// The name of an address that lies in no module.
    pub const UNKNOWN: &str = "[unknown]";

    pub fn intern(&mut self, text: &str) -> StrId {
        // Text that is already here is printable, so most calls skip that check.
        let known = self.strings.get_index_of(text);
        StrId::at(known.unwrap_or_else(|| {
            let (index, is_new) = self.strings.insert_full(printable(text).into());
            self.text_size += if is_new { text.len() } else { 0 };
            index
        }))
    }

    pub fn add_module(&mut self, path: &str, build_id: &[u8], kind: ModuleKind) -> ModuleId {
        let label = match path.rsplit('/').next().unwrap_or(path) {
            name if name.starts_with('[') && name.ends_with(']') => self.intern(name),
            name => self.intern(&format!("[{name}]")),
        };
        let path = self.intern(path);
        self.modules.push(Module { path, build_id: build_id.to_vec(), kind, problem: None, role: None, label });
        ModuleId::at(self.modules.len() - 1)
    }

    pub fn set_problem(&mut self, module: ModuleId, problem: Option<Problem>) {
        self.modules[module.index()].problem = problem;
    }

    pub fn set_role(&mut self, module: ModuleId, role: Option<Role>) {
        self.modules[module.index()].role = role;
    }

    /// Adds the module for a language's functions.
    pub fn add_interpreted_module(&mut self, language: Language) -> ModuleId {
        let module = self.add_module(language.name(), &[], ModuleKind::User);
        self.set_role(module, Some(Role::Interpreted(language)));
        module
    }

    /// Adds a frame without a name. Callers remember the frames that they added: equal ones are not merged.
    pub fn add_frame(&mut self, module: Option<ModuleId>, address: Option<u64>) -> FrameId {
        self.frames.push(Frame { module, address, symbols: 0..0 });
        FrameId::at(self.frames.len() - 1)
    }

    /// Names or renames a frame: the function first, then each function inlined into the one before.
    pub fn name_frame(&mut self, frame: FrameId, symbols: &[Symbol]) {
        let start = self.symbols.len() as u32;
        self.symbols.extend_from_slice(symbols);
        let has_module = self[frame].module.is_some();
        let stated = |symbol: &Symbol| FrameKind::stated_by(&self.strings[symbol.name.index()], has_module);
        self.stated_kinds.extend(symbols.iter().map(stated));
        self.frames[frame.index()].symbols = start..self.symbols.len() as u32;
    }

    /// Adds a frame of which little more than the name is known.
    pub fn add_named_frame(&mut self, module: Option<ModuleId>, name: &str) -> FrameId {
        let (frame, name) = (self.add_frame(module, None), self.intern(name));
        self.name_frame(frame, &[Symbol::named(name)]);
        frame
    }

    pub fn marker(&mut self, marker: Marker) -> FrameId {
        if let Some(&frame) = self.markers.get(&marker) {
            return frame;
        }
        let frame = self.add_named_frame(None, marker.name());
        self.markers.insert(marker, frame);
        frame
    }

    /// The stack in which `parent` calls `frame`. Equal stacks have equal handles.
    pub fn stack(&mut self, parent: Option<StackId>, frame: FrameId) -> StackId {
        let (stack, new) = (Stack { parent, frame }, StackId::at(self.stacks.len()));
        let found = match parent.map(|parent| *self.first_callees[parent.index()].get_or_insert(new)) {
            Some(first) if first == new || self[first].frame == frame => first,
            _ => *self.other_stacks.entry(stack).or_insert(new),
        };
        if found == new {
            self.stacks.push(stack);
            self.first_callees.push(None);
        }
        found
    }

    pub fn add_process(&mut self, process: Process) -> ProcessId {
        self.processes.push(process);
        ProcessId::at(self.processes.len() - 1)
    }

    /// For a reader that meets a process's other threads first. A recording keeps the name that it was first given.
    pub fn rename_process(&mut self, process: ProcessId, name: StrId) {
        self.processes[process.index()].name = name;
    }

    /// As [`Self::rename_process`].
    pub fn rename_thread(&mut self, thread: ThreadId, name: StrId) {
        self.threads[thread.index()].name = name;
    }

    pub fn add_thread(&mut self, thread: Thread) -> ThreadId {
        self.add_thread_with(thread, Vec::new())
    }

    /// Folded text has none. There, a thread's name may be the first frame of each stack.
    pub fn has_threads(&self) -> bool {
        !self.threads.is_empty()
    }

    /// A frame's function and those inlined into it, outermost first. Empty if it has no name.
    pub fn symbols(&self, frame: FrameId) -> &[Symbol] {
        let Range { start, end } = self[frame].symbols;
        &self.symbols[start as usize..end as usize]
    }

    /// The frames of a stack, from its leaf to its root.
    pub fn frames_from_leaf(&self, stack: Option<StackId>) -> impl Iterator<Item = FrameId> + '_ {
        std::iter::successors(stack, |&stack| self[stack].parent).map(|stack| self[stack].frame)
    }

    /// What was sampled, if any run says. Runs of different events never share a track.
    pub fn event(&self) -> Option<&str> {
        event_of(&self.runs)
    }

    pub fn measure(&self) -> Option<Measure> {
        self.runs.iter().find_map(Run::measure)
    }

    /// Whether it holds waiting time as well as running time.
    pub fn is_wall_clock(&self) -> bool {
        self.measure() == Some(Measure::WallTime)
    }

    /// Whether its times say what time of day it was: all runs count from the Unix epoch.
    pub fn has_dates(&self) -> bool {
        !self.runs.is_empty() && self.runs.iter().all(|run| run.clock == Clock::Unix)
    }

    /// When the first run began and the last one ended.
    pub fn span(&self) -> Option<Range<u64>> {
        union_of_spans(self.runs.iter().filter_map(|run| run.span.clone()))
    }
}

impl Index<StrId> for Profile {
    type Output = str;

    fn index(&self, id: StrId) -> &str {
        &self.strings[id.index()]
    }
}

macro_rules! tables {
    ($($table:ident: $id:ident => $row:ident,)*) => {$(
        impl Index<$id> for Profile {
            type Output = $row;

            fn index(&self, id: $id) -> &$row {
                &self.$table[id.index()]
            }
        }

        impl Profile {
            /// Every row, in the order of their indices.
            pub fn $table(&self) -> impl DoubleEndedIterator<Item = ($id, &$row)> + ExactSizeIterator {
                self.$table.iter().enumerate().map(|(index, row)| ($id::at(index), row))
            }
        }
    )*};
}

tables! {
    modules: ModuleId => Module,
    frames: FrameId => Frame,
    stacks: StackId => Stack,
    processes: ProcessId => Process,
    threads: ThreadId => Thread,
}
