//! The sampled mappings of one process. A mapping is held for as much of it as has been touched.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use prof_model::{Sample, StackId};

/// By start.
#[derive(Default)]
pub(super) struct Mappings(BTreeMap<u64, Mapping>);

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    pub end: u64,
    /// With the weight that it would have if all of it were touched.
    pub sample: Sample,
    pub is_reserve: bool,
    /// The share of it at the last look, if it has lived through one.
    pub touched: Option<f64>,
}

impl Mappings {
    pub(super) fn map(&mut self, start: u64, mapping: Mapping) {
        self.unmap(&(start..mapping.end));
        self.0.extend((start < mapping.end).then_some((start, mapping)));
    }

    /// Gives the parts that are gone. Each part of a mapping has its share of the weight.
    pub(super) fn unmap(&mut self, gone: &Range<u64>) -> Vec<(u64, Mapping)> {
        let mut parts = Vec::new();
        while let Some((&start, &whole)) = self.0.range(..gone.end).next_back()
            && whole.end > gone.start
            && !gone.is_empty()
        {
            self.0.remove(&start);
            let part = |part: Range<u64>| {
                let share = (part.end - part.start) as f64 / (whole.end - start) as f64;
                (part.start, Mapping { end: part.end, sample: scaled(whole.sample, share), ..whole })
            };
            self.0.extend([start..gone.start, gone.end..whole.end].into_iter().filter(|it| !it.is_empty()).map(part));
            parts.push(part(start.max(gone.start)..whole.end.min(gone.end)));
        }
        parts
    }

    pub(super) fn remap(&mut self, from: &Range<u64>, to: u64) {
        let moved = |address: u64| to.saturating_add(address - from.start);
        for (start, part) in self.unmap(from) {
            self.map(moved(start), Mapping { end: moved(part.end), ..part });
        }
    }

    /// An allocator has handed out this address, so what lies around it is counted block by block.
    pub(super) fn forget_arena_around(&mut self, address: u64) {
        if let Some((&start, _)) = self.0.range(..=address).next_back().filter(|(_, mapping)| address < mapping.end) {
            self.0.remove(&start);
        }
    }

    pub(super) fn ranges(&self) -> Vec<Range<u64>> {
        self.0.iter().map(|(&start, mapping)| start..mapping.end).collect()
    }

    pub(super) fn note_touched(&mut self, start: u64, share: f64) {
        self.0.entry(start).and_modify(|mapping| mapping.touched = Some(share));
    }

    /// Each with the weight that is held, of `growth` bytes that nothing else explains.
    ///
    /// A process may exit before its last mappings are looked at. Those are taken to be like the others of their stack.
    /// Without any, they count in full as far as the growth bears that out, the smallest first.
    pub(super) fn into_held(self, growth: Option<u64>) -> Vec<Mapping> {
        let mut by_stack: HashMap<Option<StackId>, (f64, f64)> = HashMap::default();
        for (sample, share) in self.0.values().filter_map(|mapping| Some((mapping.sample, mapping.touched?))) {
            let (sum, count) = by_stack.entry(sample.stack).or_default();
            (*sum, *count) = (*sum + share, *count + 1.0);
        }
        let (mut held, mut unknown) = (Vec::new(), Vec::new());
        for (start, mapping) in self.0 {
            match mapping.touched.or_else(|| by_stack.get(&mapping.sample.stack).map(|(sum, count)| sum / count)) {
                Some(share) => held.push(Mapping { sample: scaled(mapping.sample, share), ..mapping }),
                None => unknown.push((mapping.end - start, mapping)),
            }
        }
        let known: u64 = held.iter().fold(0, |sum, mapping| sum.saturating_add(mapping.sample.period));
        // The kernel's count is approximate, and so are our weights.
        let mut room = growth.map_or(0, |growth| growth.saturating_sub(known).saturating_mul(5) / 4);
        unknown.sort_by_key(|&(size, _)| size);
        let fits = |mapping: &Mapping| room.checked_sub(mapping.sample.period).map(|rest| room = rest).is_some();
        held.extend(unknown.into_iter().map(|(_, mapping)| mapping).take_while(fits));
        held.retain(|mapping| mapping.sample.period > 0);
        held
    }
}

fn scaled(sample: Sample, share: f64) -> Sample {
    Sample { period: (sample.period as f64 * share) as u64, ..sample }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapping(end: u64, period: u64, touched: Option<f64>) -> Mapping {
        Mapping { end, sample: Sample { period, ..Sample::default() }, is_reserve: false, touched }
    }

    fn held(mappings: Mappings, growth: u64) -> Vec<u64> {
        mappings.into_held(Some(growth)).iter().map(|mapping| mapping.sample.period).collect()
    }

    #[test]
    fn a_mapping_is_held_for_as_much_as_is_left_of_it_and_touched() {
        let mut mappings = Mappings::default();
        mappings.map(1000, mapping(2000, 2000, Some(1.0)));
        for gone in [0..1100, 1500..1600, 1200..1200] {
            mappings.unmap(&gone);
        }
        mappings.remap(&(1700..2000), 5000);
        assert_eq!(mappings.ranges(), [1100..1500, 1600..1700, 5000..5300]);
        mappings.note_touched(5000, 0.5);
        mappings.forget_arena_around(1650);
        assert_eq!(held(mappings, 0), [800, 300]);
    }

    #[test]
    fn a_mapping_that_was_never_looked_at_counts_only_if_the_process_grew_by_as_much() {
        let mut mappings = Mappings::default();
        mappings.map(0, mapping(1 << 30, 1 << 30, None));
        mappings.map(1 << 31, mapping((1 << 31) + 9000, 9000, None));
        assert_eq!(held(mappings, 10_000), [9000]);
    }
}
