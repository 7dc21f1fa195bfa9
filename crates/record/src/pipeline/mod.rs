//! Turns records, in order of time, into a profile. It needs no privilege, so it can be replayed.

mod code;
mod codes;
mod kernel;
mod space;
mod stacks;
mod tasks;
mod waits;

use std::collections::BTreeMap;
use std::time::Duration;

use code::{Code, Frames};
use kernel::Kernel;
use prof_model::{Copier, Profile, Run, State};
use stacks::Stacks;
use tasks::Tasks;
use waits::{Timeline, Waits};

use crate::SECOND;
use crate::naming::{Namer, Naming};
use crate::process::Mapping;
use crate::records::{Change, Record, Sample, Stamp, Switch, Task, Watched};
use crate::unwind::HintWords;

/// How often the frames of generated code are named again, in case the runtime has listed them since.
const RENAMING_INTERVAL: u64 = 5 * SECOND;

pub(crate) struct Settings {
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
pub(crate) struct Walking {
    pub register_mask: u64,
    pub has_callers: bool,
    pub has_user_chain: bool,
    pub max_stack: u32,
    pub relies_on_chain: bool,
}

pub(crate) struct Pipeline {
    profile: Profile,
    /// The current profile's, kept up to date.
    run: Run,
    settings: Settings,
    tasks: Tasks,
    stacks: Stacks,
    waits: Waits,
    naming: Naming,
    /// These three are on the clock of the records.
    start: u64,
    now: u64,
    last_renaming: u64,
}

impl Pipeline {
    pub(crate) fn new(settings: Settings, naming: Naming, start: u64) -> Self {
        let kernel = Kernel::new(settings.kernel_build_id.clone(), settings.kernel_is_running);
        let (stacks, run) = (Stacks::new(settings.walking, kernel), settings.run.clone());
        let (profile, tasks, waits) = Default::default();
        let (now, last_renaming) = (start, start);
        let mut pipeline = Self { profile, run, settings, tasks, stacks, waits, naming, start, now, last_renaming };
        pipeline.publish_run();
        pipeline
    }

    pub(crate) fn take(&mut self, stamp: Stamp, record: Record<&[u8], Mapping>) {
        match record {
            Record::Sample(sample) => self.sample(stamp, &sample),
            Record::Switch(switch) => self.switch(stamp, switch),
            Record::Change(change) => self.change(stamp.time, *change),
            Record::Lost(count) => self.run.lost = self.run.lost.saturating_add(count),
            Record::Throttled => self.run.throttled += 1,
        }
    }

    pub(crate) fn note(&mut self, note: &str) {
        if !self.run.notes.iter().any(|known| known == note) {
            self.run.notes.push(note.to_owned());
        }
    }

    /// Says that every record before `now` has been taken.
    pub(crate) fn advance(&mut self, now: u64) {
        let is_new_second = now / SECOND != self.now / SECOND;
        let is_new_quarter = now / (SECOND / 4) != self.now / (SECOND / 4);
        self.now = now.max(self.now);
        if self.settings.watched.is_some() && self.waits.window_is_over(now) {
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
            self.name_generated_again();
        }
        self.naming.exchange(&mut self.profile, Some(Duration::ZERO));
        self.publish_run();
    }

    pub(crate) fn profile(&self) -> &Profile {
        &self.profile
    }

    pub(crate) fn new_hints(&mut self) -> impl Iterator<Item = (u32, HintWords)> {
        self.stacks.hints.news()
    }

    pub(crate) fn await_names(&mut self, patience: Duration) {
        self.naming.exchange(&mut self.profile, Some(patience));
    }

    /// Ends the current profile, with all its names, and starts the next where it ends.
    pub(crate) fn cut(&mut self) -> Profile {
        if self.settings.watched.is_some() {
            self.write_waits(true);
            self.report_unseen_threads();
        }
        self.name_generated_again();
        self.naming.exchange(&mut self.profile, None);
        self.publish_run();
        let finished = std::mem::take(&mut self.profile);

        (self.run, self.start) = (self.settings.run.clone(), self.now);
        self.publish_run();
        self.tasks.forget_profile();
        self.stacks.forget_profile();
        self.waits.forget_profile();
        let mut copier = Copier::new(&finished);
        self.tasks.each_thread(|_, _, thread| {
            thread.timeline.stacks().for_each(|stack| *stack = copier.stack(*stack, &mut self.profile));
        });
        finished
    }

