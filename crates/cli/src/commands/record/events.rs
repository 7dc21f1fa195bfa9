//! The summary of a recording whose events are several, or are best told by where they come from.

use std::cmp::Reverse;
use std::io::stderr;
use std::mem::discriminant;

use prof_flame::{Amount, Cause, Finding, Verdict, Weight};
use prof_model::{Profile, Run, Unit};

use super::summary::{OTHER_LINES, USUAL_LINES};
use crate::{advice, events, messages, tables};

/// For all events together, so that the summary fits a screen.
const ROWS: usize = 10;
const LEAST_ROWS: usize = 3;

pub(super) fn apply_to(profile: &Profile) -> bool {
    profile.has_several_events() || is_told_by_origin(profile)
}

/// `verdict` is that of the first event. What undermines the tables stands before them.
pub(super) fn print(profile: &Profile, verdict: &Verdict) {
    let (rows, width) = ((ROWS / profile.tracks().len()).max(LEAST_ROWS), tables::width(stderr()));
    let describe = |profile: &Profile, lines: usize| {
        let table = if is_told_by_origin(profile) { tables::origins } else { tables::hottest };
        let is_of_waits = profile.is_wall_clock() || profile.event() == Some(Run::WAKEUPS);
        let body =
            if is_of_waits { tables::overview(profile, width, lines).join("\n") } else { table(profile, rows, width) };
        [tables::heading(&heading(profile), width), body].join("\n").trim_end().to_owned()
    };
    let (mut parts, mut verdict) = (Vec::new(), verdict.clone());
    // Every event has these, and they are in `verdict` unless they were told at the start.
    let notices: Vec<_> = profile.runs.iter().flat_map(|run| run.notices.clone()).collect();
    for profile in &Vec::from_iter(profile.unselected()) {
        parts.push(describe(profile, rows));
        for mut finding in advice::verdict(profile).findings {
            let is_told = |told: &Finding| match &finding.cause {
                Cause::Notice(_) | Cause::Other | Cause::Lost | Cause::TooFewEvents => told.problem == finding.problem,
                cause => discriminant(&told.cause) == discriminant(cause),
            };
            if !verdict.findings.iter().any(is_told) && !finding.is_among(&notices) {
                finding.problem = format!("{}: {}", name(profile), finding.problem);
                verdict.findings.push(finding);
            }
        }
    }
    if let (first, Some(second)) = (name(profile), profile.events().nth(1)) {
        verdict.summary = format!("{first}: {}", verdict.summary);
        let hint = format!("The graph shows {first}. For another, use prof flame --event-filter '{second}'.");
        parts.push(tables::remark(&hint, width));
    }
    verdict.findings.sort_by_key(|finding| Reverse(finding.gravity));
    let words = tables::verdict(&verdict, width);
    let taken: usize = parts.iter().chain([&words]).map(|part| part.lines().count() + 1).sum();
    let screen = tables::height(stderr()).unwrap_or(USUAL_LINES);
    parts.insert(0, describe(profile, screen.saturating_sub(OTHER_LINES + taken)));
    parts.insert(if verdict.findings.is_empty() { parts.len() } else { 0 }, words);
    parts.iter().for_each(|part| messages::styled(format_args!("\n{part}")));
}

fn name(profile: &Profile) -> &str {
    profile.event().unwrap_or_default()
}

fn is_told_by_origin(profile: &Profile) -> bool {
    profile.runs.iter().any(|run| run.unit == Unit::Bytes) || events::is_traced(profile)
}

fn heading(profile: &Profile) -> String {
    let (samples, total) = (Weight::Samples.total(profile), Weight::Period.total(profile));
    let lost: u64 = profile.runs.iter().map(|run| run.lost).sum();
    let is_counted = profile.runs.iter().all(|run| run.unit == Unit::Events);
    let times = if total == 1.0 { "time" } else { "times" };
    let amount = Amount(total, if is_counted { times } else { Weight::Period.unit(profile) });
    let is_exact = is_counted && samples == total && profile.runs.iter().all(|run| run.frequency.is_none());
    let basis = if is_exact { String::new() } else { format!(", from {}", Amount(samples, "samples")) };
    let loss = if lost > 0 { format!("; {} lost", Amount(lost as f64, "more were")) } else { String::new() };
    format!("{}: {amount}{basis}{loss}", name(profile))
}
