//! Finds the cgroup and the title of each process that is sampled. What samples do not tell, it asks `/proc`.

use std::fs::File;
use std::io::Read;

use foldhash::HashMap;
use prof_pipeline::records::{Change, Description, Record, Stamp, Task};

use super::CgroupNames;
use crate::{SECOND, machine};

/// A process can be moved, or change its title, at any time.
const PAUSE: u64 = SECOND;
const MEMORY: u64 = 10 * SECOND;
const LONGEST_TITLE: u64 = 1024;
/// One read takes so much.
const USUAL_SIZE: usize = 1024;

pub(crate) struct Describer {
    reads_titles: bool,
    /// Present if samples carry the id of their cgroup. A process that is never sampled then needs no look.
    cgroups: Option<CgroupNames>,
    known: HashMap<u32, Known>,
}

#[derive(Default)]
struct Known {
    /// Its fork or exec. What `/proc` says is not about any earlier sample.
    began: u64,
    looked_at: Option<u64>,
    /// It has called exec, and may exit long before its samples are read.
    is_new_program: bool,
    /// That of its latest sample.
    cgroup_id: Option<u64>,
    told: Description,
}

impl Describer {
    pub(crate) fn new(reads_titles: bool, cgroups: Option<CgroupNames>) -> Self {
        Self { reads_titles, cgroups, known: HashMap::default() }
    }

    /// Gives what there is to learn on the occasion of this record, and from when it holds.
    pub(crate) fn observe<B, R, S>(&mut self, stamp: Stamp, record: &Record<B, R>) -> Option<(u64, Change<S>)> {
        let change = match record {
            Record::Sample(sample) => return self.look(stamp.task, stamp.time, sample.facts.cgroup_id),
            Record::Change(change) => &**change,
            _ => return None,
        };
        let can_wait = self.cgroups.is_some() && !self.reads_titles;
        match *change {
            // The child takes after its parent.
            Change::Fork { child, parent } if child.pid == child.tid => {
                self.begin(child, Known { began: stamp.time, ..Known::default() });
                let takes_after_its_own = self.known.get(&parent.pid).is_some_and(|known| known.looked_at.is_none());
                if can_wait && takes_after_its_own { None } else { self.look(parent, stamp.time, None) }
            }
            Change::Exec { task, .. } => {
                self.begin(task, Known { began: stamp.time, is_new_program: true, ..Known::default() });
                None
            }
            Change::Map { task, .. } if self.known.get(&task.pid).is_some_and(|known| known.is_new_program) => {
                if can_wait {
                    None
                } else {
                    self.look(task, stamp.time, None)
                }
            }
            Change::NewCgroup { id, ref path } => {
                self.cgroups.as_mut()?.add(id, path);
                None
            }
            _ => None,
        }
    }

    pub(crate) fn sweep(&mut self, now: u64) {
        self.known.retain(|_, known| now.saturating_sub(known.looked_at.unwrap_or(known.began)) < MEMORY);
    }

    /// Rings are read in turn, so a fork may be seen after the exec that followed it on another CPU.
    fn begin(&mut self, task: Task, new: Known) {
        let known = self.known.entry(task.pid).or_default();
        if new.began >= known.began {
            *known = new;
        }
    }

    fn look<S>(&mut self, task: Task, time: u64, cgroup_id: Option<u64>) -> Option<(u64, Change<S>)> {
        let known = task.is_one_thread().then(|| self.known.entry(task.pid).or_default())?;
        // Threads may be in cgroups of their own, and the label is the process's.
        let has_moved = task.pid == task.tid && cgroup_id.is_some() && cgroup_id != known.cgroup_id;
        let is_known = known.looked_at.is_some_and(|then| time < then + PAUSE && !known.is_new_program);
        if time < known.began {
            // Changes are read sooner than samples. Of a program that has been replaced, only the sample can tell.
            let cgroup = Some(self.cgroups.as_mut()?.path(cgroup_id?)?.to_owned());
            let description = Description { cgroup, title: None };
            return Some((time.saturating_sub(1), Change::Describe { task, description }));
        } else if is_known && !has_moved {
            return None;
        }
        let was_sampled = known.cgroup_id.is_some();
        known.cgroup_id = cgroup_id.or(known.cgroup_id);
        let title = self.reads_titles.then(|| title(task)).flatten();
        // The kernel reports an exec before it has put the arguments in place.
        known.is_new_program &= self.reads_titles && title.is_none();
        let is_first = known.looked_at.replace(machine::now()).is_none() || known.told.title.is_none();
        let by_id = cgroup_id.zip(self.cgroups.as_mut()).and_then(|(id, names)| names.path(id).map(str::to_owned));
        let description = Description { cgroup: by_id.or_else(|| cgroup(task)), title };
        (description != known.told).then(|| {
            known.told = description.clone();
            (
                if is_first && !was_sampled { known.began } else { time.saturating_sub(1) },
                Change::Describe { task, description },
            )
        })
    }
}

