//! Choosing calls in their histogram.

use prof_flame::calls::{Bin, can_cut};

use super::{App, Tab};
use crate::data::CallQuery;

impl App {
    pub(super) fn show_calls(&mut self) {
        let refusal = match (&self.history.whole, self.current().filter(|name| !name.is_heading)) {
            (None, _) => "Calls are cut from a recording: save with s, and open that with prof view.",
            (Some(whole), _) if !can_cut(&whole.profile) || self.place.query.event.is_some() => {
                "Calls need elapsed time in all states: record with --wall."
            }
            (_, None) => "Select a function first.",
            (_, Some(function)) => {
                self.remember();
                (self.place.tab, self.place.query.calls) = (Tab::Calls, Some(CallQuery { function, lengths: None }));
                return;
            }
        };
        self.message = Some(refusal.to_owned());
    }

    /// The first and the last chosen row of the histogram.
    pub(crate) fn chosen_bins(&self) -> Option<(usize, usize)> {
        let lengths = self.place.query.calls.as_ref()?.lengths.as_ref()?;
        let is_chosen = |bin: &Bin| lengths.contains(&bin.lengths.start);
        self.bins().iter().position(is_chosen).zip(self.bins().iter().rposition(is_chosen))
    }

    /// The choice starts as all longer calls, from either end.
    pub(super) fn move_shortest_call(&mut self, by: isize) {
        let end = self.bins().len().saturating_sub(1);
        let (first, last) = match self.chosen_bins() {
            Some((first, last)) => (first.saturating_add_signed(by).min(end), last),
            None => (if by < 0 { end } else { 0 }, end),
        };
        self.choose_bins(first, last.max(first));
    }

    pub(super) fn move_longest_call(&mut self, by: isize) {
        let end = self.bins().len().saturating_sub(1);
        let (first, last) = self.chosen_bins().unwrap_or((0, end));
        self.choose_bins(first, last.saturating_add_signed(by).min(end).max(first));
    }

    /// With all longer calls.
    pub(super) fn click_bin(&mut self, bin: usize) {
        self.choose_bins(bin, self.bins().len().saturating_sub(1));
    }

    pub(super) fn enter_calls(&mut self) {
        self.remember();
        (self.place.tab, self.place.zoomed, self.place.selected) = (Tab::Graph, Vec::new(), Vec::new());
    }

    fn choose_bins(&mut self, first: usize, last: usize) {
        let ends = self.bins().get(first).zip(self.bins().get(last));
        let lengths = ends.map(|(first, last)| first.lengths.start..last.lengths.end);
        if let Some(calls) = &mut self.place.query.calls {
            calls.lengths = lengths;
        }
    }

    /// None while the figures are still those of another function.
    pub(crate) fn bins(&self) -> &[Bin] {
        let Some(snapshot) = self.shown.as_ref().map(|shown| &shown.snapshot) else { return &[] };
        let [shown, wanted] = [&snapshot.query, &self.place.query].map(|it| Some(&it.calls.as_ref()?.function));
        snapshot.calls.as_ref().filter(|_| shown == wanted).map_or(&[], |calls| calls.bins.as_slice())
    }
}
