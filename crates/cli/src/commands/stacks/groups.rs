//! Threads that are in the same place.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use prof_model::{Call, StackId};
use prof_record::{DumpedThread, ThreadDump};

pub(super) struct Group<'a> {
    /// At least one. They differ only in their names, their ids and their files.
    pub threads: Vec<&'a DumpedThread>,
    /// Innermost first.
    pub calls: Vec<Call<'a>>,
}

/// What is likely to matter comes first: a deadlock, those that others wait for, then the rare before the common.
pub(super) fn of(dump: &ThreadDump) -> Vec<Group<'_>> {
    let profile = &dump.profile;
    let calls = |stack| profile.frames_from_leaf(stack).flat_map(|frame| profile.calls(frame).rev());
    let (mut groups, mut places) = (Vec::<Group<'_>>::new(), HashMap::new());
    let mut looks: HashMap<Option<StackId>, usize> = HashMap::new();
    let mut distinct = HashMap::new();
    let awaited: HashSet<u32> = dump.threads.iter().filter_map(|thread| thread.awaited?.tid).collect();
    for thread in &dump.threads {
        let stack = thread.sample.and_then(|sample| profile.samples[sample].stack);
        // Stacks that differ only in their addresses look the same.
        let look = *looks.entry(stack).or_insert_with(|| {
            let next = distinct.len();
            *distinct.entry(calls(stack).map(|call| (call.name, call.line)).collect::<Vec<_>>()).or_insert(next)
        });
        let call = thread.call.as_ref().map(|call| &call.name);
        let key = (look, thread.state, call, thread.awaited, awaited.contains(&thread.tid).then_some(thread.tid));
        let place = *places.entry(key).or_insert(groups.len());
        match groups.get_mut(place) {
            Some(group) => group.threads.push(thread),
            None => groups.push(Group { threads: vec![thread], calls: calls(stack).collect() }),
        }
    }
    groups.sort_by_key(|Group { threads, .. }| {
        let DumpedThread { tid, state, awaited: waits_for, .. } = threads[0];
        let is_deadlocked = dump.deadlocks.iter().any(|cycle| cycle.contains(tid));
        let is_active = matches!(*state, "running" | "uninterruptible");
        (Reverse((is_deadlocked, awaited.contains(tid), waits_for.is_some(), is_active)), threads.len())
    });
    groups
}
