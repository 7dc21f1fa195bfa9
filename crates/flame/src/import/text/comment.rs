//! The comments of both kinds of text.

use super::header::is_header;
use crate::import::lines::decode;

/// A thread's name may start with `#` too, but then a stack or a time follows.
pub(super) fn is_comment(line: &[u8]) -> bool {
    match line {
        [b'#'] | [b'#', b' ' | b'\t' | b'#', ..] => true,
        [b'#', ..] => !line.contains(&b';') && !is_header(&decode(line)),
        _ => false,
    }
}
