//! The calls by their lengths, for a screen on which some are chosen and compared with the rest.

use std::ops::Range;

use super::{Call, Calls};

const SHORTEST_EDGE: u64 = 1000;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bin {
    /// From 1 to 2, 2 to 5, or 5 to 10 times a power of ten.
    pub lengths: Range<u64>,
    pub count: u64,
}

impl Calls<'_> {
    /// From the shortest call to the longest, with the empty bins between.
    pub fn histogram(&self) -> Vec<Bin> {
        let decades = std::iter::successors(Some(SHORTEST_EDGE), |edge| edge.checked_mul(10));
        let edges = decades.flat_map(|decade| [1, 2, 5].map(|factor| decade.saturating_mul(factor)));
        let mut bins: Vec<Bin> =
            edges.scan(0, |start, end| Some(Bin { lengths: std::mem::replace(start, end)..end, count: 0 })).collect();
        for (length, ..) in self.known() {
            let place = bins.partition_point(|bin| bin.lengths.end <= length);
            bins.get_mut(place).into_iter().for_each(|bin| bin.count += 1);
        }
        bins.truncate(bins.iter().rposition(|bin| bin.count > 0).map_or(0, |last| last + 1));
        bins.into_iter().skip_while(|bin| bin.count == 0).collect()
    }

    /// Those that the histogram has at these lengths.
    pub fn of_lengths(&self, lengths: &Range<u64>) -> Vec<Call> {
        let known = self.known().filter(|(length, ..)| lengths.contains(length));
        known.map(|(length, is_lower_bound, moments)| self.call(length, is_lower_bound, moments)).collect()
    }

    /// Each length, whether it is a lower bound, and its moments. Of a stretch that may be several calls, only the long
    /// parts that lie within one count.
    fn known(&self) -> impl Iterator<Item = (u64, bool, Range<usize>)> {
        self.stretches.iter().flat_map(|stretch| {
            let whole = stretch.is_one_call.then(|| (stretch.length, stretch.is_open, stretch.moments.clone()));
            let parts = (!stretch.is_one_call).then(|| self.undivided_parts(stretch.moments.clone()));
            let parts = parts.into_iter().flatten().map(|part| (self.seen_for(&part), true, part));
            whole.into_iter().chain(parts.filter(|&(length, ..)| length > self.margin()))
        })
    }
}
