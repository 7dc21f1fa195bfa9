//! The lengths of the waits at each place and for each file, who took part in them, and the waits that stand out.

use std::cmp::Reverse;

use foldhash::HashMap;
use prof_model::{Counterpart, Profile, Sample, State};
use serde::Serialize;

use super::place::Spot;
use crate::Lengths;
use crate::analysis::lengths::{Wait, Waits};
use crate::analysis::threads::{Threads, Who};

/// A wait stands out if it is so many times as long as nine in ten of those at its place, or of its thread's.
const RARE_FACTOR: u64 = 10;
const SHORTEST_RARE: u64 = 10_000_000;
const MOST_LONGEST: usize = 1000;

/// The waits at one place that are far longer than is usual there, or for their thread.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RareWaits {
    pub function: String,
    pub waits_for: String,
    /// The file or peer that most of their time was for, if any.
    pub file: Option<String>,
    pub count: u64,
    pub time: u64,
    pub shortest: u64,
    pub longest: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LongWait {
    pub start: u64,
    pub length: u64,
    pub thread: String,
    pub tid: Option<u32>,
    pub function: String,
    pub waits_for: String,
    pub file: Option<String>,
    /// The process that had the CPU or, in the event `wakeups`, that ended the wait.
    pub counterpart: Option<String>,
    pub counterpart_pid: Option<u32>,
}

/// The processes of one name that had a CPU while threads waited for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rival {
    pub process: String,
    /// The one that had it longest comes first.
    pub pids: Vec<u32>,
    pub time: u64,
}

/// The waits of one kind for one file or socket.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FileWaits {
    pub file: String,
    pub waits_for: String,
    /// The one that waited longest for it.
    pub function: String,
    pub time: u64,
    pub lengths: Lengths,
}

type WaitsAtPlace = (Vec<Wait>, Option<Lengths>);

pub(super) struct Measured<'a> {
    profile: &'a Profile,
    threads: &'a Threads,
    /// By place, and by whether their threads never woke.
    places: HashMap<(&'a Spot<'a>, bool), WaitsAtPlace>,
}

impl<'a> Measured<'a> {
    pub(super) fn of(
        profile: &'a Profile,
        threads: &'a Threads,
        spot_of: impl Fn(&Sample) -> Option<&'a Spot<'a>>,
        sleeps: impl Fn(&Sample) -> bool,
    ) -> Self {
        let mut places: HashMap<_, WaitsAtPlace> = HashMap::default();
        for wait in Waits::of(profile, threads).all {
            let sample = &profile.samples[wait.row];
            if let Some(spot) = spot_of(sample) {
                places.entry((spot, sleeps(sample))).or_default().0.push(wait);
            }
        }
        for (waits, lengths) in places.values_mut() {
            *lengths = Lengths::of(waits.iter().flat_map(Wait::lengths));
        }
        Self { profile, threads, places }
    }

