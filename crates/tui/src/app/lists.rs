//! Moving about in the functions, their callers and callees, and the processes.

use prof_flame::outline::Name;

use super::{App, Place, Tab};
use crate::data::ProcessKey;

/// Callers and callees: each an entry, and the weight of the calls.
pub(crate) type Neighbours = [Vec<(u32, f64)>; 2];

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Pane {
    #[default]
    Functions,
    Callers,
    Callees,
}

impl Pane {
    pub(crate) const ALL: [Self; 3] = [Self::Functions, Self::Callers, Self::Callees];
}

impl App {
    /// The entries of a pane, each with the weight that ranks it. A search narrows the functions.
    pub(crate) fn rows(&mut self, pane: Pane) -> Vec<(u32, f64)> {
        let Some(shown) = &mut self.shown else { return Vec::new() };
        let outline = &shown.snapshot.outline;
        if pane == Pane::Functions {
            let ranked = shown.snapshot.ranked[usize::from(self.sorts_by_total)].iter().copied();
            let found = ranked.filter(|&entry| self.place.search.is_empty() || shown.matches.has(entry));
            return found.map(|entry| (entry, outline.entries[entry as usize].total)).collect();
        }
        let Some(entry) = self.place.function.as_ref().and_then(|function| outline.find(function)) else {
            return Vec::new();
        };
        let known = shown.neighbours.take().filter(|(known, _)| *known == entry);
        let (_, neighbours) = shown.neighbours.insert(known.unwrap_or_else(|| (entry, outline.neighbours(entry))));
        neighbours[usize::from(pane == Pane::Callees)].clone()
    }

    /// The row of a pane that holds its selection.
    pub(crate) fn cursor(&self, pane: Pane, rows: &[(u32, f64)]) -> Option<usize> {
        let name = match pane {
            Pane::Functions => self.place.function.as_ref(),
            _ => self.place.neighbour.as_ref().filter(|_| pane == self.place.pane),
        };
        let entry = self.shown.as_ref()?.snapshot.outline.find(name?)?;
        rows.iter().position(|row| row.0 == entry)
    }

    /// The cursor starts on the first row, and from then on keeps to its function as the order changes.
    pub(super) fn pin_function(&mut self) {
        if self.place.tab == Tab::Functions && self.place.function.is_none() {
            self.place.pane = Pane::Functions;
            self.move_down_the_list(0);
        }
    }

    pub(super) fn move_down_the_list(&mut self, by: isize) {
        let (pane, rows) = (self.place.pane, self.rows(self.place.pane));
        let next = self.cursor(pane, &rows).map_or(0, |row| row.saturating_add_signed(by));
        let Some((&(entry, _), shown)) = rows.get(next).or(rows.last()).zip(self.shown.as_ref()) else { return };
        self.select_row(pane, shown.snapshot.outline.entries[entry as usize].name.clone());
    }

    fn select_row(&mut self, pane: Pane, name: Name) {
        self.place.pane = pane;
        *if pane == Pane::Functions { &mut self.place.function } else { &mut self.place.neighbour } = Some(name);
    }

    /// To the next pane that has rows.
    pub(super) fn move_between_panes(&mut self, by: isize) {
        let current = self.place.pane as usize;
        let further = (1..3).filter_map(|steps| Pane::ALL.get(current.checked_add_signed(by * steps)?));
        if let Some(&pane) = further.into_iter().find(|&&pane| pane == Pane::Functions || !self.rows(pane).is_empty()) {
            (self.place.pane, self.place.neighbour) = (pane, None);
            if pane != Pane::Functions {
                self.move_down_the_list(0);
            }
        }
    }

    /// A function is shown in the graph; a caller or a callee, in the table.
    pub(super) fn enter_row(&mut self) {
        match (self.place.pane, self.place.function.clone()) {
            (Pane::Functions, Some(function)) => {
                self.remember();
                self.place.tab = Tab::Graph;
                self.select_widest(&function);
            }
            _ => self.show_callers(),
        }
    }

    pub(super) fn show_callers(&mut self) {
        let Some(function) = self.current().filter(|name| !name.is_heading) else {
            return self.message = Some("Select a function first.".to_owned());
        };
        self.remember();
        let (function, search) = (Some(function), String::new());
        self.place = Place { tab: Tab::Functions, pane: Pane::Functions, function, search, ..self.place.clone() };
    }

    pub(super) fn click_row(&mut self, pane: Pane, name: Name) {
        if pane == self.place.pane && self.current().as_ref() == Some(&name) {
            return self.enter_row();
        }
        self.select_row(pane, name);
    }

    pub(super) fn move_down_the_processes(&mut self, by: isize) {
        let Some(rows) = self.shown.as_ref().map(|shown| &shown.snapshot.processes) else { return };
        let next = self.process_cursor().unwrap_or(0).saturating_add_signed(by).min(rows.len());
        self.place.process = next.checked_sub(1).map(|row| rows[row].key.clone());
    }

    /// The row of all processes is the first.
    pub(crate) fn process_cursor(&self) -> Option<usize> {
        let Some(key) = &self.place.process else { return Some(0) };
        self.shown.as_ref()?.snapshot.processes.iter().position(|row| row.key == *key).map(|row| row + 1)
    }

    pub(super) fn enter_process(&mut self) {
        self.remember();
        self.place.query.process.clone_from(&self.place.process);
        (self.place.tab, self.place.function) = (Tab::Graph, None);
        (self.place.zoomed, self.place.selected) = (Vec::new(), Vec::new());
    }

    pub(super) fn click_process(&mut self, process: Option<ProcessKey>) {
        if std::mem::replace(&mut self.place.process, process) == self.place.process {
            self.enter_process();
        }
    }
}
