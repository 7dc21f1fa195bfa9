//! Joins the kernel's rings to the pipeline.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use prof_model::{CallGraph, Clock, Profile, Run, Unit};
use prof_pipeline::records::Record;
use prof_pipeline::{Naming, Pipeline, Settings, TrackSettings, Walking, host};
use prof_unwind::REGISTER_MASK;

use crate::source::Queue;
use crate::source::bpf::StackCopier;
use crate::source::heap::Heap;
use crate::source::perf::{Drain, Events, Sampling, Stopper};
use crate::{Error, Options, Overrun, Rate, machine};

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
    next_look: u64,
    overrun: Option<Overrun>,
    notices: Vec<String>,
    start: u64,
    elapsed: Duration,
}

impl Recorder {
    /// Starts sampling. This raises the process's soft limit on file descriptors.
    pub fn start(options: &Options) -> Result<Self, Error> {
        let options = &options.spelled_out();
        let naming = Naming::start(&options.debug_dirs).map_err(Error::during("start a thread"))?;
        let events = Events::open(options)?;
        let (settings, mut notices) = (settings(options, &events), events.notices.clone());
        if let Some(size) = events.shrunken_rings() {
            let size = size >> 10;
            notices.push(format!("The limit on locked memory (ulimit -l) allows sample buffers of only {size} KiB."));
        }
        let mut further: Vec<_> = events.further().map(|sampling| track(options, sampling)).collect();
        further.iter_mut().for_each(|track| track.run.notes.clone_from(&events.notices));
        further.extend((options.wall && options.wakers).then(|| {
            let run = Run { event: Run::WAKEUPS.to_owned(), frequency: None, ..settings.run.clone() };
            TrackSettings { run, keeps_idle: true, period: 0 }
        }));
        let (copier, heap, attached) = (events.copier(), events.heap(), events.attached_processes());
        let (queue, stopper, start) = Drain::start(events, options)?;
        let pipeline = Pipeline::with_tracks(settings, further, naming, start);
        let (next_look, overrun, elapsed) = Default::default();
        let mut recorder = Self { queue, pipeline, stopper, copier, heap, next_look, overrun, notices, start, elapsed };
        if let Some(heap) = recorder.heap.clone() {
            recorder.look_at_memory(attached.iter().map(|&pid| (pid, Vec::new())).collect());
            heap.attach(&attached)?;
            recorder.notices.extend_from_slice(&heap.notices);
        }
        Ok(recorder)
    }

    /// Sentences on where the recording differs from what was asked for.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Takes in the samples of the next quarter second at most. Returns false once sampling has ended.
    pub fn advance(&mut self) -> bool {
        let goes_on = self.queue.receive(|delivery| {
            delivery.batch.drain(|stamp, record| {
                if let (Some(heap), Record::Change(change)) = (&self.heap, &record) {
                    delivery.notes.extend(heap.observe(change));
                }
                self.pipeline.take(stamp, record);
            });
            if let Some(copier) = &self.copier {
                self.pipeline.new_hints().for_each(|(tid, hints)| copier.hint(tid, hints));
            }
            if let Some(overrun) = delivery.overrun.take() {
                delivery.notes.push(self.overrun.insert(overrun).to_string());
            }
            delivery.notes.iter().for_each(|note| self.pipeline.note(note));
            self.pipeline.advance(delivery.until);
            self.pipeline.follow_clock(delivery.clock_offset);
            self.elapsed = Duration::from_nanos(delivery.until.saturating_sub(self.start));
        });
        if self.heap.is_some() && (!goes_on || machine::now() >= self.next_look) {
            self.look_at_memory(self.pipeline.followed_memory());
        }
        if let Some(heap) = self.heap.take_if(|_| !goes_on) {
            heap.notes().iter().for_each(|note| self.pipeline.note(note));
        }
        goes_on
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
        self.next_look = began + 20 * (machine::now() - began);
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.stopper.close();
    }
}

fn track(options: &Options, Sampling { event, rate, call_graph, in_kernel }: Sampling<'_>) -> TrackSettings {
    let (frequency, period) = match rate {
        Rate::Frequency(frequency) => (Some(frequency), 0),
        Rate::Period(period) => (None, period),
    };
    let run = Run {
        host: host::name(),
        target: options.description.clone(),
        event: if in_kernel { event.to_string() } else { event.name_in_user_space() },
        unit: match () {
            () if event.is_clock() => Unit::Nanoseconds,
            () if event.is_of_heap() => Unit::Bytes,
            () => Unit::Events,
        },
        frequency: frequency.filter(|_| !event.is_of_heap()),
        uneven_periods: event.is_of_heap(),
        call_graph: Some(call_graph),
        max_stack: Some(host::max_stack()),
        clock: Clock::Unix,
        ..Run::default()
    };
    // A tracepoint that an idle CPU hits belongs to its total.
    TrackSettings { run, keeps_idle: options.idle || event.is_traced(), period }
}

pub(crate) fn settings(options: &Options, events: &Events) -> Settings {
    let mut settings = settings_of(track(options, events.first()));
    settings.run.notes.clone_from(&events.notices);
    if options.wall {
        (settings.run.event, settings.run.uneven_periods) = (Run::WALL_CLOCK.to_owned(), true);
        settings.watched = Some(events.watched());
    }
    settings
}

pub(crate) fn settings_of_dump(options: &Options) -> Settings {
    let (rate, call_graph) = (Rate::Period(1), CallGraph::FULL);
    settings_of(track(options, Sampling { event: &options.event, rate, call_graph, in_kernel: true }))
}

fn settings_of(TrackSettings { run, keeps_idle, period }: TrackSettings) -> Settings {
    let (max_stack, relies_on_chain) = (host::max_stack(), run.call_graph == Some(CallGraph::FramePointer));
    Settings {
        run,
        walking: Walking {
            register_mask: REGISTER_MASK,
            has_callers: true,
            has_user_chain: true,
            max_stack,
            relies_on_chain,
        },
        keeps_idle,
        period,
        clock_offset: machine::unix_clock_offset(),
        kernel_build_id: prof_symbols::kernel_build_id().unwrap_or_default(),
        kernel_is_running: true,
        watched: None,
    }
}
