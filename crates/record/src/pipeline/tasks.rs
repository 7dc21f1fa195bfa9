//! Follows processes and threads through fork, exec, rename and exit.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use prof_model::{ProcessId, Profile, ThreadId};

use super::code::Code;
use super::codes::Codes;
use super::space::{AddressSpace, Mapped};
use super::waits::Timeline;
use crate::SECOND;
use crate::process::Mapping;
use crate::records::{Found, Task};
use crate::unwind::Roots;

/// The kernel goes on sampling a thread after it has reported the thread's exit.
const EXIT_GRACE: u64 = SECOND;

#[derive(Default)]
pub(super) struct Tasks {
    processes: HashMap<u32, Process>,
    exits: VecDeque<(u64, Task)>,
}

struct Process {
    program: Program,
    threads: HashMap<u32, Thread>,
}

/// What the threads of a process share.
#[derive(Default)]
pub(super) struct Program {
    name: String,
    row: Option<ProcessId>,
    pub space: Rc<AddressSpace>,
    jit: Option<Rc<Code>>,
    /// It has called exec, and samples may still carry the registers of the program before.
    pub is_entering: bool,
    pub roots: Roots,
}

#[derive(Default)]
pub(super) struct Thread {
    pub name: String,
    row: Option<ThreadId>,
    pub has_exited: bool,
    pub timeline: Timeline,
    /// Which event reports this thread on each CPU, for ticks and for switches.
    reporters: HashMap<(Option<u32>, bool), u64>,
}

impl Tasks {
    /// A task that no record has introduced is made up on the spot.
    pub(super) fn get(&mut self, task: Task) -> (&mut Program, &mut Thread) {
        let process = self.processes.entry(task.pid).or_insert_with(|| Process::named(stand_in(task)));
        let thread = process.threads.entry(task.tid).or_insert_with(|| match task {
            Task::IDLE | Task::OUTSIDE => Thread::named(stand_in(task)),
            _ => Thread::named(process.program.name.clone()),
        });
        (&mut process.program, thread)
    }

    pub(super) fn each_thread(&mut self, mut visit: impl FnMut(Task, &mut Program, &mut Thread)) {
        for (&pid, Process { program, threads }) in &mut self.processes {
            threads.iter_mut().for_each(|(&tid, thread)| visit(Task { pid, tid }, program, thread));
        }
    }

    pub(super) fn fork(&mut self, child: Task, parent: Task) {
        let known = self.processes.get(&parent.pid);
        let name = known.map(|known| known.threads.get(&parent.tid).map_or(&known.program.name, |thread| &thread.name));
        let name = name.cloned().unwrap_or_else(|| stand_in(child));
        if child.pid == child.tid {
            let mut process = Process::named(name.clone());
            process.program.space = known.map(|known| known.program.space.clone()).unwrap_or_default();
            self.processes.insert(child.pid, process);
        }
        *self.get(child).1 = Thread::named(name);
    }

    pub(super) fn exec(&mut self, task: Task, name: String) {
        let before = self.processes.insert(task.pid, Process::named(name));
        let (program, thread) = self.get(task);
        program.is_entering = true;
        thread.timeline = before.and_then(|mut before| before.threads.remove(&task.tid)).unwrap_or_default().timeline;
    }

    pub(super) fn rename(&mut self, task: Task, name: String) {
        let (program, thread) = self.get(task);
        if task.pid == task.tid && program.row.is_none() {
            program.name.clone_from(&name);
        }
        if thread.name != name {
            (thread.name, thread.row) = (name, None);
        }
    }

    pub(super) fn exit(&mut self, task: Task, time: u64) {
        let thread = self.get(task).1;
        (thread.has_exited, thread.timeline) = (true, Timeline::default());
        self.exits.push_back((time, task));
    }

