//! `--calls` as a selection.

use std::collections::BTreeSet;

use anyhow::{Context, bail, ensure};
use prof_flame::calls::Calls;
use prof_model::Profile;

use crate::messages;
use crate::tables::length;

const MOST_CANDIDATES: usize = 10;
const NEEDS_WALL: &str = "--calls needs to know when threads waited: record with --wall, and read the recording itself";

/// The function's whole name, and its calls.
pub(crate) fn cut<'a>(profile: &'a Profile, name: &str) -> anyhow::Result<(&'a str, Calls<'a>)> {
    ensure!(profile.is_wall_clock() && profile.has_threads(), NEEDS_WALL);
    let function = find(profile, name)?;
    let calls = Calls::of(profile, function);
    ensure!(calls.are_recorded(), "--calls cannot be used: the input lacks the lengths of waits; record it again");
    ensure!(calls.lengths().or_else(|| calls.unclear(0)).is_some(), "no sample lies in a call of {function}");
    Ok((function, calls))
}

pub(super) fn keep(profile: &mut Profile, name: &str, longer_than: Option<u64>) -> anyhow::Result<()> {
    let wall = profile.by_event().find(|event| event.is_wall_clock()).context(NEEDS_WALL)?;
    let (function, calls) = cut(&wall, name)?;
    let slow = longer_than.map(|limit| calls.longer_than(limit));
    if let Some(unclear) = longer_than.and_then(|limit| calls.unclear(limit)) {
        messages::warning(format_args!(
            "{} of the stretches in {function}, of up to {}, may be several calls, so only single long waits and rare \
             paths in them are kept; prof report --calls says what would settle it",
            unclear.count,
            length(unclear.max)
        ));
    }
    if slow.as_ref().is_some_and(Vec::is_empty) {
        bail!("--longer-than leaves no samples: no call of {function} is known to have been that long");
    }
    calls.keep(slow.as_deref(), profile);
    Ok(())
}

/// By its whole name; else by the name without its module, class or file; else by a part that no other has.
fn find<'a>(profile: &'a Profile, name: &str) -> anyhow::Result<&'a str> {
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
    match candidates[..] {
        [] => bail!("no sampled function has {name:?} in its name; prof report -n 0 lists them all"),
        [function] => Ok(function),
        _ => {
            let (count, names) = (candidates.len(), &candidates[..candidates.len().min(MOST_CANDIDATES)]);
            bail!("{count} functions have {name:?} in their names; choose one, such as:\n  {}", names.join("\n  "))
        }
    }
}
