//! Where every thread of a target is now, and every task that is on none. Nothing is stopped or woken for it.

mod calls;
mod locks;
mod memory;
mod notices;
mod running;
mod tasks;

use foldhash::HashMap;
use prof_model::Profile;
use prof_pipeline::files::Opener;
use prof_pipeline::records::{Change, ExistingProcess, Facts, Record, Sample, Scheduling, Stamp, Task};
use prof_pipeline::{Naming, Pipeline};
use prof_runtimes::ThreadNames;

pub use self::calls::SystemCall;
pub use self::locks::{Awaited, AwaitedAs};
use self::memory::OpenMemory;
pub use self::notices::{DumpNotice, WhichThreads};
pub use self::tasks::DumpedTasks;
use crate::process::{Live, kernel_modules, listing, thread};
use crate::source::perf::existing_tasks;
use crate::source::sleepers::Sleepers;
use crate::{Error, Options, machine, tracks};

/// A thread that runs while it is read is tried so often.
const ATTEMPTS: usize = 3;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ThreadDump {
    /// It has one sample for each thread whose stack could be read.
    pub profile: Profile,
    /// In order of their ids.
    pub threads: Vec<DumpedThread>,
    /// The ids of threads of which each waits for the next without a time limit, and the last for the first.
    pub deadlocks: Vec<Vec<u32>>,
    /// Of the processes of which the target has all threads.
    pub tasks: Vec<DumpedTasks>,
    pub notices: Vec<DumpNotice>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DumpedThread {
    pub pid: u32,
    pub tid: u32,
    pub process: String,
    pub name: String,
    /// `running`, `sleeping`, `uninterruptible`, `idle`, `stopped` or `exited`.
    pub state: &'static str,
    /// Its place among the profile's samples.
    pub sample: Option<usize>,
    pub call: Option<SystemCall>,
    /// The address of the futex that it waits on.
    pub futex: Option<u64>,
    /// Present only where that is proved.
    pub awaited: Option<Awaited>,
}

/// What was seen of a thread within one wait, or else of a thread that runs.
struct ThreadState {
    task: Task,
    status: thread::Status,
    call: Option<SystemCall>,
    futex: Option<locks::Futex>,
    exit_word: u64,
    sample: Option<usize>,
}

impl ThreadDump {
    /// Of the options, only the target and the folders of debug files count. It takes no command as its target.
    pub fn take(options: &Options) -> Result<Self, Error> {
        machine::raise_descriptor_limit();
        let naming = Naming::start(&options.debug_dirs).map_err(Error::during("start a thread"))?;
        let (pids, watched) = existing_tasks(options)?;
        let (mut opener, mut sleepers) = (Opener::new(Live::default()), Sleepers::new());
        let is_wanted = |found: &ExistingProcess| found.threads.iter().any(|&(tid, _)| watched.includes(tid));
        let others = pids.into_iter().filter(|&pid| pid != std::process::id());
        let found: Vec<_> = (others.filter_map(listing::find).filter(is_wanted))
            .map(|found| found.map_regions(|task, region| opener.mapping(machine::now(), task, region)))
            .collect();
        sleepers.learn_interpreters(&found);
        let mut threads = Vec::new();
        for process in &found {
            let wanted = process.threads.iter().filter(|&&(tid, _)| watched.includes(tid));
            threads
                .extend(wanted.map(|(tid, name)| DumpedThread::named(process.pid, *tid, &process.threads[0].1, name)));
        }
        let is_whole = |process: &&ExistingProcess<_>| process.threads.iter().all(|&(tid, _)| watched.includes(tid));
        let mut whole_processes: Vec<_> = found.iter().filter(is_whole).map(tasks::WholeProcess::of).collect();

        let mut pipeline = Pipeline::new(tracks::of_dump(options), naming, machine::now());
        for change in kernel_modules().chain([Change::Snapshot(found)]) {
            pipeline.take(Stamp::default(), Record::Change(Box::new(change)));
        }
        pipeline.tend_runtimes();
        let mut states: HashMap<u32, ThreadState> = HashMap::default();
        let mut unread: Vec<Task> = threads.iter().map(|it| Task { pid: it.pid, tid: it.tid }).collect();
        let (mut notices, mut obstacle_to_running) = (Vec::new(), None);
        for attempt in 0..=ATTEMPTS {
            if attempt == ATTEMPTS {
                let has_bpf = sleepers.obstacle().is_none();
                match running::sample(&mut states, has_bpf, &mut pipeline) {
                    Ok(obstacle) => obstacle_to_running = obstacle,
                    Err(error) => notices.push(DumpNotice::RunningUnread { error: error.to_string() }),
                }
            }
            unread.retain(|task| states.get(&task.tid).is_none_or(|seen| seen.sample.is_none()));
            read_waiting(&unread, &mut sleepers, &mut pipeline, &mut states);
        }
        pipeline.tend_runtimes();
        complete_names(&mut threads, &states, &mut pipeline);
        whole_processes.iter_mut().for_each(|process| process.read(&mut pipeline, &states));
        let profile = pipeline.cut();
        notices.extend(notices::of_threads(&sleepers, obstacle_to_running.as_ref(), &states));

        let mut awaited = locks::awaited(&states, &profile);
        let deadlocks = locks::deadlocks(&awaited, &states);
        threads.retain_mut(|thread| {
            let Some(seen) = states.remove(&thread.tid) else { return false };
            (thread.state, thread.sample, thread.call) = (state_name(seen.status.state), seen.sample, seen.call);
            (thread.futex, thread.awaited) = (seen.futex.map(|futex| futex.address), awaited.remove(&thread.tid));
            true
        });
        threads.sort_by_key(|thread| (thread.pid, thread.tid));
        let tasks: Vec<_> =
            whole_processes.into_iter().flat_map(|process| process.finish(&threads, &profile)).collect();
        notices.extend(notices::of_tasks(&tasks));
        Ok(Self { profile, threads, deadlocks, tasks, notices })
    }
}

impl DumpedThread {
    fn named(pid: u32, tid: u32, process: &str, name: &str) -> Self {
        let (process, name) = (process.to_owned(), name.to_owned());
        Self { pid, tid, process, name, state: "", sample: None, call: None, futex: None, awaited: None }
    }
}

/// The kernel keeps only the start of a name, if it is told at all. A runtime may know more.
fn complete_names(threads: &mut [DumpedThread], states: &HashMap<u32, ThreadState>, pipeline: &mut Pipeline) {
    let inner_id = |tid: u32| Some(states.get(&tid)?.status.inner_tid);
    for threads in threads.chunk_by_mut(|one, next| one.pid == next.pid) {
        let task = Task { pid: threads[0].pid, tid: threads[0].tid };
        let by_id = threads.iter().filter_map(|thread| Some((inner_id(thread.tid)?, thread.name.clone()))).collect();
        let mut names = ThreadNames { by_id, first: inner_id(task.pid) };
        pipeline.name_threads(task, &mut names, &OpenMemory::of(task));
        for thread in threads {
            if let Some(name) = inner_id(thread.tid).and_then(|id| names.by_id.remove(&id)) {
                thread.name = name;
            }
        }
    }
}

/// `/proc` is read first. A stack with the same count of switches is of the same wait.
fn read_waiting(tasks: &[Task], sleepers: &mut Sleepers, pipeline: &mut Pipeline, all: &mut HashMap<u32, ThreadState>) {
    let mut describer = calls::Describer::default();
    for &task in tasks {
        let Some(status) = thread::status(task) else {
            all.remove(&task.tid);
            continue;
        };
        let raw = (status.state != 'R').then(|| thread::entry(task)?.call).flatten();
        let (call, futex) =
            (raw.map(|raw| describer.describe(task, raw)), raw.and_then(|raw| locks::Futex::of(task, raw)));
        all.insert(task.tid, ThreadState { task, status, call, futex, exit_word: 0, sample: None });
    }
    sleepers.read(tasks, |stamp, sample| {
        if let Some(Scheduling::OffCpu { switches, exit_word, .. }) = sample.facts.scheduling
            && let Some(seen) = all.get_mut(&stamp.task.tid).filter(|seen| seen.status.switches == switches)
        {
            (seen.exit_word, seen.sample) = (exit_word, add_sample(stamp, sample, pipeline));
        }
    });
}

fn add_sample(stamp: Stamp, sample: Sample<&[u8]>, pipeline: &mut Pipeline) -> Option<usize> {
    let (before, facts) =
        (pipeline.profile().samples.len(), Facts { at_switch: false, scheduling: None, ..sample.facts });
    pipeline.take(stamp, Record::Sample(Sample { facts, ..sample }));
    (pipeline.profile().samples.len() > before).then_some(before)
}

fn state_name(letter: char) -> &'static str {
    match letter {
        'R' => "running",
        'D' => "uninterruptible",
        'I' | 'P' => "idle",
        'T' | 't' => "stopped",
        'Z' | 'X' => "exited",
        _ => "sleeping",
    }
}
