//! Joins the kernel's rings to the pipeline.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use prof_model::{Notice, Profile};
use prof_pipeline::records::Record;
use prof_pipeline::{Naming, Pipeline};

use crate::duty_cycle::DutyCycle;
use crate::source::bpf::StackCopier;
use crate::source::heap::Heap;
use crate::source::perf::{Drain, Events, Stopper};
use crate::source::{Occasion, Queue};
use crate::{Error, Options, Overrun, machine, tracks};

/// Long enough for most names, and short enough that a slow debug file does not hold up unwinding.
const PATIENCE_FOR_NAMES: Duration = Duration::from_millis(200);

/// A recording in progress. Stacks are unwound on the thread that calls [`Recorder::advance`].
pub struct Recorder {
    queue: Queue,
    pipeline: Pipeline,
    stopper: Stopper,
    copier: Option<Arc<StackCopier>>,
    heap: Option<Arc<Heap>>,
    /// When to ask the kernel again what the processes of a heap have touched.
    looks: DutyCycle,
    overrun: Option<Overrun>,
    notices: Vec<Notice>,
    start: u64,
    elapsed: Duration,
}

impl Recorder {
    /// Starts sampling. This raises the process's soft limit on file descriptors.
    pub fn start(options: &Options) -> Result<Self, Error> {
        let naming = Naming::start(&options.debug_dirs).map_err(Error::during("start a thread"))?;
        let events = Events::open(options)?;
        let (settings, mut notices) = (tracks::of(options, &events), events.notices.clone());
        notices.extend(events.shrunken_rings().map(|bytes| Notice::SmallRings { bytes }));
        let (copier, heap, attached) = (events.copier(), events.heap(), events.existing_processes());
        let mut pipeline = Pipeline::new(settings, naming, machine::now());
        let (queue, stopper, start) = Drain::start(events, options, |found| pipeline.meet_runtimes(found))?;
        pipeline.start_at(start);
        let (looks, overrun, elapsed) = (DutyCycle::one_part_in(20), None, Duration::ZERO);
        let mut recorder = Self { queue, pipeline, stopper, copier, heap, looks, overrun, notices, start, elapsed };
        if let Some(heap) = recorder.heap.clone() {
            recorder.look_at_memory(attached.iter().map(|&pid| (pid, Vec::new())).collect());
            heap.attach(&attached)?;
            recorder.notices.push(Notice::HeapBreakpoints);
        }
        Ok(recorder)
    }

    /// Where the recording differs from what was asked for.
    pub fn notices(&self) -> &[Notice] {
        &self.notices
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Takes in the samples of the next quarter second at most, or of the next second if the profile
    /// [is read seldom](Options::is_read_seldom). Returns false once it has taken the last.
    pub fn advance(&mut self) -> bool {
        let mut occasion = Occasion::Early;
        while occasion == Occasion::Early {
            occasion = self.take_delivery();
        }
        let goes_on = occasion != Occasion::Last;
        if self.heap.is_some() && (!goes_on || self.looks.is_due(machine::now())) {
            self.look_at_memory(self.pipeline.followed_memory());
        }
        if let Some(heap) = self.heap.take_if(|_| !goes_on) {
            heap.closing_notices().into_iter().for_each(|notice| self.pipeline.notify(notice));
        }
        goes_on
    }

    fn take_delivery(&mut self) -> Occasion {
        let mut occasion = Occasion::Last;
        self.queue.receive(|delivery| {
            delivery.batch.drain(|stamp, record| {
                if let (Some(heap), Record::Change(change)) = (&self.heap, &record) {
                    delivery.notices.extend(heap.observe(change));
                }
                self.pipeline.take(stamp, record);
            });
            if let Some(copier) = &self.copier {
                self.pipeline.new_hints().for_each(|(tid, hints)| copier.hint(tid, hints));
            }
            if let Some(overrun) = delivery.overrun.take() {
                delivery.notices.push(self.overrun.insert(overrun).notice());
            }
            delivery.notices.drain(..).for_each(|notice| self.pipeline.notify(notice));
            occasion = delivery.occasion;
            self.queue.patience.set(self.pipeline.tend_runtimes());
            self.pipeline.advance(delivery.until);
            self.pipeline.follow_clock(delivery.clock_offset);
            self.elapsed = Duration::from_nanos(delivery.until.saturating_sub(self.start));
        });
        occasion
    }

    /// Waits for the delay of the options to pass, and throws away what was sampled meanwhile.
    pub fn skip(&mut self, delay: Duration) {
        if !delay.is_zero() {
            while self.elapsed < delay && self.advance() {}
            self.cut();
            // Counting from the round's late end would make each later round seem early.
            let skipped = delay.min(self.elapsed);
            (self.start, self.elapsed) = (self.start + skipped.as_nanos() as u64, self.elapsed - skipped);
        }
    }

    /// Present if the recording has ended because its probes slowed the target too much.
    pub fn overrun(&self) -> Option<&Overrun> {
        self.overrun.as_ref()
    }

    /// How long it has sampled, whatever was done to the clock meanwhile.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The profile so far. It only grows, and its newest frames may still lack their names.
    pub fn profile(&self) -> &Profile {
        self.pipeline.profile()
    }

    /// Waits briefly for the names that are still missing.
    pub fn await_names(&mut self) {
        self.pipeline.await_names(PATIENCE_FOR_NAMES);
    }

    /// Completes the profile so far and returns it. The next one starts at the moment at which it ends.
    pub fn cut(&mut self) -> Profile {
        self.pipeline.cut()
    }

    /// Reading a process's page tables holds up its own calls of `mmap`, so it gets a twentieth of the time at most.
    fn look_at_memory(&mut self, processes: Vec<(u32, Vec<Range<u64>>)>) {
        let began = machine::now();
        for (pid, mappings) in processes {
            Heap::residence(pid, &mappings).into_iter().for_each(|found| self.pipeline.note_residence(pid, found));
        }
        self.looks.ran(began, machine::now());
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stopper.close();
    }
}
