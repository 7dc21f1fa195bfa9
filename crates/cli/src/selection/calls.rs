//! `--calls` as a selection.

use anyhow::{Context, bail, ensure};
use prof_flame::calls::{BrokenStacks, Calls};
use prof_model::Profile;

use crate::tables::length;
use crate::{function_name, messages};

const NEEDS_WALL: &str = "--calls needs to know when threads waited: record with --wall, and read the recording itself";

/// The function's whole name, and its calls.
pub(crate) fn cut<'a>(profile: &'a Profile, name: &str) -> anyhow::Result<(&'a str, Calls<'a>)> {
    ensure!(profile.is_wall_clock() && profile.has_threads(), NEEDS_WALL);
    let function = function_name::among_frames(profile, name)?;
    let calls = Calls::of(profile, function);
    ensure!(calls.are_recorded(), "--calls cannot be used: the input lacks the lengths of waits; record it again");
    ensure!(calls.lengths().or_else(|| calls.unclear(0)).is_some(), "no sample lies in a call of {function}");
    Ok((function, calls))
}

pub(crate) fn describe_broken_stacks(function: &str, broken: &BrokenStacks) -> String {
    format!(
        "{:.0}% of the time that the threads which call {function} spent {} has broken stacks, as in {}. These may hide \
         calls or cut them short, so slow calls may be missing.",
        broken.percent, broken.state, broken.function
    )
}

pub(super) fn keep(profile: &mut Profile, name: &str, longer_than: Option<u64>) -> anyhow::Result<()> {
    let wall = profile.by_event().find(|event| event.is_wall_clock()).context(NEEDS_WALL)?;
    let (function, calls) = cut(&wall, name)?;
    if let Some(broken) = calls.broken_stacks() {
        messages::warning(format_args!("{}", describe_broken_stacks(function, &broken)));
    }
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
