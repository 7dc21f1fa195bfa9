//! Probes on the allocators of a target, which feed our BPF program.

mod allocator;
mod holders;
mod program;
mod residence;
mod signature;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use allocator::Breakpoint;
use foldhash::HashMap;
use holders::Holders;
use prof_model::{CallGraph, Notice};
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{Change, Residence};
pub(crate) use program::Rings;
use program::{Program, Tally};
use signature::{Role, Signature};

use super::bpf::StackCopier;
use super::trace::{Candidate, Prices, Probes, files_of_target, standalone_program};
use crate::duty_cycle::DutyCycle;
use crate::process::listing;
use crate::{Error, Options, Rate, Target, machine};

/// What `--heap` can probe, and what to do about the rest.
pub const VISIBLE_ALLOCATORS: &str = "prof can see the malloc family, jemalloc, tcmalloc and mimalloc, by their symbols. For a stripped \
                      binary, pass --debug-dir; for a runtime with a heap of its own, such as Go, use its own profiler";
const INSTEAD: &str = "To see where it first touches memory, sample -e page-faults";

pub(crate) struct Heap {
    pub rings: Rings,
    pub copier: Option<Arc<StackCopier>>,
    pub call_graph: CallGraph,
    program: Program,
    probes: Arc<Probes>,
    pub prices: Prices,
    /// What the timing of the probes has added to the tally.
    trial: Tally,
    debug_dirs: Vec<PathBuf>,
    /// The probes of the allocators that were found before the start.
    pub foreseen: Vec<u64>,
    state: Mutex<State>,
}

struct State {
    /// By device and inode, with the probes that each process which maps the file still needs.
    files: HashMap<(u64, u64), Vec<u64>>,
    /// Absent once they have been taken out.
    holders: Option<Holders>,
    /// The tasks that the target has started.
    starts: u64,
    /// Of tidying up after processes that have exited.
    sweeps: DutyCycle,
}

impl Heap {
    /// Finds the allocators and defines their probes. It starts processes, but touches no target.
    pub(crate) fn prepare(options: &Options, rate: Rate) -> Result<Self, Error> {
        if !matches!(&options.target, Target::Children | Target::Tasks { .. }) {
            return Err(untraceable("it would slow every process. Give a command, or -p"));
        }
        let (program, rings, copier) =
            Program::load(options.call_graph, rate).map_err(|why| untraceable(format!("it needs BPF, and {why}")))?;
        let probes = Arc::new(Probes::new().map_err(untraceable)?);
        let find = |file: Candidate| match allocator::breakpoints(&file.functions(&options.debug_dirs)) {
            Ok(breakpoints) => Ok((breakpoints, file)),
            Err(problem) => Err(untraceable(format!("{}. {INSTEAD}", unsafe_allocator(&file, &problem)))),
        };
        let files: Vec<_> = files_of_target(options).into_iter().map(find).collect::<Result<_, _>>()?;
        let is_unseen = match &options.target {
            Target::Children => standalone_program(options).map(find).transpose()?.is_some_and(|(it, _)| it.is_empty()),
            _ => !files.is_empty() && files.iter().all(|(breakpoints, _)| breakpoints.is_empty()),
        };
        if is_unseen {
            return Err(untraceable(format!("the target has no allocator in sight. {VISIBLE_ALLOCATORS}")));
        }
        let specimen = [Signature::MALLOC, Signature::new(Role::Return, &[])];
        let prices = Prices::measure(&probes, &|index, holder| program.attach(specimen[index].cookie(0), holder));
        let (prices, trial) = (prices.map_err(untraceable)?, program.tally());
        let known = files.iter().map(|(_, file)| (file.identity, Vec::new())).collect();
        let sweeps = DutyCycle::one_part_in(100);
        let state = Mutex::new(State { files: known, holders: Some(Holders::default()), starts: 0, sweeps });
        let debug_dirs = options.debug_dirs.clone();
        let (foreseen, call_graph) = (Vec::new(), options.call_graph);
        let heap = Self { rings, copier, call_graph, program, probes, prices, trial, debug_dirs, foreseen, state };
        Ok(Self { foreseen: heap.define(&files).map_err(untraceable)?, ..heap })
    }

    pub(crate) fn probes(&self) -> Arc<Probes> {
        self.probes.clone()
    }