    pub(super) fn map(&mut self, task: Task, Mapping { region, file, jit }: Mapping, codes: &mut Codes) {
        let program = self.get(task).0;
        let jit = jit.as_ref().map(|source| program.jit.get_or_insert_with(|| codes.add_jit(source)).clone());
        match jit.as_ref().and_then(|jit| jit.namer.as_ref()).zip(file.as_ref()) {
            Some((namer, file)) if file.is_jitdump() => namer.add_jitdump(file),
            _ => Rc::make_mut(&mut program.space).map(Mapped { region, file, jit, loaded: OnceCell::new() }),
        }
    }

    /// Replaces what records have said with what `/proc` says.
    pub(super) fn reset(&mut self, processes: Vec<Found<Mapping>>, time: u64, codes: &mut Codes) {
        let threads = processes.iter().flat_map(|found| found.threads.iter().map(|&(tid, _)| (found.pid, tid)));
        let alive: HashSet<Task> = threads.map(|(pid, tid)| Task { pid, tid }).collect();
        let mut gone = Vec::new();
        self.each_thread(|task, _, thread| gone.extend((!thread.has_exited && !alive.contains(&task)).then_some(task)));
        gone.into_iter().for_each(|task| self.exit(task, time));
        for Found { pid, threads, regions, .. } in processes {
            let Some(&(tid, _)) = threads.first() else { continue };
            threads.into_iter().for_each(|(tid, name)| self.rename(Task { pid, tid }, name));
            self.get(Task { pid, tid }).0.space = Rc::default();
            regions.into_iter().for_each(|region| self.map(Task { pid, tid }, region, codes));
        }
    }

    pub(super) fn retire(&mut self, now: u64) {
        while let Some((_, task)) = self.exits.pop_front_if(|(time, _)| now.saturating_sub(*time) > EXIT_GRACE) {
            // Its id may have been given out again since.
            if let Some(process) = self.processes.get_mut(&task.pid)
                && process.threads.get(&task.tid).is_some_and(|thread| thread.has_exited)
            {
                process.threads.remove(&task.tid);
                // The last samples of a thread can come with no id.
                if process.threads.keys().all(|&tid| tid == Task::GONE) {
                    self.processes.remove(&task.pid);
                }
            }
        }
    }

    pub(super) fn forget_profile(&mut self) {
        self.each_thread(|_, program, thread| (program.row, thread.row) = Default::default());
    }
}

impl Process {
    fn named(name: String) -> Self {
        Self { program: Program { name, ..Program::default() }, threads: HashMap::default() }
    }
}

impl Thread {
    fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// Only tasks that have samples get rows.
    pub(super) fn row(&mut self, task: Task, program: &mut Program, profile: &mut Profile) -> ThreadId {
        *self.row.get_or_insert_with(|| {
            let id = |id: u32| (id != Task::GONE).then_some(id);
            let process = *program.row.get_or_insert_with(|| {
                let host = profile.runs.first().map(|run| run.host.clone()).filter(|host| !host.is_empty());
                let (name, host) = (profile.intern(&program.name), host.map(|host| profile.intern(&host)));
                profile.add_process(prof_model::Process { pid: id(task.pid), name, host })
            });
            let name = profile.intern(&self.name);
            profile.add_thread(prof_model::Thread { process, tid: id(task.tid), name })
        })
    }

    /// A thread that starts while prof attaches can inherit an event and be given another. Only one may count.
    pub(super) fn is_reported_by(&mut self, event_id: u64, cpu: Option<u32>, at_switch: bool) -> bool {
        *self.reporters.entry((cpu, at_switch)).or_insert(event_id) == event_id
    }
}

fn stand_in(task: Task) -> String {
    match task {
        Task::IDLE => "swapper".to_owned(),
        Task::OUTSIDE => "[other PID namespace]".to_owned(),
        Task { pid: Task::GONE, .. } => "[exited]".to_owned(),
        Task { pid, .. } => format!(":{pid}"),
    }
}
