//! Follows processes and threads through fork, exec, rename and exit.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};
use prof_model::{ProcessId, Profile, ThreadId};
use prof_runtimes::Needs;
use prof_unwind::Roots;

use super::code::Code;
use super::codes::Codes;
use super::confirmation::{Confirmation, agree};
use super::labels;
use super::runtimes::Runtimes;
use super::space::{AddressSpace, Mapped};
use super::timeline::Timeline;
use crate::SECOND;
use crate::files::Mapping;
use crate::records::{Description, ExistingProcess, Facts, Stamp, Task};

/// The kernel goes on sampling a thread after it has reported the thread's exit.
const EXIT_GRACE: u64 = SECOND;

#[derive(Default)]
pub(super) struct Tasks {
    processes: HashMap<u32, Process>,
    exits: VecDeque<(u64, Task)>,
    /// Present from a loss of changes until `/proc` has been read.
    confirmation: Option<Confirmation>,
}

struct Process {
    program: Program,
    threads: HashMap<u32, Thread>,
}

/// What the threads of a process share.
#[derive(Default)]
pub(super) struct Program {
    pub name: String,
    row: Option<ProcessId>,
    /// Its rows under the names that it had before.
    earlier_rows: HashMap<String, ProcessId>,
    /// When `/proc` told what it has mapped, if it did.
    found_at: Option<u64>,
    description: Description,
    pub space: Rc<AddressSpace>,
    jit: Option<Rc<Code>>,
    /// It has called exec, and samples may still carry the registers of the program before.
    pub is_entering: bool,
    /// For events that walk a dump, and for those that rely on the chain. A `perf.data` can have both, and each must read
    /// the same without the other.
    pub roots: [Roots; 2],
    pub runtimes: Runtimes,
}

#[derive(Default)]
pub(super) struct Thread {
    pub name: String,
    row: Option<(ProcessId, ThreadId)>,
    pub has_exited: bool,
    pub timeline: Timeline,
    /// Which event reports this thread on each CPU: for each track, for switches, and for each site of a probe.
    reporters: HashMap<(Option<u32>, usize, bool, Option<u64>), u64>,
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

    /// Those of each process that generates code.
    pub(super) fn tend_runtimes(&mut self, codes: &mut Codes) -> Vec<Needs> {
        let programs = self.processes.values_mut().map(|process| &mut process.program);
        let mut needs = Vec::new();
        for program in programs.filter(|program| program.jit.is_some()) {
            program.runtimes.look(&program.space, codes);
            needs.extend(program.runtimes.instances().map(|instance| instance.tend()));
        }
        needs
    }

    pub(super) fn fork(&mut self, child: Task, parent: Task, time: u64, codes: &mut Codes) {
        let known = self.processes.get(&parent.pid);
        let name = known.map(|known| known.threads.get(&parent.tid).map_or(&known.program.name, |thread| &thread.name));
        let name = name.cloned().unwrap_or_else(|| stand_in(child));
        // `/proc` may have been read after the fork, when the parent had exited or become another program.
        let is_found_since = |child: &Process| child.program.found_at.is_some_and(|found_at| found_at >= time);
        if self.processes.get(&child.pid).is_some_and(|it| is_found_since(it) && it.threads.contains_key(&child.tid)) {
            return;
        }
        if child.pid == child.tid {
            let mut process = Process::named(name.clone());
            process.program.space = known.map(|known| known.program.space.clone()).unwrap_or_default();
            process.program.description = known.map(|known| known.program.description.clone()).unwrap_or_default();
            self.processes.insert(child.pid, process);
            if self.is_losing(time) {
                self.keep_confirmed(child.pid, codes);
            }
        }
        *self.get(child).1 = Thread::named(name);
    }

    pub(super) fn exec(&mut self, task: Task, name: String) {
        let before = self.processes.insert(task.pid, Process::named(name));
        let (program, thread) = self.get(task);
        program.is_entering = true;
        program.description.cgroup = before.as_ref().and_then(|before| before.program.description.cgroup.clone());
        thread.timeline = before.and_then(|mut before| before.threads.remove(&task.tid)).unwrap_or_default().timeline;
    }

    pub(super) fn rename(&mut self, task: Task, name: String) {
        let (program, thread) = self.get(task);
        if task.pid == task.tid && program.name != name {
            let before = std::mem::replace(&mut program.name, name.clone());
            program.earlier_rows.extend(program.row.map(|row| (before, row)));
            program.row = program.earlier_rows.get(&name).copied();
        }
        if thread.name != name {
            (thread.name, thread.row) = (name, None);
        }
    }

    /// A process that has gone says nothing, and keeps what it had.
    pub(super) fn describe(&mut self, task: Task, Description { cgroup, title }: Description) {
        self.get(task);
        let Some(Process { program, threads }) = self.processes.get_mut(&task.pid) else { return };
        let known = program.description.clone();
        // The first version of cgroups shows every exiting task at the root.
        let cgroup = cgroup.filter(|path| path != "/" || known.cgroup.is_none());
        program.description =
            Description { cgroup: cgroup.or(known.cgroup.clone()), title: title.or(known.title.clone()) };
        if program.description != known {
            threads.values_mut().for_each(|thread| thread.row = None);
        }
    }

    pub(super) fn is_last_thread(&self, task: Task) -> bool {
        let is_other = |tid: u32| tid != task.tid && tid != Task::GONE;
        let mut threads = self.processes.get(&task.pid).into_iter().flat_map(|process| &process.threads);
        !threads.any(|(&tid, thread)| is_other(tid) && !thread.has_exited)
    }

