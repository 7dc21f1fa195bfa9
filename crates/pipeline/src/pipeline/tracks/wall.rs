//! Wall-clock time: moves each thread's timeline on, and writes the waits that come of it.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use prof_model::{Copier, Counterpart, Marker, Notice, Profile, State};

use super::waits::{self, Rows, WINDOW};
use crate::pipeline::output::Output;
use crate::pipeline::tasks::{Program, Tasks, Thread, stand_in};
use crate::pipeline::timeline::{Awaited, Timeline, Wait, WalkedStack};
use crate::records::{Descriptor, Occupant, Stamp, Switch, Task, Watched};

/// Each file takes rows of its own, so a profile tells only so many apart.
const MOST_FILES: usize = 10_000;
const OTHER_FILES: &str = "[other files and sockets]";
const IDLE_CPU: &str = "[idle]";

/// What one step on a timeline gives.
type Ended = [Option<Wait>; 2];

/// Each thread carries its own [`Timeline`], so that it follows forks, execs and exits.
pub(in crate::pipeline) struct Wall {
    watched: Watched,
    rows: Rows,
    /// By their descriptions.
    files: HashMap<Box<[u8]>, Awaited>,
    window_start: u64,
    /// Until then, switches on some CPU are missing.
    lossy_until: u64,
}

impl Wall {
    /// That of the event whose ticks are the running time.
    pub(in crate::pipeline) const TRACK: usize = 0;

    pub(in crate::pipeline) fn new(watched: Watched) -> Self {
        Self { watched, rows: Rows::default(), files: HashMap::default(), window_start: 0, lossy_until: 0 }
    }

    pub(in crate::pipeline) fn await_first_switches(&self, tasks: &mut Tasks) {
        tasks.each_thread(|task, _, thread| {
            if self.watched.includes(task.tid) {
                thread.timeline = Timeline::unseen();
            }
        });
    }

    pub(in crate::pipeline) fn switch(
        &mut self,
        Stamp { time, task, cpu, .. }: Stamp,
        switch: Switch,
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        let (began, is_lossy) = (output.began(), time < self.lossy_until);
        self.follow(task, tasks, output, |timeline| match switch {
            Switch::In => [timeline.arrive(time, cpu, began), None],
            Switch::Woken => [timeline.wake(time, began), None],
            Switch::Brief(brief) => timeline.waited_briefly(brief, time),
            Switch::Blocked | Switch::Preempted => {
                [timeline.leave(switch, time), is_lossy.then(|| timeline.lose_track(time, None, began)).flatten()]
            }
        });
    }

    pub(in crate::pipeline) fn expect_wait_for(
        &mut self,
        task: Task,
        description: &[u8],
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        let awaited = self.files.get(description).copied().or_else(|| {
            let has_room = self.files.len() < MOST_FILES;
            let (name, is_socket) = match Descriptor::parse(description)? {
                _ if !has_room => (OTHER_FILES.to_owned(), false),
                Descriptor::File(name) => (name, false),
                Descriptor::Socket(name) => (name, true),
            };
            let awaited = Awaited { name: output.profile.intern(&name), is_socket };
            self.files.extend(has_room.then(|| (description.into(), awaited)));
            Some(awaited)
        });
        self.follow(task, tasks, output, |timeline| {
            timeline.leaving_for = awaited;
            [None; 2]
        });
    }

    /// The thread gets a CPU, of which `history` says who has had it.
    pub(in crate::pipeline) fn arrive_after(
        &mut self,
        Stamp { time, task, .. }: Stamp,
        history: &[u8],
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        let (program, thread) = tasks.get(task);
        if !thread.has_exited
            && let Some((wait, rival)) = thread.timeline.arrive_after(history, time)
        {
            let counterpart = rival.and_then(|rival| counterpart(rival, &mut output.profile));
            self.add([Some(Wait { counterpart, ..wait }), None], task, program, thread, output);
        }
    }

    /// A tick shows where a thread is, of which that may not have been known.
    pub(in crate::pipeline) fn sight(
        &mut self,
        Stamp { time, task, .. }: Stamp,
        period: u64,
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        self.follow(task, tasks, output, |timeline| {
            [timeline.unknown_until(time).or_else(|| timeline.arrive_unseen(time, period)), None]
        });
    }

    /// The running time that a sample stands for, if the thread's switches tell.
    pub(in crate::pipeline) fn tick(stamp: Stamp, thread: &mut Thread) -> Option<u64> {
        let is_followed = stamp.track == Self::TRACK && stamp.task.is_one_thread() && !thread.has_exited;
        is_followed.then(|| thread.timeline.tick(stamp.time, stamp.cpu))?
    }

