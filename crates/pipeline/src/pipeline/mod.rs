//! Turns records, in order of time, into a profile. It needs no privilege, so it can be replayed.

mod code;
mod codes;
mod confirmation;
mod kernel;
mod labels;
mod locator;
mod output;
mod paths;
mod runs;
mod runtimes;
mod space;
mod stacks;
mod starvation;
mod task_lists;
mod tasks;
#[cfg(test)]
mod tests;
mod timeline;
mod tracks;

use std::ops::Range;
use std::time::Duration;

use code::{Code, Frames};
use kernel::Kernel;
use output::Output;
use prof_model::{ModuleKind, Notice, Profile, Walk};
use prof_unwind::HintWords;
use stacks::Stacks;
use starvation::StarvedTime;
use tasks::Tasks;
pub use tracks::TrackSettings;
use tracks::{Events, Heap, Waker, Wakers, Wall};

use crate::SECOND;
use crate::files::Mapping;
use crate::naming::{Namer, Naming};
use crate::records::{Change, ExistingProcess, Record, Residence, Sample, Scheduling, Stamp, Task, Watched};

/// How often the frames of generated code are named again, in case the runtime has listed them since.
const RENAMING_INTERVAL: u64 = 5 * SECOND;
/// How long an address of generated code is taken to mean the same, or may wait for its perf map to be opened.
const LISTING_INTERVAL: u64 = SECOND / 4;

pub struct Settings {
    /// A record names its track by the position here.
    pub tracks: Vec<TrackSettings>,
    pub consumers: Consumers,
    pub walking: Walking,
    /// Added to the time of a record to give that of a sample.
    pub clock_offset: u64,
    pub kernel_build_id: Vec<u8>,
    pub kernel_is_running: bool,
}

/// What makes rows of the records.
pub enum Consumers {
    /// Each sample is a row of its track.
    Events,
    /// The same, and the first track also gets the waits. With wakers, the last has the wake-ups.
    Wall { watched: Watched, with_wakers: bool },
    /// There are two tracks: what is held, and what was allocated.
    Heap,
}

/// What samples offer to a walk.
#[derive(Clone, Copy)]
pub struct Walking {
    pub register_mask: u64,
    pub has_callers: bool,
    pub has_user_chain: bool,
    pub max_stack: u32,
    pub relies_on_chain: bool,
}

/// Follows tasks and walks stacks, and routes each record to the consumer of its track.
pub struct Pipeline {
    tasks: Tasks,
    stacks: Stacks,
    naming: Naming,
    /// On the clock of the records.
    last_renaming: u64,
    events: Events,
    wall: Option<Wall>,
    wakers: Option<Wakers>,
    heap: Option<Heap>,
    starved: StarvedTime,
    output: Output,
}

impl Pipeline {
    pub fn new(settings: Settings, naming: Naming, start: u64) -> Self {
        let mut tracks = settings.tracks;
        tracks.resize_with(tracks.len().max(1), TrackSettings::default);
        let (wall, wakers, heap) = match settings.consumers {
            Consumers::Events => (None, None, None),
            Consumers::Wall { watched, with_wakers } => {
                (Some(Wall::new(watched)), with_wakers.then(|| Wakers::new(tracks.len() - 1)), None)
            }
            Consumers::Heap => (None, None, Some(Heap::default())),
        };
        let mut output = Output::new(tracks.iter().map(|track| track.run.clone()), start, settings.clock_offset);
        output.publish(&[]);
        Self {
            tasks: Tasks::default(),
            stacks: Stacks::new(settings.walking, Kernel::new(settings.kernel_build_id, settings.kernel_is_running)),
            naming,
            last_renaming: start,
            wall,
            wakers,
            heap,
            events: Events(tracks),
            starved: StarvedTime::default(),
            output,
        }
    }

    pub fn take(&mut self, stamp: Stamp, record: Record<&[u8], Mapping>) {
        match record {
            Record::Sample(sample) => match &mut self.heap {
                Some(heap) if stamp.track == Heap::HELD => heap.release(stamp.task, sample.raw),
                _ => self.sample(stamp, &sample),
            },
            Record::Switch(switch) => self.on_wall(|wall, tasks, output| wall.switch(stamp, switch, tasks, output)),
            Record::Change(change) => self.change(stamp.time, *change),
            Record::Lost(count) => {
                let run = &mut self.output.runs(stamp.track).current;
                run.lost = run.lost.saturating_add(count);
            }
            Record::Throttled => self.output.runs(stamp.track).current.throttled += 1,
        }
    }

