//! Reads the records of `perf_event_open(2)` without trusting them, and without copying a sample.

use std::slice::ChunksExact;

use super::{Change, Facts, Identity, Record, Region, Sample, Stamp, Switch, Task, words};

/// The bits of `sample_type`.
pub mod field {
    pub const IP: u64 = 1 << 0;
    pub const TID: u64 = 1 << 1;
    pub const TIME: u64 = 1 << 2;
    pub const ADDR: u64 = 1 << 3;
    pub const READ: u64 = 1 << 4;
    pub const CALLCHAIN: u64 = 1 << 5;
    pub const ID: u64 = 1 << 6;
    pub const CPU: u64 = 1 << 7;
    pub const PERIOD: u64 = 1 << 8;
    pub const STREAM_ID: u64 = 1 << 9;
    pub const RAW: u64 = 1 << 10;
    pub const BRANCH_STACK: u64 = 1 << 11;
    pub const REGS_USER: u64 = 1 << 12;
    pub const STACK_USER: u64 = 1 << 13;
    pub const IDENTIFIER: u64 = 1 << 16;
    pub const CGROUP: u64 = 1 << 21;
    /// Those between the stack and the cgroup, which prof neither asks for nor reads.
    pub(super) const AFTER_STACK: u64 = 0b11 << 14 | 0b111 << 17 | 1 << 24;
}

mod kind {
    pub(super) const MMAP: u32 = 1;
    pub(super) const LOST: u32 = 2;
    pub(super) const COMM: u32 = 3;
    pub(super) const EXIT: u32 = 4;
    pub(super) const THROTTLE: u32 = 5;
    pub(super) const FORK: u32 = 7;
    pub(super) const SAMPLE: u32 = 9;
    pub(super) const MMAP2: u32 = 10;
    pub(super) const SWITCH: u32 = 14;
    pub(super) const SWITCH_CPU_WIDE: u32 = 15;
    pub(super) const KSYMBOL: u32 = 17;
    pub(super) const CGROUP: u32 = 19;
}

/// The bits of a header's `misc`. Their meaning depends on the kind of record.
mod misc {
    pub(super) const MODE: u16 = 7;
    pub(super) const KERNEL_MODE: u16 = 1;
    pub(super) const USER_MODE: u16 = 2;
    pub(super) const MMAP_DATA: u16 = 1 << 13;
    pub(super) const COMM_EXEC: u16 = 1 << 13;
    pub(super) const FORK_MADE_UP: u16 = 1 << 13;
    pub(super) const SWITCH_OUT: u16 = 1 << 13;
    pub(super) const MMAP_BUILD_ID: u16 = 1 << 14;
    pub(super) const SWITCH_PREEMPTED: u16 = 1 << 14;
}

/// Words of a chain from here up say whose frames follow.
const FIRST_CONTEXT: u64 = -4095_i64 as u64;
const KERNEL_CONTEXT: u64 = -128_i64 as u64;
const USER_CONTEXT: u64 = -512_i64 as u64;

/// The parts of an event's attributes that decide where a record's fields lie.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub fields: u64,
    pub read_format: u64,
    pub register_mask: u64,
    pub branches_have_index: bool,
    /// `sample_id_all`: records other than samples end with a stamp.
    pub all_stamped: bool,
}

type Parsed<'a> = (Stamp, Record<&'a [u8]>);

