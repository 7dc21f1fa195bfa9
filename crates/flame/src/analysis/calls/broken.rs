//! How much of the time of the threads that make the calls has stacks that may hide a call, or split one.

use foldhash::{HashMap, HashSet};
use prof_model::{StackId, State};
use serde::Serialize;

use super::Calls;
use crate::analysis::report::place;

/// A smaller share is part of any recording.
const NOTABLE_PERCENT: f64 = 3.0;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct BrokenStacks {
    /// Each state is judged alone, or the waits of an idle thread would make any fault look small.
    pub state: &'static str,
    /// Of the time that the threads with calls spent in that state.
    pub percent: f64,
    /// Where the heaviest of these stacks was.
    pub function: String,
}

impl Calls<'_> {
    /// In the state that has the largest share of them, if that is notable.
    pub fn broken_stacks(&self) -> Option<BrokenStacks> {
        let states = [State::Running, State::Blocked, State::Preempted];
        states.into_iter().filter_map(|state| self.broken_in(state)).max_by(|a, b| a.percent.total_cmp(&b.percent))
    }

    fn broken_in(&self, state: State) -> Option<BrokenStacks> {
        let threads: HashSet<_> = self.stretches.iter().map(|it| self.moments[it.moments.start].who).collect();
        let (mut all, mut by_stack) = (0.0, HashMap::<StackId, f64>::default());
        for (at, sample) in self.samples.iter().enumerate() {
            if sample.state == state && threads.contains(&self.moments[at].who) {
                all += sample.period as f64;
                if let Some(stack) = sample.stack.filter(|_| self.paths.may_hide(sample) || self.may_split(at)) {
                    *by_stack.entry(stack).or_default() += sample.period as f64;
                }
            }
        }
        let broken: f64 = by_stack.values().sum();
        let (heaviest, _) =
            by_stack.into_iter().max_by(|a, b| a.1.total_cmp(&b.1).then(a.0.index().cmp(&b.0.index())))?;
        let percent = 100.0 * broken / all;
        (percent >= NOTABLE_PERCENT && broken > self.margin() as f64).then(|| {
            let function = place::of(self.profile, Some(heaviest), state).function.to_owned();
            BrokenStacks { state: state.name(), percent, function }
        })
    }

    /// A stack that lacks some callers of the function seems to be of another call than its neighbour.
    fn may_split(&self, at: usize) -> bool {
        let site = |at: usize| self.paths.inside(self.sample(at)).map(|inside| inside.site);
        let is_cut =
            |at: usize| self.gap_before(at).is_some() && site(at - 1).zip(site(at)).is_some_and(|(a, b)| a != b);
        self.paths.is_broken(self.sample(at)) && (is_cut(at) || is_cut(at + 1))
    }
}
