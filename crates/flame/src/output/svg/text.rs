//! Makes text fit into XML.

use std::fmt;

use prof_model::printable;

/// Text for an element or a quoted attribute.
pub(super) struct Xml<'a>(pub &'a str);

impl fmt::Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = printable(self.0);
        // No early exit, so that the common case compiles to vector instructions.
        if text.bytes().fold(true, |plain, byte| plain & !matches!(byte, b'&' | b'<' | b'>' | b'"')) {
            return f.write_str(&text);
        }
        let mut written = 0;
        for (at, byte) in text.bytes().enumerate() {
            let entity = match byte {
                b'&' => "&amp;",
                b'<' => "&lt;",
                b'>' => "&gt;",
                b'"' => "&quot;",
                _ => continue,
            };
            f.write_str(&text[written..at])?;
            f.write_str(entity)?;
            written = at + 1;
        }
        f.write_str(&text[written..])
    }
}