/// Through the thread first, since the main thread may have exited. `/proc` knows a thread by its number alone.
fn read(task: Task, name: &str, limit: u64, parse: impl Fn(&str) -> Option<String>) -> Option<String> {
    let through = |id: u32| {
        let mut bytes = Vec::with_capacity(USUAL_SIZE);
        File::open(format!("/proc/{id}/{name}")).ok()?.take(limit).read_to_end(&mut bytes).ok()?;
        parse(&String::from_utf8_lossy(&bytes))
    };
    through(task.tid).or_else(|| (task.pid != task.tid).then(|| through(task.pid))?)
}

fn title(task: Task) -> Option<String> {
    read(task, "cmdline", LONGEST_TITLE, |words| {
        Some(words.replace(['\0', '\n'], " ").trim_end().to_owned()).filter(|title| !title.is_empty())
    })
}

fn cgroup(task: Task) -> Option<String> {
    read(task, "cgroup", u64::MAX, |listing| telling_path(listing).map(str::to_owned))
}

/// Of several hierarchies, the one that `-G` goes by, unless it has the process at its root and another says more.
fn telling_path(listing: &str) -> Option<&str> {
    let path_for = |controller: &str| {
        listing.lines().find_map(|line| {
            let (controllers, path) = line.split_once(':')?.1.split_once(':')?;
            controllers.split(',').any(|name| name == controller).then(|| path.trim_end_matches(" (deleted)"))
        })
    };
    ["perf_event", "", "name=systemd", "cpu"].into_iter().filter_map(path_for).min_by_key(|&path| path == "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_dates_from_the_exec_although_the_fork_is_read_later() {
        let task = Task { pid: std::process::id(), tid: std::process::id() };
        let (exec, fork) =
            (Change::Exec { task, name: String::new() }, Change::Fork { child: task, parent: Task::OUTSIDE });
        let mut describer = Describer::new(true, None);
        for (time, change) in [(20, exec), (10, fork)] {
            describer.observe::<(), (), ()>(Stamp { time, ..Stamp::default() }, &Record::Change(Box::new(change)));
        }
        assert!(matches!(describer.look::<()>(task, 30, None), Some((20, Change::Describe { .. }))));
    }

    #[test]
    fn a_sample_that_is_read_after_a_later_exec_has_its_own_cgroup() {
        let Some(mut names) = CgroupNames::here() else { return assert!(std::env::var_os("CI").is_none()) };
        names.add(u64::MAX, "/job");
        let (task, mut describer) = (Task { pid: 7, tid: 7 }, Describer::new(false, Some(names)));
        describer.begin(task, Known { began: 20, ..Known::default() });
        let Some((9, Change::Describe { description, .. })) = describer.look::<()>(task, 10, Some(u64::MAX)) else {
            panic!("the sample was not described");
        };
        assert_eq!(description.cgroup.as_deref(), Some("/job"));
    }

    #[test]
    fn takes_the_hierarchy_that_says_most() {
        assert_eq!(telling_path("0::/system.slice/a:b.service\n"), Some("/system.slice/a:b.service"));
        assert_eq!(telling_path("3:perf_event:/\n1:name=systemd:/cron.service\n0::/\n"), Some("/cron.service"));
        assert_eq!(telling_path("2:cpu,cpuacct:/a\n1:perf_event:/b\n"), Some("/b"));
        assert_eq!(telling_path("4:memory:/a\n0::/\n"), Some("/"));
        assert_eq!(telling_path(""), None);
    }
}
