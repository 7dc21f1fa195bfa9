//! Probes on the allocators of a target, which feed our BPF program.

mod allocators;
mod program;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use allocators::{Allocator, Shape};
use foldhash::HashMap;
use perf_event_open::config::{Cpu, Inherit, OnExecve, Opts, Proc};
use perf_event_open::count::Counter;
use perf_event_open::event::tp::Tracepoint;
use program::Program;
pub(crate) use program::Rings;
use rustix::time::ClockId;

use super::bpf::StackCopier;
use super::trace::{Candidate, Probes, Site, files_of_target, own_files, program_holder, standalone_program};
use crate::process::{Mapping, listing};
use crate::records::Change;
use crate::{Error, Options, Target, machine};

const BREAKPOINTS: &str = "--heap puts breakpoints into the target's allocator. Each call then costs it microseconds.";
const UNSEEN: &str = "prof can see the malloc family, jemalloc, tcmalloc and mimalloc, by their symbols. For a stripped \
                      binary, pass --debug-dir; for a runtime with a heap of its own, such as Go, use its own profiler";
const THROWING_NEW: &str =
    "This allocator has a `new` of its own. While it is probed, std::bad_alloc cannot be caught.";
/// Descriptors, for allocators that were not foreseen.
const MOST_LATE_EVENTS: usize = 4096;

pub(crate) struct Heap {
    pub rings: Rings,
    pub copier: Option<Arc<StackCopier>>,
    pub notices: Vec<String>,
    program: Program,
    debug_dirs: Vec<PathBuf>,
    /// For the allocators that were found before the start.
    foreseen: Vec<Definition>,
    state: Mutex<State>,
    /// Absent if prof's own allocator has no symbols.
    trial: Option<Trial>,
}

/// The probes for one program. Without a shape, they are those on returns.
#[derive(Clone, Copy)]
struct Definition {
    shape: Option<Shape>,
    id: u64,
}

#[derive(Clone, Copy)]
struct Trial {
    hits: u64,
    nanoseconds: u64,
}

struct State {
    probes: Probes,
    /// By device and inode, with the probes that each process which maps the file still needs.
    files: HashMap<(u64, u64), Vec<Definition>>,
    events: Vec<Counter>,
    late_events: usize,
    /// The definitions that have their program.
    served: Vec<u64>,
}

impl Heap {
    /// Finds the allocators and defines their probes. It starts processes, but touches no target.
    pub(crate) fn prepare(options: &Options) -> Result<Self, Error> {
        if !matches!(&options.target, Target::Children | Target::Tasks { .. }) {
            return Err(untraceable("it would slow every process. Give a command, or -p"));
        }
        let (program, rings, copier) =
            Program::load(options).map_err(|why| untraceable(format!("it needs BPF, and {why}")))?;
        let mut probes = Probes::new().map_err(untraceable)?;
        let find = |file: &Candidate| Allocator::find(&file.functions(&options.debug_dirs));
        let mut files: Vec<(Allocator, Candidate)> =
            files_of_target(options).into_iter().map(|file| (find(&file), file)).collect();
        let lacks_one = |(allocator, _): &(Allocator, _)| allocator.functions.is_empty();
        let is_unseen = match &options.target {
            Target::Children => standalone_program(options).is_some_and(|file| find(&file).functions.is_empty()),
            _ => !files.is_empty() && files.iter().all(lacks_one),
        };
        if is_unseen {
            return Err(untraceable(format!("the target has no allocator in sight. {UNSEEN}")));
        }
        // For measuring what a hit costs.
        for own in own_files() {
            if files.iter().all(|(_, file)| file.identity != own.identity) {
                files.push((find(&own), own));
            }
        }
        let foreseen = define(&mut probes, &files).map_err(untraceable)?;
        let mut notices = vec![BREAKPOINTS.to_owned()];
        notices.extend(files.iter().any(|(allocator, _)| allocator.serves_new).then(|| THROWING_NEW.to_owned()));
        let files = files.iter().map(|(_, file)| (file.identity, Vec::new())).collect();
        let state = Mutex::new(State { probes, files, events: Vec::new(), late_events: 0, served: Vec::new() });
        let debug_dirs = options.debug_dirs.clone();
        let mut heap = Self { rings, copier, notices, program, debug_dirs, foreseen, state, trial: None };
        heap.trial = heap.try_on_ourselves();
        Ok(heap)
    }

    pub(crate) fn probe_ids(&self) -> impl Iterator<Item = u64> {
        self.foreseen.iter().map(|definition| definition.id)
    }

    /// Sets the breakpoints. A command gets them with its exec.
    pub(crate) fn attach(&self, target: &Target) -> Result<(), Error> {
        let attached = match target {
            Target::Tasks { processes, threads } => {
                let owners = processes.iter().chain(threads).filter_map(|&id| listing::process_of(id));
                self.open(&mut self.state(), &self.foreseen, &owners.flat_map(listing::threads).collect::<Vec<_>>())
            }
            _ => self.open(&mut self.state(), &self.foreseen, &[0]),
        };
        attached
            .map_err(|error| untraceable(format!("a probe is refused: {error}. Does another tracer have one there?")))
    }