impl Layout {
    /// Gives `None` for a record that is damaged or of no interest.
    pub fn parse<'a>(&self, record: &'a [u8]) -> Option<Parsed<'a>> {
        let mut header = Cursor(record);
        let (kind, misc, _size) = (header.u32()?, header.u16()?, header.u16()?);
        self.parse_body(kind, misc, header.0)
    }

    /// Our BPF program writes samples that have the same stamp as the real ones in their ring, and then raw bytes.
    pub fn raw_bytes<'a>(&self, record: &'a [u8]) -> Option<(Task, &'a [u8])> {
        let stamp = self.word_count(field::TIME | field::ID | field::CPU);
        let mut record = Cursor(record);
        let ((kind, _), task) = (record.pair()?, record.task()?);
        Some((task, record.skip_words(stamp).filter(|_| kind == kind::SAMPLE)?.0.get(size_of::<u32>()..)?))
    }

    pub fn parse_body<'a>(&self, kind: u32, misc: u16, body: &'a [u8]) -> Option<Parsed<'a>> {
        if kind == kind::SAMPLE {
            return self.sample(misc, Cursor(body));
        }
        let (stamp, mut body) = self.split_stamp(body)?;
        let record = match kind {
            kind::LOST => Record::Lost(body.skip_words(1)?.u64()?),
            kind::THROTTLE => Record::Throttled,
            kind::SWITCH | kind::SWITCH_CPU_WIDE => Record::Switch(match misc {
                _ if misc & misc::SWITCH_OUT == 0 => Switch::In,
                _ if misc & misc::SWITCH_PREEMPTED == 0 => Switch::Blocked,
                _ => Switch::Preempted,
            }),
            _ => Record::Change(Box::new(change(kind, misc, body)?)),
        };
        Some((stamp, record))
    }

    /// Of a record that is no sample.
    pub fn stamp(&self, body: &[u8]) -> Option<Stamp> {
        self.split_stamp(body).map(|(stamp, _)| stamp)
    }

    /// Of a sample: the id and the total of each event in its group, and its chain with the words between the frames.
    pub fn counts_and_chain<'a>(&self, body: &'a [u8]) -> Option<(impl Iterator<Item = (u64, u64)>, &'a [u8])> {
        use field::{ADDR, CPU, ID, IDENTIFIER, IP, PERIOD, STREAM_ID, TID, TIME};
        let mut body = Cursor(body);
        body.skip_words(self.word_count(IDENTIFIER | IP | TID | TIME | ADDR | ID | STREAM_ID | CPU | PERIOD))?;
        let counts = body.when(self.has(field::READ), |body| self.counts(body))?;
        let chain = body.when(self.has(field::CALLCHAIN), |body| body.u64().and_then(|n| body.take_words(n)))?;
        let total_and_id = |count| words(count).next().zip(words(count).nth(1));
        let counts = counts.into_iter().flatten().filter_map(total_and_id).map(|(total, id)| (id, total));
        Some((counts, chain.unwrap_or_default()))
    }

    fn has(&self, field: u64) -> bool {
        self.fields & field != 0
    }

    fn word_count(&self, fields: u64) -> u64 {
        (self.fields & fields).count_ones().into()
    }

    fn split_stamp<'a>(&self, body: &'a [u8]) -> Option<(Stamp, Cursor<'a>)> {
        use field::{CPU, ID, IDENTIFIER, STREAM_ID, TID, TIME};
        if !self.all_stamped {
            return Some((Stamp::default(), Cursor(body)));
        }
        let size = 8 * self.word_count(TID | TIME | ID | STREAM_ID | CPU | IDENTIFIER) as usize;
        let (body, trailer) = body.split_at(body.len().checked_sub(size)?);
        let mut trailer = Cursor(trailer);
        let task = trailer.when(self.has(TID), Cursor::task)?.unwrap_or_default();
        let time = trailer.when(self.has(TIME), Cursor::u64)?.unwrap_or_default();
        let cpu = trailer.skip_words(self.word_count(ID | STREAM_ID))?.when(self.has(CPU), Cursor::u32)?;
        Some((Stamp { time, task, cpu, track: 0 }, Cursor(body)))
    }

    fn sample<'a>(&self, misc: u16, mut body: Cursor<'a>) -> Option<Parsed<'a>> {
        let mut facts = Facts::default();
        let ip = body.skip_words(self.word_count(field::IDENTIFIER))?.take_words(self.word_count(field::IP))?;
        let task = body.when(self.has(field::TID), Cursor::task)?.unwrap_or_default();
        let time = body.when(self.has(field::TIME), Cursor::u64)?.unwrap_or_default();
        facts.event_id = body.skip_words(self.word_count(field::ADDR))?.when(self.has(field::ID), Cursor::u64)?;
        body.skip_words(self.word_count(field::STREAM_ID))?;
        let cpu = body.when(self.has(field::CPU), Cursor::pair)?.map(|(cpu, _reserved)| cpu);
        facts.period = body.when(self.has(field::PERIOD), Cursor::u64)?;
        body.when(self.has(field::READ), |body| self.counts(body))?;

        let chain = body.when(self.has(field::CALLCHAIN), |body| body.u64().and_then(|n| body.take_words(n)))?;
        let (mut kernel_chain, mut user_chain) = split_chain(chain.unwrap_or_default());
        match misc & misc::MODE {
            misc::KERNEL_MODE if kernel_chain.is_empty() => kernel_chain = ip,
            misc::USER_MODE if user_chain.is_empty() => user_chain = ip,
            _ => {}
        }
        let raw = body.when(self.has(field::RAW), |body| body.u32().and_then(|size| body.take(size.into())))?;
        if self.has(field::BRANCH_STACK) {
            let branches = body.u64()?;
            body.skip_words(self.branches_have_index.into())?.skip_words(branches.checked_mul(3)?)?;
        }

        let abi = body.when(self.has(field::REGS_USER), Cursor::u64)?.unwrap_or(0);
        facts.is_32_bit = abi == 1;
        let registers = body.take_words(if abi == 0 { 0 } else { self.register_mask.count_ones().into() })?;
        let size = body.when(self.has(field::STACK_USER), Cursor::u64)?.unwrap_or(0);
        let dump = body.take(size)?;
        let valid = body.when(size > 0, Cursor::u64)?.unwrap_or(0);
        facts.dump_is_full = valid == size;
        let stack = Cursor(dump).take(valid)?;
        facts.cgroup_id = body.when(self.has(field::CGROUP) && !self.has(field::AFTER_STACK), Cursor::u64)?;
        Some((
            Stamp { time, task, cpu, track: 0 },
            Record::Sample(Sample {
                facts,
                kernel_chain,
                user_chain,
                registers,
                stack,
                copy: &[],
                raw: raw.unwrap_or_default(),
            }),
        ))
    }

    /// The words of each event. In a group they start with its total and its id.
    fn counts<'a>(&self, body: &mut Cursor<'a>) -> Option<ChunksExact<'a, u8>> {
        const TIMES: u64 = 0b11;
        const GROUP: u64 = 1 << 3;
        const ID_AND_LOST: u64 = 1 << 2 | 1 << 4;
        let count = |bits: u64| u64::from((self.read_format & bits).count_ones());
        let events = body.when(count(GROUP) > 0, Cursor::u64)?.unwrap_or(1);
        let each = 1 + count(ID_AND_LOST);
        Some(body.skip_words(count(TIMES))?.take_words(events.checked_mul(each)?)?.chunks_exact(8 * each as usize))
    }
}

