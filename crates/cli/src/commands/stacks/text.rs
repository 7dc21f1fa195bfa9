//! The stacks for people.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use prof_flame::Amount;
use prof_model::{Call, FrameKind, Profile, printable};
use prof_record::{AwaitedAs, DumpedTasks, DumpedThread, Task, TaskKind, ThreadDump};

use super::groups::{Group, Groups, TaskGroup};
use crate::advice::task_nouns;
use crate::tables;

const QUIET: Style = Style::new().dimmed();
const ALARM: Style = AnsiColor::Red.on_default().bold();
/// Of a group's threads and of their files.
const MOST_LISTED: usize = 3;

pub(super) fn parts(dump: &ThreadDump, groups: &Groups<'_>, width: usize) -> Vec<String> {
    let names: BTreeMap<u32, &str> = dump.threads.iter().map(|thread| (thread.tid, thread.name.as_str())).collect();
    let who = |tid: u32| names.get(&tid).map_or_else(|| format!("thread {tid}"), |name| format!("{name} ({tid})"));
    let processes: BTreeSet<u32> = dump.threads.iter().map(|thread| thread.pid).collect();
    let of = match dump.threads.first().filter(|_| processes.len() == 1) {
        Some(thread) => format!("{} ({})", thread.process, thread.pid),
        None => Amount(processes.len() as f64, "processes").to_string(),
    };
    let mut top = vec![tables::heading(&format!("{} of {of}.", totals(dump)), width)];
    for cycle in &dump.deadlocks {
        let others: Vec<String> = cycle.iter().skip(1).chain(cycle.first()).map(|&tid| who(tid)).collect();
        let others = if cycle.len() == 1 { "itself".to_owned() } else { others.join(", which waits for ") };
        top.push(format!("{ALARM}Deadlock:{ALARM:#} {}", printable(&format!("{} waits for {others}.", who(cycle[0])))));
    }
    let group = |group: &Group<'_>| {
        let heading = tables::heading(&heading(group, processes.len() > 1, &who), width);
        [heading].into_iter().chain(stack(&dump.profile, &group.calls, width)).collect::<Vec<_>>().join("\n")
    };
    let task_group = |group: &TaskGroup<'_>| {
        let mut lines = vec![tables::heading(&task_heading(group, processes.len() > 1, &who), width)];
        match group.tasks[0].1 {
            Task { moved: true, .. } => lines.push(format!("    {QUIET}no stack: it moved while it was read{QUIET:#}")),
            Task { stack: None, thread: Some(_), .. } => {}
            _ => lines.extend(stack(&dump.profile, &group.calls, width)),
        }
        lines.extend(group.creator.map(|call| format!("    created by {}", frame(&dump.profile, call, 1))));
        lines.join("\n")
    };
    let entries = groups.threads.iter().map(group).chain(groups.tasks.iter().map(task_group));
    [top.join("\n")].into_iter().chain(entries).collect()
}

fn totals(dump: &ThreadDump) -> String {
    let mut kinds: BTreeMap<TaskKind, usize> = BTreeMap::new();
    for DumpedTasks { list, .. } in dump.tasks.iter().filter(|owner| !owner.list.tasks.is_empty()) {
        *kinds.entry(list.kind).or_default() += list.tasks.len();
    }
    let tasks = kinds.into_iter().map(|(kind, count)| counted(count, task_nouns(kind)));
    [threads(dump.threads.len())].into_iter().chain(tasks).collect::<Vec<_>>().join(" and ")
}

fn threads(count: usize) -> String {
    counted(count, ["thread", "threads"])
}

fn counted(count: usize, [one, several]: [&str; 2]) -> String {
    Amount(count as f64, if count == 1 { one } else { several }).to_string()
}

