//! The tables of a profile.

use std::ops::{Index, Range};
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::unnamed::Unnamed;
use crate::{
    Allowance, Attributes, AttributesId, Frame, FrameId, FrameKind, Label, Language, Marker, Module, ModuleId,
    ModuleKind, Problem, Process, ProcessId, Role, Stack, StackId, StrId, Symbol, Thread, ThreadId, Track, printable,
};

/// Samples and everything that they refer to. Index it with any of its handles: `profile[thread_id]`.
///
/// It has a [`Track`] for each event, and dereferences to the [selected](Self::select_event) one. So a view that reads
/// `profile.samples` and `profile.runs` never mixes units.
///
/// No row is ever removed from its tables or moved, so a handle stays valid. Every string in them is [`printable`].
/// A clone shares the tables and each track until one of the two changes them.
#[derive(Clone, Debug)]
pub struct Profile {
    /// That of the inputs which it was read from.
    pub allowance: Allowance,
    pub(crate) tables: Arc<Tables>,
    /// Never empty.
    pub(crate) tracks: Vec<Arc<Track>>,
    pub(crate) selected: usize,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    pub strings: IndexSet<Box<str>, RandomState>,
    /// The bytes in all strings.
    pub text_size: usize,
    pub modules: Vec<Module>,
    pub frames: Vec<Frame>,
    pub symbols: Vec<Symbol>,
    pub unnamed: IndexMap<FrameId, Unnamed, RandomState>,
    pub stacks: Vec<Stack>,
    pub processes: Vec<Process>,
    pub threads: Vec<Thread>,
    pub labels: IndexSet<Box<[Label]>, RandomState>,
    pub attributes: IndexSet<Attributes, RandomState>,
    /// By name.
    pub markers: HashMap<StrId, FrameId>,
    /// For each stack, the first that extends it. Most have no other, and so are found without hashing.
    first_callees: Vec<Option<StackId>>,
    other_stacks: HashMap<Stack, StackId>,
}

impl Tables {
    fn find(&self, stack: Stack) -> Option<StackId> {
        let first = match stack.parent {
            Some(parent) => Some(self.first_callees[parent.index()]?),
            None => None,
        };
        let first = first.filter(|first| self.stacks[first.index()].frame == stack.frame);
        first.or_else(|| self.other_stacks.get(&stack).copied())
    }

    fn add(&mut self, stack: Stack) -> StackId {
        let new = StackId::at(self.stacks.len());
        match stack.parent.map(|parent| &mut self.first_callees[parent.index()]) {
            Some(first @ None) => *first = Some(new),
            _ => _ = self.other_stacks.insert(stack, new),
        }
        self.stacks.push(stack);
        self.first_callees.push(None);
        new
    }
}

impl Default for Profile {
    fn default() -> Self {
        Self { allowance: Allowance::default(), tables: Arc::default(), tracks: vec![Arc::default()], selected: 0 }
    }
}

impl Profile {
    /// The name of an address that lies in no module.
    pub const UNKNOWN: &str = "[unknown]";

    pub(crate) fn tables_mut(&mut self) -> &mut Tables {
        Arc::make_mut(&mut self.tables)
    }

    pub fn intern(&mut self, text: &str) -> StrId {
        // Text that is already here is printable, so most calls skip that check.
        let known = self.tables.strings.get_index_of(text);
        StrId::at(known.unwrap_or_else(|| {
            let tables = self.tables_mut();
            let (index, is_new) = tables.strings.insert_full(printable(text).into());
            tables.text_size += if is_new { text.len() } else { 0 };
            index
        }))
    }

    pub fn add_module(&mut self, path: &str, build_id: &[u8], kind: ModuleKind) -> ModuleId {
        let label = match path.rsplit('/').next().unwrap_or(path) {
            name if name.starts_with('[') && name.ends_with(']') => self.intern(name),
            name => self.intern(&format!("[{name}]")),
        };
        let path = self.intern(path);
        self.tables_mut().modules.push(Module {
            path,
            build_id: build_id.to_vec(),
            kind,
            problem: None,
            role: None,
            label,
        });
        ModuleId::at(self.tables.modules.len() - 1)
    }

    pub fn set_problem(&mut self, module: ModuleId, problem: Option<Problem>) {
        self.tables_mut().modules[module.index()].problem = problem;
    }

    pub fn set_role(&mut self, module: ModuleId, role: Option<Role>) {
        self.tables_mut().modules[module.index()].role = role;
    }

    /// Adds the module for a language's functions.
    pub fn add_interpreted_module(&mut self, language: Language) -> ModuleId {
        let module = self.add_module(language.name(), &[], ModuleKind::User);
        self.set_role(module, Some(Role::Interpreted(language)));
        module
    }

    /// Adds a frame without a name. Callers remember the frames that they added: equal ones are not merged.
    pub fn add_frame(&mut self, module: Option<ModuleId>, address: Option<u64>) -> FrameId {
        self.tables_mut().frames.push(Frame { module, address, symbols: 0..0 });
        FrameId::at(self.tables.frames.len() - 1)
    }

