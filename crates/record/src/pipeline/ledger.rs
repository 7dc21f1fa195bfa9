//! The sampled allocations that have not been released. At the end they are the samples of `heap-held`.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use prof_model::Sample;

use super::Pipeline;
use crate::SECOND;
use crate::records::{Change, HeapNote, Stamp, Task};

/// A smaller share of what is held is worth no sentence.
const NOTABLE_PERCENT: u64 = 25;

#[derive(Default)]
pub(super) struct Ledger {
    heaps: HashMap<u32, Heap>,
    /// Of processes whose ids have been given out again.
    former: Vec<Heap>,
}

#[derive(Default)]
struct Heap {
    blocks: HashMap<u64, Sample>,
    /// By start, with the end.
    mappings: BTreeMap<u64, (u64, Sample)>,
    exited_at: Option<u64>,
}

impl Pipeline {
    /// Gives the row with the weight of its allocation, if it is one.
    pub(super) fn enter_in_ledger(&mut self, task: Task, raw: &[u8], mut row: Sample) -> Sample {
        if let Some((ledger, note)) = self.ledger.as_mut().zip(HeapNote::parse(raw)) {
            row.period = note.weight().unwrap_or(0);
            ledger.add(task.pid, note, row);
        }
        row
    }

    pub(super) fn release(&mut self, stamp: Stamp, raw: &[u8]) {
        if let Some((ledger, note)) = self.ledger.as_mut().zip(HeapNote::parse(raw)) {
            ledger.release(stamp.task.pid, note);
        }
    }

    pub(super) fn write_held(&mut self) {
        let Some((held, notes)) = self.ledger.as_mut().map(|ledger| ledger.close(self.now)) else { return };
        self.profile.samples = held;
        notes.iter().for_each(|note| self.note(note));
        if let releases @ 1.. = std::mem::take(&mut self.runs.current.lost) {
            self.note(&format!("{releases} releases were lost, so some of what seems held was freed. Lower -F."));
        }
        // Any of them may be held.
        let allocations = self.runs_of(1).current.lost;
        let kept = self.profile.other_tracks.first().map_or(0, |allocated| allocated.samples.len());
        self.runs.current.lost =
            (allocations as f64 * self.profile.samples.len() as f64 / kept.max(1) as f64).ceil() as u64;
    }
}

impl Ledger {
    fn add(&mut self, pid: u32, note: HeapNote, sample: Sample) {
        let heap = self.heaps.entry(pid).or_default();
        match note {
            HeapNote::Allocated { address: Some(address), .. } => drop(heap.blocks.insert(address, sample)),
            HeapNote::Mapped { addresses, .. } => heap.map(addresses, sample),
            _ => {}
        }
    }

    fn release(&mut self, pid: u32, note: HeapNote) {
        let Some(heap) = self.heaps.get_mut(&pid) else { return };
        match note {
            HeapNote::Freed(address) => drop(heap.blocks.remove(&address)),
            HeapNote::Unmapped(addresses) => heap.unmap(&addresses),
            HeapNote::Moved { from, to } => {
                if let Some((end, sample)) = heap.mappings.remove(&from) {
                    heap.map(to.clone(), resized(sample, end - from, to.end - to.start));
                }
            }
            _ => {}
        }
    }

    /// What a program has not freed when it exits is its leak. What it has when it calls exec is not.
    pub(super) fn observe<R>(&mut self, time: u64, change: &Change<R>) {
        match *change {
            Change::Exec { task, .. } => drop(self.heaps.remove(&task.pid)),
            Change::Fork { child, .. } if child.pid == child.tid => self.former.extend(self.heaps.remove(&child.pid)),
            Change::Exit(task) if task.pid == task.tid => {
                self.heaps.entry(task.pid).and_modify(|heap| heap.exited_at = Some(time));
            }
            _ => {}
        }
    }

    /// Gives what is held, and sentences on how to read it. The ledger starts anew.
    fn close(&mut self, now: u64) -> (Vec<Sample>, Vec<String>) {
        let (mut held, mut mapped, mut given_back) = (Vec::new(), 0, 0);
        for heap in self.heaps.drain().map(|(_, heap)| heap).chain(self.former.drain(..)) {
            let first = held.len();
            held.extend(heap.mappings.into_values().map(|(_, sample)| sample).filter(|sample| sample.period > 0));
            mapped += bytes(&held[first..]);
            held.extend(heap.blocks.into_values());
            given_back +=
                if heap.exited_at.is_some_and(|exit| exit + SECOND < now) { bytes(&held[first..]) } else { 0 };
        }
        held.sort_by_key(|sample| sample.time);
        let share =
            |part: u128| Some((100 * part).checked_div(bytes(&held))? as u64).filter(|&it| it >= NOTABLE_PERCENT);
        let notes = [
            share(mapped).map(|percent| {
                format!(
                    "{percent}% of what is held came straight from mmap. If that feeds an allocator which prof cannot \
                     see, as in Python, Go or a stripped binary, its stacks only show who needed the next piece."
                )
            }),
            share(given_back).map(|percent| {
                format!("{percent}% of what is held was left by processes that exited earlier, and so gave it back.")
            }),
        ];
        (held, notes.into_iter().flatten().collect())
    }
}

impl Heap {
    fn map(&mut self, addresses: Range<u64>, sample: Sample) {
        self.unmap(&addresses);
        if !addresses.is_empty() {
            self.mappings.insert(addresses.start, (addresses.end, sample));
        }
    }

    /// What is left of a mapping keeps its part of the weight.
    fn unmap(&mut self, gone: &Range<u64>) {
        while let Some((&start, &(end, sample))) = self.mappings.range(..gone.end).next_back()
            && end > gone.start
            && !gone.is_empty()
        {
            self.mappings.remove(&start);
            for rest in [start..gone.start, gone.end..end].into_iter().filter(|rest| !rest.is_empty()) {
                self.mappings.insert(rest.start, (rest.end, resized(sample, end - start, rest.end - rest.start)));
            }
        }
    }
}

fn resized(sample: Sample, from: u64, to: u64) -> Sample {
    Sample { period: (sample.period as f64 * to as f64 / from as f64) as u64, ..sample }
}

fn bytes(samples: &[Sample]) -> u128 {
    samples.iter().map(|sample| u128::from(sample.period)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mapping_is_held_for_as_much_as_is_left_of_it() {
        let (mut ledger, sample) = (Ledger::default(), Sample { period: 2000, ..Sample::default() });
        ledger.add(1, HeapNote::Mapped { addresses: 1000..2000, weight: 2000 }, sample);
        for note in [
            HeapNote::Unmapped(0..1100),
            HeapNote::Unmapped(1500..1600),
            HeapNote::Unmapped(1200..1200),
            HeapNote::Moved { from: 1600, to: 5000..6000 },
        ] {
            ledger.release(2, HeapNote::Unmapped(0..9000));
            ledger.release(1, note);
        }
        let (held, notes) = ledger.close(0);
        assert_eq!(held.iter().map(|sample| sample.period).collect::<Vec<_>>(), [800, 2000]);
        assert!(notes[0].starts_with("100% of what is held came straight from mmap"));
    }
}