    pub(in crate::pipeline) fn find_waiting(
        &mut self,
        Stamp { time, task, .. }: Stamp,
        stack: WalkedStack,
        is_runnable: bool,
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        let (began, state) = (output.began(), if is_runnable { State::Preempted } else { State::Blocked });
        if time >= self.lossy_until {
            self.follow(task, tasks, output, |timeline| [timeline.find(stack, state, time, began), None]);
        }
    }

    /// Any thread that was not running elsewhere may have run on that CPU meanwhile.
    pub(in crate::pipeline) fn lose_switches(
        &mut self,
        cpu: Option<u32>,
        gap: Range<u64>,
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        let began = output.began();
        output.notify(&Notice::LostSwitches);
        self.lossy_until = self.lossy_until.max(gap.end);
        self.follow_all(tasks, output, |timeline| [timeline.lose_track(gap.start, cpu, began), None]);
    }

    pub(in crate::pipeline) fn exit(&mut self, task: Task, time: u64, tasks: &mut Tasks, output: &mut Output) {
        self.follow(task, tasks, output, |timeline| [timeline.unknown_until(time), Some(timeline.unsampled(time))]);
    }

    pub(in crate::pipeline) fn is_due(&self, now: u64) -> bool {
        now.saturating_sub(self.window_start) >= WINDOW
    }

    /// Writes the waits that have ended, and a piece of each that is long or outlasts its run.
    pub(in crate::pipeline) fn write(&mut self, ends_run: bool, tasks: &mut Tasks, output: &mut Output) {
        let now = output.now;
        self.follow_all(tasks, output, |timeline| {
            [timeline.piece(now, ends_run).map(Wait::still_open), ends_run.then(|| timeline.unsampled(now))]
        });
        self.rows.write(Self::TRACK, output);
        self.window_start = now;
    }

    pub(in crate::pipeline) fn report_unseen_threads(tasks: &mut Tasks, output: &mut Output) {
        const MOST_NAMES: usize = 5;
        let mut counts: BTreeMap<String, u64> = BTreeMap::new();
        tasks.each_thread(|_, _, thread| {
            if thread.timeline.is_unseen() {
                *counts.entry(thread.name.clone()).or_default() += 1;
            }
        });
        let names = Vec::from_iter(counts.keys().map(String::as_str).take(MOST_NAMES)).join(", ");
        if let count @ 1.. = counts.values().sum::<u64>() {
            output.notify(&Notice::UnseenThreads { count, names, has_more_names: counts.len() > MOST_NAMES });
        }
    }

    /// The stacks on which threads still wait go on into the next profile.
    pub(in crate::pipeline) fn carry_over(&mut self, finished: &Profile, tasks: &mut Tasks, output: &mut Output) {
        self.files.clear();
        let mut copier = Copier::new(finished);
        tasks.each_thread(|_, _, thread| {
            thread.timeline.stacks().for_each(|stack| *stack = copier.stack(*stack, &mut output.profile));
            thread.timeline.files().for_each(|file| file.name = output.profile.intern(&finished[file.name]));
        });
    }

    /// Takes a step on the timeline of one thread.
    fn follow(
        &mut self,
        task: Task,
        tasks: &mut Tasks,
        output: &mut Output,
        step: impl FnOnce(&mut Timeline) -> Ended,
    ) {
        if task.is_one_thread()
            && let (program, thread) = tasks.get(task)
            && !thread.has_exited
        {
            self.add(step(&mut thread.timeline), task, program, thread, output);
        }
    }

    fn follow_all(&mut self, tasks: &mut Tasks, output: &mut Output, mut step: impl FnMut(&mut Timeline) -> Ended) {
        tasks.each_thread(|task, program, thread| self.add(step(&mut thread.timeline), task, program, thread, output));
    }

    fn add(&mut self, ended: Ended, task: Task, program: &mut Program, thread: &mut Thread, output: &mut Output) {
        for wait in ended.into_iter().flatten().filter(|wait| wait.length().is_some()) {
            let profile = &mut output.profile;
            let (row, (mut stack, walk)) = (thread.row(task, program, profile), waits::stack_of(wait.cause, profile));
            if wait.is_after_wake_up {
                let leaf = profile.marker(Marker::RunQueue);
                stack = Some(profile.stack(stack, leaf));
            }
            self.rows.add(&wait, (stack, walk), row, output);
        }
    }
}

fn counterpart(occupant: Occupant, profile: &mut Profile) -> Option<Counterpart> {
    let (name, pid) = match occupant {
        Occupant::Unknown => return None,
        Occupant::Idle => (IDLE_CPU.to_owned(), 0),
        Occupant::Outside => (stand_in(Task::OUTSIDE), 0),
        Occupant::Process { pid, name } => (String::from_utf8_lossy(name.split(|&it| it == 0).next()?).into(), pid),
    };
    Some(Counterpart { name: profile.intern(&name), pid: pid.try_into().ok() })
}
