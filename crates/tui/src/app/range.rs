//! Choosing a time, and holding a live one still.

use std::ops::Range;

use super::App;
use crate::data::Timeline;

/// The first range that a key chooses is this part of a recording.
const FIRST_PART: u64 = 8;

impl App {
    pub(super) fn toggle_pause(&mut self) {
        if self.history.window.is_none() {
            self.message = Some("A recording does not move, so there is nothing to pause.".to_owned());
        } else if self.paused.take().is_some() {
            // Those times will soon be gone.
            self.back.iter_mut().chain([&mut self.place]).for_each(|place| place.query.range = None);
        } else {
            (self.paused, self.is_held_by_range) = (Some(self.history.clone()), false);
        }
    }

    pub(super) fn resume_if_no_longer_held(&mut self) {
        if self.place.query.range.is_none() && std::mem::take(&mut self.is_held_by_range) {
            self.paused = None;
        }
    }

    /// By its own length.
    pub(super) fn move_range(&mut self, is_later: bool) {
        self.change_range(|time, span| {
            let length = time.end - time.start;
            match (time == *span, is_later) {
                (true, true) => span.start..span.start + length.div_ceil(FIRST_PART),
                (true, false) => span.end - length.div_ceil(FIRST_PART)..span.end,
                (false, true) => time.end..time.end.saturating_add(length),
                (false, false) => time.start.saturating_sub(length)..time.start.max(length),
            }
        });
    }

    /// To twice or half its length, around its middle.
    pub(super) fn resize_range(&mut self, is_wider: bool) {
        self.change_range(|time, _| {
            let length = time.end - time.start;
            let length = if is_wider { length.saturating_mul(2) } else { length.div_ceil(2) };
            let start = time.start.midpoint(time.end).saturating_sub(length / 2);
            start..start.saturating_add(length)
        });
    }

    pub(super) fn drag_range(&mut self, from: u16, to: u16) {
        let strip = self.layout.strip;
        let [from, to] = [from, to].map(|x| x.clamp(strip.x, strip.right().saturating_sub(1).max(strip.x)) - strip.x);
        let Some(timeline) = self.timeline().filter(|_| strip.width > 0) else { return };
        let columns = (from.min(to)..=from.max(to)).filter_map(|column| timeline.column(column, strip.width));
        if let Some(range) = columns.reduce(|all, column| all.start..column.end) {
            self.change_range(|_, _| range);
        }
    }

    fn timeline(&self) -> Option<&Timeline> {
        self.shown.as_ref()?.snapshot.timeline.as_ref()
    }

    /// `change` gets the time that is shown and all that there is. What it gives is moved inside that.
    fn change_range(&mut self, change: impl FnOnce(Range<u64>, &Range<u64>) -> Range<u64>) {
        let history = self.paused.as_ref().unwrap_or(&self.history);
        let Some((span, time)) = history.span().zip(self.place.query.range.clone().or_else(|| history.latest())) else {
            return self.message = Some("These samples have no times.".to_owned());
        };
        let wanted = change(time, &span);
        let length = (wanted.end - wanted.start).min(span.end - span.start);
        let start = wanted.start.clamp(span.start, span.end - length);
        if self.place.query.range.is_none() {
            self.remember();
        }
        let is_live = self.history.window.is_some();
        self.place.query.range = Some(start..start + length).filter(|range| is_live || *range != span);
        if is_live && self.paused.is_none() {
            (self.paused, self.is_held_by_range) = (Some(self.history.clone()), true);
        }
    }
}
