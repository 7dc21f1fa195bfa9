//! The strip of CPU over time, with the shown time marked.

use prof_flame::Amount;
use ratatui_core::buffer::Buffer;
use ratatui_core::layout::Rect;
use ratatui_core::style::Modifier;

use super::theme::{FAINT, Theme};
use super::{cpu, put_right, take_left};
use crate::app::{App, Target};

const LEVELS: [&str; 9] = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"];
const SCALE_WIDTH: u16 = 10;

pub(super) fn draw(app: &mut App, buffer: &mut Buffer, mut area: Rect) {
    let Some(snapshot) = app.shown.as_ref().map(|shown| &shown.snapshot) else { return };
    let Some(timeline) = &snapshot.timeline else { return };
    let width = area.width - SCALE_WIDTH;
    let strip = take_left(&mut area, width);
    let columns: Vec<_> = (0..width).map(|column| timeline.column(column, width)).collect();
    let rates: Vec<f64> = columns.iter().map(|time| time.as_ref().map_or(0.0, |time| timeline.rate(time))).collect();
    let peak = rates.iter().copied().fold(0.0, f64::max);
    // A round scale keeps the bars still, and a target that hardly runs does not look busy.
    let top = if timeline.is_cpu { (peak - 0.05).ceil().max(1.0) } else { peak.ceil().max(1.0) };
    let scale = if timeline.is_cpu { cpu(top) } else { Amount(top, "/s").to_string() };
    put_right(buffer, area, &format!("█={scale}"), FAINT);

    let history = app.paused.as_ref().unwrap_or(&app.history);
    let chosen = app.place.query.range.clone().or_else(|| history.latest()).unwrap_or_default();
    for ((x, time), rate) in (strip.x..).zip(columns).zip(rates) {
        let Some(time) = time else { continue };
        let middle = time.start.midpoint(time.end);
        let is_chosen = chosen.contains(&middle) || time.contains(&chosen.start.midpoint(chosen.end));
        let mut style = Theme { has_colors: app.has_colors }.strip(is_chosen);
        if is_chosen && app.place.query.range.is_some() {
            style = style.add_modifier(Modifier::UNDERLINED);
        }
        let eighths = ((rate / top * 8.0 * f64::from(strip.height)).round() as usize).max(usize::from(rate > 0.0));
        for (y, below) in (strip.y..strip.bottom()).rev().zip(0..) {
            buffer[(x, y)].set_symbol(LEVELS[eighths.saturating_sub(8 * below).min(8)]).set_style(style);
            style = style.remove_modifier(Modifier::UNDERLINED);
        }
    }
    app.layout.strip = strip;
    app.layout.targets.push((strip, Target::Strip));
}
