//! Tells whether a JVM has run virtual threads. Their stacks are in the heap, where prof does not read them.

use std::iter::successors;

use super::tables::{Exports, Tables};
use crate::tasks::Scheduler;
use crate::{LiveProcess, Memory, TaskKind, TaskList, TaskStacks, Unlisted};

/// The first one loads this class. Their carriers are no sign: those end when idle, and any I/O loads their class.
const CLASS: &[u8] = b"java/lang/VirtualThread$VThreadContinuation";
const MOST_LOADERS: usize = 1 << 18;
const MOST_CLASSES: usize = 1 << 16;

pub(crate) struct VirtualThreads;

impl Scheduler for VirtualThreads {
    fn list(&self, process: &LiveProcess<'_>, _: &mut dyn TaskStacks) -> Option<TaskList> {
        let library = process.files.iter().find(|file| file.path.ends_with("libjvm.so"))?;
        let tables = Tables::read(Exports::of(&library.binary)?, library.bias, process.memory)?;
        has_class(&tables, process.memory)?.then(|| TaskList::unlisted(TaskKind::VirtualThread, Unlisted::Kind))
    }
}

fn has_class(tables: &Tables, memory: &dyn Memory) -> Option<bool> {
    let field = |name| tables.field(&[name]).ok();
    let (next_loader, next_class) = (field("ClassLoaderData::_next")?, field("Klass::_next_link")?);
    let (name, length, body) = (field("Klass::_name")?, field("Symbol::_length")?, field("Symbol::_body")?);
    let present = |address: Option<u64>| address.filter(|&address| address != 0);
    // The newest loader comes first, so the boot loader is the last.
    let newest = present(field("ClassLoaderDataGraph::_head")?.read_static(memory));
    let boot = successors(newest, |&loader| present(next_loader.read(memory, loader))).take(MOST_LOADERS).last()?;
    let first = present(field("ClassLoaderData::_klasses")?.read(memory, boot));
    let classes = successors(first, |&class| present(next_class.read(memory, class))).take(MOST_CLASSES);
    Some(classes.filter_map(|class| name.read(memory, class)).any(|symbol| {
        length.read(memory, symbol) == Some(CLASS.len() as u64)
            && memory.bytes(symbol.wrapping_add(body.offset), CLASS.len()).is_some_and(|bytes| bytes == CLASS)
    }))
}
