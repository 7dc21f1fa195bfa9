//! Makes a name fit into a box.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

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
        let kept: usize = fitting(name.chars().rev(), columns - 1).map(char::len_utf8).sum();
        return format!("…{}", &name[name.len() - kept..]).into();
    }
    fitting(last.chars(), columns - 1).chain(['…']).collect()
}

fn fitting(characters: impl Iterator<Item = char>, columns: usize) -> impl Iterator<Item = char> {
    characters.scan(columns, |room, character| {
        *room = room.checked_sub(character.width().unwrap_or(0))?;
        Some(character)
    })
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
