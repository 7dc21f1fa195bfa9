//! Turns untrusted text into text that cannot steer a terminal or break an XML document.

use std::borrow::Cow;

/// Replaces control characters, direction overrides and code points that XML forbids with U+FFFD.
pub fn printable(text: &str) -> Cow<'_, str> {
    // No early exit, so that the common case compiles to vector instructions.
    let plain_ascii = text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte));
    if plain_ascii || !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace(is_unprintable, "\u{fffd}"))
}

fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn replaces_what_a_terminal_or_xml_would_act_on() {
        assert_eq!(printable("a\x1b[2Jb\n\u{9b}\u{202e}\u{ffff}"), "a\u{fffd}[2Jb\u{fffd}\u{fffd}\u{fffd}\u{fffd}");
    }

    #[test]
    fn keeps_markup_and_other_scripts() {
        assert_eq!(printable("</script>größe::解析"), "</script>größe::解析");
    }
}