    /// Probes an allocator that a process has just loaded. Gives a sentence on what that has missed.
    pub(crate) fn observe(&self, change: &Change<Mapping>) -> Option<String> {
        let Change::Map { task, region: Mapping { file: Some(mapped), .. } } = change else { return None };
        let (file, mut state) = (Candidate::new(mapped.path.clone(), mapped.growing_file()?)?, self.state());
        let (identity, path) = (file.identity, file.path.display().to_string());
        if !state.files.contains_key(&identity) {
            let found = [(Allocator::find(&file.functions(&self.debug_dirs)), file)];
            let definitions = define(&mut state.probes, &found);
            state.files.insert(identity, definitions.clone().unwrap_or_default());
            if let Err(problem) = definitions {
                return Some(format!("The allocator in {path} is not seen: {problem}."));
            }
        }
        let definitions = state.files.get(&identity).filter(|definitions| !definitions.is_empty())?.clone();
        let threads = listing::threads(task.pid);
        state.late_events += definitions.len() * threads.len();
        let is_probed = state.late_events <= MOST_LATE_EVENTS && self.open(&mut state, &definitions, &threads).is_ok();
        let missed = if is_probed { "its first half second may be missing" } else { "it is missing in some processes" };
        Some(format!("The allocator in {path} was not foreseen, so {missed}. Name that file in the command."))
    }

    /// Takes the breakpoints out. Gives sentences on what they cost and what they missed.
    pub(crate) fn finish(&self) -> Vec<String> {
        let events = std::mem::take(&mut self.state().events);
        // The kernel takes tens of milliseconds for each definition. Without a thread, they are closed here.
        let _ = std::thread::Builder::new().name("prof-unprobe".to_owned()).spawn(move || drop(events));
        let tally = self.program.tally();
        let mut notes = vec![match (tally.hits.saturating_sub(self.trial.map_or(0, |trial| trial.hits)), self.trial) {
            (0, _) => format!("No call of an allocator was seen. {UNSEEN}."),
            (hits, None) => format!("The target hit the probes {hits} times, for some microseconds each."),
            (hits, Some(trial)) => {
                let each = trial.nanoseconds as f64 / trial.hits as f64;
                let (seconds, each) = (hits as f64 * each / 1e9, each / 1e3);
                format!("The probes cost the target about {seconds:.2} s of CPU time, at {each:.1} µs a hit.")
            }
        }];
        notes.extend((tally.untracked > 0).then(|| {
            format!(
                "The table of sampled blocks was full, so up to {:.1} MB are missing from what is held. Lower -F.",
                tally.untracked as f64 / 1e6
            )
        }));
        notes
    }

    /// Most of what a hit costs is the trap, which the BPF program cannot time.
    fn try_on_ourselves(&self) -> Option<Trial> {
        const ROUNDS: u64 = 2000;
        let is_used = |it: &Definition| matches!(it.shape, None | Some(Shape::Malloc | Shape::Free));
        let used: Vec<Definition> = self.foreseen.iter().copied().filter(is_used).collect();
        let (mut state, tid) = (self.state(), rustix::thread::gettid().as_raw_pid().cast_unsigned());
        let opened = self.open(&mut state, &used, &[tid]);
        let start = machine::nanoseconds(ClockId::ThreadCPUTime);
        (0..ROUNDS).for_each(|round| drop(std::hint::black_box(Box::new(round))));
        let nanoseconds = machine::nanoseconds(ClockId::ThreadCPUTime) - start;
        state.events.clear();
        state.served.clear();
        Some(Trial { hits: self.program.tally().hits, nanoseconds }).filter(|it| opened.is_ok() && it.hits >= ROUNDS)
    }

    /// Thread 0 stands for the programs that this thread will run.
    fn open(&self, state: &mut State, definitions: &[Definition], threads: &[u32]) -> std::io::Result<()> {
        for (&Definition { shape, id }, &tid) in
            definitions.iter().flat_map(|it| threads.iter().map(move |tid| (it, tid)))
        {
            let on_execve = (tid == 0).then_some(OnExecve::Enable);
            let opts = Opts { inherit: Some(Inherit::NewChild), on_execve, ..Opts::default() };
            let mut open = || {
                if !state.served.contains(&id) {
                    let holder = program_holder(id, (Proc(tid), Cpu::ALL).into(), on_execve)?;
                    self.program.attach(shape, &holder)?;
                    state.served.push(id);
                    state.events.push(holder);
                }
                Counter::new(Tracepoint { id }, (Proc(tid), Cpu::ALL), &opts).map(|event| state.events.push(event))
            };
            // A thread may have exited since it was listed.
            open().or_else(|error| if error.raw_os_error() == Some(libc::ESRCH) { Ok(()) } else { Err(error) })?;
        }
        Ok(())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The probes on returns come first, so that each call that is seen is also seen to end.
fn define(probes: &mut Probes, files: &[(Allocator, Candidate)]) -> Result<Vec<Definition>, String> {
    let mut definitions = Vec::new();
    for shape in std::iter::once(None).chain(Shape::ALL.map(Some)) {
        let mut sites = Vec::new();
        for (allocator, Candidate { file, .. }) in files {
            let wanted = allocator.functions.iter().filter(|(_, own)| shape.map_or(own.has_result(), |it| it == **own));
            sites.extend(wanted.map(|(&offset, _)| Site { file, offset }));
        }
        if !sites.is_empty() {
            let id = if shape.is_some() { probes.at_entries(&sites) } else { probes.at_returns(&sites) }?;
            definitions.push(Definition { shape, id });
        }
    }
    Ok(definitions)
}

fn untraceable(problem: impl Into<String>) -> Error {
    Error::Untraceable { event: "the heap".to_owned(), problem: problem.into() }
}
