//! Turns records, in order of time, into a profile. It needs no privilege, so it can be replayed.

mod code;
mod codes;
mod confirmation;
mod kernel;
mod labels;
mod ledger;
mod paths;
mod runs;
mod space;
mod stacks;
mod starvation;
mod tasks;
#[cfg(test)]
mod tests;
mod timeline;
mod tracks;
mod waits;
mod wakers;
mod wall;

use std::time::Duration;

use code::{Code, Frames};
use kernel::Kernel;
use ledger::Ledger;
use prof_model::{Copier, Profile, Run, State, Walk};
use prof_unwind::HintWords;
use runs::Runs;
use stacks::Stacks;
use starvation::StarvedTime;
use tasks::Tasks;
use tracks::Further;
pub use tracks::TrackSettings;
use waits::Waits;

use crate::SECOND;
use crate::files::Mapping;
use crate::naming::{Namer, Naming};
use crate::records::{Change, Record, Sample, Scheduling, Stamp, Task, Watched};

/// How often the frames of generated code are named again, in case the runtime has listed them since.
const RENAMING_INTERVAL: u64 = 5 * SECOND;
const LOST_MAPPINGS: &str = "Records of mappings and processes were lost. Code that /proc could not confirm \
                             afterwards is [unknown], and a process may have its earlier name.";
const TOO_FEW_DESCRIPTORS: &str = "Some mapped files have no names because prof ran short of file descriptors. \
                                   Raise the hard limit, `ulimit -n`.";
const HIDDEN_INTERRUPTS: &str = "Interrupts on idle CPUs are left out with the idling: without the kernel's symbols \
                                 they cannot be told apart.";

pub struct Settings {
    /// How the samples are taken. Each profile starts with a copy.
    pub run: Run,
    pub walking: Walking,
    pub keeps_idle: bool,
    /// For samples that do not carry one.
    pub period: u64,
    /// Added to the time of a record to give that of a sample.
    pub clock_offset: u64,
    pub kernel_build_id: Vec<u8>,
    pub kernel_is_running: bool,
    /// Present if waits are recorded.
    pub watched: Option<Watched>,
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

pub struct Pipeline {
    profile: Profile,
    runs: Runs,
    further: Further,
    /// Present if the heap is recorded.
    ledger: Option<Ledger>,
    settings: Settings,
    tasks: Tasks,
    stacks: Stacks,
    waits: Waits,
    starved: StarvedTime,
    naming: Naming,
    /// These two are on the clock of the records.
    now: u64,
    last_renaming: u64,
}

impl Pipeline {
    pub fn new(settings: Settings, naming: Naming, start: u64) -> Self {
        Self::with_tracks(settings, Vec::new(), naming, start)
    }

    pub fn with_tracks(settings: Settings, further: Vec<TrackSettings>, naming: Naming, start: u64) -> Self {
        let ledger = (settings.run.event == Run::HEAP_HELD && !further.is_empty()).then(Ledger::default);
        let further = Further::new(further, start, settings.clock_offset);
        let kernel = Kernel::new(settings.kernel_build_id.clone(), settings.kernel_is_running);
        let stacks = Stacks::new(settings.walking, kernel);
        let runs = Runs::new(settings.run.clone(), start, settings.clock_offset);
        let (profile, tasks, waits, starved) = Default::default();
        let (now, last_renaming) = (start, start);
        let mut pipeline = Self {
            profile,
            runs,
            further,
            ledger,
            settings,
            tasks,
            stacks,
            waits,
            starved,
            naming,
            now,
            last_renaming,
        };
        pipeline.publish_run();
        pipeline
    }

    pub fn take(&mut self, stamp: Stamp, record: Record<&[u8], Mapping>) {
        match record {
            Record::Sample(sample) if self.ledger.is_some() && stamp.track == 0 => self.release(stamp, sample.raw),
            Record::Sample(sample) => self.sample(stamp, &sample),
            Record::Switch(switch) => self.switch(stamp, switch),
            Record::Change(change) => self.change(stamp.time, *change),
            Record::Lost(count) => {
                let run = &mut self.runs_of(stamp.track).current;
                run.lost = run.lost.saturating_add(count);
            }
            Record::Throttled => self.runs_of(stamp.track).current.throttled += 1,
        }
    }

