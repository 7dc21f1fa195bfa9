//! The jitdump format, as `tools/perf/Documentation/jitdump-specification.txt` in Linux defines it.

use std::fs::File;
use std::ops::Range;

use super::index::CodeIndex;
use super::read_at;

const MAGIC: u32 = 0x4a69_5444;
const FILE_HEADER_SIZE: u64 = 40;
/// A flag: times are the processor's own counter, which cannot be compared with a sample's.
const ARCH_TIMESTAMP: u64 = 1;

const RECORD_HEADER_SIZE: u32 = 16;
const CODE_LOAD: u32 = 0;
const CODE_MOVE: u32 = 1;

const MAX_RECORDS: usize = 16_000_000;
const PIECE: u64 = 64 << 10;
/// Enough of a record for its name. The machine code after that is skipped.
const RECORD_START: u64 = 4096;

/// Stops before a record that is still being written.
pub(super) fn read(file: &File, unread: Range<u64>, code: &mut CodeIndex) -> u64 {
    let header = read_at(file, 0, FILE_HEADER_SIZE);
    let (Some(MAGIC), Some(header_size), Some(flags)) = (u32_at(&header, 0), u32_at(&header, 8), u64_at(&header, 32))
    else {
        return unread.start;
    };
    let mut offset = unread.start.max(header_size.into());
    let (mut piece, mut piece_start) = (Vec::new(), offset);
    for _ in 0..MAX_RECORDS {
        let left = unread.end.saturating_sub(offset);
        if offset + left.min(RECORD_START) > piece_start + piece.len() as u64 {
            (piece, piece_start) = (read_at(file, offset, PIECE.min(left)), offset);
        }
        let rest = &piece[(offset - piece_start) as usize..];
        let Some(size) = u32_at(rest, 4).filter(|&size| size >= RECORD_HEADER_SIZE && u64::from(size) <= left) else {
            break;
        };
        add_record(&rest[..rest.len().min(size as usize)], flags & ARCH_TIMESTAMP == 0, code);
        offset += u64::from(size);
    }
    offset
}

fn add_record(record: &[u8], has_time: bool, code: &mut CodeIndex) -> Option<()> {
    let time = if has_time { u64_at(record, 8)? } else { 0 };
    match u32_at(record, 0)? {
        CODE_LOAD => {
            let name = record.get(56..)?.split(|&byte| byte == 0).next()?;
            code.add(u64_at(record, 32)?, u64_at(record, 40)?, time, name);
        }
        CODE_MOVE => {
            let name = code.name_at(u64_at(record, 32)?, time)?.to_vec();
            code.add(u64_at(record, 40)?, u64_at(record, 48)?, time, &name);
        }
        _ => {}
    }
    Some(())
}

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?))
}
