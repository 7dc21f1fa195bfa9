//! What the slow calls did that the usual ones did not.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use prof_model::{StackId, State, StrId};
use serde::Serialize;

use super::{Call, Calls};
use crate::analysis::own_code;
use crate::analysis::report::place;
use crate::analysis::select::with_line;

/// Of its caller's time.
const DOMINANT: f64 = 0.8;

/// One thing that slow calls did. Times are nanoseconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    /// The program's own function that holds a rare path together, or else its innermost. If lines are
    /// compared, it ends with its line where that is known.
    pub function: String,
    pub state: &'static str,
    /// As in [`Place`](crate::report::Place).
    pub waits_for: String,
    /// The file or peer that most of its time in the slow calls was for, if any.
    pub file: Option<String>,
    /// In how many of the slow calls it took the most time beyond the usual.
    pub leads: usize,
    /// Its time in the mean slow call, and in the mean usual one.
    pub slow: f64,
    pub usual: f64,
}

impl Difference {
    /// Such as `running` or `waiting for a lock`.
    pub fn doing(&self) -> String {
        match self.waits_for.as_str() {
            "" => self.state.to_owned(),
            cause => format!("waiting for {cause}"),
        }
    }
}

/// Numbers the things that calls do.
struct Activities<'a> {
    /// By path: whether the slow calls that take it spend nearly all of its caller's time there.
    is_dominant: Vec<bool>,
    /// All that usual calls were seen in.
    usual_functions: HashSet<&'a str>,
    all: IndexSet<(Cow<'a, str>, State, &'a str)>,
    by_stack: HashMap<(Option<StackId>, State), usize>,
}