fn heading(group: &Group<'_>, names_process: bool, who: &impl Fn(u32) -> String) -> String {
    let members = &group.threads;
    let member =
        |thread: &&DumpedThread| match names_process && (thread.tid != thread.pid || thread.name != thread.process) {
            true => format!("{} of {} ({})", who(thread.tid), thread.process, thread.pid),
            false => who(thread.tid),
        };
    let count = if members.len() > 1 { threads(members.len()) + ", " } else { String::new() };
    let mut text = format!("{count}{}: {}", listed(members.iter().map(member)), members[0].state);
    if let Some(call) = &members[0].call {
        let files: BTreeSet<_> = members.iter().flat_map(|thread| &thread.call).flat_map(|call| &call.files).collect();
        let file = |(descriptor, name): &(Option<u32>, String)| {
            descriptor.map_or(name.clone(), |it| format!("fd {it} ({name})"))
        };
        text += &format!(" in {}", call.name);
        text.extend((!files.is_empty()).then(|| format!(" on {}", listed(files.into_iter().map(file)))));
    }
    if let Some(futex) = group.shared_futex.filter(|_| members[0].awaited.is_none()) {
        text += &format!(" at {:#x}", futex.address);
        match futex.waiters - members.len() {
            0 => {}
            others => text += &format!(", with {}", counted(others, ["other thread", "other threads"])),
        }
    }
    text.extend((group.waits_for_lock && members[0].awaited.is_none()).then_some(", waits for a lock"));
    text.extend(members[0].awaited.map(|awaited| match (awaited.role, awaited.tid) {
        (AwaitedAs::Joined, Some(tid)) => format!(", waits for {} to end", who(tid)),
        (_, Some(tid)) => format!(", waits for {}, which holds the mutex at {:#x}", who(tid), awaited.address),
        (_, None) => format!(", waits for the mutex at {:#x}, whose holder is gone", awaited.address),
    }));
    text
}

fn task_heading(group: &TaskGroup<'_>, names_process: bool, who: &impl Fn(u32) -> String) -> String {
    let (nouns, (owner, first)) = (task_nouns(group.kind), group.tasks[0]);
    let tasks = || group.tasks.iter().map(|&(_, task)| task);
    let mut text = match group.tasks.len() {
        1 => format!("{} {}", nouns[0], first.name),
        count => format!("{} ({})", counted(count, nouns), listed(tasks().map(|task| task.name.clone()))),
    };
    text.extend(names_process.then(|| format!(" of {} ({})", owner.process, owner.pid)));
    text += &format!(": {}", first.state);
    let awaited = first.awaited.filter(|_| tasks().all(|task| task.awaited == first.awaited));
    text.extend(awaited.map(|address| format!(" at {address:#x}")));
    let hosts: Vec<u32> = tasks().filter_map(|task| task.thread).collect();
    text.extend((!hosts.is_empty()).then(|| format!(" on {}", listed(hosts.iter().map(|&tid| who(tid))))));
    let longest = tasks().filter_map(|task| task.waited).max();
    text.extend(longest.map(|time| format!(", for up to {}", rounded_up(time))));
    text
}

fn rounded_up(time: Duration) -> String {
    match time.as_secs() + 1 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..36_000 => format!("{} min", seconds.div_ceil(60)),
        seconds => format!("{} h", seconds.div_ceil(3600)),
    }
}

fn listed(items: impl ExactSizeIterator<Item = String>) -> String {
    let more = items.len().saturating_sub(MOST_LISTED);
    let some = items.take(MOST_LISTED).collect::<Vec<_>>().join(", ");
    if more == 0 { some } else { format!("{some} and {}", Amount(more as f64, "more")) }
}

/// The kernel's frames share one paragraph, and a run of equal frames one line.
fn stack(profile: &Profile, calls: &[Call<'_>], width: usize) -> Vec<String> {
    let (kernel, user) = calls.split_at(calls.iter().take_while(|call| call.kind == FrameKind::Kernel).count());
    let mut lines = Vec::new();
    if !kernel.is_empty() {
        let names = kernel.iter().map(|call| call.name).collect::<Vec<_>>().join(" < ");
        let options = textwrap::Options::new(width.min(120)).initial_indent("    kernel: ").subsequent_indent("      ");
        lines.extend(textwrap::wrap(&printable(&names), options).iter().map(|line| format!("{QUIET}{line}{QUIET:#}")));
    }
    let runs = user.chunk_by(|a, b| (a.name, a.line) == (b.name, b.line));
    lines.extend(runs.map(|run| format!("    {}", frame(profile, run[0], run.len()))));
    lines.extend(calls.is_empty().then(|| format!("    {QUIET}no stack{QUIET:#}")));
    lines
}

fn frame(profile: &Profile, call: Call<'_>, times: usize) -> String {
    let base = |path: &str| path.rsplit('/').next().unwrap_or(path).to_owned();
    let module = call.module.filter(|&module| call.name_id != Some(profile[module].label));
    let place = match call.file.zip(call.line) {
        Some((_, line)) if call.language.is_some_and(|it| !it.traits().extensions.is_empty()) => {
            format!("  line {line}")
        }
        Some((file, line)) => format!("  {}:{line}", base(file)),
        None => module.map_or(String::new(), |module| format!("  {}", base(&profile[profile[module].path]))),
    };
    let times = if times > 1 { format!(" ({times} times)") } else { String::new() };
    format!("{}{times}{QUIET}{}{QUIET:#}", printable(call.name), printable(&place))
}
