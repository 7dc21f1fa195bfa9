//! Which CPUs and tasks a target comes down to.

use std::fs::File;
use std::path::{Path, PathBuf};

use foldhash::HashSet;
use prof_model::Notice;
use prof_pipeline::records::Watched;

use crate::process::cgroup::{self, Hierarchy};
use crate::process::{StatusFile, listing};
use crate::{Error, Options, Target, machine};

pub(super) struct Scope {
    pub online_cpus: Vec<u32>,
    pub sampled_cpus: Vec<u32>,
    pub tasks: Tasks,
}

pub(super) enum Tasks {
    Children,
    All,
    Cgroup(File, PathBuf),
    Listed {
        whole: Vec<u32>,
        single: Vec<u32>,
        /// The processes of both.
        owners: Vec<u32>,
    },
}

impl Scope {
    pub(super) fn of(options: &Options, notices: &mut Vec<Notice>) -> Result<Self, Error> {
        let online_cpus = match machine::online_cpus() {
            // All that there is to know about a command comes through the events.
            Err(_) if matches!(options.target, Target::Children) => {
                notices.push(Notice::NoProcFs);
                machine::reachable_cpus()
            }
            listed => listed,
        };
        let online_cpus = online_cpus.map_err(Error::during("list the CPUs; mount /proc"))?;
        let wanted = options.mode.cpus().unwrap_or(&online_cpus);
        let (sampled_cpus, offline): (Vec<u32>, Vec<u32>) = wanted.iter().partition(|cpu| online_cpus.contains(cpu));
        match (&sampled_cpus[..], &offline[..]) {
            ([], _) => return Err(Error::NoCpu),
            (_, []) => {}
            (_, offline @ &[cpu, ..]) => {
                notices.push(Notice::OfflineCpus { count: offline.len() as u64, cpu: cpu.into() })
            }
        }
        let tasks = match &options.target {
            Target::Children => Tasks::Children,
            Target::Machine => Tasks::All,
            Target::Cgroup(name) => open_cgroup(name)?,
            Target::Tasks { processes, threads, selector } => {
                let owner = |&id: &u32| listing::process_of(id).ok_or(Error::NoSuchTask(id));
                let mut whole: Vec<u32> = processes.iter().map(owner).collect::<Result<_, _>>()?;
                let mut owners: Vec<u32> = processes.iter().chain(threads).map(owner).collect::<Result<_, _>>()?;
                let selected = selector.find(&whole)?;
                whole.extend(&selected);
                owners.extend(selected);
                owners.sort_unstable();
                owners.dedup();
                notices.extend(children_left_out(&whole, &owners));
                Tasks::Listed { whole, single: threads.clone(), owners }
            }
        };
        Ok(Self { online_cpus, sampled_cpus, tasks })
    }

    pub(super) fn of_all_tasks(&self) -> Self {
        Self { online_cpus: self.online_cpus.clone(), sampled_cpus: self.sampled_cpus.clone(), tasks: Tasks::All }
    }

    /// The processes that exist already and may be sampled.
    pub(super) fn existing_processes(&self) -> Vec<u32> {
        match &self.tasks {
            Tasks::Children => Vec::new(),
            Tasks::All | Tasks::Cgroup(..) => listing::all(),
            Tasks::Listed { owners, .. } => owners.clone(),
        }
    }

    pub(super) fn watched(&self) -> Watched {
        Watched::Threads(match &self.tasks {
            Tasks::Children => HashSet::default(),
            Tasks::All => return Watched::All,
            Tasks::Cgroup(_, path) => cgroup::threads_below(path).into_iter().collect(),
            Tasks::Listed { whole, single, .. } => threads_of(whole).into_iter().chain(single.clone()).collect(),
        })
    }
}

/// The processes that hold the target's threads, perhaps among others, and those threads.
pub(crate) fn existing_tasks(options: &Options) -> Result<(Vec<u32>, Watched), Error> {
    Scope::of(options, &mut Vec::new()).map(|scope| (scope.existing_processes(), scope.watched()))
}

/// The process that people know a server by often only starts the workers.
fn children_left_out(whole: &[u32], sampled: &[u32]) -> Option<Notice> {
    let others = listing::all().into_iter().filter(|pid| *pid != std::process::id() && !sampled.contains(pid));
    let parent = others.filter_map(|pid| StatusFile::read(pid)?.first("PPid")).find(|pid| whole.contains(pid))?;
    Some(Notice::ChildrenLeftOut { parent: parent.into() })
}

pub(super) fn threads_of(pids: &[u32]) -> HashSet<u32> {
    pids.iter().flat_map(|&pid| listing::threads(pid)).collect()
}

/// Takes a path below the hierarchy that has the perf_event controller, as perf does, or a folder's own. Failing that,
/// it searches the hierarchy.
fn open_cgroup(name: &Path) -> Result<Tasks, Error> {
    let root = Hierarchy::with("perf_event").map(|found| found.root);
    let below = root.iter().map(|root| root.join(name.strip_prefix("/").unwrap_or(name)));
    let mut found = Vec::from_iter(below.chain([name.to_path_buf()]).find(|path| path.join("cgroup.procs").exists()));
    if let (Some(root), []) = (&root, &found[..]) {
        found = cgroup::called(&name.to_string_lossy(), root);
    }
    if found.len() > 1 {
        let found = found.iter().map(|path| path.display().to_string()).collect();
        return Err(Error::AmbiguousCgroup { name: name.to_owned(), found });
    }
    let opened = found.pop().and_then(|path| Some(Tasks::Cgroup(File::open(&path).ok()?, path)));
    opened.ok_or_else(|| Error::NoSuchCgroup(name.to_owned()))
}
