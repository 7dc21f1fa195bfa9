//! Makes text fit into a number of columns.

use std::borrow::Cow;

use unicode_truncate::UnicodeTruncateStr;
use unicode_width::UnicodeWidthStr;

/// The part of a text that gives way to an ellipsis.
#[derive(Clone, Copy, Debug)]
pub enum Elide {
    Start,
    Middle,
    End,
}

/// As much of a text as fits in `columns`.
pub fn elide(text: &str, columns: usize, part: Elide) -> Cow<'_, str> {
    if text.width() <= columns {
        return text.into();
    }
    let Some(room) = columns.checked_sub(1) else { return "".into() };
    let head = match part {
        Elide::Start => 0,
        Elide::Middle => room / 2,
        Elide::End => room,
    };
    format!("{}…{}", text.unicode_truncate(head).0, text.unicode_truncate_start(room - head).0).into()
}

/// As much of a name as fits in `columns`. A path loses its start before its last part, which says the most.
///
/// The SVG's script has the same rule, for zooming.
pub fn shorten(name: &str, columns: usize) -> Cow<'_, str> {
    if columns < 3 {
        return if name.len() <= columns { name } else { "" }.into();
    } else if name.width() <= columns {
        return name.into();
    }
    let last = &name[last_part(name)..];
    if last.width() < columns {
        return elide(name, columns, Elide::Start);
    }
    // The ellipsis is there even if the last part fits exactly, because the start is missing.
    format!("{}…", last.unicode_truncate(columns - 1).0).into()
}

/// Where the name goes on after its last `::` or `/` outside brackets. A closure or a type argument is not a part of its own.
fn last_part(name: &str) -> usize {
    let (mut depth, mut start) = (0_usize, 0);
    for (at, bytes) in name.as_bytes().windows(3).enumerate() {
        match bytes {
            [b'<' | b'(' | b'[', ..] => depth += 1,
            [b'>' | b')' | b']', ..] => depth = depth.saturating_sub(1),
            [b':', b':', next] if depth == 0 && !b"{<:".contains(next) => start = at + 2,
            [b'/', next, _] if depth == 0 && *next != b'/' => start = at + 1,
            _ => {}
        }
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elided_text_is_never_wider_than_its_columns() {
        assert_eq!(elide("abcdefg", 7, Elide::End), "abcdefg");
        assert_eq!(elide("abcdefg", 4, Elide::Start), "…efg");
        assert_eq!(elide("abcdefg", 4, Elide::Middle), "a…fg");
        assert_eq!(elide("解析解析", 4, Elide::End), "解…");
        assert_eq!(elide("abcdefg", 0, Elide::Middle), "");
    }

    #[test]
    fn a_short_name_keeps_what_says_the_most() {
        let cases = [
            ("memcpy", 6, "memcpy"),
            ("memcpy", 5, "memc…"),
            ("memcpy", 2, ""),
            ("app::json::parse", 12, "…json::parse"),
            ("app::json::parse", 4, "par…"),
            ("core::ptr::drop<alloc::Vec>", 8, "drop<al…"),
            ("app::serve::{{closure}}", 8, "serve::…"),
            ("io/netty/Channel;.flush", 10, "Channel;.…"),
            ("解析解析解析", 6, "解析…"),
        ];
        for (name, columns, short) in cases {
            assert_eq!(shorten(name, columns), short);
        }
    }
}
