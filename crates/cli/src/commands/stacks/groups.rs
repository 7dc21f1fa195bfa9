//! Threads that are in the same place, and tasks that are.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use prof_flame::report;
use prof_model::{Call, FrameId, Profile, StackId};
use prof_record::{DumpedTasks, DumpedThread, Task, TaskKind, ThreadDump};

pub(super) struct Groups<'a> {
    pub threads: Vec<Group<'a>>,
    pub tasks: Vec<TaskGroup<'a>>,
}

pub(super) struct Group<'a> {
    /// At least one. They differ only in their names, their ids, their files, and futexes that each has to itself.
    pub threads: Vec<&'a DumpedThread>,
    /// Innermost first.
    pub calls: Vec<Call<'a>>,
    pub shared_futex: Option<SharedFutex>,
    /// Their stack says so, which it can where the holder is not known.
    pub waits_for_lock: bool,
}

/// One that several threads wait on, in this group or in others.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct SharedFutex {
    pid: u32,
    pub address: u64,
    pub waiters: usize,
}

pub(super) struct TaskGroup<'a> {
    pub kind: TaskKind,
    /// At least one. They are of one process, and have one state.
    pub tasks: Vec<(&'a DumpedTasks, &'a Task)>,
    /// Innermost first.
    pub calls: Vec<Call<'a>>,
    pub creator: Option<Call<'a>>,
}

pub(super) fn of(dump: &ThreadDump) -> Groups<'_> {
    let mut numbers = StackNumbers { profile: &dump.profile, known: HashMap::new(), distinct: HashMap::new() };
    Groups { threads: of_threads(dump, &mut numbers), tasks: of_tasks(dump, &mut numbers) }
}

/// Gives one number to stacks that differ only in their addresses.
struct StackNumbers<'a> {
    profile: &'a Profile,
    known: HashMap<Option<StackId>, usize>,
    distinct: HashMap<Vec<(&'a str, Option<u32>)>, usize>,
}

impl StackNumbers<'_> {
    fn of(&mut self, stack: Option<StackId>) -> usize {
        *self.known.entry(stack).or_insert_with(|| {
            let (lines, next) = (calls(self.profile, stack).map(|call| (call.name, call.line)), self.distinct.len());
            *self.distinct.entry(lines.collect()).or_insert(next)
        })
    }
}

fn calls(profile: &Profile, stack: Option<StackId>) -> impl Iterator<Item = Call<'_>> {
    profile.frames_from_leaf(stack).flat_map(|frame| profile.calls(frame).rev())
}

/// What is likely to matter comes first: a deadlock, those that others wait for, those that wait for them or for a
/// lock, then the rare before the common.
fn of_threads<'a>(dump: &'a ThreadDump, numbers: &mut StackNumbers<'_>) -> Vec<Group<'a>> {
    let profile = &dump.profile;
    let (mut groups, mut places) = (Vec::<Group<'_>>::new(), HashMap::new());
    let awaited: HashSet<u32> = dump.threads.iter().filter_map(|thread| thread.awaited?.tid).collect();
    let mut waiters: HashMap<(u32, Option<u64>), usize> = HashMap::new();
    dump.threads.iter().for_each(|thread| *waiters.entry((thread.pid, thread.futex)).or_default() += 1);
    for thread @ &DumpedThread { pid, tid, state, futex, .. } in &dump.threads {
        let stack = thread.sample.and_then(|sample| profile.samples[sample].stack);
        let futex = futex.map(|address| SharedFutex { pid, address, waiters: waiters[&(pid, futex)] });
        let shared_futex = futex.filter(|futex| futex.waiters > 1);
        let call = thread.call.as_ref().map(|call| &call.name);
        let key = (numbers.of(stack), state, call, shared_futex, thread.awaited, awaited.contains(&tid).then_some(tid));
        let place = *places.entry(key).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.threads.push(thread),
            None => {
                let is_in_futex = call.is_some_and(|name| name.starts_with("futex"));
                let waits_for_lock = is_in_futex && report::waits_for_lock(profile, stack);
                let calls = calls(profile, stack).collect();
                groups.push(Group { threads: vec![thread], calls, shared_futex, waits_for_lock });
            }
        }
    }
    groups.sort_by_key(|Group { threads, waits_for_lock, .. }| {
        let DumpedThread { tid, state, awaited: waits_for, .. } = threads[0];
        let is_deadlocked = dump.deadlocks.iter().any(|cycle| cycle.contains(tid));
        let is_active = matches!(*state, "running" | "uninterruptible");
        let order = (is_deadlocked, awaited.contains(tid), waits_for.is_some() || *waits_for_lock, is_active);
        (Reverse(order), threads.len())
    });
    gather_by_futex(groups)
}

/// The groups that wait on one futex follow the first of them.
fn gather_by_futex(groups: Vec<Group<'_>>) -> Vec<Group<'_>> {
    let (mut firsts, mut ranked) = (HashMap::new(), Vec::new());
    for (rank, group) in groups.into_iter().enumerate() {
        ranked.push((group.shared_futex.map_or(rank, |futex| *firsts.entry(futex).or_insert(rank)), group));
    }
    ranked.sort_by_key(|&(rank, _)| rank);
    ranked.into_iter().map(|(_, group)| group).collect()
}

/// In each process, those that wait for a lock come first, then those on a thread, then the rare before the common.
fn of_tasks<'a>(dump: &'a ThreadDump, numbers: &mut StackNumbers<'_>) -> Vec<TaskGroup<'a>> {
    let profile = &dump.profile;
    let innermost = |frame: FrameId| profile.calls(frame).next_back();
    let mut all = Vec::new();
    for owner in &dump.tasks {
        let (mut groups, mut places) = (Vec::<TaskGroup<'_>>::new(), HashMap::new());
        for task in &owner.list.tasks {
            let creator = task.creator.and_then(innermost);
            let lock = task.awaited.filter(|_| task.waits_for_lock);
            let key =
                (numbers.of(task.stack), &task.state, task.moved, lock, creator.map(|call| (call.name, call.line)));
            let place = *places.entry(key).or_insert(groups.len());
            match groups.get_mut(place) {
                Some(group) => group.tasks.push((owner, task)),
                None => {
                    let calls = calls(profile, task.stack).collect();
                    groups.push(TaskGroup { kind: owner.list.kind, tasks: vec![(owner, task)], calls, creator });
                }
            }
        }
        groups.sort_by_key(|TaskGroup { tasks, .. }| {
            let (_, first) = tasks[0];
            (Reverse((first.waits_for_lock, first.thread.is_some())), tasks.len())
        });
        all.extend(groups);
    }
    all
}
