//! Finds the function that the user means by a name, or by a part of one.

use std::collections::BTreeSet;

use anyhow::bail;
use prof_flame::report::Row;
use prof_model::Profile;

const MOST_CANDIDATES: usize = 10;

/// By its whole name; else by a part that no other has.
pub(crate) fn among_rows(mut functions: Vec<Row>, name: &str) -> anyhow::Result<Row> {
    let is_exact = functions.iter().any(|row| row.name == name);
    functions.retain(|row| if is_exact { row.name == name } else { row.name.contains(name) });
    functions.sort_by(|a, b| b.total.total_cmp(&a.total));
    sole(&Vec::from_iter(functions.iter().map(|row| row.name.as_str())), name)?;
    Ok(functions.remove(0))
}

/// By its whole name; else by the name without its module, class or file; else by a part that no other has.
pub(crate) fn among_frames<'a>(profile: &'a Profile, name: &str) -> anyhow::Result<&'a str> {
    let all = profile.frames().flat_map(|(frame, _)| profile.calls(frame)).map(|call| call.function);
    let containing: BTreeSet<&str> = all.filter(|function| function.contains(name)).collect();
    let is_short_for = |function: &&str| {
        let bare = function.split_once(" (").map_or(*function, |(bare, _)| bare);
        // That is the body of an async function in Rust.
        let bare = bare
            .strip_suffix("::{{closure}}")
            .filter(|_| !containing.iter().any(|it| it.ends_with(name)))
            .unwrap_or(bare);
        bare.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.', '/']))
    };
    let short: Vec<&str> = containing.iter().copied().filter(is_short_for).collect();
    let mut candidates = if short.is_empty() { containing.into_iter().collect() } else { short };
    if candidates.contains(&name) {
        candidates.retain(|function| *function == name);
    }
    sole(&candidates, name)
}

fn sole<'a>(candidates: &[&'a str], name: &str) -> anyhow::Result<&'a str> {
    match *candidates {
        [] => bail!("no sampled function has {name:?} in its name; prof report -n 0 lists them all"),
        [function] => Ok(function),
        _ => {
            let (count, names) = (candidates.len(), &candidates[..candidates.len().min(MOST_CANDIDATES)]);
            bail!("{count} functions have {name:?} in their names; choose one, such as:\n  {}", names.join("\n  "))
        }
    }
}
