//! What our BPF program notes of an allocator's work. `source/bpf/programs/heap.c` writes this format.

use std::ops::Range;

use super::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeapNote {
    pub action: HeapAction,
    /// The kernel's count for the process at that moment, swapped pages included.
    pub anonymous_pages: Option<u64>,
}

/// A `weight` is the bytes that an allocation stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HeapAction {
    /// Without an address, its release will not be reported.
    Allocated {
        address: Option<u64>,
        size: u64,
        weight: u64,
        arena: u64,
    },
    /// A reserve, such as a thread's stack, is asked for with no intent to touch it all.
    Mapped {
        addresses: Range<u64>,
        weight: u64,
        is_reserve: bool,
    },
    Freed(u64),
    /// The thread's last release is undone, because its `realloc` failed.
    Kept(u64),
    Unmapped(Range<u64>),
    Moved {
        from: Range<u64>,
        to: u64,
    },
    /// All blocks of this arena are freed.
    Destroyed(u64),
    Exiting,
    /// The nanoseconds that probes have cost the thread since its last such note.
    Slowed(u64),
}

/// What `/proc` says of the memory of a process.
#[derive(Debug)]
pub struct Residence {
    /// In bytes, swapped ones included.
    pub anonymous: u64,
    /// What it has touched of shared memory and of hugetlbfs.
    pub shared: u64,
    /// The start of each mapping that was asked about, and the share of it that has been touched.
    pub touched: Vec<(u64, f64)>,
}

impl HeapNote {
    pub fn parse(raw: &[u8]) -> Option<Self> {
        let mut words = words(raw);
        let (action, address, size, detail) = (words.next()?, words.next()?, words.next()?, words.next()?);
        let (arena, pages, addresses) = (words.next()?, words.next()?, address..address.saturating_add(size));
        let action = match action {
            0 => HeapAction::Allocated { address: (address != 0).then_some(address), size, weight: detail, arena },
            1 | 2 => HeapAction::Mapped { addresses, weight: detail, is_reserve: action == 2 },
            3 => HeapAction::Freed(address),
            4 => HeapAction::Kept(address),
            5 => HeapAction::Unmapped(addresses),
            6 => HeapAction::Moved { from: addresses, to: detail },
            7 => HeapAction::Destroyed(address),
            8 => HeapAction::Exiting,
            9 => HeapAction::Slowed(detail),
            _ => return None,
        };
        Some(Self { action, anonymous_pages: (pages != u64::MAX).then_some(pages) })
    }
}
