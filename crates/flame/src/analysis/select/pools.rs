//! Finds threads whose names differ only in numbers.

use foldhash::{HashMap, HashSet};

/// The common name of each name that has one: `worker-*` for `worker-1` and `worker-2`. A lone `python3` has none.
pub(super) fn pool_names<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, String> {
    let mut pools: HashMap<String, HashSet<&str>> = HashMap::default();
    for name in names {
        pools.entry(without_numbers(name)).or_default().insert(name);
    }
    let pools = pools.into_iter().filter(|(_, members)| members.len() > 1);
    pools.flat_map(|(pool, members)| members.into_iter().map(move |member| (member, pool.clone()))).collect()
}

/// Digits inside a word, as in `sha256sum`, are part of it.
fn without_numbers(name: &str) -> String {
    let (mut pool, mut rest) = (String::new(), name);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        if after.starts_with(char::is_alphabetic) {
            pool.push_str(&rest[..rest.len() - after.len()]);
        } else {
            pool.extend([&rest[..start], "*"]);
        }
        rest = after;
    }
    pool + rest
}
