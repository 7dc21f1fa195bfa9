//! The pipeline's part in `--wall`: it moves each thread's timeline on, and writes the waits that come of it.

use std::collections::BTreeMap;
use std::ops::Range;

use prof_model::State;

use super::Pipeline;
use super::timeline::{Timeline, Wait, WalkedStack};
use crate::records::{Stamp, Switch, Task};

const LOST_SWITCHES: &str = "Records of context switches were lost. Until a thread was seen again, its time is \
                             under [unknown: switches were lost]: it may have run, or waited anywhere.";

impl Pipeline {
    pub(super) fn switch(&mut self, Stamp { time, task, cpu, .. }: Stamp, switch: Switch) {
        let (began, is_lossy) = (self.runs.start, time < self.waits.lossy_until);
        self.follow(task, |timeline| match switch {
            Switch::In => [timeline.arrive(time, cpu, began), None],
            Switch::Woken => [timeline.wake(time, began), None],
            Switch::Brief(brief) => timeline.waited_briefly(brief, time),
            Switch::Blocked | Switch::Preempted => {
                [timeline.leave(switch, time), is_lossy.then(|| timeline.lose_track(time, None, began)).flatten()]
            }
        });
    }

    pub(super) fn find_waiting(&mut self, Stamp { time, task, .. }: Stamp, stack: WalkedStack, is_runnable: bool) {
        let (began, state) = (self.runs.start, if is_runnable { State::Preempted } else { State::Blocked });
        if time >= self.waits.lossy_until {
            self.follow(task, |timeline| [timeline.find(stack, state, time, began), None]);
        }
    }

    pub(super) fn await_first_switches(&mut self) {
        let Some(watched) = &self.settings.watched else { return };
        self.tasks.each_thread(|task, _, thread| {
            if watched.includes(task.tid) {
                thread.timeline = Timeline::unseen();
            }
        });
    }

    /// Any thread that was not running elsewhere may have run on that CPU meanwhile.
    pub(super) fn lose_switches(&mut self, cpu: Option<u32>, gap: Range<u64>) {
        let began = self.runs.start;
        self.note(LOST_SWITCHES);
        self.waits.lossy_until = self.waits.lossy_until.max(gap.end);
        self.follow_all(|timeline| [timeline.lose_track(gap.start, cpu, began), None]);
    }

    pub(super) fn write_unsampled(&mut self, task: Task, time: u64) {
        self.follow(task, |timeline| [timeline.unknown_until(time), Some(timeline.unsampled(time))]);
    }

    pub(super) fn write_waits(&mut self, ends_run: bool) {
        let now = self.now;
        self.follow_all(|timeline| [timeline.piece(now, ends_run), ends_run.then(|| timeline.unsampled(now))]);
        self.waits.close_window(now, &mut self.profile);
    }

    pub(super) fn report_unseen_threads(&mut self) {
        const HOW: &str = "A thread that has exited has none; without BPF, prof must be allowed to trace it.";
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
            1 => self.note(&format!("1 thread never ran, and its stack could not be read: {names}. {HOW}")),
            many => self.note(&format!("{many} threads never ran, and their stacks could not be read: {names}. {HOW}")),
        }
    }

    /// Takes a step on the timeline of one thread.
    pub(super) fn follow(&mut self, task: Task, step: impl FnOnce(&mut Timeline) -> [Option<Wait>; 2]) {
        if self.settings.watched.is_none() || !task.is_one_thread() {
            return;
        }
        let (program, thread) = self.tasks.get(task);
        if thread.has_exited {
            return;
        }
        for wait in step(&mut thread.timeline).into_iter().flatten().filter(|wait| wait.length().is_some()) {
            let row = thread.row(task, program, &mut self.profile);
            self.waits.add(wait, row, self.runs.clock_offset, &mut self.profile);
        }
    }

    fn follow_all(&mut self, mut step: impl FnMut(&mut Timeline) -> [Option<Wait>; 2]) {
        if self.settings.watched.is_none() {
            return;
        }
        self.tasks.each_thread(|task, program, thread| {
            for wait in step(&mut thread.timeline).into_iter().flatten().filter(|wait| wait.length().is_some()) {
                let row = thread.row(task, program, &mut self.profile);
                self.waits.add(wait, row, self.runs.clock_offset, &mut self.profile);
            }
        });
    }
}
