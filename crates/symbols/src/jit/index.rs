//! Which function was at an address at a given time, when addresses are reused.

use std::iter::successors;
use std::ops::Range;

use foldhash::HashMap;

const MAX_FUNCTIONS: usize = 4_000_000;
const MAX_NAME_BYTES: usize = 256 << 20;
const MAX_NAME: usize = 4096;
/// How far back one lookup goes among the functions that have had nearly the same address.
const MAX_REUSE: usize = 4096;
/// The JVM announces code from another thread, a moment after it starts to run.
const ANNOUNCEMENT_DELAY: u64 = 1_000_000_000;

struct Function {
    addresses: Range<u64>,
    time: u64,
    name: Range<u32>,
    /// The function added before this one to the same bucket.
    earlier: Option<u32>,
}

/// A function of at most 2ⁿ bytes is filed under the 2ⁿ-byte block in which it starts, so each address
/// has two buckets to search for each n.
#[derive(Default)]
pub(super) struct CodeIndex {
    functions: Vec<Function>,
    names: Vec<u8>,
    /// The latest function of each (n, block).
    buckets: HashMap<(u32, u64), u32>,
    /// Bit n is set if any function is filed under n.
    classes: u64,
}

impl CodeIndex {
    pub(super) fn add(&mut self, start: u64, size: u64, time: u64, name: &[u8]) {
        let Some(end) = start.checked_add(size).filter(|_| (1..=1 << 32).contains(&size) && !name.is_empty()) else {
            return;
        };
        // Old entries go, not new ones: those say what has taken the old ones' place.
        if self.functions.len() >= MAX_FUNCTIONS || self.names.len() >= MAX_NAME_BYTES {
            *self = Self::default();
        }
        let class = size.next_power_of_two().ilog2();
        self.classes |= 1 << class;
        let name_start = self.names.len() as u32;
        self.names.extend_from_slice(&name[..name.len().min(MAX_NAME)]);
        let earlier = self.buckets.insert((class, start >> class), self.functions.len() as u32);
        self.functions.push(Function {
            addresses: start..end,
            time,
            name: name_start..self.names.len() as u32,
            earlier,
        });
    }

    pub(super) fn name_at(&self, address: u64, time: u64) -> Option<&[u8]> {
        // Later entries have later names.
        let current = self.around(address).filter(|found| found.time <= time);
        let announced = self.around(address).filter(|found| found.time <= time.saturating_add(ANNOUNCEMENT_DELAY));
        let found = current
            .max_by_key(|found| (found.time, found.name.start))
            .or_else(|| announced.min_by_key(|found| found.time))?;
        self.names.get(found.name.start as usize..found.name.end as usize)
    }

    fn around(&self, address: u64) -> impl Iterator<Item = &Function> {
        let function = |index: u32| &self.functions[index as usize];
        (0..u64::BITS)
            .filter(|class| self.classes >> class & 1 == 1)
            .flat_map(move |class| [(class, address >> class), (class, (address >> class).wrapping_sub(1))])
            .filter_map(|bucket| self.buckets.get(&bucket))
            .flat_map(move |&latest| {
                successors(Some(function(latest)), move |later| later.earlier.map(function)).take(MAX_REUSE)
            })
            .filter(move |function| function.addresses.contains(&address))
    }
}