    /// It is of the whole recording, so whichever event is read has it.
    pub fn notify(&mut self, notice: Notice) {
        self.output.notify(&notice);
    }

    /// For the samples that follow. Each event of a `perf.data` may have its own kind of call graph.
    pub fn walk_as(&mut self, walking: Walking) {
        self.stacks.walking = walking;
    }

    /// The processes whose heaps are recorded, each with the mappings of which to ask how much has been touched.
    pub fn followed_memory(&self) -> Vec<(u32, Vec<Range<u64>>)> {
        self.heap.as_ref().map(Heap::followed_memory).unwrap_or_default()
    }

    pub fn note_residence(&mut self, pid: u32, residence: Residence) {
        if let Some(heap) = &mut self.heap {
            heap.note_residence(pid, residence);
        }
    }

    /// Dates later samples by this offset, if the clock has been set.
    pub fn follow_clock(&mut self, clock_offset: u64) {
        if self.output.is_stepped_to(clock_offset) {
            self.write_waits(true);
            self.output.step(clock_offset);
            self.output.publish(&self.naming.notices);
        }
    }

    /// Says that every record before `now` has been taken.
    pub fn advance(&mut self, now: u64) {
        let is_new_second = now / SECOND != self.output.now / SECOND;
        let listings_are_due = now / LISTING_INTERVAL != self.output.now / LISTING_INTERVAL;
        self.output.now = now.max(self.output.now);
        if self.wall.as_ref().is_some_and(|wall| wall.is_due(now)) {
            self.write_waits(false);
        }
        if is_new_second {
            self.tasks.retire(now);
            self.stacks.codes.sweep(now, &mut self.naming.unnamed);
        }
        if listings_are_due {
            // A jitdump says when an address came to mean another function, which only a new frame can follow.
            let timed = self.stacks.codes.iter().filter(|code| code.namer.as_ref().is_some_and(Namer::has_jitdump));
            timed.for_each(Code::forget_sites);
        }
        if now.saturating_sub(self.last_renaming) >= RENAMING_INTERVAL {
            self.last_renaming = now;
            let settled = now.saturating_sub(2 * RENAMING_INTERVAL);
            self.stacks.codes.iter().for_each(|code| code.name_unsettled_again(settled, &mut self.naming.unnamed));
        }
        if std::mem::take(&mut self.stacks.codes.lacked_descriptors) {
            self.notify(Notice::TooFewDescriptors);
        }
        self.naming.exchange(&mut self.output.profile, Some(Duration::ZERO));
        self.output.publish(&self.naming.notices);
    }

    /// To be called before sampling starts. A runtime that is read after the fact can name only what is later than its
    /// first look.
    pub fn meet_runtimes(&mut self, processes: &[ExistingProcess<Mapping>]) {
        let compiling = processes.iter().filter(|found| found.regions.iter().any(|region| region.jit.is_some()));
        self.tasks.reset(compiling.cloned().collect(), 0, &mut self.stacks.codes);
        self.tend_runtimes();
    }

    /// Sampling has started only now.
    pub fn start_at(&mut self, start: u64) {
        self.output.start_at(start);
        self.output.publish(&[]);
    }

    /// For live processes, after each batch. Says how many nanoseconds the next may take, if a runtime cannot wait long.
    pub fn tend_runtimes(&mut self) -> Option<u64> {
        let needs = self.tasks.tend_runtimes(&mut self.stacks.codes);
        needs.iter().filter_map(|needs| needs.notice.clone()).for_each(|notice| self.notify(notice));
        let generates_code = self.stacks.codes.iter().any(|code| code.kind == ModuleKind::Jit);
        needs.iter().filter_map(|needs| needs.patience).chain(generates_code.then_some(LISTING_INTERVAL)).min()
    }

