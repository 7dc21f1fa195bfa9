//! Figures, their targets, and the table that shows them.

use std::fmt::Write;

use super::harness::{Figure, Spread};

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Seconds,
    Bytes,
    Percent,
}

/// A bound on prof's figure divided by the other one.
#[derive(Clone, Copy)]
pub(super) enum Target {
    AtMost(f64),
    Below(f64),
    /// Only for scale.
    None,
}

pub(super) struct Line {
    work: String,
    prof: String,
    other: String,
    ratio: Option<Spread>,
    target: String,
    holds: Option<bool>,
    /// Why a figure is missing.
    failures: Vec<String>,
}

impl Line {
    /// prof's figure beside another, which is a peer's or prof's own on less work.
    pub(super) fn beside(work: &str, unit: Unit, prof: Figure, (name, other): (&str, Figure), target: Target) -> Self {
        let ratio = prof.as_ref().ok().zip(other.as_ref().ok()).map(|(prof, other)| prof.over(other));
        let median = ratio.as_ref().map(Spread::median);
        let (target, holds) = match target {
            Target::AtMost(most) => (format!("at most {}", short(most)), median.map(|ratio| ratio <= most)),
            Target::Below(limit) => (format!("below {}", short(limit)), median.map(|ratio| ratio < limit)),
            Target::None => (String::new(), None),
        };
        let failures = [("prof", &prof), (name, &other)].into_iter();
        let failures =
            failures.filter_map(|(who, figure)| Some(format!("{who}: {}", figure.as_ref().err()?))).collect();
        let (prof, other) = (unit.show(&prof), format!("{name}: {}", unit.show(&other)));
        Self { work: work.to_owned(), prof, other, ratio, target, holds, failures }
    }

    /// prof's figure against a limit in the same unit.
    pub(super) fn within(work: &str, unit: Unit, prof: Figure, most: f64) -> Self {
        let holds = prof.as_ref().ok().map(|figure| figure.median() <= most);
        Self { target: format!("at most {}", unit.show(&Ok(most.into()))), holds, ..Self::alone(work, unit, prof) }
    }

    pub(super) fn alone(work: &str, unit: Unit, prof: Figure) -> Self {
        Self {
            work: work.to_owned(),
            prof: unit.show(&prof),
            other: String::new(),
            ratio: None,
            target: String::new(),
            holds: None,
            failures: prof.err().map(|failure| format!("prof: {failure}")).into_iter().collect(),
        }
    }

    pub(super) fn not_measured(row: &str, error: &anyhow::Error) -> Self {
        let line = Self::alone(row, Unit::Seconds, Err(String::new()));
        Self { failures: vec![format!("{row}: {error:#}")], ..line }
    }
}

impl Unit {
    fn show(self, figure: &Figure) -> String {
        match (self, figure.as_ref().map(Spread::median)) {
            (_, Err(_)) => "did not run".to_owned(),
            (Self::Seconds, Ok(seconds)) if seconds < 1e-3 => format!("{} µs", short(seconds * 1e6)),
            (Self::Seconds, Ok(seconds)) if seconds < 1.0 => format!("{} ms", short(seconds * 1e3)),
            (Self::Seconds, Ok(seconds)) => format!("{} s", short(seconds)),
            (Self::Bytes, Ok(bytes)) if bytes < 1e4 => format!("{} bytes", short(bytes)),
            (Self::Bytes, Ok(bytes)) => format!("{} MB", short(bytes / 1e6)),
            (Self::Percent, Ok(percent)) => format!("{}%", short(percent)),
        }
    }
}

/// Three significant digits.
fn short(number: f64) -> String {
    format!("{number:.2e}").parse().unwrap_or(number).to_string()
}

fn with_range(spread: &Spread) -> String {
    match spread.range().map(short) {
        [least, most] if least == most => least,
        [least, most] => format!("{} ({least} to {most})", short(spread.median())),
    }
}

pub(super) fn markdown(lines: &[Line]) -> String {
    let mut text = "| Work | prof | Beside it | Ratio | Target | Holds |\n|---|---|---|---|---|---|\n".to_owned();
    for Line { work, prof, other, ratio, target, holds, .. } in lines {
        let ratio = ratio.as_ref().map(with_range).unwrap_or_default();
        let holds = holds.map_or("", |holds| if holds { "yes" } else { "**no**" });
        let _ = writeln!(text, "| {work} | {prof} | {other} | {ratio} | {target} | {holds} |");
    }
    let mut failures: Vec<&String> = lines.iter().flat_map(|line| &line.failures).collect();
    failures.sort();
    failures.dedup();
    text.extend(failures.into_iter().map(|failure| format!("\nDid not run, {failure}\n")));
    text
}

#[cfg(test)]
mod tests {
    use super::{Line, Target, Unit, markdown};

    #[test]
    fn judges_ratios_and_makes_no_claim_without_the_peer() {
        let line = |peer| Line::beside("fold", Unit::Seconds, Ok(0.5.into()), ("peer", peer), Target::AtMost(0.25));
        let text = markdown(&[line(Ok(2.0.into())), line(Ok(1.5.into())), line(Err("not found".to_owned()))]);
        let expected = [
            "| fold | 500 ms | peer: 2 s | 0.25 | at most 0.25 | yes |",
            "| fold | 500 ms | peer: 1.5 s | 0.333 | at most 0.25 | **no** |",
            "| fold | 500 ms | peer: did not run |  | at most 0.25 |  |",
            "",
            "Did not run, peer: not found",
        ];
        assert_eq!(text.lines().skip(2).collect::<Vec<_>>(), expected);
    }
}
