//! Where the elapsed time of threads went: by state, and by the place at which they waited.

mod long;
pub(crate) mod place;
mod sleepers;

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use prof_model::{Marker, Profile, Sample, StackId, State, Walk};
use serde::Serialize;

use crate::Lengths;
use crate::analysis::select::part_within;
use crate::analysis::threads::{Identity, Threads, Who};
pub use long::{FileWaits, LongWait, RareWaits, Rival};

/// All times are nanoseconds of thread time.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Waiting {
    pub running: f64,
    /// Without `asleep`.
    pub blocked: f64,
    pub preempted: f64,
    /// Records were lost, and it may be any of the three.
    pub unknown: f64,
    /// Of the threads that never woke.
    pub asleep: f64,
    pub threads_asleep: usize,
    /// Largest first.
    pub places: Vec<Place>,
    /// Rarest first.
    pub places_asleep: Vec<Place>,
    /// Largest first.
    pub places_running: Vec<Place>,
    /// The part of `blocked`, `preempted` and `asleep` that was recorded without the lengths of its waits.
    pub unmeasured: f64,
    pub rare: Vec<RareWaits>,
    /// Of the threads that woke.
    pub longest: Vec<LongWait>,
    /// Largest first.
    pub files: Vec<FileWaits>,
    /// Largest first. Brief waits for a CPU name none, so they add up to less than `preempted`.
    pub rivals: Vec<Rival>,
}

impl Waiting {
    /// The time of the threads that woke.
    pub fn awake(&self) -> f64 {
        self.running + self.blocked + self.preempted + self.unknown
    }

    /// What the time of a file is a share of. In a part of a recording, threads that never woke have files too.
    pub fn whole_of_files(&self) -> f64 {
        self.awake().max(self.files.iter().map(|file| file.time as f64).sum())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Place {
    /// The innermost function that is the program's own, and not of a runtime or the kernel.
    pub function: String,
    /// Of threads that never woke: the caller that tells them from others in the same function.
    pub under: Option<String>,
    /// Such as `a lock`, `a read` or `a CPU`. Empty for time on a CPU.
    pub waits_for: String,
    /// In the event `wakeups`: who ended the wait, and in which function.
    pub waker: Option<String>,
    /// The processes of those wakers, from the one that ended the most waiting on.
    pub waker_pids: Vec<u32>,
    pub time: f64,
    pub threads: usize,
    /// Of its waits, if they were recorded.
    pub lengths: Option<Lengths>,
}

/// The threads that never woke. Find them before choosing by state or stack, which can drop all that a thread did.
#[derive(Default)]
pub struct Sleepers(HashSet<Identity>);

impl Sleepers {
    /// In all of the profile, or in this time.
    pub fn of(profile: &Profile, time: Option<&Range<u64>>) -> Self {
        let threads = Threads::of(profile);
        let samples =
            profile.samples.iter().filter(|sample| time.is_none_or(|time| part_within(sample, time).is_some()));
        let is_awake = |sample: &&Sample| sample.state != State::Blocked || sample.walk == Walk::Lost;
        let awake: HashSet<Who> = samples.filter(is_awake).map(|sample| threads.who(sample)).collect();
        let asleep = threads.identities.into_iter().enumerate().filter(|&(who, _)| !awake.contains(&Some(who)));
        Self(asleep.map(|(_, identity)| identity).collect())
    }
}

/// The time at each place, and the threads that spent it.
type TimesByPlace<'a> = HashMap<place::Spot<'a>, (f64, HashSet<Who>)>;

pub fn waiting(profile: &Profile, sleepers: &Sleepers) -> Waiting {
    let threads = Threads::of(profile);
    let who = |sample: &Sample| threads.who(sample);
    let is_asleep = |who: Who| who.is_some_and(|who| sleepers.0.contains(&threads.identities[who]));
    let mut sums: HashMap<(Option<StackId>, State, Who), f64> = HashMap::default();
    profile.samples.iter().for_each(|it| *sums.entry((it.stack, it.state, who(it))).or_default() += it.period as f64);

    let (mut all, mut asleep, is_wall_clock) = (Waiting::default(), HashSet::default(), profile.is_wall_clock());
    let mut spots = HashMap::default();
    let (mut off_cpu, mut on_cpu) = (TimesByPlace::default(), TimesByPlace::default());
    let mut slept = Vec::new();
    for ((stack, state, who), time) in sums {
        let spot = spots.entry((stack, state)).or_insert_with(|| place::of(profile, stack, state));
        let (total, list) = match state {
            State::Running => (&mut all.running, &mut on_cpu),
            State::Preempted => (&mut all.preempted, &mut off_cpu),
            State::Blocked if spot.marker == Some(Marker::LostSwitches) => (&mut all.unknown, &mut off_cpu),
            State::Blocked if !is_asleep(who) || !is_wall_clock => (&mut all.blocked, &mut off_cpu),
            State::Blocked => {
                all.asleep += time;
                asleep.insert(who);
                slept.push((stack, who, time));
                continue;
            }
        };
        *total += time;
        let (sum, threads) = list.entry(spot.clone()).or_default();
        *sum += time;
        threads.insert(who);
    }
    let spot_of = |sample: &Sample| spots.get(&(sample.stack, sample.state));
    let lacks_length = |sample: &&Sample| sample.state != State::Running && sample.attributes.is_none();
    let unmeasured = profile.samples.iter().filter(lacks_length);
    let unmeasured = unmeasured.filter(|it| spot_of(it).is_some_and(|spot| spot.marker != Some(Marker::LostSwitches)));
    all.unmeasured = unmeasured.fold(0.0, |sum, sample| sum + sample.period as f64);
    let sleeps = |sample: &Sample| is_wall_clock && sample.state == State::Blocked && is_asleep(who(sample));
    let measured = long::Measured::of(profile, &threads, spot_of, sleeps);
    (all.rare, all.longest, all.files) = (measured.rare(), measured.longest(), measured.files());
    all.rivals = measured.rivals();
    let slept = slept.into_iter().map(|(stack, who, time)| (&spots[&(stack, State::Blocked)], stack, who, time));
    all.places_asleep = sleepers::places(profile, slept, all.unmeasured == 0.0);
    [all.places, all.places_running] = [off_cpu, on_cpu].map(|list| {
        let place = |(spot, (time, threads)): (place::Spot<'_>, (f64, HashSet<Who>))| {
            let (function, waits_for) = (spot.function.to_owned(), spot.waits_for.to_owned());
            let (lengths, waker_pids, threads) = (measured.lengths(&spot), measured.waker_pids(&spot), threads.len());
            Place { function, under: None, waits_for, waker: spot.waker, waker_pids, time, threads, lengths }
        };
        let mut places: Vec<Place> = list.into_iter().map(place).collect();
        let words = |it: &Place| (it.function.clone(), it.waits_for.clone(), it.waker.clone());
        places.sort_by(|a, b| b.time.total_cmp(&a.time).then_with(|| words(a).cmp(&words(b))));
        places
    });
    Waiting { threads_asleep: asleep.len(), ..all }
}
