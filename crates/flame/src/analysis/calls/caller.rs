//! Finds a function further out whose calls can be told apart where those of the function cannot.

use indexmap::IndexSet;

use super::{Call, Calls};

/// A caller helps if its calls settle this share of the stretches.
const MOST: f64 = 0.75;
/// Each try cuts the recording again, so a large one gets few.
const MOMENTS_TO_CUT: usize = 2_000_000;
const FEWEST_TRIES: usize = 3;
const MOST_TRIES: usize = 64;

impl<'a> Calls<'a> {
    /// The nearest caller that has one call, of about the same length, around most of these stretches.
    ///
    /// That does not make a stretch one call, since the caller may loop. It does give its time a call to belong to.
    pub fn into_clear_caller(mut self, unclear: &[Call]) -> Option<&'a str> {
        let profile = self.profile;
        let sample = self.sample(unclear.first()?.moments.start);
        let function = self.paths.all[self.paths.outwards(sample).last()?].call.function;
        let frames = profile.frames_from_leaf(sample.stack);
        let names = Vec::from_iter(frames.flat_map(|frame| profile.calls(frame).rev()).map(|call| call.function));
        let outermost = names.iter().rposition(|&name| name == function)?;
        // Markers and unnamed code are in brackets.
        let callers: IndexSet<&str> =
            names[outermost + 1..].iter().copied().filter(|it| !it.starts_with('[')).collect();
        let tries = (MOMENTS_TO_CUT / self.moments.len()).clamp(FEWEST_TRIES, MOST_TRIES);
        callers.into_iter().take(tries).find(|caller| {
            self.cut_for(caller);
            unclear.iter().filter(|stretch| self.settles(stretch)).count() as f64 >= MOST * unclear.len() as f64
        })
    }

    fn settles(&self, inner: &Call) -> bool {
        let place = self.stretches.partition_point(|it| it.moments.end < inner.moments.end);
        let longest = inner.length.saturating_mul(2).saturating_add(self.margin());
        let around = self.stretches.get(place).filter(|it| it.moments.start <= inner.moments.start);
        around.is_some_and(|it| it.is_one_call && it.length <= longest)
    }
}
