//! Finds the tasks of an interpreter, and their fields.
//!
//! No header describes a task, and releases of one version differ. But in all of them its last four objects are the
//! future that it awaits, its coroutine, its name and its context, so the context is looked for.

use std::rc::Rc;

use super::{ATTEMPTS, MOST_TASKS};
use crate::cpython::objects::{Class, Objects, WORD, field};
use crate::{LoadedFile, Unlisted};

/// Of the fields after the context.
const MOST_TRAILING_WORDS: u64 = 4;
/// The position of `asyncio_interpreter_state.asyncio_tasks_head` in `_Py_AsyncioModuleDebugOffsets`, in words.
const PUBLISHED_INTERPRETER_TASKS: usize = 8;

/// Where an interpreter has the head of its own list of tasks. From 3.14, the file that holds `_asyncio` publishes it.
pub(super) fn interpreter_tasks(files: &[LoadedFile<'_>]) -> Option<u64> {
    let published = files.iter().find_map(|file| file.binary.section(".AsyncioDebug"))?;
    published.data.as_chunks().0.get(PUBLISHED_INTERPRETER_TASKS).copied().map(u64::from_le_bytes)
}

pub(super) struct Registry<'a> {
    objects: &'a Objects<'a>,
    interpreter: u64,
    /// The offset of its own list.
    interpreter_tasks: Option<u64>,
    module: u64,
    /// The class that is written in C. That in Python, which `nest_asyncio` uses, has plain attributes.
    native: Option<Rc<Class>>,
    context_offset: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fields {
    pub awaited: Option<u64>,
    pub coroutine: u64,
    pub name: u64,
}

impl<'a> Registry<'a> {
    /// Gives `None` if the interpreter has not imported asyncio.
    pub(super) fn of(objects: &'a Objects<'a>, interpreter: u64, interpreter_tasks: Option<u64>) -> Option<Self> {
        let module = objects.module(interpreter, "asyncio.tasks")?;
        let native = objects.attribute(module, "_CTask").and_then(|class| objects.class(class));
        Some(Self { objects, interpreter, interpreter_tasks, module, native, context_offset: None })
    }

    /// Some may have ended. Where the list is not whole, the error says why.
    pub(super) fn find(&mut self, tasks: &mut Vec<u64>) -> Result<(), Unlisted> {
        let objects = self.objects;
        let weak_set = ["_scheduled_tasks", "_all_tasks"].iter().find_map(|name| objects.attribute(self.module, name));
        let set = weak_set.and_then(|weak_set| objects.attribute(weak_set, "data")).ok_or(Unlisted::Layout)?;
        let (references, is_whole) = (0..ATTEMPTS).find_map(|_| objects.members(set)).ok_or(Unlisted::Changing)?;
        tasks.extend(references.into_iter().filter_map(|reference| objects.field(reference, field::TARGET)));
        let mut is_still = true;
        // From 3.14, those in C are on a list of the thread that made them, and on the interpreter's once that ends.
        let of_threads = objects.thread_states(self.interpreter).map(|it| it.wrapping_add(objects.at().thread_tasks));
        let of_interpreter = self.interpreter_tasks.map(|offset| self.interpreter.wrapping_add(offset));
        for head in of_threads.chain(of_interpreter).filter(|_| objects.at().thread_tasks != 0) {
            is_still &= (0..ATTEMPTS).any(|_| self.add_listed(head, tasks).is_some());
            if tasks.len() > ATTEMPTS * MOST_TASKS {
                break;
            }
        }
        let mut native = tasks.iter().filter(|&&task| self.is_native(task) == Some(true)).peekable();
        if native.peek().is_some() {
            self.context_offset = Some(native.find_map(|&task| self.look_for_context(task)).ok_or(Unlisted::Layout)?);
        }
        tasks.sort_unstable();
        tasks.dedup();
        if !is_whole || tasks.len() > MOST_TASKS {
            return Err(Unlisted::TooMany(MOST_TASKS));
        }
        is_still.then_some(()).ok_or(Unlisted::Changing)
    }

    /// Gives `None` if a link changed under the walk.
    fn add_listed(&self, head: u64, tasks: &mut Vec<u64>) -> Option<()> {
        let (objects, mut previous, most) = (self.objects, head, tasks.len() + MOST_TASKS);
        objects.refresh();
        let mut node = objects.word(head, 0)?;
        while node != head && tasks.len() <= most {
            objects.word(node, WORD).filter(|&back| back == previous)?;
            let next = objects.word(node, 0)?;
            // A free-threaded build has one more word after the links.
            let rest = if objects.layout.is_free_threaded { 3 * WORD } else { 2 * WORD };
            tasks.push(node.wrapping_add(rest).wrapping_sub(self.native_size()));
            (previous, node) = (node, next);
        }
        Some(())
    }

    fn is_native(&self, task: u64) -> Option<bool> {
        let class = self.objects.class_of(task)?;
        Some(self.native.as_ref().is_some_and(|native| class.bases.contains(&native.address)))
    }

    fn native_size(&self) -> u64 {
        self.native.as_ref().map_or(0, |class| class.size)
    }

    /// Gives `None` for what is no task, or no longer one.
    pub(super) fn fields(&self, task: u64) -> Option<Fields> {
        let objects = self.objects;
        if !self.is_native(task)? {
            let (coroutine, name) = (objects.attribute(task, "_coro")?, objects.attribute(task, "_name")?);
            let awaited =
                objects.attribute(task, "_fut_waiter").filter(|&it| objects.of_type(it, "NoneType").is_none());
            return Some(Fields { awaited, coroutine, name });
        }
        let context = self.context_offset?;
        let before = |words: u64| objects.word(task, context.checked_sub(words * WORD)?);
        let present = |object: u64| (object != 0).then_some(object);
        Some(Fields { awaited: present(before(3)?), coroutine: present(before(2)?)?, name: before(1)? })
    }

    fn look_for_context(&self, task: u64) -> Option<u64> {
        let is_context = |&offset: &u64| {
            let class = self.objects.word(task, offset).and_then(|object| self.objects.class_of(object));
            class.is_some_and(|class| class.name.rsplit('.').next() == Some("Context"))
        };
        let mut offsets =
            (1..=MOST_TRAILING_WORDS + 1).filter_map(|words| self.native_size().checked_sub(words * WORD));
        offsets.find(is_context)
    }

    /// From 3.12, a name that was not chosen is kept as a number.
    pub(super) fn name(&self, fields: &Fields) -> String {
        let numbered = self.objects.integer(fields.name).map(|number| format!("Task-{number}"));
        numbered
            .or_else(|| Some(self.objects.string(fields.name)?.text().decode()))
            .unwrap_or_else(|| "[unknown]".into())
    }
}