    /// Of the threads that woke.
    pub(super) fn lengths(&self, spot: &Spot<'_>) -> Option<Lengths> {
        let places: &HashMap<(&Spot<'_>, bool), _> = &self.places;
        places.get(&(spot, false))?.1
    }

    /// Those that took the most time come first.
    pub(super) fn rare(&self) -> Vec<RareWaits> {
        let usual_by_thread = self.usual_by_thread();
        let at_place = |(spot, waits, lengths): (&Spot<'_>, &[Wait], Option<Lengths>)| {
            let standing_out = waits.iter().filter(|wait| wait.longest >= SHORTEST_RARE).flat_map(|wait| {
                let sample = &self.profile.samples[wait.row];
                // Nearly every wait for a CPU is over at once, so beside those any other would stand out.
                let here = lengths.filter(|_| sample.state == State::Blocked).map(|lengths| lengths.p90);
                let usual = here.into_iter().chain(usual_by_thread.get(&self.threads.who(sample)).copied()).min();
                let least = usual.map_or(u64::MAX, |usual| usual.saturating_mul(RARE_FACTOR).max(SHORTEST_RARE));
                let lengths = wait.lengths().into_iter().filter(move |&(length, count)| count > 0 && length >= least);
                lengths.map(move |lengths| (lengths, self.file_of(wait)))
            });
            let (rare, files): (Vec<(u64, u64)>, Vec<Option<&str>>) = standing_out.unzip();
            let Lengths { count, max: longest, .. } = Lengths::of(rare.iter().copied())?;
            let time = rare.iter().map(|&(length, count)| length.saturating_mul(count)).fold(0, u64::saturating_add);
            let mut by_file: HashMap<Option<&str>, f64> = HashMap::default();
            for (&(length, count), file) in rare.iter().zip(files) {
                *by_file.entry(file).or_default() += length as f64 * count as f64;
            }
            let file = by_file.into_iter().find(|&(_, own)| 2.0 * own > time as f64).and_then(|(file, _)| file);
            let (function, waits_for) = (spot.function.to_owned(), spot.waits_for.to_owned());
            Some(RareWaits {
                function,
                waits_for,
                file: file.map(str::to_owned),
                count,
                time,
                shortest: rare.iter().min()?.0,
                longest,
            })
        };
        let mut rare: Vec<RareWaits> = self.awake().filter_map(at_place).collect();
        rare.sort_by(|a, b| b.time.cmp(&a.time).then_with(|| a.function.cmp(&b.function)));
        rare
    }

    pub(super) fn longest(&self) -> Vec<LongWait> {
        let mut waits: Vec<_> = self.awake().flat_map(|(spot, all, _)| all.iter().map(move |it| (spot, it))).collect();
        waits.sort_unstable_by_key(|(_, wait)| (Reverse(wait.longest), wait.row));
        let describe = |(spot, wait): (&Spot<'_>, &Wait)| {
            let thread = self.profile.samples[wait.row].thread.map(|thread| self.profile[thread]);
            LongWait {
                start: wait.start,
                length: wait.longest,
                thread: thread.map_or("", |thread| &self.profile[thread.name]).to_owned(),
                tid: thread.and_then(|thread| thread.tid),
                function: spot.function.to_owned(),
                waits_for: spot.waits_for.to_owned(),
                file: self.file_of(wait).map(str::to_owned),
                counterpart: self.counterpart_of(wait).map(|it| self.profile[it.name].to_owned()),
                counterpart_pid: self.counterpart_of(wait).and_then(|it| it.pid).map(u32::from),
            }
        };
        waits.into_iter().take(MOST_LONGEST).map(describe).collect()
    }

    pub(super) fn files(&self) -> Vec<FileWaits> {
        let mut by_file: HashMap<(&str, &str), Vec<(&str, &Wait)>> = HashMap::default();
        for ((spot, _), (waits, _)) in &self.places {
            for (file, wait) in waits.iter().filter_map(|wait| Some((self.file_of(wait)?, wait))) {
                by_file.entry((file, spot.waits_for)).or_default().push((spot.function, wait));
            }
        }
        let describe = |((file, waits_for), waits): ((&str, &str), Vec<(&str, &Wait)>)| {
            let time = |waits: &[(&str, &Wait)]| waits.iter().map(|(_, wait)| wait.time).fold(0, u64::saturating_add);
            // Those of one place are next to each other.
            let most = waits.chunk_by(|a, b| a.0 == b.0).map(|place| (time(place), place[0].0)).max()?;
            let lengths = Lengths::of(waits.iter().flat_map(|(_, wait)| wait.lengths()))?;
            let [file, waits_for, function] = [file, waits_for, most.1].map(str::to_owned);
            Some(FileWaits { file, waits_for, function, time: time(&waits), lengths })
        };
        let mut files: Vec<FileWaits> = by_file.into_iter().filter_map(describe).collect();
        files.sort_by(|a, b| b.time.cmp(&a.time).then_with(|| a.file.cmp(&b.file)));
        files
    }

    pub(super) fn rivals(&self) -> Vec<Rival> {
        let mut by_name: HashMap<&str, Vec<&Wait>> = HashMap::default();
        let waits = self.awake().flat_map(|(_, waits, _)| waits);
        for wait in waits.filter(|wait| self.profile.samples[wait.row].state == State::Preempted) {
            if let Some(rival) = self.counterpart_of(wait) {
                by_name.entry(&self.profile[rival.name]).or_default().push(wait);
            }
        }
        let describe = |(name, waits): (&str, Vec<&Wait>)| {
            let time = waits.iter().map(|wait| wait.time).fold(0, u64::saturating_add);
            Rival { process: name.to_owned(), pids: self.pids(waits), time }
        };
        let mut rivals: Vec<Rival> = by_name.into_iter().map(describe).collect();
        rivals.sort_by(|a, b| b.time.cmp(&a.time).then_with(|| a.process.cmp(&b.process)));
        rivals
    }

    pub(super) fn waker_pids(&self, spot: &Spot<'_>) -> Vec<u32> {
        let places: &HashMap<(&Spot<'_>, bool), _> = &self.places;
        let woken = spot.waker.as_ref().and_then(|_| places.get(&(spot, false)));
        woken.map(|(waits, _)| self.pids(waits)).unwrap_or_default()
    }

    /// Of their counterparts, the one with the most time first.
    fn pids<'w>(&self, waits: impl IntoIterator<Item = &'w Wait>) -> Vec<u32> {
        let mut times: HashMap<u32, u64> = HashMap::default();
        for (pid, wait) in waits.into_iter().filter_map(|wait| Some((self.counterpart_of(wait)?.pid?, wait))) {
            let time = times.entry(pid.get()).or_default();
            *time = time.saturating_add(wait.time);
        }
        let mut pids: Vec<u32> = times.keys().copied().collect();
        pids.sort_by_key(|pid| (Reverse(times[pid]), *pid));
        pids
    }

    fn counterpart_of(&self, wait: &Wait) -> Option<Counterpart> {
        self.profile[self.profile.samples[wait.row].attributes?].counterpart
    }

    fn file_of(&self, wait: &Wait) -> Option<&'a str> {
        let attributes = self.profile[self.profile.samples[wait.row].attributes?];
        Some(&self.profile[attributes.file.or(attributes.peer)?])
    }

    fn awake(&self) -> impl Iterator<Item = (&'a Spot<'a>, &[Wait], Option<Lengths>)> {
        let awake = self.places.iter().filter(|((_, sleeps), _)| !sleeps);
        awake.map(|(&(spot, _), (waits, lengths))| (spot, waits.as_slice(), *lengths))
    }

    /// The length that nine in ten of a thread's blocked waits stay within.
    fn usual_by_thread(&self) -> HashMap<Who, u64> {
        let mut by_thread: HashMap<Who, Vec<(u64, u64)>> = HashMap::default();
        for wait in self.awake().flat_map(|(_, waits, _)| waits) {
            let sample = &self.profile.samples[wait.row];
            if sample.state == State::Blocked {
                by_thread.entry(self.threads.who(sample)).or_default().extend(wait.lengths());
            }
        }
        by_thread.into_iter().filter_map(|(who, lengths)| Some((who, Lengths::of(lengths)?.p90))).collect()
    }
}
