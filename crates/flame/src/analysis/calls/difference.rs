//! What the slow calls did that the usual ones did not.

use std::ops::Range;

use foldhash::HashMap;
use indexmap::IndexSet;
use prof_model::{StackId, State};
use serde::Serialize;

use super::{Call, Calls};
use crate::analysis::own_code;
use crate::analysis::report::place;

/// One thing that slow calls did. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The outermost function that few calls enter, or else the innermost that is the program's own.
    pub function: String,
    pub state: &'static str,
    /// As in [`Place`](crate::report::Place).
    pub waits_for: String,
    /// In how many of the slow calls it took the most time beyond the usual.
    pub leads: usize,
    /// Its time in the mean slow call, and in the mean usual one.
    pub slow: f64,
    pub usual: f64,
}

/// Numbers the things that calls do.
#[derive(Default)]
struct Activities<'a> {
    all: IndexSet<(&'a str, State, &'a str)>,
    by_stack: HashMap<(Option<StackId>, State), usize>,
}

impl<'a> Calls<'a> {
    /// The largest excess comes first. The usual calls are those of up to `limit`.
    ///
    /// Also gives, for each slow call, the index of the difference that leads in it.
    pub fn differences(&self, slow: &[Call], limit: u64) -> (Vec<Difference>, Vec<Option<usize>>) {
        let mut activities = Activities::default();
        let mut usual: HashMap<usize, f64> = HashMap::default();
        let usual_calls = self.stretches.iter().filter(|it| it.is_one_call && it.length <= limit);
        let usual_count = usual_calls.clone().count() as f64;
        usual_calls.for_each(|call| self.add_times(call.moments.clone(), &mut activities, &mut usual));
        let usual = |activity: usize| usual.get(&activity).map_or(0.0, |time| time / usual_count);

        let (mut sums, mut leaders) = (HashMap::<usize, (f64, usize)>::default(), Vec::new());
        for call in slow {
            let mut times = HashMap::default();
            self.add_times(call.moments.clone(), &mut activities, &mut times);
            times.iter().for_each(|(&activity, time)| sums.entry(activity).or_default().0 += time);
            let excess = times.into_iter().map(|(activity, time)| (time - usual(activity), activity));
            let leader = excess.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(_, activity)| activity);
            leader.into_iter().for_each(|activity| sums.entry(activity).or_default().1 += 1);
            leaders.push(leader);
        }
        let describe = |(activity, (time, leads)): (usize, (f64, usize))| {
            let (function, state, waits_for) = activities.all[activity];
            let (function, state, waits_for) = (function.to_owned(), state.name(), waits_for.to_owned());
            let (slow, usual) = (time / slow.len() as f64, usual(activity));
            (activity, Difference { function, state, waits_for, leads, slow, usual })
        };
        let mut all: Vec<_> = sums.into_iter().map(describe).filter(|(_, it)| it.slow > it.usual).collect();
        all.sort_by(|(a, one), (b, other)| {
            (other.slow - other.usual).total_cmp(&(one.slow - one.usual)).then(a.cmp(b))
        });
        let ranks: HashMap<usize, usize> = all.iter().enumerate().map(|(rank, &(it, _))| (it, rank)).collect();
        let leaders = leaders.into_iter().map(|leader| ranks.get(&leader?).copied()).collect();
        (all.into_iter().map(|(_, difference)| difference).collect(), leaders)
    }

    fn add_times(&self, moments: Range<usize>, activities: &mut Activities<'a>, times: &mut HashMap<usize, f64>) {
        for at in moments {
            let sample = self.sample(at);
            let activity = *activities.by_stack.entry((sample.stack, sample.state)).or_insert_with(|| {
                let spot = place::of(self.profile, sample.stack, sample.state);
                let function = self.rare_function(at).unwrap_or(spot.function);
                activities.all.insert_full((function, sample.state, spot.waits_for)).0
            });
            *times.entry(activity).or_default() += sample.period as f64;
        }
    }

    /// The outermost of the program's own functions on the rare part of a moment's path.
    fn rare_function(&self, at: usize) -> Option<&'a str> {
        let (root, leaf) = (self.rare_root(at)?, self.paths.inside(self.sample(at))?.path);
        let paths = std::iter::successors(Some(leaf), |&path| self.paths.all[path].parent);
        let calls = paths.take_while(|&path| path >= root).map(|path| self.paths.all[path].call);
        // In an interpreter, only the interpreted frames are the program's.
        let is_interpreted = self.paths.all.first()?.call.language.is_some();
        let calls = calls.filter(|call| call.language.is_some() || !is_interpreted);
        calls.filter(|call| own_code::is_own(self.profile, call)).last().map(|call| call.function)
    }
}
