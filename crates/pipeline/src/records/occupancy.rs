//! Who has had a CPU of late. `source/bpf/programs/queue.h` writes this format.

use std::ops::Range;

use super::parse::Cursor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Occupant {
    Unknown,
    Idle,
    /// A process of another PID namespace.
    Outside,
    Process {
        pid: u32,
        name: [u8; 16],
    },
}

impl Occupant {
    /// The bytes of a CPU's history.
    pub(super) const HISTORY: u64 = 32 * 32;

    /// How long each had the CPU within `time`, as far as the history goes back.
    pub(crate) fn shares(history: &[u8], time: Range<u64>) -> Vec<(Self, u64)> {
        let mut body = Cursor(history);
        let mut turns = Vec::from_iter(std::iter::from_fn(|| Self::parse_turn(&mut body)));
        turns.sort_unstable();
        let mut shares: Vec<(Self, u64)> = Vec::new();
        for (&(since, _), &(until, occupant)) in turns.iter().zip(turns.iter().skip(1)) {
            let length = until.min(time.end).saturating_sub(since.max(time.start));
            match shares.iter_mut().find(|(known, _)| *known == occupant) {
                Some((_, sum)) => *sum += length,
                None => shares.extend((length > 0).then_some((occupant, length))),
            }
        }
        shares
    }

    /// With the time at which it ended.
    fn parse_turn(body: &mut Cursor<'_>) -> Option<(u64, Self)> {
        let (until, sort, pid, name) = (body.u64()?, body.u32()?, body.u32()?, body.array()?);
        Some((until, *[Self::Unknown, Self::Idle, Self::Outside, Self::Process { pid, name }].get(sort as usize)?))
    }
}
