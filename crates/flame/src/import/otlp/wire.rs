//! What can be told of OTLP's bytes before they are decoded.

use prost::decode_length_delimiter as varint;

/// Keys of length-delimited fields.
const FIRST: u8 = 1 << 3 | 2;
const SECOND: u8 = 2 << 3 | 2;
const SEVENTH: u8 = 7 << 3 | 2;

/// The format has no magic. A message starts with a resource or with its dictionary.
pub(in crate::import) fn is_otlp(start: &[u8]) -> bool {
    let message = if has_lengths(start) { start.get(4..).unwrap_or_default() } else { start };
    match enter(message) {
        // The empty first row of the first table, or of the last.
        Some((SECOND, _, [FIRST | SEVENTH, 0, ..])) => true,
        // Scopes, before or after the resource's attributes.
        Some((FIRST, _, resource)) => match enter(resource) {
            Some((FIRST, size, rest)) => rest.get(size) == Some(&SECOND),
            first => matches!(first, Some((SECOND, ..))),
        },
        _ => false,
    }
}

/// The key and the size of the first field, and all that follows those.
fn enter(bytes: &[u8]) -> Option<(u8, usize, &[u8])> {
    let (&key, mut rest) = bytes.split_first()?;
    varint(&mut rest).ok().map(|size| (key, size, rest))
}

/// The Collector's file exporter puts each message after its length, whose first byte is too small to be a key.
fn has_lengths(bytes: &[u8]) -> bool {
    bytes.first().is_some_and(|&byte| byte < 8)
}

/// The whole messages of a file, and how many bytes are left after them.
pub(super) fn messages(mut bytes: &[u8]) -> (Vec<&[u8]>, usize) {
    if !has_lengths(bytes) {
        return (vec![bytes], 0);
    }
    let mut messages = Vec::new();
    while let Some((&length, rest)) = bytes.split_first_chunk()
        && let Some((message @ [_, ..], rest)) = rest.split_at_checked(u32::from_be_bytes(length) as usize)
    {
        messages.push(message);
        bytes = rest;
    }
    (messages, bytes.len())
}

/// The most memory that decoding a message takes.
pub(super) fn decoding_cost(message: &[u8]) -> u64 {
    /// As deep as prost decodes.
    const DEPTH: usize = 100;
    // A byte can become a number of eight, and a field a structure of 200, in a vector that is half empty.
    16 * message.len() as u64 + 400 * nested_fields(message, DEPTH)
}

/// It takes whatever looks like a message for one, which can only count too many.
fn nested_fields(mut bytes: &[u8], depth: usize) -> u64 {
    let mut count = 0;
    while let Ok(key) = varint(&mut bytes) {
        let size = match key & 7 {
            0 => varint(&mut bytes).ok().map(|_| 0),
            1 => Some(8),
            2 => varint(&mut bytes).ok(),
            3 | 4 => Some(0),
            5 => Some(4),
            _ => None,
        };
        let Some(content) = size.and_then(|size| bytes.split_off(..size)) else { break };
        if key & 7 == 2 {
            count += 1 + depth.checked_sub(1).map_or(0, |depth| nested_fields(content, depth));
        }
    }
    count
}
