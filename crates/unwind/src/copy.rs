//! What our BPF program copies from a thread for one sample. `source/bpf/programs/copy.h` writes this format.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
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
    /// An interpreted frame: the address of its code, and how far into that it is.
    Frame,
    UnknownFrames,
    /// An address in the native frame that runs the frames before this.
    CalledFrom,
    /// The address of some code, and its first line. The next three describe it.
    Code,
    CodeName,
    CodeFile,
    CodeLines,
    /// The frames since the last `CalledFrom` turned out not to be live.
    StaleFrames,
}

const KINDS: [Kind; 13] = {
    use Kind::*;
    [
        Stack,
        HomeStack,
        CutAtLimit,
        Hinted,
        Spared,
        Frame,
        UnknownFrames,
        CalledFrom,
        Code,
        CodeName,
        CodeFile,
        CodeLines,
        StaleFrames,
    ]
};

#[derive(Clone, Copy, Debug)]
pub struct Part<'a> {
    pub kind: Kind,
    pub number: u32,
    pub address: u64,
    pub bytes: &'a [u8],
}

/// A damaged copy gives the parts before the damage.
pub fn parts(mut copy: &[u8]) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let (&[k0, k1, s0, s1, n0, n1, n2, n3], rest) = copy.split_first_chunk()?;
        let (&address, rest) = rest.split_first_chunk()?;
        let (kind, size) = (u16::from_ne_bytes([k0, k1]), usize::from(u16::from_ne_bytes([s0, s1])));
        copy = rest.get(size.next_multiple_of(8)..)?;
        let (number, address) = (u32::from_ne_bytes([n0, n1, n2, n3]), u64::from_ne_bytes(address));
        Some(Part { kind: *KINDS.get(usize::from(kind))?, number, address, bytes: &rest[..size] })
    })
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
