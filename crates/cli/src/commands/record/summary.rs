//! What `prof record` says while it runs, and when it has ended.

use std::cmp::Reverse;
use std::io::stderr;
use std::path::Path;

use prof_flame::outline::{Elide, elide};
use prof_flame::{Amount, Finding, Verdict};
use prof_model::Profile;

use crate::{messages, status_line, tables};

/// For the totals, the files that were written, the shell's prompt and the blank lines between.
pub(super) const OTHER_LINES: usize = 6;
pub(super) const USUAL_LINES: usize = 24;

/// The figures of one profile, or of all intervals so far.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    samples: u64,
    nanoseconds: u64,
    lost: u64,
    throttled: u64,
    idle: u64,
}

impl Totals {
    pub(super) fn plus(mut self, profile: &Profile) -> Self {
        // A row of waits stands for several.
        self.samples +=
            profile.tracks().flat_map(|track| &track.samples).map(|sample| sample.count).sum::<f64>() as u64;
        let spans = profile.runs.iter().filter_map(|run| run.span.as_ref());
        self.nanoseconds += spans.map(|span| span.end.saturating_sub(span.start)).sum::<u64>();
        for run in profile.tracks().flat_map(|track| &track.runs) {
            (self.lost, self.throttled) = (self.lost + run.lost, self.throttled + run.throttled);
            self.idle += run.idle;
        }
        self
    }

    /// Counts samples that were taken, and are kept nowhere, as lost.
    pub(super) fn without(self, unkept: f64) -> Self {
        let unkept = self.samples.min(unkept.round() as u64);
        Self { samples: self.samples - unkept, lost: self.lost + unkept, ..self }
    }

    fn describe(self, target: &str) -> String {
        let (samples, duration) = (Amount(self.samples as f64, "samples"), Amount(self.nanoseconds as f64, "ns"));
        let mut text = format!("{samples}{target} in {duration}, {}", Amount(self.lost as f64, "lost"));
        if self.throttled > 0 {
            text += &format!(", throttled {} times", self.throttled);
        }
        if self.idle > 0 {
            let idle_percent = 100.0 * self.idle as f64 / (self.idle + self.samples + self.lost) as f64;
            text += &format!("; {} left out ({idle_percent:.0}%)", Amount(self.idle as f64, "idle samples"));
        }
        text
    }
}

pub(super) struct Progress {
    is_shown: bool,
    hint: &'static str,
}

impl Progress {
    pub(super) fn new(quiet: bool, ends_by_itself: bool) -> Self {
        let hint = if ends_by_itself { "" } else { ". Ctrl-C ends it" };
        Self { is_shown: !quiet && status_line::is_possible(), hint }
    }

    pub(super) fn show(&self, totals: Totals) {
        self.draw(&format!("Recording: {}{}", totals.describe(""), self.hint));
    }

    pub(super) fn draw(&self, text: &str) {
        if self.is_shown {
            status_line::draw(text);
        }
    }

    pub(super) fn erase(&self) {
        self.draw("");
    }
}

pub(super) fn print_totals(totals: Totals, target: &str, chosen_walk: Option<String>) {
    const LONGEST_TARGET: usize = 48;
    let walk = chosen_walk.map(|walk| format!(" ({walk})")).unwrap_or_default();
    let target = format!(" of {}{walk}", elide(target, LONGEST_TARGET, Elide::End));
    messages::styled(tables::heading(&format!("Recorded {}.", totals.describe(&target)), tables::width(stderr())));
}

/// What undermines the tables stands before them, the worst first, and they get the rest of the screen.
pub(super) fn print_findings(profile: &Profile, verdict: &Verdict) {
    let (width, mut verdict) = (tables::width(stderr()), verdict.clone());
    verdict.findings.sort_by_key(|finding| Reverse(finding.gravity));
    let screen = tables::height(stderr());
    let words =
        screen.map_or_else(|| tables::verdict(&verdict, width), |lines| shortened(verdict.clone(), width, lines / 3));
    let height = screen.unwrap_or(USUAL_LINES).saturating_sub(OTHER_LINES + words.lines().count());
    let mut parts = tables::overview(profile, width, height);
    parts.insert(if verdict.findings.is_empty() { parts.len() } else { 0 }, words);
    parts.iter().for_each(|part| messages::styled(format_args!("\n{part}")));
}

/// Leaves out the least findings until it has `lines`. The worst always stays, with its fix.
fn shortened(mut verdict: Verdict, width: usize, lines: usize) -> String {
    let all = verdict.findings.len();
    while verdict.findings.len() > 1 && tables::verdict(&verdict, width).lines().count() > lines {
        verdict.findings.pop();
    }
    match all - verdict.findings.len() {
        0 => {}
        more => verdict.findings.push(Finding::new(format!("{more} more: prof report has them, with their fixes."))),
    }
    tables::verdict(&verdict, width)
}

pub(super) fn print_written(paths: &[&Path]) {
    let describe = |path: &&Path| match path.metadata() {
        Ok(facts) if facts.is_file() => format!("{} ({} KB)", path.display(), facts.len().div_ceil(1000)),
        _ => path.display().to_string(),
    };
    if !paths.is_empty() {
        let files: Vec<String> = paths.iter().map(describe).collect();
        messages::styled(prof_model::printable(&format!("Wrote {}.", files.join(" and "))));
    }
}