    /// Sets the breakpoints. A command gets them with its exec.
    pub(crate) fn attach(&self, processes: &[u32]) -> Result<(), Error> {
        let threads: Vec<Vec<u32>> = processes.iter().map(|&pid| listing::threads(pid)).collect();
        let threads = if threads.is_empty() { vec![vec![0]] } else { threads };
        self.state().open(&self.foreseen, &threads).map_err(|error| {
            untraceable(match error.raw_os_error() {
                Some(libc::EMFILE) => "its probes need more file descriptors. Raise `ulimit -n`".to_owned(),
                _ => format!("a probe is refused: {error}. Does another tracer have one there?"),
            })
        })
    }

    /// Probes an allocator that a process has just loaded. Tells what that has missed.
    pub(crate) fn observe(&self, change: &Change<Mapping>) -> Option<Notice> {
        match change {
            Change::Fork { .. } => self.state().starts += 1,
            Change::Exit(task) if task.pid == task.tid => self.sweep(),
            _ => {}
        }
        let Change::Map { task, region: Mapping { file: Some(mapped), .. } } = change else { return None };
        let file = Candidate::new(mapped.path.clone(), mapped.growing_file()?)?;
        let (identity, path) = (file.identity, file.path.display().to_string());
        // The drain must be able to take the probes out meanwhile, so the state is not held.
        if self.state().is_new(identity) {
            let found = allocator::breakpoints(&file.functions(&self.debug_dirs));
            let found = found.map_err(|problem| unsafe_allocator(&file, &problem));
            match found.and_then(|breakpoints| self.define(&[(breakpoints, file)])) {
                Ok(ids) => self.state().files.insert(identity, ids),
                Err(problem) => return Some(Notice::UnsafeAllocator { path, problem }),
            };
        }
        let mut state = self.state();
        let ids = state.files.get(&identity).filter(|ids| !ids.is_empty())?.clone();
        let has_room = state.holders.as_ref().is_some_and(|holders| holders.has_room_for(ids.len()));
        let is_probed = has_room && state.open(&ids, &[listing::threads(task.pid)]).is_ok();
        Some(Notice::UnforeseenAllocator { path, is_probed })
    }

    /// How much of these mappings a process has touched.
    pub(crate) fn residence(pid: u32, mappings: &[Range<u64>]) -> Option<Residence> {
        residence::of(pid, mappings)
    }

    pub(crate) fn take_out(&self) {
        drop(self.state().holders.take());
    }

    /// What the probes cost and what they missed.
    pub(crate) fn closing_notices(&self) -> Vec<Notice> {
        let Tally { hits, cost, untracked } = self.program.tally();
        let cost = cost + self.state().starts * self.prices.of_inheriting(self.foreseen.len());
        let mut notices = vec![match hits.saturating_sub(self.trial.hits) {
            0 => Notice::NoAllocatorCalls,
            hits => Notice::ProbeCost { time: cost, hits },
        }];
        notices.extend((untracked > 0).then_some(Notice::BlockTableFull { bytes: untracked }));
        notices
    }

    /// Frees the descriptors and the room in the table of blocks that exited processes have left.
    fn sweep(&self) {
        let began = machine::now();
        if self.state().sweeps.is_due(began) {
            self.state().holders.iter_mut().for_each(Holders::close_ended);
            self.program.forget_exited();
            self.state().sweeps.ran(began, machine::now());
        }
    }

    fn define(&self, files: &[(Vec<Breakpoint>, Candidate)]) -> Result<Vec<u64>, String> {
        let mut all: Vec<_> = files.iter().flat_map(|(found, file)| found.iter().map(move |it| (it, file))).collect();
        all.sort_by_key(|(breakpoint, _)| breakpoint.signature.role.rank());
        let equipped = all.into_iter().filter_map(|(Breakpoint { address, signature, trap }, file)| {
            Some((file.site(*address)?, signature.cookie(self.prices.of_trap(*trap))))
        });
        let (sites, cookies): (Vec<_>, Vec<_>) = equipped.unzip();
        self.probes.define(&sites, &|index, holder| self.program.attach(cookies[index], holder))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    /// Says so only once of each file, and never after the end.
    fn is_new(&mut self, file: (u64, u64)) -> bool {
        self.holders.is_some() && !self.files.contains_key(&file) && self.files.insert(file, Vec::new()).is_none()
    }

    /// Does nothing after the end.
    fn open(&mut self, ids: &[u64], processes: &[Vec<u32>]) -> std::io::Result<()> {
        self.holders.as_mut().map_or(Ok(()), |holders| holders.open(ids, processes))
    }
}

fn unsafe_allocator(file: &Candidate, problem: &str) -> String {
    format!("the allocator in {} cannot be probed safely, because of {problem}", file.path.display())
}

fn untraceable(problem: impl Into<String>) -> Error {
    Error::Untraceable { event: "the heap".to_owned(), problem: problem.into() }
}