impl<'a> Calls<'a> {
    /// The largest excess comes first. The usual calls are those whose lengths are not `unusual`.
    ///
    /// Also gives, for each slow call, the index of the difference that leads in it.
    pub fn differences(&self, slow: &[Call], unusual: &Range<u64>) -> (Vec<Difference>, Vec<Option<usize>>) {
        let usual_calls = self.stretches.iter().filter(|it| it.is_one_call && !unusual.contains(&it.length));
        let usual_functions = self.functions_in(usual_calls.clone().flat_map(|call| call.moments.clone()));
        let (all, by_stack) = Default::default();
        let mut activities = Activities { is_dominant: self.dominant_paths(slow), usual_functions, all, by_stack };
        let mut usual: HashMap<usize, f64> = HashMap::default();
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
        let files = self.main_files(slow, &activities);
        let describe = |(activity, (time, leads)): (usize, (f64, usize))| {
            let (function, state, waits_for) = activities.all[activity].clone();
            let (function, state, waits_for) = (function.into_owned(), state.name(), waits_for.to_owned());
            let (slow, usual) = (time / slow.len() as f64, usual(activity));
            let file = files.get(&activity).filter(|&&(_, own)| 2.0 * own > time).map(|&(file, _)| file.to_owned());
            (activity, Difference { function, state, waits_for, file, leads, slow, usual })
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
                let function = self
                    .rare_function(at, &activities.is_dominant, &activities.usual_functions)
                    .unwrap_or(spot.function);
                activities.all.insert_full((self.label(function, sample.stack), sample.state, spot.waits_for)).0
            });
            *times.entry(activity).or_default() += sample.period as f64;
        }
    }

    fn label(&self, function: &'a str, stack: Option<StackId>) -> Cow<'a, str> {
        let profile = self.profile;
        let frames = profile.frames_from_leaf(stack.filter(|_| self.compares_lines));
        let innermost = frames.flat_map(|frame| profile.calls(frame).rev()).find(|call| call.function == function);
        innermost.map_or(Cow::Borrowed(function), |call| with_line(&call))
    }

    /// By activity: the file that these calls waited for longest, and for how long.
    fn main_files(&self, calls: &[Call], activities: &Activities<'a>) -> HashMap<usize, (&'a str, f64)> {
        let mut times: HashMap<(usize, StrId), f64> = HashMap::default();
        for sample in calls.iter().flat_map(|call| call.moments.clone()).map(|at| self.sample(at)) {
            let file = sample.attributes.and_then(|id| self.profile[id].file.or(self.profile[id].peer));
            if let Some(key) = activities.by_stack.get(&(sample.stack, sample.state)).copied().zip(file) {
                *times.entry(key).or_default() += sample.period as f64;
            }
        }
        let mut times = Vec::from_iter(times);
        times.sort_by(|a, b| a.1.total_cmp(&b.1));
        times.into_iter().map(|((activity, file), time)| (activity, (&self.profile[file], time))).collect()
    }

    fn functions_in(&self, moments: impl Iterator<Item = usize>) -> HashSet<&'a str> {
        let mut is_taken = vec![false; self.paths.all.len()];
        let mut functions = HashSet::default();
        for at in moments {
            let paths = self.paths.outwards(self.sample(at));
            let new = paths.take_while(|&path| !std::mem::replace(&mut is_taken[path], true));
            functions.extend(new.map(|path| self.paths.all[path].call.function));
        }
        functions
    }

    fn dominant_paths(&self, calls: &[Call]) -> Vec<bool> {
        let mut sums = vec![(0.0, 0.0); self.paths.all.len()];
        for call in calls {
            let mut times: HashMap<usize, f64> = HashMap::default();
            for sample in call.moments.clone().map(|at| self.sample(at)) {
                self.paths.outwards(sample).for_each(|path| *times.entry(path).or_default() += sample.period as f64);
            }
            for (&path, time) in &times {
                let of_caller = self.paths.all[path].parent.map_or(*time, |parent| times[&parent]);
                sums[path] = (sums[path].0 + time, sums[path].1 + of_caller);
            }
        }
        sums.into_iter().map(|(time, of_caller)| time > DOMINANT * of_caller).collect()
    }

    /// Follows the rare part of a moment's path for as long as the slow calls keep to it, and gives the program's own
    /// function there.
    fn rare_function(&self, at: usize, is_dominant: &[bool], usual_functions: &HashSet<&str>) -> Option<&'a str> {
        let (root, whole) = (self.rare_root(at)?, Vec::from_iter(self.paths.outwards(self.sample(at))));
        let calls = Vec::from_iter(whole.iter().map(|&path| self.paths.all[path].call));
        let rare = whole.iter().take_while(|&&path| path >= root).count();
        let parting = whole[..rare - 1].iter().rposition(|&path| !is_dominant[path]).map_or(0, |at| at + 1);
        // If none is the program's own up to there, the first below that is.
        let own = |from: usize| own_code::position(self.profile, &calls[from..]).map(|at| from + at);
        let innermost = own(0).filter(|&at| at < rare)?;
        // In an interpreter, only the interpreted frames are the program's.
        let is_alike = |at: usize| calls[at].language.is_some() == calls[innermost].language.is_some();
        let chosen = (0..=parting).rev().filter_map(own).find(|&at| at < rare && is_alike(at));
        let chosen = chosen.unwrap_or(innermost);
        // A helper that usual calls run too says less than the caller that only slow ones have.
        let is_telling = |&at: &usize| at < rare && is_alike(at) && !usual_functions.contains(calls[at].function);
        let chosen = (chosen..rare).filter_map(own).find(is_telling).unwrap_or(chosen);
        // A closure goes by the function that it was written in.
        let encloses = |outer: &&str| {
            let rest = calls[chosen].function.strip_prefix(outer.split_once(" (").map_or(*outer, |(bare, _)| bare));
            rest.is_some_and(|rest| rest.starts_with(['.', ':']))
        };
        calls[chosen..rare].iter().map(|call| call.function).rfind(encloses).or(Some(calls[chosen].function))
    }
}
