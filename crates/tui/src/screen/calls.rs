//! The histogram of a function's calls, and what the chosen ones did that the others did not.

use std::ops::Range;

use prof_flame::Amount;
use prof_flame::calls::Difference;
use prof_flame::outline::shorten;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::Style;

use super::text::wrap;
use super::theme::{CURSOR, FAINT, HEADING, STRONG};
use super::{percent, put, scrolled, take_bottom, take_top};
use crate::app::{App, Target};
use crate::data::CallFigures;

/// For the comparison: a blank row, two of headings, and three differences.
const LEAST_COMPARISON: u16 = 6;

pub(super) fn draw(app: &mut App, buffer: &mut Buffer, mut area: Rect) {
    let Some(snapshot) = app.shown.as_ref().map(|shown| shown.snapshot.clone()) else { return };
    let is_current = !app.is_behind() || !app.bins().is_empty();
    let Some((query, figures)) = snapshot.query.calls.as_ref().zip(snapshot.calls.as_ref()).filter(|_| is_current)
    else {
        put(buffer, area, "Cutting the time into calls…", FAINT);
        return;
    };
    let doubts = wrap(&doubts(figures), area.width);
    let below = take_bottom(&mut area, doubts.len() as u16);
    below.rows().zip(doubts).for_each(|(row, line)| _ = put(buffer, row, &line, FAINT));

    let heading = format!("{:>18} {:>9}  {}", "Length", "Calls", shorten(&query.function.text, area.width.into()));
    let row = take_top(&mut area, 1);
    buffer.set_style(row, HEADING);
    put(buffer, row, &heading, HEADING);
    let (bins, chosen) = (&figures.bins, app.chosen_bins());
    let height = (bins.len() as u16).min(area.height.saturating_sub(LEAST_COMPARISON).max(area.height / 2));
    let first = chosen.map_or(bins.len(), |(first, _)| scrolled(0, first, height.into(), 1));
    let first = first.min(bins.len() - usize::from(height));
    // Counts are drawn by their logarithms, or the few slow calls would not show.
    let size = |count: u64| (count as f64).ln_1p();
    let largest = bins.iter().map(|bin| size(bin.count)).fold(1.0, f64::max);
    for (row, (place, bin)) in take_top(&mut area, height).rows().zip(bins.iter().enumerate().skip(first)) {
        let is_chosen = chosen.is_some_and(|(first, last)| (first..=last).contains(&place));
        let label =
            format!("{:>18} {:>9} ", lengths(&bin.lengths), Amount(bin.count as f64, "").to_string().trim_end());
        let rest = put(buffer, row, &label, if is_chosen { CURSOR } else { Style::new() });
        let bar = "■".repeat((size(bin.count) / largest * f64::from(rest.width.saturating_sub(1))).ceil() as usize);
        put(buffer, rest, &format!(" {bar}"), if is_chosen || chosen.is_none() { Style::new() } else { FAINT });
        app.layout.targets.push((row, Target::Bin(place)));
    }
    take_top(&mut area, 1);
    match &query.lengths {
        _ if bins.is_empty() => _ = put(buffer, area, "No call of it can be told from the next.", STRONG),
        None => _ = put(buffer, area, "↑ chooses the longest calls, and compares them with the rest.", STRONG),
        Some(chosen) => compare(&figures.differences, chosen, buffer, area),
    }
}

pub(super) fn lengths(range: &Range<u64>) -> String {
    format!("{} to {}", time(range.start as f64), time(range.end as f64))
}

fn compare(differences: &[Difference], chosen: &Range<u64>, buffer: &mut Buffer, mut area: Rect) {
    let sentence = format!("What the calls of {} did that the others did not:", lengths(chosen));
    put(buffer, take_top(&mut area, 1), &sentence, STRONG);
    let line = |[extra, chosen, other]: [&str; 3], doing: &str| format!("{extra:>6} {chosen:>10} {other:>10}  {doing}");
    put(buffer, take_top(&mut area, 1), &line(["Extra", "Per chosen", "Per other"], "Doing"), HEADING);
    let extra = |difference: &Difference| difference.slow - difference.usual;
    let whole: f64 = differences.iter().map(extra).sum();
    for (row, it) in area.rows().zip(differences) {
        let file = it.file.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
        let doing = format!("{} in {}{file}", it.doing(), it.function);
        put(buffer, row, &line([&percent(extra(it), whole), &time(it.slow), &time(it.usual)], &doing), Style::new());
    }
}

fn doubts(figures: &CallFigures) -> String {
    let mut text = format!("Lengths are right to within {}.", time(figures.margin as f64));
    if figures.are_mostly_missed {
        text += " Most calls are shorter than a sampling period, so few of those were seen.";
    }
    if let Some(unclear) = figures.unclear {
        let stretches = Amount(unclear.count as f64, "");
        text += &format!(" Stretches that may be several calls: {}.", stretches.to_string().trim_end());
        text += " Only their long waits and rare paths count.";
    }
    text
}

fn time(nanoseconds: f64) -> String {
    Amount(nanoseconds.round(), "ns").to_string()
}
