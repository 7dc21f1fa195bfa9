//! Gathers records into batches and queues them for the pipeline, in bounded memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};

use super::batch::Batch;
use crate::process::Mapping;
use crate::records::{Record, SPARED, Stamp};

/// Reusing batches saves the page faults of fresh ones.
const SPARE_BATCHES: usize = 2;

/// Every record made before `until` and after the delivery before.
pub(crate) struct Delivery {
    pub batch: Batch,
    pub until: u64,
    pub missed_changes: bool,
    pub note: Option<String>,
}

/// The pipeline's end.
pub(crate) struct Queue {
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
    dropped_samples: u64,
    pub missed_changes: bool,
    /// For the next delivery.
    pub note: Option<String>,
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
        let (current, next, dropped_samples, missed_changes, note, queued) = Default::default();
        let queue = Queue { deliveries: inbox, spares: returns, queued: Arc::clone(&queued) };
        (Self { current, next, budget, dropped_samples, missed_changes, note, deliveries, spares, queued }, queue)
    }

    /// When the pipeline falls behind, what is cheapest to lose goes first.
    pub(crate) fn add(&mut self, stamp: Stamp, mut record: Record<&[u8], Mapping>, is_for_next_batch: bool) {
        let used = self.queued.load(Ordering::Relaxed) + self.current.size();
        if let Record::Sample(sample) = &mut record {
            let room = if sample.facts.at_switch { self.budget / 2 } else { self.budget };
            if !sample.copy.is_empty() && used + sample.copy.len() > room / 8 * 7 {
                sample.copy = &SPARED;
            }
        }
        match &record {
            Record::Sample(sample) if sample.facts.at_switch && used > self.budget / 2 => self.dropped_samples += 1,
            Record::Sample(_) if used > self.budget => self.dropped_samples += 1,
            Record::Switch(_) if used > self.budget * 2 => self.dropped_samples += 1,
            Record::Change(_) if used > self.budget * 3 => self.missed_changes = true,
            _ if is_for_next_batch => self.next.push(stamp, record),
            _ => self.current.push(stamp, record),
        }
    }

    /// Returns false if nobody is left to receive it.
    pub(crate) fn deliver(&mut self, until: u64) -> bool {
        if self.dropped_samples > 0 {
            let lost = Record::Lost(std::mem::take(&mut self.dropped_samples));
            self.current.push(Stamp { time: until, ..Stamp::default() }, lost);
        }
        let batch = std::mem::replace(&mut self.current, self.spares.try_recv().unwrap_or_default());
        self.next.drain(|stamp, record| self.current.push(stamp, record));
        self.queued.fetch_add(batch.size(), Ordering::Relaxed);
        self.deliveries
            .send(Delivery { batch, until, missed_changes: self.missed_changes, note: self.note.take() })
            .is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::{Facts, Sample};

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
        };
        for time in 0..1000 {
            collector.add(Stamp { time, ..Stamp::default() }, Record::Sample(sample), time % 10 == 9);
            if time % 10 == 9 {
                collector.deliver(time);
            }
        }
        collector.deliver(1000);
        assert!(collector.queued.load(Ordering::Relaxed) < 120_000);
        drop(collector);
        let (mut kept, mut lost) = (0, 0);
        while queue.receive(|delivery| {
            delivery.batch.drain(|_, record| if let Record::Lost(count) = record { lost += count } else { kept += 1 });
        }) {}
        assert!(kept > 50 && kept + lost == 1000, "{kept} kept, {lost} lost");
    }
}
