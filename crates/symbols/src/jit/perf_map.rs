//! Perf maps: a line `START SIZE name` for each function, with the numbers in hexadecimal.

use std::fs::File;
use std::ops::Range;

use super::index::CodeIndex;
use super::read_at;

/// Of a longer map only the end is read, which has the code that is current.
const MAX_UNREAD: u64 = 256 << 20;
/// Also the longest line.
const PIECE: u64 = 256 << 10;

/// Stops before a last line that is still being written.
pub(super) fn read(file: &File, unread: Range<u64>, code: &mut CodeIndex) -> u64 {
    let mut offset = unread.start.max(unread.end.saturating_sub(MAX_UNREAD));
    let mut is_mid_line = offset > unread.start;
    if is_mid_line {
        // What was skipped may have replaced what is known.
        *code = CodeIndex::default();
    }
    while offset < unread.end {
        let piece = read_at(file, offset, PIECE.min(unread.end - offset));
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &piece) {
            if !std::mem::take(&mut is_mid_line)
                && let Some((address, size, name)) = parse_line(&piece[start..end])
            {
                code.add(address, size, 0, name);
            }
            start = end + 1;
        }
        match start {
            0 if (piece.len() as u64) < PIECE => break,
            0 => (offset, is_mid_line) = (offset + PIECE, true),
            _ => offset += start as u64,
        }
    }
    offset
}

fn parse_line(line: &[u8]) -> Option<(u64, u64, &[u8])> {
    let (address, rest) = hexadecimal(line)?;
    let (size, name) = hexadecimal(rest)?;
    Some((address, size, name.trim_ascii()))
}

fn hexadecimal(text: &[u8]) -> Option<(u64, &[u8])> {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.iter().position(u8::is_ascii_whitespace)?);
    let digits = str::from_utf8(word.strip_prefix(b"0x").unwrap_or(word)).ok()?;
    Some((u64::from_str_radix(digits, 16).ok()?, rest))
}
