//! The tasks of asyncio, whichever event loop runs them, each with its chain of awaits.

mod chain;
mod registry;

use chain::{Chain, Link, Progress};
use foldhash::HashMap;
use prof_model::{FrameId, Language, StackId};
use registry::{Fields, Registry};

use super::layout::Layout;
use super::lines::{LONGEST_TABLE, line_at};
use super::objects::Objects;
use super::scopes::Sources;
use crate::tasks::Scheduler;
use crate::text::Text;
use crate::weaver::Function;
use crate::{LEAST_CODE, LiveProcess, LoadedFile, Task, TaskKind, TaskList, TaskStacks, Unlisted};

const MOST_TASKS: usize = 500_000;
/// What changes while it is read is tried so often.
const ATTEMPTS: usize = 8;

pub(crate) struct Asyncio;

impl Scheduler for Asyncio {
    fn list(&self, process: &LiveProcess<'_>, stacks: &mut dyn TaskStacks) -> Option<TaskList> {
        let is_large = |file: &&LoadedFile<'_>| {
            let size = |name| file.binary.section_range(name).map(|it| it.end.saturating_sub(it.start));
            size(".PyRuntime").is_some() || size(".text") >= Some(LEAST_CODE)
        };
        let mut files = process.files.iter().filter(is_large);
        let (layout, bias) = files.find_map(|file| Some((Layout::of(&file.binary)?, file.bias)))?;
        let unlisted = |why| {
            let mut names = process.files.iter().filter_map(|file| file.path.file_name()?.to_str());
            names.any(|name| name.starts_with("_asyncio.")).then(|| TaskList::unlisted(TaskKind::Asyncio, why))
        };
        let layout = match layout {
            Ok(layout) => layout,
            Err(unsupported) => {
                let python = Language::Python.traits().interpreter.as_ref()?;
                let found = (python.describe)(unsupported).to_owned();
                return unlisted(Unlisted::Version { found, known: python.supported });
            }
        };
        let objects = Objects::new(&layout, bias, process.memory);
        let Some(interpreters) = objects.interpreters() else { return unlisted(Unlisted::Memory) };
        let interpreter_tasks = registry::interpreter_tasks(process.files);
        let registries = interpreters.into_iter().filter_map(|it| Registry::of(&objects, it, interpreter_tasks));
        let mut registries: Vec<_> = registries.collect();
        let mut lister = Lister { objects: &objects, stacks, sources: Sources::default(), frames: HashMap::default() };
        let mut list = TaskList { kind: TaskKind::Asyncio, tasks: Vec::new(), unlisted: None };
        for registry in &mut registries {
            lister.add_tasks(registry, &mut list);
        }
        list.tasks.sort_by(|one, other| (one.name.len(), &one.name).cmp(&(other.name.len(), &other.name)));
        (!registries.is_empty()).then_some(list)
    }
}

struct Lister<'a> {
    objects: &'a Objects<'a>,
    stacks: &'a mut dyn TaskStacks,
    sources: Sources,
    /// By their code, with whether that takes an `asyncio.Lock`.
    frames: HashMap<(u64, Progress), (FrameId, bool)>,
}

/// One read of a task.
#[derive(PartialEq, Eq)]
struct Snapshot {
    fields: Fields,
    name: String,
    chain: Option<Chain>,
}

