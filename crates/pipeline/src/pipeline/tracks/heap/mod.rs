//! The sampled allocations that have not been released. At the end they are the samples of `heap-held`.

mod account;
mod mappings;

use std::ops::Range;

use account::Account;
use foldhash::HashMap;
use prof_model::{Marker, Notice, Sample};

use crate::SECOND;
use crate::pipeline::output::Output;
use crate::pipeline::tasks::Tasks;
use crate::records::{Change, HeapAction, HeapNote, Residence, Task};

/// A smaller share of what is held is worth no notice.
const NOTABLE_PERCENT: u64 = 25;

#[derive(Default)]
pub(in crate::pipeline) struct Heap {
    accounts: HashMap<u32, Account>,
    /// Of processes whose ids have been given out again.
    former: Vec<Account>,
}

/// In bytes.
#[derive(Default)]
struct Totals {
    held: u128,
    mapped: u128,
    given_back: u128,
    unseen: u128,
    may_be_free: u128,
    /// The most of any process, since they may share the same pages.
    shared: Option<u64>,
}

impl Heap {
    /// Its records are the releases, which have no stacks. Its rows are written at the end.
    pub(in crate::pipeline) const HELD: usize = 0;
    const ALLOCATED: usize = 1;

    /// The running processes, each with the addresses of which to ask how much has been touched.
    pub(in crate::pipeline) fn followed_memory(&self) -> Vec<(u32, Vec<Range<u64>>)> {
        let running = self.accounts.iter().filter(|(_, account)| account.exited_at.is_none());
        running.map(|(&pid, account)| (pid, account.ranges())).collect()
    }

    pub(in crate::pipeline) fn note_residence(&mut self, pid: u32, residence: Residence) {
        self.accounts.entry(pid).or_default().note_residence(residence);
    }

    /// Gives the row with the weight of its allocation, if it is one. A reserve counts only once its use is known.
    pub(in crate::pipeline) fn enter(&mut self, task: Task, raw: &[u8], mut row: Sample) -> Option<Sample> {
        let Some(note) = HeapNote::parse(raw) else { return Some(row) };
        if let HeapAction::Allocated { weight, .. } | HeapAction::Mapped { weight, .. } = note.action {
            row.period = weight;
        }
        let is_reserve = matches!(note.action, HeapAction::Mapped { is_reserve: true, .. });
        let account = self.accounts.entry(task.pid).or_default();
        note.anonymous_pages.into_iter().for_each(|pages| account.note_anonymous(bytes_of(pages)));
        account.apply(task.tid, note.action, row);
        (!is_reserve).then_some(row)
    }

    pub(in crate::pipeline) fn release(&mut self, task: Task, raw: &[u8]) {
        self.enter(task, raw, Sample::default());
    }

    /// What a program has not freed when it exits is its leak. What it has when it calls exec is not.
    pub(in crate::pipeline) fn follow<R>(
        &mut self,
        time: u64,
        change: &Change<R>,
        tasks: &mut Tasks,
        output: &mut Output,
    ) {
        match *change {
            Change::Exec { task, .. } => {
                self.accounts.entry(task.pid).insert_entry(Account::default()).get_mut().note_anonymous(0);
            }
            Change::Adopted(task) => drop(self.accounts.insert(task.pid, Account::default())),
            Change::Fork { child, .. } if child.pid == child.tid => {
                self.former.extend(self.accounts.insert(child.pid, Account::default()));
            }
            Change::Exit(task) if tasks.is_last_thread(task) => self.end_account(task.pid, Some(time), tasks, output),
            _ => {}
        }
    }

    pub(in crate::pipeline) fn write(&mut self, tasks: &mut Tasks, output: &mut Output) {
        for (pid, _) in self.followed_memory() {
            self.end_account(pid, None, tasks, output);
        }
        let (Self { accounts, former }, mut totals) = (std::mem::take(self), Totals::default());
        accounts.into_values().chain(former).for_each(|account| Self::write_account(account, &mut totals, output));
        output.profile.track_mut(Self::HELD).samples.sort_by_key(|sample| sample.time);

        let [held, allocated] = [Self::HELD, Self::ALLOCATED].map(|track| output.samples(track).len());
        // Any of the allocations that were lost may be held.
        let lost = (output.runs(Self::ALLOCATED).current.lost as f64 * held as f64 / allocated.max(1) as f64).ceil();
        let runs = output.runs(Self::HELD);
        totals.notices().for_each(|notice| runs.notify(&notice));
        if let count @ 1.. = std::mem::replace(&mut runs.current.lost, lost as u64) {
            runs.notify(&Notice::LostReleases { count });
        }
    }

    /// The process is named while it is still known.
    fn end_account(&mut self, pid: u32, exited_at: Option<u64>, tasks: &mut Tasks, output: &mut Output) {
        let Some(account) = self.accounts.get_mut(&pid) else { return };
        let (task, time) = (Task { pid, tid: pid }, output.date(exited_at.unwrap_or(output.now.saturating_sub(1))));
        let (program, thread) = tasks.get(task);
        let thread = thread.row(task, program, &mut output.profile);
        account.exited_at = exited_at;
        account.unseen = Some(Sample { time: Some(time), thread: Some(thread), ..Sample::default() });
    }

    fn write_account(account: Account, totals: &mut Totals, output: &mut Output) {
        let is_long_gone = account.exited_at.is_some_and(|exit| exit + SECOND < output.now);
        let (statement, first) = (account.close(), output.samples(Self::HELD).len());
        totals.shared = totals.shared.max(statement.shared);
        for mapping in statement.mappings {
            totals.mapped += u128::from(mapping.sample.period);
            output.add(Self::HELD, [mapping.sample]);
            output.add(Self::ALLOCATED, mapping.is_reserve.then_some(mapping.sample));
        }
        output.add(Self::HELD, statement.blocks);
        if let Some(row) = statement.unseen {
            let frame = output.profile.marker(Marker::UnseenMemory);
            let row = Sample { stack: Some(output.profile.stack(None, frame)), ..row };
            output.add(Self::HELD, [row]);
            totals.unseen += u128::from(row.period);
            if statement.may_be_free {
                totals.may_be_free += u128::from(row.period);
            } else {
                output.add(Self::ALLOCATED, [row]);
            }
        }
        let held: u128 = output.samples(Self::HELD)[first..].iter().map(|sample| u128::from(sample.period)).sum();
        totals.held += held;
        totals.given_back += if is_long_gone { held } else { 0 };
    }
}

impl Totals {
    /// How to read what is held.
    fn notices(&self) -> impl Iterator<Item = Notice> {
        let share = |part: u128| Some((100 * part).checked_div(self.held)? as u64).filter(|&it| it >= NOTABLE_PERCENT);
        let (bytes, may_be_free) = (self.unseen.try_into().unwrap_or(u64::MAX), 2 * self.may_be_free > self.unseen);
        let notices = [
            share(self.unseen).map(|percent| Notice::UnseenGrowth { bytes, percent, may_be_free }),
            share(self.mapped).map(|percent| Notice::HeldByMappings { percent }),
            share(self.given_back).map(|percent| Notice::HeldByExited { percent }),
            self.shared.map(|bytes| Notice::SharedGrowth { bytes }),
        ];
        notices.into_iter().flatten()
    }
}

fn bytes_of(pages: u64) -> u64 {
    pages.saturating_mul(rustix::param::page_size() as u64)
}
