//! The summary of a recording whose events are several, or are best told by where they come from.

use std::io::stderr;

use prof_flame::{Amount, Verdict, Weight};
use prof_model::{Profile, Unit};

use crate::{advice, events, messages, tables};

/// For all events together, so that the summary fits a screen.
const ROWS: usize = 10;
const LEAST_ROWS: usize = 3;

pub(super) fn apply_to(profile: &Profile) -> bool {
    !profile.other_tracks.is_empty() || is_told_by_origin(profile)
}

/// `verdict` is that of the first event.
pub(super) fn print(profile: &mut Profile, verdict: &Verdict) {
    let (rows, width) = ((ROWS / profile.tracks().count()).max(LEAST_ROWS), tables::width(stderr()));
    let mut verdict = verdict.clone();
    let print_event = |profile: &Profile| {
        let table = if is_told_by_origin(profile) { tables::origins } else { tables::hottest };
        let lines = [tables::heading(&heading(profile), width), table(profile, rows, width)];
        messages::styled(format_args!("\n{}", lines.join("\n").trim_end()));
    };
    print_event(profile);
    let (first, mut causes): (_, Vec<_>) =
        (name(profile).to_owned(), verdict.findings.iter().map(|it| it.cause).collect());
    profile.with_each_other_track(|profile| {
        print_event(profile);
        for mut finding in advice::verdict(profile).findings {
            if !causes.contains(&finding.cause) {
                causes.push(finding.cause);
                finding.problem = format!("{}: {}", name(profile), finding.problem);
                verdict.findings.push(finding);
            }
        }
    });
    if let Some(second) = profile.events().nth(1) {
        verdict.summary = format!("{first}: {}", verdict.summary);
        let hint = format!("The graph shows {first}. For another, add --event-filter '{second}' to any command.");
        messages::styled(format_args!("\n{}", tables::remark(&hint, width)));
    } else {
        messages::styled("");
    }
    messages::styled(tables::verdict(&verdict, width));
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
    let amount = Amount(total, if is_counted { "times" } else { Weight::Period.unit(profile) });
    let is_exact = is_counted && samples == total && profile.runs.iter().all(|run| run.frequency.is_none());
    let basis = if is_exact { String::new() } else { format!(", from {}", Amount(samples, "samples")) };
    let loss = if lost > 0 { format!("; {} lost", Amount(lost as f64, "more were")) } else { String::new() };
    format!("{}: {amount}{basis}{loss}", name(profile))
}