    /// It is of the whole recording, so whichever event is read has it.
    pub fn note(&mut self, note: &str) {
        self.runs.note(note);
        self.further.runs().for_each(|runs| runs.note(note));
    }

    /// Dates later samples by this offset, if the clock has been set.
    pub fn follow_clock(&mut self, clock_offset: u64) {
        if self.runs.is_stepped_to(clock_offset) {
            self.write_waits(true);
            self.runs.step(self.now, clock_offset);
            self.further.runs().for_each(|runs| runs.step(self.now, clock_offset));
            self.publish_run();
        }
    }

    /// Says that every record before `now` has been taken.
    pub fn advance(&mut self, now: u64) {
        let is_new_second = now / SECOND != self.now / SECOND;
        let is_new_quarter = now / (SECOND / 4) != self.now / (SECOND / 4);
        self.now = now.max(self.now);
        if self.waits.window_is_over(now) {
            self.write_waits(false);
        }
        if is_new_second {
            self.tasks.retire(now);
            self.stacks.codes.sweep(now, &mut self.naming.unnamed);
        }
        if is_new_quarter {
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
            self.note(TOO_FEW_DESCRIPTORS);
        }
        self.naming.exchange(&mut self.profile, Some(Duration::ZERO));
        self.publish_run();
    }

    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    pub fn new_hints(&mut self) -> impl Iterator<Item = (u32, HintWords)> {
        self.stacks.hints.changed()
    }

    pub fn await_names(&mut self, patience: Duration) {
        self.naming.exchange(&mut self.profile, Some(patience));
    }

    /// Ends the current profile, with all its names, and starts the next where it ends.
    pub fn cut(&mut self) -> Profile {
        self.write_held();
        self.write_waits(true);
        self.report_unseen_threads();
        std::mem::take(&mut self.starved).notes(&self.profile).iter().for_each(|note| self.note(note));
        self.stacks.codes.iter().for_each(|code| code.name_generated_again(&mut self.naming.unnamed));
        self.naming.exchange(&mut self.profile, None);
        self.publish_run();
        let mut finished = std::mem::take(&mut self.profile);
        if finished.runs.len() > 1 {
            // The clock was set at this very moment.
            finished.runs.pop_if(|run| run.span.as_ref().is_some_and(|span| span.is_empty()));
        }

        self.runs.forget_profile(self.now);
        self.further.runs().for_each(|runs| runs.forget_profile(self.now));
        self.publish_run();
        self.tasks.forget_profile();
        self.stacks.forget_profile();
        let mut copier = Copier::new(&finished);
        self.tasks.each_thread(|_, _, thread| {
            thread.timeline.stacks().for_each(|stack| *stack = copier.stack(*stack, &mut self.profile));
        });
        finished
    }

