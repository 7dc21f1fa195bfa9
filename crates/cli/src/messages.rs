//! Messages for people, on stderr.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use prof_flame::Verdict;
use prof_model::printable;

use crate::status_line;

pub(crate) fn error(message: impl Display) {
    labelled("error", AnsiColor::Red.on_default().bold(), message);
}

pub(crate) fn warning(message: impl Display) {
    labelled("warning", AnsiColor::Yellow.on_default().bold(), message);
}

pub(crate) fn note(message: impl Display) {
    labelled("note", AnsiColor::Cyan.on_default().bold(), message);
}

/// For an output that has no place for the verdict.
pub(crate) fn findings(verdict: &Verdict) {
    verdict.findings.iter().for_each(|finding| warning(&finding.problem));
}

/// A mistake in the arguments that clap cannot see. It ends prof with status 2.
pub(crate) fn wrong_usage(message: impl Display) -> anyhow::Error {
    clap::Error::raw(clap::error::ErrorKind::InvalidValue, format!("{}\n", printable(&message.to_string()))).into()
}

/// Writes text that is already printable. After a hang-up nobody is left to read it, and the work must go on.
pub(crate) fn styled(text: impl Display) {
    let mut stderr = anstream::stderr().lock();
    status_line::erase();
    let _ = writeln!(stderr, "{text}");
}

fn labelled(label: &str, style: Style, message: impl Display) {
    let message = message.to_string();
    let lines: Vec<_> = message.lines().map(printable).collect();
    styled(format_args!("{style}{label}:{style:#} {}", lines.join("\n")));
}
