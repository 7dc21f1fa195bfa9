//! Tells apart the threads that never woke. An idle pool and one stuck thread often wait in the same function.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};
use prof_model::{Call, Profile, StackId};

use super::Place;
use super::place::{MOST_FRAMES, Spot};
use crate::Lengths;
use crate::analysis::own_code;
use crate::analysis::threads::Who;

/// The time of each thread.
type Times = HashMap<Who, f64>;

/// The rarest come first, and of those the deepest, since an idle loop lies near the root.
pub(super) fn places<'a>(
    profile: &'a Profile,
    sleeps: impl Iterator<Item = (&'a Spot<'a>, Option<StackId>, Who, f64)>,
    has_lengths: bool,
) -> Vec<Place> {
    let mut by_spot: HashMap<&Spot<'_>, HashMap<Vec<&str>, Times>> = HashMap::default();
    for (spot, stack, who, time) in sleeps {
        *by_spot.entry(spot).or_default().entry(own_functions(profile, stack)).or_default().entry(who).or_default() +=
            time;
    }
    let mut groups: HashMap<(&Spot<'_>, Option<&str>), (Times, usize)> = HashMap::default();
    for (&spot, chains) in &by_spot {
        let mut sharers: HashMap<&str, usize> = HashMap::default();
        for function in chains.keys().flat_map(|chain| chain.iter().copied().collect::<HashSet<_>>()) {
            *sharers.entry(function).or_default() += 1;
        }
        for (chain, times) in chains {
            let rarest = chain.iter().copied().min_by_key(|function| sharers[function]);
            let under = rarest.filter(|function| sharers[function] < chains.len());
            let (sums, depth) = groups.entry((spot, under)).or_default();
            times.iter().for_each(|(&who, time)| *sums.entry(who).or_default() += time);
            *depth = chain.len().max(*depth);
        }
    }
    let place = |((spot, under), (times, depth)): ((&Spot<'_>, Option<&str>), (Times, usize))| {
        let place = Place {
            function: spot.function.to_owned(),
            under: under.map(str::to_owned),
            waits_for: spot.waits_for.to_owned(),
            waker: None,
            waker_pids: Vec::new(),
            time: times.values().sum(),
            threads: times.len(),
            lengths: Lengths::of(times.values().map(|&time| (time as u64, 1))).filter(|_| has_lengths),
        };
        (place, depth)
    };
    let mut places: Vec<(Place, usize)> = groups.into_iter().map(place).collect();
    places.sort_by_cached_key(|(it, depth)| (it.threads, Reverse(*depth), it.function.clone(), it.under.clone()));
    places.into_iter().map(|(place, _)| place).collect()
}

/// From the leaf on. In an interpreter, only the interpreted frames are the program's.
fn own_functions(profile: &Profile, stack: Option<StackId>) -> Vec<&str> {
    let calls = profile.frames_from_leaf(stack).take(MOST_FRAMES).flat_map(|frame| profile.calls(frame).rev());
    let own: Vec<Call<'_>> = calls.filter(|call| own_code::is_own(profile, call)).collect();
    let is_interpreted = own.iter().any(|call| call.language.is_some());
    own.iter().filter(|call| call.language.is_some() == is_interpreted).map(|call| call.function).collect()
}
