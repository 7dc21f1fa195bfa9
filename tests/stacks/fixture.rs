//! Builds a workload, records it, and judges its folded stacks.

use std::collections::BTreeSet;

use regex::Regex;

use crate::support::deadline::wait_for;
use crate::support::{Folder, Outcome, may_sample};

pub(crate) const FRAME_POINTERS: &str = "-fno-omit-frame-pointer";
pub(crate) const NO_FRAME_POINTERS: &str = "-fomit-frame-pointer";
pub(crate) const BOTH_WALKS: [&str; 2] = ["fp", "dwarf"];
/// Seldom enough that copying even very large stacks stays within its share of a CPU.
pub(crate) const GENTLY_FULL: &str = "-e cpu-clock:u -F 199 --call-graph full";

/// What a whole stack of the main thread starts with. Without libc's symbols, some of its frames have no name.
pub(crate) const MAIN: &str = r"^[^;]+;((_start|__libc_start\w+|libc_start\w+|\[libc[^;]*\]);)*main";

/// Fewer samples than this in a function that takes much of the time mean that its name is wrong.
const FEWEST_SAMPLES: u64 = 10;

/// A folder in which `work` was built from this workload, or `None` where the test cannot run.
#[track_caller]
pub(crate) fn built(workload: &str, flags: &str) -> Option<Folder> {
    let folder = may_sample().then(Folder::default)?;
    build(&folder, workload, flags);
    Some(folder)
}

#[track_caller]
pub(crate) fn build(folder: &Folder, workload: &str, flags: &str) {
    folder.sh(&format!("cc -O2 -pthread $WORKLOADS/stacks/{workload}.c -o work {flags}")).ok();
}

/// Records the user-space time of a shell command, with this value of `--call-graph`.
#[track_caller]
pub(crate) fn record(folder: &Folder, walk: &str, command: &str) -> Recorded {
    folder.write("command", command);
    Recorded::by(folder, &format!("$PROF record {} -- sh command", sampling(walk)))
}

/// Records a command that has mount and PID namespaces of its own, in a private `/tmp` with a copy of the folder.
#[track_caller]
pub(crate) fn record_in_container(folder: &Folder, walk: &str, command: &str) -> Recorded {
    folder.write("inside", format!("mount -t tmpfs none /tmp && cp ./* /tmp && cd /tmp && {command}"));
    record(folder, walk, "exec unshare --mount --pid --fork --mount-proc sh inside")
}

/// What `prof stacks` says of a command, once that has made the file `ready` and fallen asleep.
#[track_caller]
pub(crate) fn stacks_of_sleeper(folder: &Folder, command: &str) -> Outcome {
    folder.sh("rm -f ready").ok();
    let running = folder.start(command);
    let pid = running.0.id();
    let until_asleep = wait_for(&format!("{{ [ -e ready ] && grep -q '^State:.S' /proc/{pid}/status; }}"), pid);
    folder.sh(&format!("{until_asleep}; $PROF stacks -p {pid}")).ok()
}

pub(crate) fn sampling(walk: &str) -> String {
    format!("--no-flame -e cpu-clock:u -F 997 --call-graph {walk}")
}

pub(crate) struct Recorded {
    stacks: Vec<(String, u64)>,
    pub outcome: Outcome,
}

impl Recorded {
    /// Runs a script that writes `prof.data`.
    #[track_caller]
    pub(crate) fn by(folder: &Folder, script: &str) -> Self {
        let outcome = folder.sh(script).ok();
        let folded = folder.prof(&["fold", "prof.data"]).ok().stdout;
        let lines = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
        Self { stacks: lines.map(|(stack, count)| (stack.to_owned(), count.parse().unwrap())).collect(), outcome }
    }

    /// Asserts that many stacks match `chosen`, and that each of those matches `right`.
    #[track_caller]
    pub(crate) fn all(self, chosen: &str, right: &str) -> Self {
        self.most(100, chosen, right)
    }

    #[track_caller]
    pub(crate) fn most(self, percent: u64, chosen: &str, right: &str) -> Self {
        let right = Regex::new(right).unwrap();
        let wrong: Vec<_> = self.matching(chosen).filter(|(stack, _)| !right.is_match(stack)).collect();
        let (samples, wrong_samples) = (self.count(chosen), wrong.iter().map(|(_, count)| count).sum::<u64>());
        assert!(samples >= FEWEST_SAMPLES, "few stacks match {chosen}: {:#?}\n{}", self.stacks, self.outcome.stderr);
        assert!(wrong_samples * 100 <= samples * (100 - percent), "of {samples}, these are not {right}: {wrong:#?}");
        self
    }

    #[track_caller]
    pub(crate) fn none(self, wrong: &str) -> Self {
        let found: Vec<_> = self.matching(wrong).collect();
        assert!(found.is_empty(), "these match {wrong}: {found:#?}");
        self
    }

    /// Asserts that all stacks without a mark reach `function` by one path, so that a graph draws it once.
    #[track_caller]
    pub(crate) fn one_tower(self, function: &str) -> Self {
        let (call, marked) = (format!(";{function};"), Regex::new(r"\[(truncated|gap)\]").unwrap());
        let unmarked = self.stacks.iter().filter(|(stack, _)| !marked.is_match(stack));
        let towers: BTreeSet<&str> = unmarked.filter_map(|(stack, _)| Some(stack.split_once(&call)?.0)).collect();
        assert_eq!(towers.len(), 1, "{function} stands on {towers:#?}");
        self
    }

    /// Asserts that the stacks which end in `inner` are whole, and are those of `chain.c`.
    #[track_caller]
    pub(crate) fn shows_the_chain(self) -> Self {
        self.all(";inner$", &format!("{MAIN};outer;middle;inner$"))
    }

    #[track_caller]
    pub(crate) fn says(self, words: &str) -> Self {
        Self { outcome: self.outcome.says(words), ..self }
    }

    fn count(&self, pattern: &str) -> u64 {
        self.matching(pattern).map(|(_, count)| count).sum()
    }

    fn matching(&self, pattern: &str) -> impl Iterator<Item = &(String, u64)> {
        let pattern = Regex::new(pattern).unwrap();
        self.stacks.iter().filter(move |(stack, _)| pattern.is_match(stack))
    }
}
