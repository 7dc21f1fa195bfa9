//! From an address to the block of generated code that held it at the time of a sample.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use foldhash::HashSet;

use super::counters::Counts;
use super::nmethod::Nmethod;
use super::process::Process;
use super::tables::text;

const MOST_HEAPS: u64 = 8;
/// When so much has been read, all is forgotten.
const MOST_BYTES: usize = 128 << 20;
/// A block has a byte for each of its segments, which says how far back to look for its start.
const FREE_SEGMENT: u8 = 0xff;
const MAP_WINDOW: u64 = 1024;
const MOST_WINDOWS: usize = 64;
const MOST_TARGETS: usize = 1 << 16;

pub(super) struct CodeCache {
    pub addresses: Range<u64>,
    heaps: Vec<Heap>,
    /// By their first addresses. None overlap.
    blobs: BTreeMap<u64, Rc<Blob>>,
    bytes: usize,
    /// It is never freed. Until it has been found, the targets of calls that are something else.
    uncommon_trap: RefCell<Result<u64, HashSet<u64>>>,
}

struct Heap {
    addresses: Range<u64>,
    segment_map: u64,
    segment_shift: u32,
}

pub(super) struct Blob {
    pub code: Range<u64>,
    /// With the return address. It is 0 where that is not fixed.
    pub frame_size: u64,
    pub kind: Kind,
    block: u64,
    identity: Identity,
    /// When it had first been read, and the counts then.
    found: (u64, Counts),
    /// When the newest reading had begun, as it was last seen to be still there.
    confirmed: Cell<u64>,
    /// The counts before the last sample that ran in it.
    ran_at: Cell<Option<Counts>>,
}

pub(super) enum Kind {
    Interpreter,
    Compiled(Box<Nmethod>),
    Stub(Rc<str>, Stub),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stub {
    /// It chooses a method and jumps to it, and never touches the stack.
    Dispatch,
    /// It moves arguments between the interpreter's stack and the registers of compiled code.
    Adapter,
    /// Among them is the address to which the frames of a virtual thread return, when their callers are in the heap.
    Continuations,
    /// Native code calls Java through it.
    Upcall,
    Other,
}

/// The address of its name and, if it is compiled code, the id that no other compilation has.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Identity {
    name: u64,
    compile_id: Option<u64>,
}

impl CodeCache {
    pub(super) fn read(process: &Process) -> Option<Self> {
        let (layout, memory) = (&process.layout.heap, &*process.memory);
        let root = layout.root.read_static(memory)?;
        let heaps: Vec<u64> = match layout.list {
            None => vec![root],
            Some((length, elements)) => {
                let (length, elements) = (length.read(memory, root)?.min(MOST_HEAPS), elements.read(memory, root)?);
                (0..length).map(|index| memory.word(elements.wrapping_add(8 * index))).collect::<Option<_>>()?
            }
        };
        let read = |heap: u64| {
            let (space, map) = (heap.wrapping_add(layout.memory.offset), heap.wrapping_add(layout.segment_map.offset));
            Some(Heap {
                addresses: layout.low.read(memory, space)?..layout.high.read(memory, space)?,
                segment_map: layout.low.read(memory, map)?,
                segment_shift: layout.segment_shift.read(memory, heap).filter(|&shift| shift < 16)? as u32,
            })
        };
        let heaps: Vec<Heap> = heaps.into_iter().map(read).collect::<Option<_>>()?;
        let start = heaps.iter().map(|heap| heap.addresses.start).min()?;
        let addresses = start..heaps.iter().map(|heap| heap.addresses.end).max()?;
        Some(Self { addresses, heaps, blobs: BTreeMap::new(), bytes: 0, uncommon_trap: Err(HashSet::default()).into() })
    }

    /// What is there now, which need not be what [was there](Blob::was_there).
    pub(super) fn blob_at(&mut self, address: u64, process: &Process) -> Option<Rc<Blob>> {
        let known = self.blobs.range(..=address).next_back().map(|(_, blob)| blob);
        let known = known.filter(|blob| blob.code.contains(&address) && blob.is_still_there(process)).cloned();
        known.or_else(|| self.read_blob(address, process))
    }

    /// Whether a call of this address gives compiled code up, and goes on in the interpreter.
    pub(super) fn is_uncommon_trap(&self, target: u64, process: &Process) -> bool {
        let name = || {
            let header = header_of(self.block_at(target, process)?, process)?;
            text(&*process.memory, process.layout.blob.name.of(&header)?)
        };
        let mut known = self.uncommon_trap.borrow_mut();
        if let Err(others) = &mut *known
            && others.len() < MOST_TARGETS
            && others.insert(target)
            && name().is_some_and(|name| name.starts_with("UncommonTrap"))
        {
            *known = Ok(target);
        }
        known.as_ref() == Ok(&target)
    }

    fn block_at(&self, address: u64, process: &Process) -> Option<u64> {
        self.heaps.iter().find(|heap| heap.addresses.contains(&address))?.block_at(address, process)
    }

