//! The sampled allocations that have not been released. At the end they are the samples of `heap-held`.

mod account;
mod mappings;

use std::ops::Range;

use account::Account;
use foldhash::HashMap;
use prof_model::{Marker, Sample, Walk};

use super::Pipeline;
use crate::SECOND;
use crate::records::{Change, HeapAction, HeapNote, Residence, Stamp, Task};

/// A smaller share of what is held is worth no sentence.
const NOTABLE_PERCENT: u64 = 25;

#[derive(Default)]
pub(super) struct Ledger {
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
}

impl Pipeline {
    /// The running processes, each with the mappings of which to ask how much has been touched.
    pub fn followed_memory(&self) -> Vec<(u32, Vec<Range<u64>>)> {
        let accounts = self.ledger.iter().flat_map(|ledger| &ledger.accounts);
        accounts.filter(|(_, it)| it.exited_at.is_none()).map(|(&pid, it)| (pid, it.mappings.ranges())).collect()
    }

    pub fn note_residence(&mut self, pid: u32, Residence { anonymous, touched }: Residence) {
        let Some(account) = self.ledger.as_mut().map(|ledger| ledger.accounts.entry(pid).or_default()) else { return };
        account.note_anonymous(anonymous);
        touched.into_iter().for_each(|(start, share)| account.mappings.note_touched(start, share));
    }

    /// Gives the row with the weight of its allocation, if it is one. A reserve counts only once its use is known.
    pub(super) fn enter_in_ledger(&mut self, task: Task, raw: &[u8], mut row: Sample) -> Option<Sample> {
        let Some((ledger, note)) = self.ledger.as_mut().zip(HeapNote::parse(raw)) else { return Some(row) };
        if let HeapAction::Allocated { weight, .. } | HeapAction::Mapped { weight, .. } = note.action {
            row.period = weight;
        }
        let is_reserve = matches!(note.action, HeapAction::Mapped { is_reserve: true, .. });
        let account = ledger.accounts.entry(task.pid).or_default();
        note.anonymous_pages.into_iter().for_each(|pages| account.note_anonymous(bytes_of(pages)));
        account.apply(task.tid, note.action, row);
        (!is_reserve).then_some(row)
    }

    pub(super) fn release(&mut self, stamp: Stamp, raw: &[u8]) {
        self.enter_in_ledger(stamp.task, raw, Sample::default());
    }

    /// What a program has not freed when it exits is its leak. What it has when it calls exec is not.
    pub(super) fn follow_in_ledger<R>(&mut self, time: u64, change: &Change<R>) {
        let Some(ledger) = &mut self.ledger else { return };
        match *change {
            Change::Exec { task, .. } => {
                ledger.accounts.entry(task.pid).insert_entry(Account::default()).get_mut().note_anonymous(0);
            }
            Change::Fork { child, .. } if child.pid == child.tid => {
                ledger.former.extend(ledger.accounts.insert(child.pid, Account::default()));
            }
            Change::Exit(task) if self.tasks.is_last_thread(task) => self.end_account(task, Some(time)),
            _ => {}
        }
    }

    pub(super) fn write_held(&mut self) {
        for (pid, _) in self.followed_memory() {
            self.end_account(Task { pid, tid: pid }, None);
        }
        let Some(Ledger { accounts, former }) = self.ledger.as_mut().map(std::mem::take) else { return };
        let mut totals = Totals::default();
        accounts.into_values().chain(former).for_each(|account| self.write_account(account, &mut totals));
        self.profile.samples.sort_by_key(|sample| sample.time);
        totals.notes().for_each(|note| self.runs.note(&note));
        if let releases @ 1.. = std::mem::take(&mut self.runs.current.lost) {
            self.runs.note(&format!("{releases} releases were lost, so some of what seems held was freed. Lower -F."));
        }
        // Any of them may be held.
        let allocations = self.runs_of(1).current.lost;
        let kept = self.profile.tracks().nth(1).map_or(0, |allocated| allocated.samples.len());
        self.runs.current.lost =
            (allocations as f64 * self.profile.samples.len() as f64 / kept.max(1) as f64).ceil() as u64;
    }

    /// The process is named while it is still known.
    fn end_account(&mut self, task: Task, exited_at: Option<u64>) {
        let Some(account) = self.ledger.as_mut().and_then(|ledger| ledger.accounts.get_mut(&task.pid)) else { return };
        let (task, time) = (Task { tid: task.pid, ..task }, exited_at.unwrap_or(self.now.saturating_sub(1)));
        let (program, thread) = self.tasks.get(task);
        account.exited_at = exited_at;
        account.unseen = Some(Sample {
            time: Some(time.wrapping_add(self.runs.clock_offset)),
            thread: Some(thread.row(task, program, &mut self.profile)),
            count: 1.0,
            walk: Walk::Imported,
            ..Sample::default()
        });
    }

    fn write_account(&mut self, account: Account, totals: &mut Totals) {
        let is_long_gone = account.exited_at.is_some_and(|exit| exit + SECOND < self.now);
        let (statement, first) = (account.close(), self.profile.samples.len());
        for mapping in statement.mappings {
            totals.mapped += u128::from(mapping.sample.period);
            self.add_row(0, mapping.sample);
            if mapping.is_reserve {
                self.add_row(1, mapping.sample);
            }
        }
        self.profile.samples.extend(statement.blocks);
        if let Some(row) = statement.unseen {
            let frame = self.profile.marker(Marker::UnseenMemory);
            let stack = Some(self.profile.stack(None, frame));
            self.add_row(0, Sample { stack, ..row });
            totals.unseen += u128::from(row.period);
            if statement.may_be_free {
                totals.may_be_free += u128::from(row.period);
            } else {
                self.add_row(1, Sample { stack, ..row });
            }
        }
        let held: u128 = self.profile.samples[first..].iter().map(|sample| u128::from(sample.period)).sum();
        totals.held += held;
        totals.given_back += if is_long_gone { held } else { 0 };
    }
}

impl Totals {
    /// Sentences on how to read what is held.
    fn notes(&self) -> impl Iterator<Item = String> {
        let share = |part: u128| Some((100 * part).checked_div(self.held)? as u64).filter(|&it| it >= NOTABLE_PERCENT);
        let notes = [
            share(self.unseen).map(|percent| {
                let cause = if 2 * self.may_be_free > self.unseen {
                    "As much was allocated and freed again, so the allocator has probably kept it."
                } else {
                    "An allocator without symbols, a runtime's own heap or memory that was mapped before the start would \
                     do that. To see who touches it first, sample -e page-faults."
                };
                let megabytes = self.unseen as f64 / 1e6;
                format!("Memory grew by {megabytes:.1} MB more than prof saw, which is {percent}% of what is held. {cause}")
            }),
            share(self.mapped).map(|percent| {
                format!(
                    "{percent}% of what is held came straight from the kernel, as by mmap. If that feeds an allocator \
                     which prof cannot see, as in Python, Go or a stripped binary, its stacks only show who needed the \
                     next piece."
                )
            }),
            share(self.given_back).map(|percent| {
                format!("{percent}% of what is held was left by processes that exited earlier, and so gave it back.")
            }),
        ];
        notes.into_iter().flatten()
    }
}

fn bytes_of(pages: u64) -> u64 {
    pages.saturating_mul(rustix::param::page_size() as u64)
}
