//! What our BPF program notes of an allocator's work. `source/bpf/programs/heap.c` writes this format.

use std::ops::Range;

use super::words;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum HeapNote {
    /// `weight` is the bytes that it stands for. Without an address, its release will not be reported.
    Allocated {
        address: Option<u64>,
        weight: u64,
    },
    Mapped {
        addresses: Range<u64>,
        weight: u64,
    },
    Freed(u64),
    Unmapped(Range<u64>),
    Moved {
        from: u64,
        to: Range<u64>,
    },
}

impl HeapNote {
    pub(crate) fn parse(raw: &[u8]) -> Option<Self> {
        let mut words = words(raw);
        let (action, address, size, detail) = (words.next()?, words.next()?, words.next()?, words.next()?);
        let from = |start: u64| start..start.saturating_add(size);
        Some(match action {
            0 => Self::Allocated { address: (address != 0).then_some(address), weight: detail },
            1 => Self::Mapped { addresses: from(address), weight: detail },
            2 => Self::Freed(address),
            3 => Self::Unmapped(from(address)),
            4 => Self::Moved { from: address, to: from(detail) },
            _ => return None,
        })
    }

    pub(crate) fn weight(&self) -> Option<u64> {
        if let Self::Allocated { weight, .. } | Self::Mapped { weight, .. } = self { Some(*weight) } else { None }
    }
}
