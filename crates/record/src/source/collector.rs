//! Gathers records into batches and queues them for the pipeline, in bounded memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

use prof_model::Notice;
use prof_pipeline::Batch;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{Change, Record, Stamp};

use super::pace::{Pace, Patience};
use super::trace::Overrun;
use crate::machine;
use crate::source::runtimes::Watcher;

/// What is kept of a copy while the queue is nearly full.
const SHORT_COPY: usize = 16 << 10;
/// Reusing batches saves the page faults of fresh ones.
const SPARE_BATCHES: usize = 2;

/// Every record made before `until` and after the delivery before.
pub(crate) struct Delivery {
    pub batch: Batch,
    pub until: u64,
    pub occasion: Occasion,
    /// From a record's time to a date, as of `until`.
    pub clock_offset: u64,
    pub notices: Vec<Notice>,
    pub overrun: Option<Overrun>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// A ring is filling or a runtime cannot wait, and more of the round follows.
    Early,
    EndOfRound,
    Last,
}

/// The pipeline's end.
pub(crate) struct Queue {
    pub patience: Patience,
    deliveries: Receiver<Delivery>,
    spares: SyncSender<Batch>,
    queued: Arc<AtomicUsize>,
}

/// The drain's end.
pub(crate) struct Collector {
    current: Batch,
    /// Records that belong to the batch after the current one.
    next: Batch,
    budget: usize,
    /// By track.
    dropped_samples: BTreeMap<usize, u64>,
    /// From the first to the last time at which some may be missing.
    lost_changes: Option<Range<u64>>,
    dropped_switches: Option<Range<u64>>,
    /// For the next delivery.
    pub notices: Vec<Notice>,
    pub overrun: Option<Overrun>,
    /// Present if interpreted frames are copied. It must hear of a change long before the pipeline does.
    pub watcher: Option<Watcher>,
    pub pace: Pace,
    deliveries: Sender<Delivery>,
    spares: Receiver<Batch>,
    queued: Arc<AtomicUsize>,
}

impl Queue {
    /// Waits for a delivery and lets `take` have it. Returns false once the drain has ended.
    pub(crate) fn receive(&self, take: impl FnOnce(&mut Delivery)) -> bool {
        let Ok(mut delivery) = self.deliveries.recv() else { return false };
        let size = delivery.batch.size();
        take(&mut delivery);
        self.queued.fetch_sub(size, Ordering::Relaxed);
        // With enough spares waiting, this one is freed.
        let _ = self.spares.try_send(delivery.batch);
        true
    }
}

impl Collector {
    pub(crate) fn new(budget: usize) -> (Self, Queue) {
        let ((deliveries, inbox), (returns, spares)) = (mpsc::channel(), mpsc::sync_channel(SPARE_BATCHES));
        let (current, next, dropped_samples, lost_changes, dropped_switches, notices, queued) = Default::default();
        let pace = Pace::default();
        let queue =
            Queue { patience: pace.patience.clone(), deliveries: inbox, spares: returns, queued: Arc::clone(&queued) };
        (
            Self {
                current,
                next,
                budget,
                dropped_samples,
                lost_changes,
                dropped_switches,
                notices,
                overrun: None,
                watcher: None,
                pace,
                deliveries,
                spares,
                queued,
            },
            queue,
        )
    }

    /// When the pipeline falls behind, what is cheapest to lose goes first.
    pub(crate) fn add(&mut self, stamp: Stamp, mut record: Record<&[u8], Mapping>, is_for_next_batch: bool) {
        let used = self.queued.load(Ordering::Relaxed) + self.current.size();
        if let Record::Sample(sample) = &mut record {
            let room = if sample.facts.at_switch { self.budget / 2 } else { self.budget };
            if sample.copy.len() > SHORT_COPY && used + sample.copy.len() > room / 4 * 3 {
                let (_, stack) = prof_unwind::copy::split(sample.copy);
                (sample.copy, sample.facts.copy_is_short) = (&stack[..SHORT_COPY.min(stack.len())], true);
            }
        } else if let Record::Change(change) = &record {
            self.watcher.iter().for_each(|watcher| watcher.observe(stamp.time, change));
            self.pace.observe(change);
        }
        match &record {
            Record::Sample(sample) if sample.facts.at_switch && used > self.budget / 2 => self.count_drop(stamp),
            Record::Sample(_) if stamp.track > 0 && used > self.budget / 8 * 7 => self.count_drop(stamp),
            Record::Sample(_) if used > self.budget => self.count_drop(stamp),
            Record::Switch(_) if used > self.budget * 2 => {
                self.count_drop(stamp);
                widen(&mut self.dropped_switches, stamp.time..stamp.time);
            }
            Record::Change(_) if used > self.budget * 3 => self.lose_changes(stamp.time..stamp.time),
            _ if is_for_next_batch => self.next.push(stamp, record),
            _ => self.current.push(stamp, record),
        }
    }

