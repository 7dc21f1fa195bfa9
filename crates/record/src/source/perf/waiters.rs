//! What `--wall` must ask for, because no record tells: the threads that wait already, or whose wait is still open.

use foldhash::HashMap;
use prof_pipeline::files::Mapping;
use prof_pipeline::records::{Change, ExistingProcess, Record, Stamp, Starvation, Switch, Task, Watched};

use crate::process::thread;
use crate::source::bpf::{OpenWait, Scheduler};
use crate::source::collector::Collector;
use crate::source::sleepers::Sleepers;
use crate::{SECOND, machine};

/// So many threads are read between two looks at the rings.
const MOST_AT_ONCE: usize = 512;
/// A younger wait is about to end, as likely as not.
const OVERDUE: u64 = SECOND / 1000;

pub(super) struct Waiters {
    /// Loading it takes a while, and a command has no thread to read unless records are lost.
    sleepers: Option<Sleepers>,
    threads: HashMap<Task, Known>,
    unread: Vec<Task>,
    told: Vec<OpenWait>,
    /// Wake-ups are not seen, so the kernel's own sum of the time on run queues is read.
    needs_sums: bool,
    queued: u64,
}

#[derive(Default)]
struct Known {
    time_queued: u64,
    has_switched: bool,
}

impl Waiters {
    pub(super) fn new(
        found: &[ExistingProcess<Mapping>],
        watched: &Watched,
        sees_wake_ups: bool,
        interprets: bool,
    ) -> Self {
        let tasks = found.iter().flat_map(|it| it.threads.iter().map(|&(tid, _)| Task { pid: it.pid, tid }));
        let unread: Vec<Task> = tasks.filter(|task| watched.includes(task.tid)).collect();
        let mut sleepers = (!unread.is_empty()).then(Sleepers::new);
        sleepers.iter_mut().filter(|_| interprets).for_each(|sleepers| sleepers.learn_interpreters(found));
        let so_far = |task| (!sees_wake_ups).then(|| thread::time_queued(task)).flatten().unwrap_or(0);
        let threads = unread.iter().map(|&task| (task, Known { time_queued: so_far(task), has_switched: false }));
        Self { sleepers, threads: threads.collect(), unread, told: Vec::new(), needs_sums: !sees_wake_ups, queued: 0 }
    }

    pub(super) fn observe(&mut self, task: Task, record: &Record<&[u8]>) {
        match record {
            Record::Switch(_) if task.is_one_thread() => self.threads.entry(task).or_default().has_switched = true,
            Record::Change(change) => {
                if let Change::Exit(task) = **change
                    && let Some(mut known) = self.threads.remove(&task).filter(|_| self.needs_sums)
                {
                    self.queued += known.newly_queued(task);
                }
            }
            _ => {}
        }
    }

    /// They may have been waiting since before they were sampled.
    pub(super) fn meet(&mut self, tasks: impl Iterator<Item = Task>) {
        for task in tasks {
            self.threads.entry(task).or_default();
            self.unread.push(task);
        }
    }

    /// After a loss of switches, any thread may be anywhere.
    pub(super) fn read_all_again(&mut self) {
        if self.unread.is_empty() {
            self.unread.extend(self.threads.keys());
        }
    }

    pub(super) fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    pub(super) fn read_some(&mut self, collector: &mut Collector) -> bool {
        let tasks = self.unread.split_off(self.unread.len().saturating_sub(MOST_AT_ONCE));
        if !tasks.is_empty() {
            let sleepers = self.sleepers.get_or_insert_with(Sleepers::new);
            sleepers.read(&tasks, |stamp, sample| collector.add(stamp, Record::Sample(sample), false));
        }
        !tasks.is_empty()
    }

    /// Says ahead of time what the scheduler's programs will say when these waits end.
    fn tell_open_waits(&mut self, scheduler: &Scheduler, now: u64, collector: &mut Collector) {
        let open: Vec<OpenWait> = scheduler.open_waits().filter(|wait| wait.left_at + OVERDUE < now).collect();
        self.told.retain(|wait| open.contains(wait));
        let tasks: Vec<Task> = open.iter().filter(|wait| !self.told.contains(wait)).map(|wait| wait.task).collect();
        if tasks.is_empty() {
            return;
        }
        let told = &mut self.told;
        self.sleepers.get_or_insert_with(Sleepers::new).read(&tasks, |stamp, mut sample| {
            let Some(wait) = scheduler.open_wait(stamp.task.tid).filter(|wait| wait.left_at < stamp.time) else {
                return;
            };
            let mut tell = |time, record| collector.add(Stamp { time, ..stamp }, record, false);
            sample.facts.scheduling = None;
            tell(wait.left_at - 1, Record::Sample(sample));
            tell(wait.left_at, Record::Switch(wait.switch));
            if let Some(time) = wait.woken_at {
                tell(time, Record::Switch(Switch::Woken));
            }
            told.push(wait);
        });
    }

    /// To be called before each round ends.
    pub(super) fn catch_up(&mut self, scheduler: Option<&Scheduler>, collector: &mut Collector) {
        let now = machine::now();
        scheduler.into_iter().for_each(|scheduler| self.tell_open_waits(scheduler, now, collector));
        self.read_some(collector);
        if self.needs_sums {
            for (&task, known) in self.threads.iter_mut().filter(|(_, known)| known.has_switched) {
                self.queued += known.newly_queued(task);
            }
            collector.add_change(now, Change::Starved(Starvation::Queued(std::mem::take(&mut self.queued))));
        }
    }
}

impl Known {
    fn newly_queued(&mut self, task: Task) -> u64 {
        let now = thread::time_queued(task).unwrap_or(self.time_queued);
        self.has_switched = false;
        now.saturating_sub(std::mem::replace(&mut self.time_queued, now))
    }
}
