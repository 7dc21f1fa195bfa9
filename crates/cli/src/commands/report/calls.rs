//! `prof report --calls`: how long a function's calls took, and why the slow ones were slow.

use prof_flame::calls::{BrokenStacks, Call, Calls};
use serde_json::json;

use super::{Page, View};
use crate::messages;
use crate::selection::{cut_into_calls, describe_broken_stacks};
use crate::tables::{self, Clock, length};

/// With this many rows in each table, all fits on one screen.
const ROWS: usize = 5;
const MOSTLY_MISSED: &str = "Most calls are shorter than a sampling period, so few were seen: the count is too low, and \
                             the median and p99 are too high. Longer calls are seen.";
const HIGHER_FREQUENCY: &str = "Recording with a higher -F may show the gaps between calls.";
const UPROBE: &str = "Recording with -e uprobe:BINARY:FUNCTION settles it: that gives the time of every call's start.";

pub(super) fn view(page: &Page<'_>, name: &str) -> anyhow::Result<View> {
    let (function, mut calls) = cut_into_calls(page.profile, name)?;
    let (width, limit) = (page.width, page.args.select.longer_than.unwrap_or_else(|| calls.usual_limit()));
    let (lengths, unclear, slow) = (calls.lengths(), calls.unclear(0), calls.longer_than(limit));
    let (stretches, broken) = (calls.unclear_stretches(limit), calls.broken_stacks());
    let unusual = limit.saturating_add(1)..u64::MAX;
    let compare = |calls: &Calls<'_>| (calls.differences(&slow, &unusual), calls.differences(&stretches, &unusual).0);
    let mut compared = compare(&calls);
    if page.args.select.lines {
        calls.compares_lines = true;
        let by_function = std::mem::replace(&mut compared, compare(&calls));
        if by_function == compared && !(slow.is_empty() && stretches.is_empty()) {
            messages::warning("these functions have no source lines: record a program that has debug information");
        }
    }
    let ((differences, leaders), in_stretches) = compared;
    let causes: Vec<_> = leaders.into_iter().map(|leader| differences.get(leader?)).collect();
    let rows = match page.args.limit {
        None if !page.args.json => ROWS,
        None | Some(0) => usize::MAX,
        Some(rows) => rows,
    };

    let verdict = verdict(slow.len(), stretches.len(), broken.is_some(), limit);
    let missed = calls.are_mostly_missed().then(|| format!("\n{}", tables::fault(MOSTLY_MISSED, None, width)));
    let missed = missed.unwrap_or_default();
    let causes_table = tables::differences(&differences, "Per slow call", lengths.is_some(), rows, width);
    let mut tables = vec![
        tables::call_lengths(function, lengths.as_ref(), unclear.as_ref(), width) + &missed,
        (tables::heading(&verdict, width) + "\n" + &causes_table).trim_end().to_owned(),
        tables::slowest_calls(slow.iter().zip(causes.iter().copied()).take(rows), &Clock::of(page.profile), width),
    ];
    if !in_stretches.is_empty() {
        let table = tables::differences(&in_stretches, "Per stretch", lengths.is_some(), rows, width);
        tables.push(tables::heading(&unclear_heading(stretches.len(), limit), width) + "\n" + &table);
    }
    let slowest = slow.iter().zip(&causes).take(rows).map(|(call, cause)| {
        let mut call = json!(call);
        call["mostly"] = json!(cause.map(|cause| &cause.function));
        call
    });
    let json = json!({
        "function": function,
        "calls": lengths,
        "unclear": unclear,
        "mostly_missed": calls.are_mostly_missed(),
        "margin": calls.margin(),
        "longer_than": limit,
        "slow_calls": slow.len(),
        "differences": differences[..rows.min(differences.len())],
        "slowest": slowest.collect::<Vec<_>>(),
        "unclear_differences": in_stretches[..rows.min(in_stretches.len())],
        "broken_stacks": broken,
    });
    if !page.args.json {
        let broken = broken.map(|broken| broken_stacks(function, &broken, width)).unwrap_or_default();
        let accuracy = accuracy(&calls, width);
        let notes = [broken, doubts(function, calls, &stretches, width), accuracy];
        tables.push(Vec::from_iter(notes.into_iter().filter(|note| !note.is_empty())).join("\n"));
    }
    Ok(View { json, tables })
}

