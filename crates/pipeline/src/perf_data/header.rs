//! Checks the head of a `perf.data` before linux-perf-data sees it, since that allocates whatever a size says.

use std::io::{Read, Seek, SeekFrom};

use super::PerfDataError::{self, BigEndian, Damaged, Unfinished};

/// The magic and the size of the header, which is all of it in what `perf record -o -` writes.
pub(super) const PIPE_HEADER_SIZE: usize = 16;
const FILE_HEADER_SIZE: usize = 104;
/// All the features of a 4096-CPU machine take far less.
const LARGEST_HEAD: u64 = 256 << 20;
const EVENT_DESCRIPTIONS: u64 = 12;

/// Two fields of an event's attributes, from which linux-perf-data drops the bits that it does not know.
#[derive(Clone, Copy, Default)]
pub(super) struct RawAttributes {
    pub read_format: u64,
    flags: u64,
}

impl RawAttributes {
    fn read(attributes: &[u8]) -> Option<Self> {
        Some(Self { read_format: word(attributes, 32)?, flags: word(attributes, 40)? })
    }

    pub(super) fn defers_chains(self) -> bool {
        self.flags >> 38 & 1 != 0
    }
}

pub(super) fn is_pipe(start: &[u8]) -> Result<bool, PerfDataError> {
    if start.starts_with(b"2ELIFREP") {
        return Err(BigEndian);
    }
    Ok(word(start, 8).ok_or(Damaged)? == PIPE_HEADER_SIZE as u64)
}

pub(super) fn check_file(file: &mut (impl Read + Seek)) -> Result<Vec<RawAttributes>, PerfDataError> {
    let length = file.seek(SeekFrom::End(0))?;
    let mut read = |offset: u64, size: u64| -> Result<Vec<u8>, PerfDataError> {
        if size > LARGEST_HEAD || offset.checked_add(size).is_none_or(|end| end > length) {
            return Err(Damaged);
        }
        let mut bytes = vec![0; size as usize];
        file.seek(SeekFrom::Start(offset))?;
        file.read_exact(&mut bytes)?;
        Ok(bytes)
    };
    let section = |table: &[u8], at: usize| word(table, at).zip(word(table, at + 8)).ok_or(Damaged);
    let header = read(0, FILE_HEADER_SIZE as u64)?;
    let (data_offset, data_size) = section(&header, 40)?;
    if data_size == 0 {
        return Err(Unfinished);
    }
    let has_feature = |&feature: &u64| header[72 + feature as usize / 8] >> (feature % 8) & 1 != 0;
    let features: Vec<u64> = (0..256).filter(has_feature).collect();
    let table = read(data_offset.checked_add(data_size).ok_or(Damaged)?, 16 * features.len() as u64)?;
    let (mut total, mut raw) = (0_u64, None);
    for (index, feature) in features.into_iter().enumerate() {
        let (offset, size) = section(&table, 16 * index)?;
        total = total.checked_add(size).filter(|&total| total <= LARGEST_HEAD).ok_or(Damaged)?;
        let contents = read(offset, size)?;
        if feature == EVENT_DESCRIPTIONS {
            raw = check_event_descriptions(&contents);
        }
    }
    file.rewind()?;
    // Every perf since Linux 3.3 describes its events.
    raw.ok_or(Damaged)
}

/// Reads on to the end of the first record that is not part of the head, and adds it all to `head`.
pub(super) fn check_pipe(pipe: &mut impl Read, head: &mut Vec<u8>) -> Result<Vec<RawAttributes>, PerfDataError> {
    const ATTRIBUTES: u64 = 64;
    const FEATURE: u64 = 80;
    let mut raw = Vec::new();
    while (head.len() as u64) < LARGEST_HEAD {
        let start = head.len();
        pipe.take(8).read_to_end(head)?;
        let Some(header) = word(head, start) else { return Ok(raw) };
        pipe.take((header >> 48).saturating_sub(8)).read_to_end(head)?;
        match header & u64::from(u32::MAX) {
            FEATURE if word(head, start + 8) == Some(EVENT_DESCRIPTIONS) => {
                check_event_descriptions(&head[start + 16..]).ok_or(Damaged)?;
            }
            ATTRIBUTES => raw.extend(RawAttributes::read(&head[start + 8..])),
            FEATURE => {}
            _ => return Ok(raw),
        }
    }
    Err(Damaged)
}

fn check_event_descriptions(mut bytes: &[u8]) -> Option<Vec<RawAttributes>> {
    fn count(bytes: &mut &[u8]) -> Option<usize> {
        Some(u32::from_le_bytes(bytes.split_off(..4)?.try_into().ok()?) as usize)
    }
    let (events, attributes_size) = (count(&mut bytes)?, count(&mut bytes)?);
    let mut raw = Vec::new();
    for _ in 0..events {
        raw.push(RawAttributes::read(bytes)?);
        // The attributes state their own size too, and the library goes by both.
        let mut own_size = bytes.split_off(..attributes_size)?.get(4..)?;
        count(&mut own_size).filter(|&size| (64..=attributes_size).contains(&size))?;
        let (ids, name_size) = (count(&mut bytes)?, count(&mut bytes)?);
        bytes.split_off(..name_size + 8 * ids)?;
    }
    Some(raw)
}

fn word(bytes: &[u8], at: usize) -> Option<u64> {
    bytes.get(at..)?.first_chunk().map(|&word| u64::from_le_bytes(word))
}