    fn read_blob(&mut self, address: u64, process: &Process) -> Option<Rc<Blob>> {
        let block = self.block_at(address, process)?;
        let blob = Blob::read(block, process).filter(|blob| blob.code.contains(&address))?;
        while let Some((&start, old)) = self.blobs.range(..blob.code.end).next_back()
            && old.code.end > block
        {
            self.blobs.remove(&start);
        }
        self.bytes += size_of::<Blob>() + if let Kind::Compiled(nmethod) = &blob.kind { nmethod.size() } else { 0 };
        if self.bytes > MOST_BYTES {
            (self.blobs, self.bytes) = Default::default();
        }
        let blob = Rc::new(blob);
        self.blobs.insert(block, blob.clone());
        Some(blob)
    }
}

impl Heap {
    fn block_at(&self, address: u64, process: &Process) -> Option<u64> {
        let mut segment = (address - self.addresses.start) >> self.segment_shift;
        for _ in 0..MOST_WINDOWS {
            let first = segment.saturating_sub(MAP_WINDOW);
            let map = process.memory.bytes(self.segment_map.wrapping_add(first), (segment - first + 1) as usize)?;
            while segment >= first {
                match map[(segment - first) as usize] {
                    0 => return Some(self.addresses.start + (segment << self.segment_shift)),
                    FREE_SEGMENT => return None,
                    back => segment = segment.checked_sub(back.into())?,
                }
            }
        }
        None
    }
}

impl Blob {
    fn read(block: u64, process: &Process) -> Option<Self> {
        let (layout, memory) = (&process.layout, &*process.memory);
        let (header, start) = (header_of(block, process)?, block.wrapping_add(layout.heap.block_header_size as u64));
        let code = layout.blob.code_start.address(&header, start)?..layout.blob.code_end.address(&header, start)?;
        (start < code.start).then_some(())?;
        let name = layout.blob.name.of(&header)?;
        let kind = match &*text(memory, name)? {
            "Interpreter" => Kind::Interpreter,
            kind @ ("nmethod" | "native nmethod") => {
                Kind::Compiled(Box::new(Nmethod::read(start, &header, code.clone(), kind != "nmethod", process)?))
            }
            name => Kind::Stub(name.into(), Stub::named(name)),
        };
        let compile_id = matches!(kind, Kind::Compiled(_)).then(|| layout.nmethod.compile_id.of(&header)).flatten();
        let blob = Self {
            code,
            frame_size: 8 * layout.blob.frame_words.signed(&header)?.clamp(0, 1 << 20).cast_unsigned(),
            kind,
            block,
            identity: Identity { name, compile_id },
            found: (memory.now(), process.counts()?),
            confirmed: Cell::new(process.moment.latest.began),
            ran_at: Cell::new(None),
        };
        // It may have been freed while its scopes were read.
        blob.has_its_identity(process).then_some(blob)
    }

    fn has_its_identity(&self, process: &Process) -> bool {
        header_of(self.block, process).is_some_and(|header| {
            process.layout.blob.name.of(&header) == Some(self.identity.name)
                && self.identity.compile_id.is_none_or(|id| process.layout.nmethod.compile_id.of(&header) == Some(id))
        })
    }

    fn is_still_there(&self, process: &Process) -> bool {
        let latest = process.moment.latest;
        let is_there = self.confirmed.get() == latest.began
            || match &self.kind {
                Kind::Interpreter => true,
                Kind::Compiled(_) if self.ran_at.get().is_some_and(|then| !then.allow_freeing(latest.counts)) => true,
                Kind::Stub(..) if process.moment.is_last() => true,
                Kind::Compiled(_) | Kind::Stub(..) => self.has_its_identity(process),
            };
        if is_there {
            self.confirmed.set(latest.began);
        }
        is_there
    }

    /// Says that the sample's walk has come to it.
    pub(super) fn note_running(&self, process: &Process) {
        self.ran_at.set(Some(process.moment.before));
    }

    /// It is there now. Whether no other code can have run at its address at the time of the sample.
    pub(super) fn was_there(&self, Process { moment, .. }: &Process) -> bool {
        let (found_at, counts) = self.found;
        match self.kind {
            Kind::Interpreter => true,
            // It may have been replaced after the last reading.
            Kind::Compiled(_) if moment.is_last() => false,
            Kind::Compiled(_) | Kind::Stub(..) => found_at <= moment.time || !moment.before.allow_freeing(counts),
        }
    }
}

/// That of the blob in a block that is in use. It is read at the size of the largest kind.
fn header_of(block: u64, process: &Process) -> Option<Vec<u8>> {
    let layout = &process.layout;
    let mut bytes = process.memory.bytes(block, layout.heap.block_header_size + layout.nmethod.size)?;
    (layout.heap.block_is_used.of(&bytes)? != 0).then(|| bytes.split_off(layout.heap.block_header_size))
}

impl Stub {
    fn named(name: &str) -> Self {
        match name {
            "vtable chunks" | "InlineCacheBuffer" => Self::Dispatch,
            _ if name.contains("adapter") => Self::Adapter,
            _ if name.contains("continuation") => Self::Continuations,
            _ if name.starts_with("upcall") => Self::Upcall,
            _ => Self::Other,
        }
    }
}