    /// Names or renames a frame: the function first, then each function inlined into the one before.
    pub fn name_frame(&mut self, frame: FrameId, symbols: &[Symbol]) {
        let has_module = self[frame].module.is_some();
        let Tables { strings, symbols: all, frames, .. } = self.tables_mut();
        let start = all.len() as u32;
        all.extend(symbols.iter().map(|symbol| {
            let name = &strings[symbol.name.index()];
            let marker = name.starts_with('[').then(|| Marker::named(name)).flatten();
            let kind = match marker {
                Some(marker) => marker.stands_for_frames().then_some(FrameKind::Marker),
                None => FrameKind::stated_by(name, has_module),
            };
            Symbol { kind, marker, ..*symbol }
        }));
        frames[frame.index()].symbols = start..all.len() as u32;
    }

    /// Adds a frame of which little more than the name is known.
    pub fn add_named_frame(&mut self, module: Option<ModuleId>, name: &str) -> FrameId {
        let (frame, name) = (self.add_frame(module, None), self.intern(name));
        self.name_frame(frame, &[Symbol::named(name)]);
        frame
    }

    /// The stack in which `parent` calls `frame`. Equal stacks have equal handles.
    pub fn stack(&mut self, parent: Option<StackId>, frame: FrameId) -> StackId {
        let stack = Stack { parent, frame };
        self.tables.find(stack).unwrap_or_else(|| self.tables_mut().add(stack))
    }

    /// The same for several frames, of which each calls the next. `found` gets the stack that ends in each.
    pub fn stacks_along(
        &mut self,
        mut parent: Option<StackId>,
        frames: impl IntoIterator<Item = FrameId>,
        mut found: impl FnMut(FrameId, StackId),
    ) {
        // Making sure that the tables are not shared costs more than a row.
        let tables = self.tables_mut();
        for frame in frames {
            let stack = Stack { parent, frame };
            found(frame, *parent.insert(tables.find(stack).unwrap_or_else(|| tables.add(stack))));
        }
    }

    /// Equal attributes have equal handles.
    pub fn add_attributes(&mut self, attributes: Attributes) -> AttributesId {
        AttributesId::at(self.tables_mut().attributes.insert_full(attributes).0)
    }

    pub fn add_process(&mut self, process: Process) -> ProcessId {
        self.tables_mut().processes.push(process);
        ProcessId::at(self.tables.processes.len() - 1)
    }

    /// For a reader that meets a process's other threads first. A recording keeps the name that it was first given.
    pub fn rename_process(&mut self, process: ProcessId, name: StrId) {
        self.tables_mut().processes[process.index()].name = name;
    }

    /// As [`Self::rename_process`].
    pub fn rename_thread(&mut self, thread: ThreadId, name: StrId) {
        self.tables_mut().threads[thread.index()].name = name;
    }

    pub fn add_thread(&mut self, thread: Thread) -> ThreadId {
        self.tables_mut().threads.push(thread);
        ThreadId::at(self.tables.threads.len() - 1)
    }

    /// Folded text has none. There, a thread's name may be the first frame of each stack.
    pub fn has_threads(&self) -> bool {
        !self.tables.threads.is_empty()
    }

    /// A frame's function and those inlined into it, outermost first. Empty if it has no name.
    pub fn symbols(&self, frame: FrameId) -> &[Symbol] {
        let Range { start, end } = self[frame].symbols;
        &self.tables.symbols[start as usize..end as usize]
    }

    /// The frames of a stack, from its leaf to its root.
    pub fn frames_from_leaf(&self, stack: Option<StackId>) -> impl Iterator<Item = FrameId> + '_ {
        std::iter::successors(stack, |&stack| self[stack].parent).map(|stack| self[stack].frame)
    }

    /// Those of which it has functions, in the order of [`Language::ALL`].
    pub fn languages(&self) -> Vec<Language> {
        let has = |&language: &Language| self.frames().any(|(id, _)| self.frame_kind(id).language() == Some(language));
        Language::ALL.iter().copied().filter(has).collect()
    }
}

impl Index<StrId> for Profile {
    type Output = str;

    fn index(&self, id: StrId) -> &str {
        &self.tables.strings[id.index()]
    }
}

macro_rules! tables {
    ($($table:ident: $id:ident => $row:ident,)*) => {$(
        impl Index<$id> for Profile {
            type Output = $row;

            fn index(&self, id: $id) -> &$row {
                &self.tables.$table[id.index()]
            }
        }

        impl Profile {
            /// Every row, in the order of their indices.
            pub fn $table(&self) -> impl DoubleEndedIterator<Item = ($id, &$row)> + ExactSizeIterator {
                self.tables.$table.iter().enumerate().map(|(index, row)| ($id::at(index), row))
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
    attributes: AttributesId => Attributes,
}
