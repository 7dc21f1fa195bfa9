//! Reads one goroutine. Its stack counts only if two copies are equal, and so is the runtime's record before and after.

use std::borrow::Cow;
use std::time::Duration;

use prof_model::Marker;
use prof_unwind::CodeAddress;

use super::layout::Layout;
use super::walk::{Backtrace, Saved, Walker};
use crate::{Memory, Task, TaskStacks};

const ATTEMPTS: usize = 8;
const LARGEST_STACK: u64 = 1 << 20;
const MAIN_ID: u64 = 1;
/// Where a `sync.Mutex` has its semaphore.
const SEMAPHORE_OFFSET: u64 = 4;

mod status {
    pub(super) const IDLE: u32 = 0;
    pub(super) const RUNNABLE: u32 = 1;
    pub(super) const RUNNING: u32 = 2;
    pub(super) const SYSCALL: u32 = 3;
    pub(super) const WAITING: u32 = 4;
    pub(super) const DEAD: u32 = 6;
    pub(super) const COPYING_STACK: u32 = 8;
    pub(super) const PREEMPTED: u32 = 9;
    pub(super) const LEAKED: u32 = 10;
    /// Kept for a thread of C's that may call Go.
    pub(super) const DEAD_EXTRA: u32 = 11;
    /// It is added to another while the collector reads the stack.
    pub(super) const SCANNED: u32 = 0x1000;
}

pub(super) struct Reader<'a> {
    pub memory: &'a dyn Memory,
    pub layout: Layout,
    pub wait_reasons: Vec<String>,
    pub walker: Walker,
}

/// A copy of the runtime's `g`. It counts the times that the goroutine has left a thread, though only in one byte.
#[derive(PartialEq)]
struct Record(Vec<u8>);

enum Found {
    Running,
    Parked(Backtrace),
    Moving,
}

impl Record {
    fn field<const N: usize>(&self, offset: u64) -> [u8; N] {
        self.0.get(offset as usize..).and_then(<[u8]>::first_chunk).copied().unwrap_or([0; N])
    }

    fn word(&self, offset: u64) -> u64 {
        u64::from_le_bytes(self.field(offset))
    }

    fn status(&self, layout: &Layout) -> u32 {
        u32::from_le_bytes(self.field(layout.atomicstatus)) & !status::SCANNED
    }
}

impl Reader<'_> {
    /// Gives its id too. As in Go's own dump, the runtime's internal ones are left out.
    pub(super) fn read(&mut self, address: u64, stacks: &mut dyn TaskStacks) -> Option<(u64, Task)> {
        let (record, found) = self.snapshot(address)?;
        let mut task = self.describe(&record);
        let addresses = if let Found::Parked(backtrace) = &found { &backtrace.addresses[..] } else { &[] };
        let mut places = addresses.iter().map(|address| address.next()).chain([record.word(self.layout.startpc)]);
        if places.all(|place| self.walker.is_internal(place)) {
            return None;
        }
        match found {
            Found::Running => {}
            Found::Moving => task.moved = true,
            Found::Parked(Backtrace { addresses, is_whole }) => {
                let mut frames: Vec<_> = addresses.into_iter().map(|address| stacks.native(address)).collect();
                frames.extend((!is_whole).then(|| stacks.weaver().1.marker(Marker::Truncated)));
                task.stack = stacks.stack(&frames);
            }
        }
        let (id, creator) = (record.word(self.layout.goid), record.word(self.layout.gopc));
        task.creator = (id != MAIN_ID && creator != 0).then(|| stacks.native(CodeAddress::Return(creator)));
        Some((id, Task { name: id.to_string(), ..task }))
    }

    /// One that has ever been started holds its own address.
    fn record(&self, address: u64) -> Option<Record> {
        let record = Record(self.memory.bytes(address, self.layout.size)?);
        (record.word(self.layout.sched_g) == address).then_some(record)
    }

    /// Gives `None` for one that has ended.
    fn snapshot(&mut self, address: u64) -> Option<(Record, Found)> {
        let mut record = self.record(address)?;
        for _ in 0..ATTEMPTS {
            let stack = match record.status(&self.layout) {
                status::IDLE | status::DEAD | status::DEAD_EXTRA => return None,
                status::RUNNING => return Some((record, Found::Running)),
                status::COPYING_STACK => None,
                _ => self.stack(&record).filter(|first| self.stack(&record).as_ref() == Some(first)),
            };
            let after = self.record(address)?;
            if let Some(stack) = stack.filter(|_| after == record) {
                let backtrace = self.walker.walk(self.saved(&record).1, &stack);
                return Some((record, Found::Parked(backtrace)));
            }
            record = after;
        }
        let has_ended = matches!(record.status(&self.layout), status::IDLE | status::DEAD | status::DEAD_EXTRA);
        (!has_ended).then_some((record, Found::Moving))
    }

    /// Its stack pointer, and the other registers.
    fn saved(&self, record: &Record) -> (u64, Saved) {
        let layout = &self.layout;
        match record.word(layout.syscallsp) {
            0 => {
                let saved = Saved { pc: record.word(layout.sched_pc), link: Some(record.word(layout.sched_lr)) };
                (record.word(layout.sched_sp), saved)
            }
            sp => (sp, Saved { pc: record.word(layout.syscallpc), link: None }),
        }
    }

    fn stack(&self, record: &Record) -> Option<Vec<u8>> {
        let (sp, _) = self.saved(record);
        self.memory.bytes(sp, record.word(self.layout.stack_hi).checked_sub(sp)?.min(LARGEST_STACK) as usize)
    }

    fn describe(&self, record: &Record) -> Task {
        let (layout, status) = (&self.layout, record.status(&self.layout));
        let [reason] = record.field(layout.waitreason);
        let reason = self.wait_reasons.get(usize::from(reason)).filter(|it| !it.is_empty()).map_or("waiting", |it| it);
        let state: Cow<'static, str> = match status {
            status::RUNNABLE => "runnable".into(),
            status::RUNNING | status::COPYING_STACK => "running".into(),
            status::SYSCALL => "syscall".into(),
            status::WAITING => reason.to_owned().into(),
            status::PREEMPTED => "preempted".into(),
            status::LEAKED => format!("{reason} (leaked)").into(),
            _ => format!("status {status}").into(),
        };
        let through = |pointer: u64, field: u64| {
            let pointer = Some(record.word(pointer)).filter(|&pointer| pointer != 0)?;
            self.memory.word(pointer.wrapping_add(field)).filter(|&value| value != 0)
        };
        let awaited = match &*state {
            "chan receive" | "chan send" => through(layout.waiting, layout.c),
            // Only since Go 1.26 does a goroutine point to its place in the queue of a semaphore.
            "sync.Mutex.Lock" => through(layout.waiting, layout.elem).map(|it| it.wrapping_sub(SEMAPHORE_OFFSET)),
            _ => None,
        };
        let is_on_thread = matches!(status, status::RUNNING | status::SYSCALL);
        let is_blocked = matches!(status, status::WAITING | status::SYSCALL | status::LEAKED);
        // The first collection during a wait sets this to the end of the collection before.
        let since = Some(record.word(layout.waitsince)).filter(|&since| is_blocked && since != 0);
        Task {
            waits_for_lock: ["sync.Mutex.", "sync.RWMutex."].iter().any(|lock| state.starts_with(lock)),
            awaited,
            waited: since.and_then(|since| self.memory.now().checked_sub(since)).map(Duration::from_nanos),
            thread: is_on_thread.then(|| through(layout.m, layout.procid)).flatten().map(|id| id as u32),
            state,
            ..Task::default()
        }
    }
}
