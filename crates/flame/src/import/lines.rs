//! The lines of text as users save it.

use std::borrow::Cow;
use std::ops::Range;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Where each line of a chunk lies, without a byte order mark before it and white space after it.
pub(super) fn lines(chunk: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    let unended = (!chunk.ends_with(b"\n")).then_some(chunk.len());
    let mut next = 0;
    memchr::memchr_iter(b'\n', chunk).chain(unended).map(move |end| {
        let line = &chunk[std::mem::replace(&mut next, end + 1)..end];
        let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
        let start = end - line.len();
        start..start + line.trim_ascii_end().len()
    })
}

/// As [`String::from_utf8_lossy`], which alone is several times slower on valid text.
pub(super) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