/// The heading of what slow calls did. If none is known, it says why there may be some all the same.
fn verdict(slow: usize, unclear: usize, has_broken_stacks: bool, limit: u64) -> String {
    let limit = length(limit);
    match slow {
        0 if unclear > 0 => format!("Slow calls may be among the stretches, though none is proved to be over {limit}."),
        0 if has_broken_stacks => format!("No call was seen to take over {limit}, but broken stacks may hide some."),
        0 => format!("No call is known to have taken over {limit}."),
        1 => format!("1 slow call took over {limit}. What it did that usual ones did not:"),
        many => format!("{many} slow calls took over {limit}. What they did that usual ones did not:"),
    }
}

fn unclear_heading(count: usize, limit: u64) -> String {
    match count {
        1 => format!("1 stretch took over {}. What it did beyond one usual call:", length(limit)),
        many => format!("{many} stretches took over {}. What they did beyond one usual call:", length(limit)),
    }
}

/// Says what would settle the `unclear` stretches, of which the longest comes first.
fn doubts(function: &str, calls: Calls<'_>, unclear: &[Call], width: usize) -> String {
    let Some(longest) = unclear.first() else { return String::new() };
    let problem = format!(
        "It cannot be told whether {} of the stretches in {function}, of up to {}, were slow calls or several calls in \
         a row. Only a single wait or a rare path in them counts as slow, with a length of \"at least\".",
        unclear.len(),
        length(longest.length)
    );
    let can_be_probed = calls.can_be_probed();
    let fix = match calls.into_clear_caller(unclear) {
        Some(caller) => {
            let words = std::env::args_os().map(|word| word.to_string_lossy().into_owned());
            format!("The calls of {caller} around them can be told apart:\n{}", with_function(words, caller))
        }
        None if can_be_probed => format!("{HIGHER_FREQUENCY} {UPROBE}"),
        None => HIGHER_FREQUENCY.to_owned(),
    };
    tables::fault(&problem, Some(&fix), width)
}

/// The same command, with another function for `--calls`.
fn with_function(mut words: impl Iterator<Item = String>, function: &str) -> String {
    let mut command = Vec::new();
    while let Some(word) = words.next() {
        if word == "--calls" {
            words.next();
        }
        if word == "--calls" || word.starts_with("--calls=") {
            command.extend(["--calls".to_owned(), function.to_owned()]);
        } else {
            command.push(word);
        }
    }
    shell_words::join(command)
}

fn broken_stacks(function: &str, broken: &BrokenStacks, width: usize) -> String {
    let fix = format!("With --state {} in place of --calls, the report ends with what broke them.", broken.state);
    tables::fault(&describe_broken_stacks(function, broken), Some(&fix), width)
}

fn accuracy(calls: &Calls<'_>, width: usize) -> String {
    let (margin, period) = (length(calls.margin()), length(calls.period));
    let accuracy = format!(
        "Lengths are right to within {margin}. A call that never waits and runs for under {period} may be missed, and \
         calls with no sample between them look like one."
    );
    tables::remark(&accuracy, width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_for_a_caller_keeps_the_other_arguments() {
        for flag in ["--calls cart", "--calls=cart"] {
            let line = format!("prof report a.data {flag} --longer-than 50ms");
            let command = with_function(line.split(' ').map(str::to_owned), "Flask.wsgi_app (app.py)");
            assert_eq!(command, "prof report a.data --calls 'Flask.wsgi_app (app.py)' --longer-than 50ms");
        }
    }
}