    pub(super) fn exit(&mut self, task: Task, time: u64) {
        let thread = self.get(task).1;
        (thread.has_exited, thread.timeline) = (true, Timeline::default());
        self.exits.push_back((time, task));
    }

    pub(super) fn map(&mut self, task: Task, mapping: Mapping, time: u64, codes: &mut Codes) {
        let Some(confirmation) = self.confirmation.as_ref().filter(|_| self.is_losing(time)) else {
            return self.install(task, mapping, codes);
        };
        let confirmed = confirmation.confirming(task.pid, &mapping.region);
        Rc::make_mut(&mut self.get(task).0.space).forget(mapping.region.addresses);
        confirmed.into_iter().for_each(|mapping| self.install(task, mapping, codes));
    }

    /// Changes are missing from now until `until`, so any process may have mapped anything.
    pub(super) fn doubt(&mut self, until: u64, confirmed_by: Vec<ExistingProcess<Mapping>>, codes: &mut Codes) {
        self.confirmation = Some(Confirmation::new(until, confirmed_by));
        let pids: Vec<u32> = self.processes.keys().copied().collect();
        pids.into_iter().for_each(|pid| self.keep_confirmed(pid, codes));
    }

    pub(super) fn lacks_mappings(&self) -> bool {
        self.confirmation.is_some()
    }

    fn is_losing(&self, time: u64) -> bool {
        self.confirmation.as_ref().is_some_and(|confirmation| time <= confirmation.until)
    }

    fn keep_confirmed(&mut self, pid: u32, codes: &mut Codes) {
        let Some((confirmation, process)) = self.confirmation.as_ref().zip(self.processes.get_mut(&pid)) else {
            return;
        };
        let Some(&tid) = process.threads.keys().next() else { return };
        let before = std::mem::take(&mut process.program.space);
        let was_there = |seen: &&Mapping| {
            before.find(seen.region.addresses.start).is_some_and(|(_, known)| agree(&known.region, &seen.region))
        };
        let confirmed: Vec<Mapping> = confirmation.mappings_of(pid).iter().filter(was_there).cloned().collect();
        confirmed.into_iter().for_each(|mapping| self.install(Task { pid, tid }, mapping, codes));
    }

    fn install(&mut self, task: Task, mapping: Mapping, codes: &mut Codes) {
        let program = self.get(task).0;
        program.runtimes.observe(&mapping);
        let Mapping { region, file, jit, root } = mapping;
        let jit = jit.as_ref().map(|source| program.jit.get_or_insert_with(|| codes.add_jit(source)).clone());
        match jit.as_ref().and_then(|jit| jit.namer.as_ref()).zip(file.as_ref()) {
            Some((namer, file)) if file.is_jitdump() => namer.add_jitdump(file),
            _ => Rc::make_mut(&mut program.space).map(Mapped { region, file, jit, root, loaded: OnceCell::new() }),
        }
    }

    /// Replaces what records have said with what `/proc` says.
    pub(super) fn reset(&mut self, processes: Vec<ExistingProcess<Mapping>>, time: u64, codes: &mut Codes) {
        self.confirmation = None;
        let threads = processes.iter().flat_map(|found| found.threads.iter().map(|&(tid, _)| (found.pid, tid)));
        let alive: HashSet<Task> = threads.map(|(pid, tid)| Task { pid, tid }).collect();
        let mut gone = Vec::new();
        self.each_thread(|task, _, thread| gone.extend((!thread.has_exited && !alive.contains(&task)).then_some(task)));
        gone.into_iter().for_each(|task| self.exit(task, time));
        for ExistingProcess { pid, threads, regions, read_at, .. } in processes {
            let Some(&(tid, _)) = threads.first() else { continue };
            threads.into_iter().for_each(|(tid, name)| self.rename(Task { pid, tid }, name));
            let program = self.get(Task { pid, tid }).0;
            (program.space, program.found_at) = (Rc::default(), Some(read_at));
            regions.into_iter().for_each(|region| self.install(Task { pid, tid }, region, codes));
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
        self.processes.values_mut().for_each(|process| process.program.runtimes.forget_profile());
        self.each_thread(|_, program, thread| (program.row, program.earlier_rows, thread.row) = Default::default());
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
        let id = |id: u32| (id != Task::GONE).then_some(id);
        let process = *program.row.get_or_insert_with(|| {
            let host = profile.runs.first().map(|run| run.host.clone()).filter(|host| !host.is_empty());
            let (name, host) = (profile.intern(&program.name), host.map(|host| profile.intern(&host)));
            profile.add_process(prof_model::Process { pid: id(task.pid), name, host })
        });
        self.row.take_if(|(of_process, _)| *of_process != process);
        let add = || {
            let name = profile.intern(&self.name);
            let (thread, labels) =
                (prof_model::Thread::new(process, id(task.tid), name), labels::of(&program.description));
            let labels = profile.add_labels(labels.iter().map(|(key, value)| (*key, value.as_str())));
            (process, profile.add_thread(prof_model::Thread { labels, ..thread }))
        };
        self.row.get_or_insert_with(add).1
    }

    /// A thread that starts while prof attaches can inherit an event and be given another. Only one may count.
    pub(super) fn is_reported_by(&mut self, event_id: u64, stamp: Stamp, facts: Facts) -> bool {
        *self.reporters.entry((stamp.cpu, stamp.track, facts.at_switch, facts.site)).or_insert(event_id) == event_id
    }
}

pub(super) fn stand_in(task: Task) -> String {
    match task {
        Task::IDLE => "swapper".to_owned(),
        Task::OUTSIDE => "[other PID namespace]".to_owned(),
        Task { pid: Task::GONE, .. } => "[exited]".to_owned(),
        Task { pid, .. } => format!(":{pid}"),
    }
}
