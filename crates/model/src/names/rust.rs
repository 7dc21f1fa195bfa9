//! Rust names, as demanglers of different ages leave them.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::has;

const HASH_DIGITS: usize = 16;
/// A crate's hash is printed without its leading zeros.
const CRATE_HASH_DIGITS: RangeInclusive<usize> = 10..=HASH_DIGITS;
const ESCAPES: [&str; 4] = ["$LT$", "$u20$", "$u7b$", "$RF$"];

/// `None` if nothing shows that the name is Rust's.
pub(super) fn tidy(name: &str) -> Option<Cow<'_, str>> {
    // C++ shares the prefix `_ZN`, but has no hash.
    if name.starts_with("_R") || (name.starts_with("_ZN") && name.contains("17h")) {
        return demangle(name).map(Cow::Owned);
    }
    let unhashed = without_hash(name);
    let path = unhashed.unwrap_or(name);
    if has(path, b'$') && (unhashed.is_some() || ESCAPES.iter().any(|escape| path.contains(escape))) {
        // A C++ demangler has split the path and left Rust's escapes in it.
        let segments: String = path.split("::").map(|segment| format!("{}{segment}", segment.len())).collect();
        if let Some(whole) = demangle(&format!("_ZN{segments}E")) {
            return Some(Cow::Owned(whole));
        }
    }
    unhashed.map(Cow::Borrowed).or_else(|| without_crate_hashes(name).map(Cow::Owned))
}

fn demangle(name: &str) -> Option<String> {
    rustc_demangle::try_demangle(name).ok().map(|name| format!("{name:#}"))
}

/// `app::run` for `app::run::h0123456789abcdef`, which LLVM may have given a suffix.
fn without_hash(name: &str) -> Option<&str> {
    let (path, last) = name.split_at(memchr::memrchr(b':', name.as_bytes())?);
    let (path, last) = (path.strip_suffix(':')?, last.strip_prefix(":h")?);
    let (hash, suffix) = last.split_at_checked(HASH_DIGITS)?;
    (!path.is_empty() && is_hex(hash) && (suffix.is_empty() || suffix.starts_with('.'))).then_some(path)
}

/// `app::run` for `app[0123456789abcdef]::run`.
fn without_crate_hashes(name: &str) -> Option<String> {
    let (first, rest) = has(name, b'[').then(|| name.split_once('['))??;
    let mut tidy = first.to_owned();
    for part in rest.split('[') {
        match part.split_once("]::") {
            Some((hash, path)) if CRATE_HASH_DIGITS.contains(&hash.len()) && is_hex(hash) => tidy.extend(["::", path]),
            _ => tidy.extend(["[", part]),
        }
    }
    (tidy.len() < name.len()).then_some(tidy)
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
