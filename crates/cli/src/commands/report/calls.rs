//! `prof report --calls`: how long a function's calls took, and why the slow ones were slow.

use prof_flame::calls::Calls;
use serde_json::json;

use super::{Page, View};
use crate::selection::cut_into_calls;
use crate::tables::{self, Clock, length};

/// With this many rows in each table, all fits on one screen.
const ROWS: usize = 5;
const MOSTLY_MISSED: &str = "Most calls are shorter than a sampling period, so few were seen: the count is too low, and \
                             the median and p99 are too high. Longer calls are seen.";

pub(super) fn view(page: &Page<'_>, name: &str) -> anyhow::Result<View> {
    let (function, calls) = cut_into_calls(page.profile, name)?;
    let (width, limit) = (page.width, page.args.select.longer_than.unwrap_or_else(|| calls.usual_limit()));
    let (lengths, unclear, slow) = (calls.lengths(), calls.unclear(0), calls.longer_than(limit));
    let (differences, leaders) = calls.differences(&slow, &(limit.saturating_add(1)..u64::MAX));
    let causes: Vec<_> = leaders.into_iter().map(|leader| differences.get(leader?)).collect();
    let rows = match page.args.limit {
        None if !page.args.json => ROWS,
        None | Some(0) => usize::MAX,
        Some(rows) => rows,
    };

    let verdict = match slow.len() {
        0 => format!("No call is known to have taken over {}.", length(limit)),
        1 => format!("1 slow call took over {}. What it did that usual ones did not:", length(limit)),
        many => format!("{many} slow calls took over {}. What they did that usual ones did not:", length(limit)),
    };
    let missed = calls.are_mostly_missed().then(|| format!("\n{}", tables::fault(MOSTLY_MISSED, None, width)));
    let missed = missed.unwrap_or_default();
    let causes_table = tables::differences(&differences, rows, width);
    let tables = vec![
        tables::call_lengths(function, lengths.as_ref(), unclear.as_ref(), width) + &missed,
        (tables::heading(&verdict, width) + "\n" + &causes_table).trim_end().to_owned(),
        tables::slowest_calls(slow.iter().zip(causes.iter().copied()).take(rows), &Clock::of(page.profile), width),
        doubts(function, &calls, limit, width),
    ];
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
    });
    Ok(View { json, tables })
}

fn doubts(function: &str, calls: &Calls<'_>, limit: u64, width: usize) -> String {
    let (margin, period) = (length(calls.margin()), length(calls.period));
    let accuracy = format!(
        "Lengths are right to within {margin}. A call that never waits and runs for under {period} may be missed, and \
         calls with no sample between them look like one."
    );
    let accuracy = tables::remark(&accuracy, width);
    let Some(unclear) = calls.unclear(limit) else { return accuracy };
    let problem = format!(
        "It cannot be told whether {} of the stretches in {function}, of up to {}, were slow calls or several calls in \
         a row. Only a single wait or a rare path in them counts as slow, with a length of \"at least\".",
        unclear.count,
        length(unclear.max)
    );
    let fix = "A higher -F may show the gaps between calls. For native code, recording with -e uprobe:BINARY:FUNCTION \
               settles it: that gives the time of every call's start.";
    tables::fault(&problem, Some(fix), width) + "\n" + &accuracy
}
