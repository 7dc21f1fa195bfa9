//! Removes the differences between two profiles that are no differences between the programs.

use foldhash::HashMap;
use prof_model::{FrameId, Process, Profile, StackId, Symbol, Thread, ThreadId, tidy_name};

use crate::Weight;
use crate::analysis::report::{self, Owner, Owners};
use crate::analysis::tree::folded_thread_name;

/// The files of generated code, as the labels of nameless frames. A process id stands between the two parts.
const NUMBERED_LABELS: [(&str, &str); 3] = [("[perf", ".map]"), ("[jit", ".dump]"), ("[jitted", ".so]")];

/// Spells equal things equally in both, whichever process ran them and whichever format held them.
pub fn align(before: &mut Profile, after: &mut Profile) {
    let one_is_folded = before.has_threads() != after.has_threads();
    roots_to_threads(before, after);
    roots_to_threads(after, before);
    let programs = renamed_program(before, after);
    let common = programs.as_ref().map(|[old, new]| format!("{old} → {new}"));
    for (side, profile) in [before, after].into_iter().enumerate() {
        let rename = programs.as_ref().map(|names| names[side].as_str()).zip(common.as_deref());
        rename.inspect(|&(own, common)| rename_program(profile, own, common));
        respell(profile, one_is_folded, rename);
    }
}

/// The names of each side's busiest program, if the other side has none of that name: `app-old` and `app-new`.
fn renamed_program(before: &Profile, after: &Profile) -> Option<[String; 2]> {
    let [old, new] = [before, after].map(|profile| report::owners(profile, Weight::Samples, Owners::Commands));
    let busiest = |own: &[Owner], others: &[Owner]| {
        own.first().filter(|first| others.iter().all(|other| other.name != first.name)).map(|first| first.name.clone())
    };
    Some([busiest(&old, &new)?, busiest(&new, &old)?])
}

fn rename_program(profile: &mut Profile, own: &str, common: &str) {
    let (own, common) = (profile.intern(own), profile.intern(common));
    let processes: Vec<_> = profile.processes().filter(|(_, process)| process.name == own).map(|(id, _)| id).collect();
    processes.into_iter().for_each(|process| profile.rename_process(process, common));
    let threads: Vec<_> = profile.threads().filter(|(_, thread)| thread.name == own).map(|(id, _)| id).collect();
    threads.into_iter().for_each(|thread| profile.rename_thread(thread, common));
}

/// `program` is the side's own name for it, and the common one.
fn respell(profile: &mut Profile, as_folded: bool, program: Option<(&str, &str)>) {
    let label = program.map(|(own, common)| (format!("[{own}]"), format!("[{common}]")));
    let spell = |name: &str| {
        let common = label.as_ref().filter(|(own, _)| own == name).map(|(_, common)| common.clone());
        let name = common.or_else(|| without_pid(name)).unwrap_or_else(|| tidy_name(name).into_owned());
        if as_folded { name.replace(';', ":") } else { name }
    };
    let frames: Vec<FrameId> = profile.frames().map(|(frame, _)| frame).collect();
    for frame in frames {
        let names: Vec<String> = profile.calls(frame).map(|call| spell(call.name)).collect();
        if profile.calls(frame).zip(&names).all(|(call, name)| call.name == name) {
            continue;
        }
        let old = profile.symbols(frame).to_vec();
        let renamed = names.iter().enumerate().map(|(depth, name)| {
            let name = profile.intern(name);
            old.get(depth).map_or(Symbol::named(name), |old| Symbol { name, ..*old })
        });
        let symbols: Vec<Symbol> = renamed.collect();
        profile.name_frame(frame, &symbols);
    }
}

/// `[perf-8344.map]` is `[perf.map]`.
fn without_pid(label: &str) -> Option<String> {
    NUMBERED_LABELS.into_iter().find_map(|(start, end)| {
        let numbers = label.strip_prefix(start)?.strip_prefix('-')?;
        let rest = numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
        rest.starts_with(end).then(|| format!("{start}{rest}"))
    })
}

/// Folded text may or may not start each stack with its thread's name. It does if one names a thread of `other`.
fn roots_to_threads(folded: &mut Profile, other: &Profile) {
    if folded.has_threads() {
        return;
    }
    let known: HashMap<String, &str> =
        other.threads().map(|(_, thread)| &other[thread.name]).map(|name| (folded_thread_name(name), name)).collect();
    let name_of =
        |profile: &Profile, frame| profile.calls(frame).next().map_or(String::new(), |call| call.function.to_owned());
    let thread_named = |root: &str| known.get(root).or_else(|| known.get(without_ids(root))).copied();
    if !folded
        .stacks()
        .any(|(_, stack)| stack.parent.is_none() && thread_named(&name_of(folded, stack.frame)).is_some())
    {
        return;
    }
    let stacks: Vec<_> = folded.stacks().map(|(_, stack)| *stack).collect();
    let mut split: Vec<(ThreadId, Option<StackId>)> = Vec::with_capacity(stacks.len());
    for stack in stacks {
        split.push(if let Some((thread, callers)) = stack.parent.map(|parent| split[parent.index()]) {
            (thread, Some(folded.stack(callers, stack.frame)))
        } else {
            let root = name_of(folded, stack.frame);
            let name = folded.intern(thread_named(&root).unwrap_or(&root));
            let process = folded.add_process(Process { pid: None, name, host: None });
            (folded.add_thread(Thread::new(process, None, name)), None)
        });
    }
    for sample in &mut folded.samples {
        if let Some((thread, stack)) = sample.stack.map(|stack| split[stack.index()]) {
            (sample.thread, sample.stack) = (Some(thread), stack);
        }
    }
}

/// What `--pid` and `--tid` made `server-7` or `server-7/8` is `server`.
fn without_ids(root: &str) -> &str {
    let are_ids = |ids: &str| ids.chars().all(|c| c.is_ascii_digit() || "/?".contains(c));
    root.rsplit_once('-').filter(|(_, ids)| are_ids(ids)).map_or(root, |(name, _)| name)
}