impl Lister<'_> {
    fn add_tasks(&mut self, registry: &mut Registry<'_>, list: &mut TaskList) {
        let mut addresses = Vec::new();
        list.unlisted = list.unlisted.take().or(registry.find(&mut addresses).err());
        let tasks = addresses.into_iter().take(MOST_TASKS).filter_map(|address| self.read(registry, address));
        let tasks: Vec<(Task, Option<String>)> = tasks.collect();
        // Tasks in one place are shown together, unless each names another task.
        let mut sharers: HashMap<Option<StackId>, usize> = HashMap::default();
        tasks.iter().for_each(|(task, _)| *sharers.entry(task.stack).or_default() += 1);
        list.tasks.extend(tasks.into_iter().map(|(task, awaited)| match awaited {
            Some(name) if sharers[&task.stack] == 1 => Task { state: format!("awaits task {name}").into(), ..task },
            _ => task,
        }));
    }

    /// It counts once two snapshots in a row agree. Gives `None` if it has ended, and else also the task that it awaits.
    fn read(&mut self, registry: &Registry<'_>, address: u64) -> Option<(Task, Option<String>)> {
        let objects = self.objects;
        let snapshot = || {
            objects.refresh();
            let fields = registry.fields(address)?;
            Some(Snapshot { fields, name: registry.name(&fields), chain: chain::follow(objects, fields.coroutine) })
        };
        let mut last = snapshot()?;
        for _ in 0..ATTEMPTS {
            let next = snapshot()?;
            if let Some(chain) = next.chain.as_ref().filter(|_| next == last) {
                let awaited_task =
                    next.fields.awaited.and_then(|future| Some(registry.name(&registry.fields(future)?)));
                let task = self.describe(last.name, &next.fields, chain, awaited_task.is_some())?;
                return Some((task, awaited_task.filter(|_| !is_running(chain))));
            }
            last = next;
        }
        Some((Task { name: last.name, state: "running".into(), moved: true, ..Task::default() }, None))
    }

    fn describe(&mut self, name: String, fields: &Fields, chain: &Chain, awaits_task: bool) -> Option<Task> {
        // Of a task without frames, only its future tells that it has not ended.
        if chain.links.is_empty() && !(chain.has_unknown_end && fields.awaited.is_some()) {
            return None;
        }
        let (mut frames, mut lock) = (Vec::from_iter(chain.has_unknown_end.then(|| self.unknown())), None);
        for link in chain.links.iter().rev() {
            let key = (link.code, link.progress);
            let known = self.frames.get(&key).copied().or_else(|| self.frame(link));
            let (frame, takes_lock) = known.unwrap_or_else(|| (self.unknown(), false));
            self.frames.insert(key, (frame, takes_lock));
            frames.push(frame);
            lock = lock.or_else(|| takes_lock.then(|| link.first_argument(self.objects))?);
        }
        let lock = lock.filter(|_| fields.awaited.is_some());
        let state = match fields.awaited {
            _ if is_running(chain) => "running",
            None => "ready to run",
            Some(_) if lock.is_some() => "awaits the lock",
            Some(_) if awaits_task => "awaits a task",
            Some(_) => "awaits a future",
        };
        let stack = self.stacks.stack(&frames);
        Some(Task {
            name,
            state: state.into(),
            waits_for_lock: lock.is_some(),
            awaited: lock,
            stack,
            ..Task::default()
        })
    }

    fn unknown(&mut self) -> FrameId {
        let (weaver, profile) = self.stacks.weaver();
        weaver.unknown(Language::Python, profile)
    }

    fn frame(&mut self, &Link { code, progress, .. }: &Link) -> Option<(FrameId, bool)> {
        let (objects, at) = (self.objects, self.objects.at());
        let string = |offset| objects.string(objects.word(code, offset)?);
        let (name, file) = (string(at.code_name)?, string(at.code_file)?);
        let first_line = objects.int(code, at.code_first_line)?.cast_unsigned();
        let line = match progress {
            Progress::Unstarted => Some(first_line),
            Progress::Suspended(instruction) => {
                let table = objects.bytes(objects.word(code, at.code_lines)?, LONGEST_TABLE)?;
                line_at(objects.layout.minor_version, &table, first_line, instruction)
            }
            Progress::Running => None,
        };
        let function = Function { name: name.text(), file: Some(file.text()), first_line };
        let qualified =
            objects.layout.has_frame_objects().then(|| self.sources.qualified_name(&function, objects.memory));
        let qualified = qualified.flatten();
        let name = qualified.as_deref().map_or(function.name, |name| Text::utf8(name.as_bytes()));
        let takes_lock = name.decode() == "Lock.acquire" && file.text().decode().ends_with("/asyncio/locks.py");
        let (weaver, profile) = self.stacks.weaver();
        Some((weaver.function(Language::Python, Function { name, ..function }, line, profile), takes_lock))
    }
}

fn is_running(chain: &Chain) -> bool {
    chain.links.last().is_some_and(|link| link.progress == Progress::Running)
}