    pub fn name_threads(
        &mut self,
        task: Task,
        names: &mut prof_runtimes::ThreadNames,
        memory: &dyn prof_runtimes::Memory,
    ) {
        self.tasks.get(task).0.runtimes.instances().for_each(|instance| instance.name_threads(names, memory));
    }

    pub fn profile(&self) -> &Profile {
        &self.output.profile
    }

    pub fn new_hints(&mut self) -> impl Iterator<Item = (u32, HintWords)> {
        self.stacks.hints.changed()
    }

    pub fn await_names(&mut self, patience: Duration) {
        self.naming.exchange(&mut self.output.profile, Some(patience));
    }

    /// Ends the current profile, with all its names, and starts the next where it ends.
    pub fn cut(&mut self) -> Profile {
        if let Some(heap) = &mut self.heap {
            heap.write(&mut self.tasks, &mut self.output);
        }
        self.write_waits(true);
        self.on_wall(|_, tasks, output| Wall::report_unseen_threads(tasks, output));
        std::mem::take(&mut self.starved)
            .notices(&self.output.profile)
            .into_iter()
            .for_each(|notice| self.notify(notice));
        self.stacks.codes.iter().for_each(|code| code.name_generated_again(&mut self.naming.unnamed));
        self.naming.exchange(&mut self.output.profile, None);
        let finished = self.output.cut(&self.naming.notices);
        self.tasks.forget_profile();
        self.stacks.forget_profile();
        self.on_wall(|wall, tasks, output| wall.carry_over(&finished, tasks, output));
        finished
    }

    fn on_wall(&mut self, act: impl FnOnce(&mut Wall, &mut Tasks, &mut Output)) {
        if let Some(wall) = &mut self.wall {
            act(wall, &mut self.tasks, &mut self.output);
        }
    }

    fn write_waits(&mut self, ends_run: bool) {
        self.on_wall(|wall, tasks, output| wall.write(ends_run, tasks, output));
        if let Some(wakers) = &mut self.wakers {
            wakers.write(&mut self.output);
        }
    }

    /// `stamp` and `sample` are the waker's.
    fn wakeup(&mut self, stamp: Stamp, sample: &Sample<&[u8]>, waiter: Task) {
        let Self { wakers: Some(wakers), tasks, stacks, naming, output, .. } = self else { return };
        let Some(wait) = tasks.get(waiter).1.timeline.blocked_until(stamp.time, output.began()) else { return };
        let mut frames = Frames { profile: &mut output.profile, unnamed: &mut naming.unnamed, time: stamp.time };
        let waker = Waker::of(stamp.task, sample, tasks, stacks, &mut frames);
        wakers.add(waiter, &wait, &waker, tasks, output);
    }