    fn count_drop(&mut self, stamp: Stamp) {
        *self.dropped_samples.entry(stamp.track).or_default() += 1;
    }

    /// What we have learnt ourselves is never dropped.
    pub(crate) fn add_change(&mut self, time: u64, change: Change<Mapping>) {
        self.watcher.iter().for_each(|watcher| watcher.observe(time, &change));
        self.pace.observe(&change);
        self.current.push(Stamp { time, ..Stamp::default() }, Record::Change(Box::new(change)));
    }

    pub(crate) fn lose_changes(&mut self, gap: Range<u64>) {
        widen(&mut self.lost_changes, gap);
    }

    pub(crate) fn has_lost_changes(&self) -> bool {
        self.lost_changes.is_some()
    }

    pub(crate) fn take_lost_changes(&mut self) -> Option<Range<u64>> {
        self.lost_changes.take()
    }

    pub(crate) fn lose_switches(&mut self, cpu: Option<u32>, gap: Range<u64>) {
        self.add_change(gap.start, Change::LostSwitches { cpu, until: gap.end });
    }

    /// Lets the current batch go on.
    pub(crate) fn postpone(&mut self) {
        self.next.drain(|stamp, record| self.current.push(stamp, record));
    }

    /// Returns false if nobody is left to receive it.
    pub(crate) fn deliver(&mut self, until: u64, occasion: Occasion) -> bool {
        if let Some(gap) = self.dropped_switches.take() {
            self.lose_switches(None, gap);
        }
        for (track, count) in std::mem::take(&mut self.dropped_samples) {
            self.current.push(Stamp { time: until, track, ..Stamp::default() }, Record::Lost(count));
        }
        let batch = std::mem::replace(&mut self.current, self.spares.try_recv().unwrap_or_default());
        self.postpone();
        self.queued.fetch_add(batch.size(), Ordering::Relaxed);
        let (clock_offset, notices) = (machine::unix_clock_offset(), std::mem::take(&mut self.notices));
        self.deliveries
            .send(Delivery { batch, until, occasion, clock_offset, notices, overrun: self.overrun.take() })
            .is_ok()
    }
}

fn widen(known: &mut Option<Range<u64>>, gap: Range<u64>) {
    let before = known.take().unwrap_or_else(|| gap.clone());
    *known = Some(before.start.min(gap.start)..before.end.max(gap.end));
}

#[cfg(test)]
mod tests {
    use prof_pipeline::records::{Facts, Sample};

    use super::*;

    #[test]
    fn a_stalled_pipeline_costs_bounded_memory_and_every_sample_is_kept_or_counted() {
        let (mut collector, queue) = Collector::new(100_000);
        let (stack, none) = ([0; 1000].as_slice(), [].as_slice());
        let sample = Sample {
            facts: Facts::default(),
            kernel_chain: none,
            user_chain: none,
            registers: none,
            stack,
            copy: none,
            raw: none,
        };
        for time in 0..1000 {
            collector.add(Stamp { time, ..Stamp::default() }, Record::Sample(sample), time % 10 == 9);
            if time % 10 == 9 {
                collector.deliver(time, Occasion::EndOfRound);
            }
        }
        collector.deliver(1000, Occasion::Last);
        assert!(collector.queued.load(Ordering::Relaxed) < 120_000);
        drop(collector);
        let (mut kept, mut lost) = (0, 0);
        while queue.receive(|delivery| {
            delivery.batch.drain(|_, record| if let Record::Lost(count) = record { lost += count } else { kept += 1 });
        }) {}
        assert!(kept > 50 && kept + lost == 1000, "{kept} kept, {lost} lost");
    }
}
