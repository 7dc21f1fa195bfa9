//! Makes one row of a process, and of each of its threads, that a rotation spread over several runs.
//!
//! Only the merged profile's runs and sample times decide, so the order and grouping of merges do not matter.

use std::ops::Range;

use foldhash::HashMap;

use crate::{Clock, Process, ProcessId, Profile, Thread, ThreadId};

/// Nanoseconds by which runs may lie apart and still be adjacent, and by which a late sample may precede its run.
const SLACK: u64 = 100_000_000;

/// When one host was recorded. Both lists are sorted.
#[derive(Default)]
struct Coverage {
    run_starts: Vec<u64>,
    /// Of the runs that follow a time in which nothing was recorded.
    fresh_starts: Vec<u64>,
}

impl Coverage {
    fn of(mut spans: Vec<Range<u64>>) -> Self {
        spans.sort_by_key(|span| span.start);
        let (mut coverage, mut end) = (Self::default(), None::<u64>);
        for span in spans {
            coverage.run_starts.push(span.start);
            if end.is_none_or(|end| end.saturating_add(SLACK) < span.start) {
                coverage.fresh_starts.push(span.start);
            }
            end = end.max(Some(span.end));
        }
        coverage
    }

    /// Whether a rotation, and no pause, lies between one row's last sample and another's first.
    fn rotated_between(&self, last: u64, first: u64) -> bool {
        let any_between = |starts: &[u64], from| {
            let next = starts.get(starts.partition_point(|&start| start < from));
            next.is_some_and(|&start| start <= first.saturating_add(SLACK))
        };
        any_between(&self.run_starts, last) && !any_between(&self.fresh_starts, last.saturating_add(1))
    }
}

pub(crate) fn join_rotated(profile: &mut Profile) {
    let earliest = earliest_rows(profile);
    let mut is_joined = vec![false; earliest.len()];
    (earliest.iter().enumerate()).filter(|(row, first)| row != *first).for_each(|(_, &first)| is_joined[first] = true);
    let tables = profile.tables_mut();
    let (old_processes, old_threads) = (std::mem::take(&mut tables.processes), std::mem::take(&mut tables.threads));
    let mut processes: Vec<Option<ProcessId>> = vec![None; earliest.len()];
    for &first in &earliest {
        processes[first].get_or_insert_with(|| profile.add_process(old_processes[first]));
    }
    let mut known: HashMap<Thread, ThreadId> = HashMap::default();
    let add_thread = |row: &Thread| {
        let first = earliest[row.process.index()];
        let row = Thread { process: processes[first]?, ..*row };
        let mut add = || profile.add_thread(row);
        Some(if is_joined[first] { *known.entry(row).or_insert_with(add) } else { add() })
    };
    let threads: Vec<Option<ThreadId>> = old_threads.iter().map(add_thread).collect();
    for sample in profile.tracks_mut().flat_map(|track| &mut track.samples) {
        sample.thread = sample.thread.and_then(|thread| threads[thread.index()]);
    }
}

/// For each process, the index of the earliest row that it continues, or its own.
fn earliest_rows(profile: &Profile) -> Vec<usize> {
    let mut spans: HashMap<&str, Vec<Range<u64>>> = HashMap::default();
    for run in profile.runs.iter().filter(|run| run.clock == Clock::Unix) {
        spans.entry(&run.host).or_default().extend(run.span.clone());
    }
    let hosts: HashMap<&str, Coverage> = spans.into_iter().map(|(host, spans)| (host, Coverage::of(spans))).collect();

    let mut lives: Vec<Option<(u64, u64)>> = vec![None; profile.tables.processes.len()];
    let samples = profile.tracks().flat_map(|track| &track.samples);
    for (thread, time) in samples.filter_map(|sample| sample.thread.zip(sample.time)) {
        let (first, last) = lives[profile[thread].process.index()].get_or_insert((time, time));
        (*first, *last) = (time.min(*first), time.max(*last));
    }
    let mut lives: Vec<_> = lives.into_iter().enumerate().filter_map(|(row, life)| Some((life?, row))).collect();
    lives.sort_unstable();

    let mut earliest: Vec<usize> = (0..profile.tables.processes.len()).collect();
    let mut latest: HashMap<Process, (usize, u64)> = HashMap::default();
    for ((first, last), row) in lives {
        let process = profile.tables.processes[row];
        let coverage = process.pid.and(process.host).and_then(|host| hosts.get(&profile[host]));
        if let Some((previous, previous_last)) = latest.insert(process, (row, last))
            && coverage.is_some_and(|coverage| coverage.rotated_between(previous_last, first))
        {
            earliest[row] = earliest[previous];
        }
    }
    earliest
}