    fn sample(&mut self, stamp: Stamp, sample: &Sample<&[u8]>) {
        if let Some(Scheduling::Descriptor) = sample.facts.scheduling {
            return self.on_wall(|wall, tasks, output| wall.expect_wait_for(stamp.task, sample.raw, tasks, output));
        }
        if let Some(Scheduling::Occupancy) = sample.facts.scheduling {
            return self.on_wall(|wall, tasks, output| wall.arrive_after(stamp, sample.raw, tasks, output));
        }
        let is_traced = matches!(sample.facts.scheduling, Some(Scheduling::SwitchOut | Scheduling::Wakeup(_)));
        let untraced = is_traced.then(|| self.stacks.kernel.without_tracer(sample.kernel_chain));
        let sample = &Sample { kernel_chain: untraced.unwrap_or(sample.kernel_chain), ..*sample };
        if let Some(Scheduling::Wakeup(waiter)) = sample.facts.scheduling {
            return self.wakeup(stamp, sample, waiter);
        }
        // The kernel gives id 0 to the idle task, and to any task that our PID namespace cannot see.
        let is_outside = stamp.task.pid == 0 && !(sample.registers.is_empty() && sample.user_chain.is_empty());
        let task = if is_outside { Task::OUTSIDE } else { stamp.task };
        if task.pid == 0 && sample.facts.at_switch {
            return;
        }
        if task.pid == 0 && !is_outside && !self.events.keeps_idle(stamp.track) && !self.is_work_on_idle_cpu(sample) {
            self.output.runs(stamp.track).current.idle += 1;
            return;
        }
        let stamp = Stamp { task, ..stamp };
        if !sample.facts.at_switch && stamp.track == Wall::TRACK {
            self.on_wall(|wall, tasks, output| wall.sight(stamp, sample.facts.period.unwrap_or(0), tasks, output));
        }
        let lacks_mappings = self.tasks.lacks_mappings();
        let (program, thread) = self.tasks.get(task);
        if sample.facts.event_id.is_some_and(|id| !thread.is_reported_by(id, stamp, sample.facts)) {
            return;
        }
        let mut frames =
            Frames { profile: &mut self.output.profile, unnamed: &mut self.naming.unnamed, time: stamp.time };
        let is_kernel_worker = || ["iou-", "vhost-"].iter().any(|prefix| thread.name.starts_with(prefix));
        let (stack, walk) = self.stacks.of(sample, task.tid, program, is_kernel_worker, &mut frames);
        let walk = if lacks_mappings && walk == Walk::NoUnwindInfo { Walk::Lost } else { walk };
        if let Some(Scheduling::OffCpu { is_runnable, .. }) = sample.facts.scheduling {
            return self
                .on_wall(|wall, tasks, output| wall.find_waiting(stamp, (stack, walk), is_runnable, tasks, output));
        }
        if sample.facts.at_switch {
            thread.timeline.leaving_on = Some((stack, walk));
            return;
        }
        let ran = self.wall.as_ref().and_then(|_| Wall::tick(stamp, thread));
        let thread = thread.row(task, program, &mut self.output.profile);
        let row = self.events.row(stamp, thread, (stack, walk), ran.or(sample.facts.period), &self.output);
        self.output.add(stamp.track, self.heap.as_mut().map_or(Some(row), |heap| heap.enter(task, sample.raw, row)));
    }

    fn is_work_on_idle_cpu(&mut self, sample: &Sample<&[u8]>) -> bool {
        self.stacks.kernel.serves_interrupt(sample.kernel_chain).unwrap_or_else(|| {
            self.notify(Notice::HiddenInterrupts);
            false
        })
    }

    fn change(&mut self, time: u64, change: Change<Mapping>) {
        if let Some(heap) = &mut self.heap {
            heap.follow(time, &change, &mut self.tasks, &mut self.output);
        }
        match change {
            Change::Map { task: Task { pid: Task::GONE, .. }, region } => self.stacks.kernel.map(&region.region),
            Change::KernelCode { addresses, name } => self.stacks.kernel.add_generated(addresses, name),
            Change::Fork { child: task, .. }
            | Change::Exec { task, .. }
            | Change::Rename { task, .. }
            | Change::Exit(task)
            | Change::Map { task, .. }
                if !task.is_one_thread() => {}
            Change::Fork { child, parent } => self.tasks.fork(child, parent, time, &mut self.stacks.codes),
            Change::Exec { task, name } => self.tasks.exec(task, name),
            Change::Rename { task, name } => self.tasks.rename(task, name),
            Change::Adopted(_) | Change::NewCgroup { .. } => {}
            Change::Describe { task, description } => self.tasks.describe(task, description),
            Change::Unsampled { periods, period, includes_kernel } => {
                Events::add_unsampled(time, periods, period, includes_kernel, &mut self.output);
            }
            Change::Exit(task) => {
                self.on_wall(|wall, tasks, output| wall.exit(task, time, tasks, output));
                self.tasks.exit(task, time);
            }
            Change::Map { task, region } => self.tasks.map(task, region, time, &mut self.stacks.codes),
            Change::Snapshot(processes) => {
                self.tasks.reset(processes, time, &mut self.stacks.codes);
                if time == 0 {
                    self.on_wall(|wall, tasks, _| wall.await_first_switches(tasks));
                }
            }
            Change::LostChanges { until, confirmed_by } => {
                self.notify(Notice::LostMappings);
                self.tasks.doubt(until, confirmed_by, &mut self.stacks.codes);
            }
            Change::Starved(starvation) => self.starved.add(starvation),
            Change::LostSwitches { cpu, until } => {
                self.on_wall(|wall, tasks, output| wall.lose_switches(cpu, time..until, tasks, output));
            }
        }
    }
}
