//! Tells the argument lists of a C++ name from its other parentheses.

use std::borrow::Cow;

const QUALIFIERS: [&str; 6] = [" const", " volatile", " restrict", " noexcept", " &&", " &"];
/// What may follow a function's arguments: something defined in it, or the compiler's word for a part of it.
const SEQUELS: [&str; 3] = ["::", " [clone ", "@"];
/// The operators that look like brackets, each before those that it starts with.
const OPERATORS: [&str; 13] = ["()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">"];

/// Removes each list that follows a name and lies in no bracket.
pub(super) fn remove(name: &str) -> Cow<'_, str> {
    if !super::has(name, b'(') {
        return Cow::Borrowed(name);
    }
    let bytes = name.as_bytes();
    let (mut tidy, mut copied) = (String::new(), 0);
    let (mut at, mut depth) = (0, 0usize);
    while let Some(&byte) = bytes.get(at) {
        let before = at.checked_sub(1).map(|before| bytes[before]);
        at += match byte {
            b'o' if !before.is_some_and(is_word) => operator_length(&name[at..]).unwrap_or(1),
            b'(' => {
                let (group, closed) = group_length(&bytes[at..]);
                let rest = without_qualifiers(&name[at + group..]);
                let follows_name = before.is_some_and(|before| !b" .:".contains(&before));
                let ends_function = !closed || rest.is_empty() || SEQUELS.iter().any(|next| rest.starts_with(next));
                if depth == 0 && follows_name && ends_function && !holds_values(&name[at + 1..at + group]) {
                    tidy.push_str(&name[copied..at]);
                    copied = name.len() - rest.len();
                }
                name.len() - rest.len() - at
            }
            b'<' | b'[' | b'{' => {
                depth += 1;
                1
            }
            b'>' if before == Some(b'-') => 1,
            b'>' | b']' | b'}' => {
                depth = depth.saturating_sub(1);
                1
            }
            _ => 1,
        };
    }
    if copied == 0 { Cow::Borrowed(name) } else { Cow::Owned(tidy + &name[copied..]) }
}

/// Arguments are types, which `(1)`, `(*)` and `(app.py:12)` are not.
fn holds_values(inside: &str) -> bool {
    let place = inside.trim_end_matches(')').rsplit_once(':');
    inside.starts_with(|c: char| c.is_ascii_digit() || "*/'\"".contains(c))
        || place.is_some_and(|(_, line)| line.parse::<u32>().is_ok())
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

fn operator_length(text: &str) -> Option<usize> {
    let symbol = text.strip_prefix("operator")?;
    OPERATORS.iter().find_map(|operator| symbol.strip_prefix(operator)).map(|rest| text.len() - rest.len())
}

/// The length of the parentheses that `text` starts with, and whether they close.
fn group_length(text: &[u8]) -> (usize, bool) {
    let mut depth = 0usize;
    let end = text.iter().position(|&byte| {
        depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
        depth == 0
    });
    end.map_or((text.len(), false), |end| (end + 1, true))
}

fn without_qualifiers(mut text: &str) -> &str {
    while let Some(rest) = QUALIFIERS.iter().find_map(|qualifier| text.strip_prefix(qualifier)) {
        text = rest;
    }
    text
}
