//! The processes that a name or a user stands for.

use std::collections::BTreeSet;
use std::fs;

use foldhash::{HashMap, HashSet};

use super::{StatusFile, listing};
use crate::{Error, Selector};

/// The kernel keeps so many bytes of a name.
const LONGEST_NAME: usize = 15;
const MOST_NEAREST: usize = 3;

/// A process that runs.
pub(crate) struct Candidate {
    pub pid: u32,
    pub parent: u32,
    user: u32,
}

impl Candidate {
    /// prof is none.
    pub(crate) fn read(pid: u32) -> Option<Self> {
        let status = StatusFile::read(pid).filter(|_| pid != std::process::id())?;
        let runs = status.first("State") != Some('Z') || status.first::<u32>("Threads")? > 1;
        runs.then_some(Self { pid, parent: status.first("PPid")?, user: status.first("Uid")? })
    }

    /// As `ps` and `top` show it, and that of its program. A title such as `postgres: writer` counts by its first word.
    fn names(&self) -> Vec<String> {
        let text = |file| {
            String::from_utf8_lossy(&fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default()).into_owned()
        };
        let (name, arguments) = (text("comm").trim_end_matches('\n').to_owned(), text("cmdline"));
        let program = fs::read_link(format!("/proc/{}/exe", self.pid)).unwrap_or_default();
        let first_word = |title: &str| {
            let word = title.split(['\0', ' ']).next().unwrap_or_default();
            word.rsplit('/').next().unwrap_or_default().trim_end_matches(':').to_owned()
        };
        let program = program.file_name().unwrap_or_default().to_string_lossy();
        let mut names = vec![first_word(&arguments), program.trim_end_matches(" (deleted)").to_owned()];
        names.extend(name.split_once(": ").map(|(first, _)| first.to_owned()).into_iter().chain([name.clone()]));
        names.retain(|name| !name.is_empty());
        names
    }

    fn is_called(&self, wanted: &str) -> bool {
        self.names().iter().any(|name| name == wanted || (name.len() == LONGEST_NAME && wanted.starts_with(name)))
    }
}

impl Selector {
    /// Whether it also stands for processes that have yet to start.
    pub fn is_open_ended(&self) -> bool {
        !self.names.is_empty() || self.user.is_some()
    }

    pub(crate) fn matches(&self, process: &Candidate) -> bool {
        self.user == Some(process.user) || self.names.iter().any(|name| process.is_called(name))
    }

    /// Those that it adds now to the processes that are given by id.
    pub(crate) fn find(&self, given: &[u32]) -> Result<Vec<u32>, Error> {
        if *self == Self::default() {
            return Ok(Vec::new());
        }
        let all: Vec<Candidate> = listing::all().into_iter().filter_map(Candidate::read).collect();
        let named: Vec<&Candidate> = all.iter().filter(|process| self.matches(process)).collect();
        if let Some(name) = self.names.iter().find(|name| !named.iter().any(|process| process.is_called(name))) {
            return Err(Error::NoSuchName { name: name.clone(), nearest: nearest(name, &all) });
        } else if let (Some(user), []) = (self.user, &named[..]) {
            return Err(Error::NoProcessOfUser(user));
        }
        let roots = named.iter().map(|process| process.pid).chain(given.iter().copied().filter(|_| self.with_children));
        Ok(with_descendants(roots.collect(), &all))
    }
}

pub(crate) fn with_descendants(mut found: Vec<u32>, all: &[Candidate]) -> Vec<u32> {
    let mut children: HashMap<u32, Vec<u32>> = HashMap::default();
    let roots: HashSet<u32> = found.iter().copied().collect();
    for process in all.iter().filter(|process| !roots.contains(&process.pid)) {
        children.entry(process.parent).or_default().push(process.pid);
    }
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(children.remove(&parent).unwrap_or_default());
        next += 1;
    }
    found
}

fn nearest(wanted: &str, all: &[Candidate]) -> Vec<String> {
    let names: BTreeSet<String> = all.iter().flat_map(Candidate::names).collect();
    let (wanted, mut names) = (wanted.to_lowercase(), Vec::from_iter(names));
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::normalized_damerau_levenshtein(&wanted, &name) + if name.contains(&wanted) { 1.0 } else { 0.0 }
    };
    names.sort_by(|left, right| likeness(right).total_cmp(&likeness(left)));
    names.truncate(MOST_NEAREST);
    names
}