    fn sample(&mut self, stamp: Stamp, sample: &Sample<&[u8]>) {
        // The kernel gives id 0 to the idle task, and to any task that our PID namespace cannot see.
        let is_outside = stamp.task.pid == 0 && !(sample.registers.is_empty() && sample.user_chain.is_empty());
        let task = if is_outside { Task::OUTSIDE } else { stamp.task };
        if task.pid == 0 && (sample.facts.at_switch || !(is_outside || self.settings.keeps_idle)) {
            self.run.idle += u64::from(!sample.facts.at_switch);
            return;
        }
        let (program, thread) = self.tasks.get(task);
        if sample.facts.event_id.is_some_and(|id| !thread.is_reported_by(id, stamp.cpu, sample.facts.at_switch)) {
            return;
        }
        let mut frames = Frames { profile: &mut self.profile, unnamed: &mut self.naming.unnamed, time: stamp.time };
        let is_kernel_worker = || ["iou-", "vhost-"].iter().any(|prefix| thread.name.starts_with(prefix));
        let (stack, walk) = self.stacks.of(sample, task.tid, program, is_kernel_worker, &mut frames);
        if sample.facts.at_switch {
            thread.timeline.leaving_on = Some((stack, walk));
            return;
        }
        let follows_switches = self.settings.watched.is_some() && task.is_one_thread() && !thread.has_exited;
        let ran = follows_switches.then(|| thread.timeline.tick(stamp.time)).flatten();
        let row = prof_model::Sample {
            time: Some(stamp.time.wrapping_add(self.settings.clock_offset)).filter(|_| stamp.time > 0),
            thread: Some(thread.row(task, program, &mut self.profile)),
            cpu: stamp.cpu,
            stack,
            count: 1.0,
            period: ran.or(sample.facts.period).unwrap_or(self.settings.period),
            walk,
            state: State::Running,
        };
        self.profile.samples.push(row);
    }

    fn switch(&mut self, stamp: Stamp, switch: Switch) {
        if self.settings.watched.is_none() || !stamp.task.is_one_thread() {
            return;
        }
        let (program, thread) = self.tasks.get(stamp.task);
        if !thread.has_exited
            && let Some(wait) = thread.timeline.switch(switch, stamp.time, self.start)
        {
            let row = thread.row(stamp.task, program, &mut self.profile);
            self.waits.add(wait, row, self.settings.clock_offset, &mut self.profile);
        }
    }

    fn change(&mut self, time: u64, change: Change<Mapping>) {
        match change {
            Change::Map { task: Task { pid: Task::GONE, .. }, region } => self.stacks.kernel.map(&region.region),
            Change::KernelCode { addresses, name } => self.stacks.kernel.add_generated(addresses, name),
            Change::Fork { child: task, .. }
            | Change::Exec { task, .. }
            | Change::Rename { task, .. }
            | Change::Exit(task)
            | Change::Map { task, .. }
                if !task.is_one_thread() => {}
            Change::Fork { child, parent } => self.tasks.fork(child, parent),
            Change::Exec { task, name } => self.tasks.exec(task, name),
            Change::Rename { task, name } => self.tasks.rename(task, name),
            Change::Exit(task) => {
                self.write_unsampled(task, time);
                self.tasks.exit(task, time);
            }
            Change::Map { task, region } => self.tasks.map(task, region, &mut self.stacks.codes),
            Change::Snapshot(processes) => {
                self.tasks.reset(processes, time, &mut self.stacks.codes);
                if let Some(watched) = self.settings.watched.as_ref().filter(|_| time == 0) {
                    self.tasks.each_thread(|task, _, thread| match watched {
                        Watched::Threads(tids) if !tids.contains(&task.tid) => {}
                        _ => thread.timeline = Timeline::unseen(),
                    });
                }
            }
        }
    }

    fn write_unsampled(&mut self, task: Task, time: u64) {
        let (program, thread) = self.tasks.get(task);
        let rest = thread.timeline.unsampled(time);
        if rest.length().is_some() {
            let row = thread.row(task, program, &mut self.profile);
            self.waits.add(rest, row, self.settings.clock_offset, &mut self.profile);
        }
    }

    fn write_waits(&mut self, ends_profile: bool) {
        self.tasks.each_thread(|task, program, thread| {
            let rest = ends_profile.then(|| thread.timeline.unsampled(self.now)).filter(|rest| rest.length().is_some());
            for wait in thread.timeline.piece(self.now, ends_profile).into_iter().chain(rest) {
                let row = thread.row(task, program, &mut self.profile);
                self.waits.add(wait, row, self.settings.clock_offset, &mut self.profile);
            }
        });
        self.waits.close_window(self.now, &mut self.profile);
    }

    fn report_unseen_threads(&mut self) {
        const MOST_NAMES: usize = 5;
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        self.tasks.each_thread(|_, _, thread| {
            if thread.timeline.is_unseen() {
                *counts.entry(thread.name.clone()).or_default() += 1;
            }
        });
        let mut names: Vec<&str> = counts.keys().map(String::as_str).take(MOST_NAMES).collect();
        names.extend((counts.len() > MOST_NAMES).then_some("and others"));
        let names = names.join(", ");
        match counts.values().sum::<usize>() {
            0 => {}
            1 => self.note(&format!("1 thread never ran, so where it waits is not known: {names}.")),
            many => self.note(&format!("{many} threads never ran, so where they wait is not known: {names}.")),
        }
    }

    fn name_generated_again(&mut self) {
        self.last_renaming = self.now;
        self.stacks.codes.iter().for_each(|code| code.name_generated_again(&mut self.naming.unnamed));
    }

    fn publish_run(&mut self) {
        let [start, end] = [self.start, self.now].map(|time| time.wrapping_add(self.settings.clock_offset));
        self.run.span = (self.now > 0).then_some(start..end);
        self.profile.runs = vec![self.run.clone()];
    }
}
