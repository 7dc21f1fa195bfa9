//! The stacks for programs. `docs/json.md` describes the fields.

use prof_model::{Call, FrameKind};
use prof_record::{AwaitedAs, DumpedTasks, DumpedThread, Task, ThreadDump};
use serde_json::{Value, json};

use super::groups::{Group, Groups, TaskGroup};
use crate::advice::task_nouns;

pub(super) fn of(dump: &ThreadDump, groups: &Groups<'_>, warnings: &[String]) -> Value {
    let frame = |call: &Call<'_>| {
        let kind = match call.kind {
            FrameKind::Kernel => "kernel",
            FrameKind::Jit => "jit",
            FrameKind::Interpreted(_) => "interpreted",
            FrameKind::Marker => "marker",
            _ => "user",
        };
        let module = call.module.map(|module| &dump.profile[dump.profile[module].path]);
        json!({
            "function": call.name, "kind": kind, "inlined": call.kind == FrameKind::Inlined,
            "module": module, "file": call.file, "line": call.line,
        })
    };
    let group = |Group { threads, calls, waits_for_lock, .. }: &Group<'_>| {
        json!({
            "threads": Value::from_iter(threads.iter().copied().map(thread)),
            "frames": Value::from_iter(calls.iter().map(frame)),
            "waits_for_lock": waits_for_lock,
        })
    };
    let task_group = |group: &TaskGroup<'_>| {
        json!({
            "kind": task_nouns(group.kind)[0],
            "tasks": Value::from_iter(group.tasks.iter().map(|&(owner, one)| task(owner, one))),
            "frames": Value::from_iter(group.calls.iter().map(frame)),
            "created_by": group.creator.as_ref().map(frame),
        })
    };
    json!({
        "deadlocks": dump.deadlocks,
        "groups": Value::from_iter(groups.threads.iter().map(group)),
        "task_groups": Value::from_iter(groups.tasks.iter().map(task_group)),
        "warnings": warnings,
    })
}

fn task(owner: &DumpedTasks, task: &Task) -> Value {
    json!({
        "pid": owner.pid, "process": owner.process, "name": task.name, "state": task.state, "tid": task.thread,
        "address": task.awaited.map(|address| format!("{address:#x}")),
        "waited_seconds": task.waited.map(|time| time.as_secs()), "moved": task.moved,
    })
}

fn thread(thread: &DumpedThread) -> Value {
    let call = thread.call.as_ref().map(|call| {
        let files = call.files.iter().map(|(descriptor, name)| json!({ "descriptor": descriptor, "name": name }));
        json!({ "name": call.name, "files": Value::from_iter(files) })
    });
    let awaited = thread.awaited.map(|awaited| {
        let reason = if awaited.role == AwaitedAs::Joined { "join" } else { "mutex" };
        json!({ "tid": awaited.tid, "reason": reason, "address": format!("{:#x}", awaited.address) })
    });
    json!({
        "pid": thread.pid, "tid": thread.tid, "process": thread.process, "name": thread.name,
        "state": thread.state, "system_call": call, "waits_for": awaited,
        "futex": thread.futex.map(|address| format!("{address:#x}")),
    })
}