    fn sample(&mut self, stamp: Stamp, sample: &Sample<&[u8]>) {
        let is_traced = matches!(sample.facts.scheduling, Some(Scheduling::SwitchOut | Scheduling::Wakeup(_)));
        let untraced = is_traced.then(|| self.stacks.kernel.without_tracer(sample.kernel_chain));
        let sample = &Sample { kernel_chain: untraced.unwrap_or(sample.kernel_chain), ..*sample };
        if let Some(Scheduling::Wakeup(waiter)) = sample.facts.scheduling {
            return self.waking(stamp, sample, waiter);
        }
        // The kernel gives id 0 to the idle task, and to any task that our PID namespace cannot see.
        let is_outside = stamp.task.pid == 0 && !(sample.registers.is_empty() && sample.user_chain.is_empty());
        let task = if is_outside { Task::OUTSIDE } else { stamp.task };
        if task.pid == 0 && sample.facts.at_switch {
            return;
        }
        let own = self.further.settings(stamp.track).map(|own| (own.keeps_idle, own.period));
        let (keeps_idle, period) = own.unwrap_or((self.settings.keeps_idle, self.settings.period));
        if task.pid == 0 && !is_outside && !keeps_idle && !self.is_work_on_idle_cpu(sample) {
            self.runs_of(stamp.track).current.idle += 1;
            return;
        }
        if !sample.facts.at_switch && stamp.track == 0 {
            self.follow(task, |timeline| [timeline.unknown_until(stamp.time), None]);
        }
        let lacks_mappings = self.tasks.lacks_mappings();
        let (program, thread) = self.tasks.get(task);
        if sample.facts.event_id.is_some_and(|id| !thread.is_reported_by(id, stamp, sample.facts)) {
            return;
        }
        let mut frames = Frames { profile: &mut self.profile, unnamed: &mut self.naming.unnamed, time: stamp.time };
        let is_kernel_worker = || ["iou-", "vhost-"].iter().any(|prefix| thread.name.starts_with(prefix));
        let (stack, walk) = self.stacks.of(sample, task.tid, program, is_kernel_worker, &mut frames);
        let walk = if lacks_mappings && walk == Walk::NoUnwindInfo { Walk::Lost } else { walk };
        if let Some(Scheduling::OffCpu { is_runnable, .. }) = sample.facts.scheduling {
            return self.find_waiting(stamp, (stack, walk), is_runnable);
        }
        if sample.facts.at_switch {
            thread.timeline.leaving_on = Some((stack, walk));
            return;
        }
        let follows_switches = self.settings.watched.is_some() && task.is_one_thread() && !thread.has_exited;
        let ran = (follows_switches && stamp.track == 0).then(|| thread.timeline.tick(stamp.time, stamp.cpu)).flatten();
        let row = prof_model::Sample {
            time: Some(stamp.time.wrapping_add(self.runs.clock_offset)).filter(|_| stamp.time > 0),
            thread: Some(thread.row(task, program, &mut self.profile)),
            cpu: stamp.cpu,
            stack,
            count: 1.0,
            period: ran.or(sample.facts.period).unwrap_or(period),
            walk,
            state: State::Running,
            attributes: None,
        };
        if let Some(row) = self.enter_in_ledger(task, sample.raw, row) {
            self.add_row(stamp.track, row);
        }
    }

    fn is_work_on_idle_cpu(&mut self, sample: &Sample<&[u8]>) -> bool {
        self.stacks.kernel.serves_interrupt(sample.kernel_chain).unwrap_or_else(|| {
            self.note(HIDDEN_INTERRUPTS);
            false
        })
    }

    fn change(&mut self, time: u64, change: Change<Mapping>) {
        self.follow_in_ledger(time, &change);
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
            Change::Describe { task, description } => self.tasks.describe(task, description),
            Change::Unsampled { periods, period, includes_kernel } => {
                self.add_unsampled(time, periods, period, includes_kernel)
            }
            Change::Exit(task) => {
                self.write_unsampled(task, time);
                self.tasks.exit(task, time);
            }
            Change::Map { task, region } => self.tasks.map(task, region, time, &mut self.stacks.codes),
            Change::Snapshot(processes) => {
                self.tasks.reset(processes, time, &mut self.stacks.codes);
                if time == 0 {
                    self.await_first_switches();
                }
            }
            Change::LostChanges { until, confirmed_by } => {
                self.note(LOST_MAPPINGS);
                self.tasks.doubt(until, confirmed_by, &mut self.stacks.codes);
            }
            Change::Starved(starvation) => self.starved.add(starvation),
            Change::LostSwitches { cpu, until } => self.lose_switches(cpu, time..until),
        }
    }

    fn publish_run(&mut self) {
        self.profile.runs = self.runs.until(self.now);
        self.further.publish(self.now, &mut self.profile);
        self.profile
            .tracks_mut()
            .flat_map(|track| &mut track.runs)
            .for_each(|run| run.notes.extend_from_slice(&self.naming.notices));
    }
}
