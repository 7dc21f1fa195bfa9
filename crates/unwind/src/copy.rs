//! What our BPF program copies from a thread for one sample. `source/bpf/programs/copy.h` writes this format.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Bytes of the stack that the thread is on.
    Stack,
    /// Bytes of the thread's own stack, while it is on another.
    HomeStack,
    /// The stack goes on past the most that may be copied.
    CutAtLimit,
    /// Parts may have been left out because of hints.
    Hinted,
    /// The copy is short or missing, to spare the CPU or a full ring.
    Spared,
}

#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    /// The id of the runtime that wrote it, or 0 for a part of the stack.
    pub runtime: u8,
    /// Each runtime numbers its own.
    pub kind: u8,
    pub number: u32,
    pub address: u64,
    pub bytes: &'a [u8],
}

impl Part<'_> {
    pub(crate) fn of_stack(&self) -> Option<Kind> {
        let kinds = [Kind::Stack, Kind::HomeStack, Kind::CutAtLimit, Kind::Hinted, Kind::Spared];
        kinds.get(usize::from(self.kind)).copied().filter(|_| self.runtime == 0)
    }
}

/// A damaged copy gives the parts before the damage.
pub fn parts(mut copy: &[u8]) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let (&[kind, runtime, s0, s1, n0, n1, n2, n3], rest) = copy.split_first_chunk()?;
        let (&address, rest) = rest.split_first_chunk()?;
        let size = usize::from(u16::from_ne_bytes([s0, s1]));
        copy = rest.get(size.next_multiple_of(8)..)?;
        let (number, address) = (u32::from_ne_bytes([n0, n1, n2, n3]), u64::from_ne_bytes(address));
        Some(Part { runtime, kind, number, address, bytes: &rest[..size] })
    })
}

/// A copy has the parts of a runtime first, and then those of the stack.
pub fn split(copy: &[u8]) -> (&[u8], &[u8]) {
    const HEADER: usize = 16;
    let before = parts(copy).take_while(|part| part.of_stack() != Some(Kind::Stack));
    let (mut size, mut of_runtime) = (0, 0);
    for part in before {
        size += HEADER + part.bytes.len().next_multiple_of(8);
        of_runtime = if part.runtime == 0 { of_runtime } else { size };
    }
    copy.split_at_checked(of_runtime).unwrap_or((copy, &[]))
}

/// Some parts of a copy, which come through a ring just ahead of their sample.
pub struct Message<'a> {
    pub is_first: bool,
    pub parts: &'a [u8],
}

impl<'a> Message<'a> {
    /// A real sample has its period or the length of its chain where this has all bits set.
    pub fn of(bytes: &'a [u8]) -> Option<Self> {
        let (&[0xff, 0xff, 0xff, 0xff, f0, f1, s0, s1], rest) = bytes.split_first_chunk()? else {
            return None;
        };
        Some(Self { is_first: [f0, f1] != [0, 0], parts: rest.get(..usize::from(u16::from_ne_bytes([s0, s1])))? })
    }
}
