//! What the JVM did between a sample and the moment at which prof reads its memory.
//!
//! Classes are unloaded and code is freed, and their addresses are given out again at once. So the JVM's performance
//! counters are read many times a second. What is read late holds for a sample only if they say that it cannot differ.

use std::collections::VecDeque;

use crate::Memory;

/// More than a minute's, for a pipeline that has fallen behind.
const MOST_READINGS: usize = 1 << 14;
const LARGEST_COUNTER_AREA: u32 = 1 << 20;

const NAMES: [&[u8]; 8] = [
    b"java.cls.unloadedClasses",
    b"java.cls.sharedUnloadedClasses",
    b"java.cls.loadedClasses",
    b"sun.rt.safepoints",
    b"sun.ci.totalCompiles",
    b"sun.gc.collector.0.name",
    b"sun.gc.collector.1.invocations",
    b"sun.gc.collector.2.invocations",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Counts {
    pub unloaded: u64,
    loaded: u64,
    /// Classes are redefined only in one.
    pub safepoints: u64,
    /// Code that runs is not freed before this has risen.
    pub chances_to_free: u64,
    /// At least so many ids have been given to compilations.
    pub compiles: u64,
}

#[derive(Clone, Copy)]
struct Reading {
    began: u64,
    ended: u64,
    counts: Option<Counts>,
}

/// What is known about the time of one sample.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pub time: u64,
    /// Absent in the first milliseconds of a recording, and if the JVM keeps no counters.
    pub before: Option<Counts>,
    /// How many classes had been unloaded, if that is certain.
    pub unloaded: Option<u64>,
    /// Of the newest reading.
    pub latest: Option<Counts>,
    pub latest_time: u64,
    /// The process has gone.
    pub is_last: bool,
}

#[derive(Default)]
pub(super) struct History {
    addresses: [Option<u64>; NAMES.len()],
    /// How many counters there were when they were last looked through.
    listed: u32,
    readings: VecDeque<Reading>,
    /// From JDK 21, only a collection frees code, and never one of the young generation alone.
    has_no_sweeper: bool,
    first_collector_is_young: bool,
    pub last_unloading: Option<u64>,
}

impl History {
    pub(super) fn of_version(version: u64) -> Self {
        Self { has_no_sweeper: version >= 21, ..Self::default() }
    }

    /// `area` is the header of the counters, or null. Gives `None` if the process has gone.
    pub(super) fn read(&mut self, memory: &dyn Memory, area: Option<u64>) -> Option<()> {
        let area = area?;
        if area != 0 && self.addresses.contains(&None) {
            self.find_counters(memory, area);
        }
        let (began, counts) = (memory.now(), self.counts(memory));
        let last = self.readings.back().and_then(|last| last.counts);
        if last.zip(counts).is_some_and(|(last, now)| last.unloaded != now.unloaded) {
            self.last_unloading = Some(began);
        }
        if self.readings.len() == MOST_READINGS {
            self.readings.pop_front();
        }
        self.readings.push_back(Reading { began, ended: memory.now(), counts });
        Some(())
    }

    pub(super) fn reaches(&self, time: u64) -> bool {
        self.readings.back().is_some_and(|last| last.began >= time)
    }

    pub(super) fn moment(&self, time: u64) -> Moment {
        let before = self.readings.partition_point(|reading| reading.ended <= time).checked_sub(1);
        let before = before.and_then(|index| self.readings[index].counts);
        let after = self.readings.get(self.readings.partition_point(|reading| reading.began < time));
        let unloaded = after.and_then(|after| Some(after.counts?.unloaded));
        let latest = self.readings.back();
        Moment {
            time,
            before,
            unloaded: unloaded.filter(|&after| after == before.map_or(0, |before| before.unloaded)),
            latest: latest.and_then(|latest| latest.counts),
            latest_time: latest.map_or(0, |latest| latest.ended),
            is_last: after.is_none(),
        }
    }

    /// As they are now.
    pub(super) fn counts(&self, memory: &dyn Memory) -> Option<Counts> {
        let [unloaded, shared, loaded, safepoints, compiles, _, full, concurrent] = self.addresses;
        let read = |address: Option<u64>| memory.word(address?);
        let safepoints = read(safepoints)?;
        let chances_to_free = if self.has_no_sweeper && self.first_collector_is_young {
            read(full)?.wrapping_add(read(concurrent).unwrap_or(0))
        } else {
            safepoints
        };
        Some(Counts {
            unloaded: read(unloaded)?.wrapping_add(read(shared)?),
            loaded: read(loaded)?,
            safepoints,
            chances_to_free,
            // A JVM that only interprets counts none.
            compiles: read(compiles).unwrap_or(0),
        })
    }

    /// The format is that of the `hsperfdata` files, which has not changed since JDK 5.
    fn find_counters(&mut self, memory: &dyn Memory, area: u64) -> Option<()> {
        let number = |bytes: &[u8], at: usize| bytes.get(at..)?.first_chunk().copied().map(u32::from_ne_bytes);
        let header: [u8; 32] = memory.array(area)?;
        let (used, mut at, count) = (number(&header, 8)?, number(&header, 24)? as usize, number(&header, 28)?);
        (std::mem::replace(&mut self.listed, count) != count).then_some(())?;
        let bytes = memory.bytes(area, used.min(LARGEST_COUNTER_AREA) as usize)?;
        for _ in 0..count {
            let entry = bytes.get(at..)?;
            let (size, name, value) =
                (number(entry, 0).filter(|&size| size > 0)?, number(entry, 4)?, number(entry, 16)?);
            let name = entry.get(name as usize..)?.split(|&byte| byte == 0).next()?;
            if let Some(index) = NAMES.iter().position(|&wanted| wanted == name) {
                self.addresses[index] = Some(area.wrapping_add(at as u64 + u64::from(value)));
            }
            if name == NAMES[5] {
                let mut words = entry.get(value as usize..size as usize)?.split(|&byte| byte == b' ');
                self.first_collector_is_young = words.any(|word| word == b"young");
            }
            at += size as usize;
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_of_unloaded_classes_is_certain_only_between_equal_readings() {
        let reading = |(began, unloaded)| {
            let counts = Some(Counts { unloaded, loaded: 0, safepoints: 0, chances_to_free: 0, compiles: 0 });
            Reading { began, ended: began + 2, counts }
        };
        let history =
            History { readings: [(10, 3), (20, 3), (30, 4), (40, 4)].map(reading).into(), ..History::default() };
        let certain = [5, 15, 21, 25, 31, 35, 45].map(|time| history.moment(time).unloaded);
        assert_eq!(certain, [None, Some(3), None, None, None, Some(4), None]);
    }
}