/// The kernel's frames and those of user space.
fn split_chain(mut chain: &[u8]) -> (&[u8], &[u8]) {
    let (mut kernel, mut user): (&[u8], &[u8]) = (&[], &[]);
    while let Some((context, rest)) = chain.split_first_chunk() {
        let length = words(rest).position(|word| word >= FIRST_CONTEXT).map_or(rest.len(), |count| 8 * count);
        let (frames, rest) = rest.split_at(length);
        match u64::from_ne_bytes(*context) {
            KERNEL_CONTEXT => kernel = frames,
            USER_CONTEXT => user = frames,
            _ => {}
        }
        chain = rest;
    }
    (kernel, user)
}

fn change(kind: u32, misc: u16, mut body: Cursor<'_>) -> Option<Change> {
    Some(match kind {
        kind::COMM => {
            let (task, name) = (body.task()?, body.text());
            if misc & misc::COMM_EXEC == 0 { Change::Rename { task, name } } else { Change::Exec { task, name } }
        }
        kind::FORK | kind::EXIT => {
            let ((pid, parent_pid), (tid, parent_tid)) = (body.pair()?, body.pair()?);
            let (child, parent) = (Task { pid, tid }, Task { pid: parent_pid, tid: parent_tid });
            // perf makes up a fork for each process that it finds, and then lists all its mappings.
            let parent = if misc & misc::FORK_MADE_UP == 0 { parent } else { child };
            if kind == kind::FORK { Change::Fork { child, parent } } else { Change::Exit(child) }
        }
        kind::MMAP | kind::MMAP2 if misc & misc::MMAP_DATA == 0 => {
            let (task, start, size, file_offset) = (body.task()?, body.u64()?, body.u64()?, body.u64()?);
            let identity = body.when(kind == kind::MMAP2, |body| identity(misc, body))?.unwrap_or(Identity::Unknown);
            let region = Region::new(start..start.saturating_add(size), file_offset, body.string(), identity);
            Change::Map { task, region }
        }
        kind::KSYMBOL => {
            let (start, size, _type, unregistered) = (body.u64()?, body.u32()?, body.u16()?, body.u16()? & 1 != 0);
            let addresses = start..start.saturating_add(size.into());
            (!unregistered).then(|| Change::KernelCode { addresses, name: body.text() })?
        }
        kind::CGROUP => Change::NewCgroup { id: body.u64()?, path: body.text() },
        _ => return None,
    })
}

fn identity(misc: u16, body: &mut Cursor<'_>) -> Option<Identity> {
    let mut bytes = Cursor(body.take(24)?);
    let _protection_and_flags = body.u64()?;
    // Some kernels leave this flag set after writing the record for another recorder, so the bytes decide.
    if misc & misc::MMAP_BUILD_ID != 0
        && let [size @ 1..=20, 0, 0, 0, build_id @ ..] = bytes.0
    {
        return Some(Identity::BuildId(build_id.get(..usize::from(*size))?.to_vec()));
    }
    let (device, inode, generation) = (bytes.pair()?, bytes.u64()?, bytes.u64()?);
    Some(if inode == 0 { Identity::Unknown } else { Identity::Inode { device, inode, generation } })
}

pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub(super) fn take(&mut self, size: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(size).ok()?)
    }

    fn take_words(&mut self, count: u64) -> Option<&'a [u8]> {
        self.take(count.checked_mul(8)?)
    }

    fn skip_words(&mut self, count: u64) -> Option<&mut Self> {
        self.take_words(count).map(|_| self)
    }

    /// The outer `None` is a record that ends too soon, the inner one a field that it does not have.
    fn when<T>(&mut self, present: bool, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<Option<T>> {
        if present { read(self).map(Some) } else { Some(None) }
    }

    pub(super) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N as u64)?.try_into().ok()
    }

    pub(super) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_ne_bytes)
    }

    pub(super) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_ne_bytes)
    }

    pub(super) fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_ne_bytes)
    }

    fn pair(&mut self) -> Option<(u32, u32)> {
        self.u32().zip(self.u32())
    }

    pub(super) fn task(&mut self) -> Option<Task> {
        self.pair().map(|(pid, tid)| Task { pid, tid })
    }

    fn string(&self) -> &'a [u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(self.string()).into_owned()
    }
}
