//! Moving about in the graph.

use prof_flame::outline::Name;
use ratatui_core::layout::Rect;

use super::{App, Tab};
use crate::data::{BoxId, Boxes, Matches, ROOT};

impl App {
    /// Selects the box that `step` gives for the selected and the zoomed one, and zooms out until that is in view.
    fn select(&mut self, step: impl FnOnce(&mut Boxes, BoxId, BoxId) -> Option<BoxId>) {
        let Some(boxes) = self.shown.as_mut().map(|shown| &mut shown.boxes) else { return };
        let (selected, zoomed) = (boxes.find(&self.place.selected), boxes.find(&self.place.zoomed));
        if let Some(path) = step(boxes, selected, zoomed).map(|next| boxes.path(next)) {
            self.select_path(path);
        }
    }

    fn select_path(&mut self, path: Vec<Name>) {
        let common = self.place.zoomed.iter().zip(&path).take_while(|(a, b)| a == b).count();
        self.place.zoomed.truncate(common);
        self.place.selected = path;
    }

    /// Towards the root, or along the widest boxes away from it.
    pub(super) fn move_down_the_graph(&mut self, rows: isize) {
        let wanted = self.place.selected.len().saturating_add_signed(rows);
        self.select(|boxes, selected, _| {
            if wanted <= boxes[selected].depth {
                return boxes.ancestors(selected).find(|&id| boxes[id].depth == wanted);
            }
            let steps = wanted - boxes[selected].depth;
            std::iter::successors(Some(selected), |&id| boxes.widest_child(id)).take(steps.saturating_add(1)).last()
        });
    }

    /// Until the user moves, a graph that is too deep for the screen starts with the last caller that all stacks share.
    pub(crate) fn open_past_shared_frames(&mut self, area: Rect) {
        /// A few stacks are broken, or of the start and the exit.
        const NEARLY_ALL: f64 = 0.95;
        let Some(boxes) = self.shown.as_mut().map(|shown| &mut shown.boxes).filter(|_| !self.has_moved) else { return };
        let (height, least) = (usize::from(area.height), NEARLY_ALL * boxes[ROOT].weights[0]);
        let is_too_deep = boxes.lay_out(ROOT, ROOT, area.width, height).len() > height;
        let shared =
            |&id: &BoxId| boxes.widest_child(id).filter(|&child| is_too_deep && boxes[child].weights[0] >= least);
        let last = std::iter::successors(Some(ROOT), shared).last().unwrap_or(ROOT);
        (self.place.selected, self.layout.first_depth) = (boxes.path(last), boxes[last].depth);
    }

    /// To where most samples end, of those that pass through the selected box.
    pub(super) fn move_to_the_hottest_end(&mut self) {
        self.select(|boxes, selected, _| {
            let (mut best, mut pending) = ((0.0, selected), vec![selected]);
            while let Some(id) = pending.pop() {
                if boxes[id].weights[0] > best.0 {
                    let own = boxes.own_weight(id);
                    best = if own > best.0 { (own, id) } else { best };
                    let start = pending.len();
                    pending.extend(boxes.children(id));
                    pending[start..].sort_by(|&a, &b| boxes[a].weights[0].total_cmp(&boxes[b].weights[0]));
                }
                // Samples that are spread thin have no hottest end that is worth a wait.
                pending.retain(|&id| boxes[id].weights[0] * 1000.0 > boxes[selected].weights[0]);
            }
            Some(best.1)
        });
    }

    /// To the next box that is drawn in the same row.
    pub(super) fn move_along_the_row(&mut self, by: isize) {
        let width = self.layout.body.width;
        self.select(|boxes, selected, zoomed| {
            let rows = boxes.lay_out(zoomed, selected, width, boxes[selected].depth);
            let row = rows.last()?;
            Some(row.get(row.iter().position(|placed| placed.id == selected)?.checked_add_signed(by)?)?.id)
        });
    }

    pub(super) fn zoom(&mut self) {
        if self.place.zoomed != self.place.selected {
            self.remember();
            self.place.zoomed.clone_from(&self.place.selected);
        }
    }

    /// A click selects, and a second one zooms.
    pub(super) fn click_box(&mut self, path: Vec<Name>) {
        if path == self.place.selected {
            return self.zoom();
        } else if path.len() < self.place.zoomed.len() {
            self.remember();
        }
        self.select_path(path);
    }

    /// The selected function stays selected, if it has a box there.
    pub(super) fn reverse(&mut self) {
        self.remember();
        let function = self.current();
        self.place.is_reversed ^= true;
        (self.place.tab, self.place.zoomed, self.place.selected) = (Tab::Graph, Vec::new(), Vec::new());
        let Some(shown) = &mut self.shown else { return };
        shown.boxes = Boxes::new(shown.snapshot.clone(), self.place.is_reversed);
        function.iter().for_each(|function| self.select_widest(function));
    }

    pub(super) fn select_widest(&mut self, function: &Name) {
        let Some(outline) = self.shown.as_ref().map(|shown| &shown.snapshot.outline) else { return };
        let matches = Matches::among(outline, outline.entries.iter().map(|entry| entry.name == *function).collect());
        if let Some(path) = self.paths_of_matches(Some(&matches)).into_iter().next() {
            self.select_path(path);
        }
    }

    /// Forwards or backwards through the matches.
    pub(super) fn select_match(&mut self, by: isize) {
        let mut paths = self.paths_of_matches(None);
        let current = paths.iter().position(|path| *path == self.place.selected);
        if !paths.is_empty() {
            let next = current.map_or(0, |current| (current as isize + by).rem_euclid(paths.len() as isize) as usize);
            self.select_path(paths.swap_remove(next));
        }
    }

    /// The paths of matching boxes, the widest first; by default those of the search.
    fn paths_of_matches(&mut self, matches: Option<&Matches>) -> Vec<Vec<Name>> {
        let Some(shown) = &mut self.shown else { return Vec::new() };
        let (matches, outline, boxes) = (matches.unwrap_or(&shown.matches), &shown.snapshot.outline, &mut shown.boxes);
        if !boxes.is_reversed {
            let path = |&node: &u32| {
                let nodes = std::iter::successors(Some(node), |&node| Some(outline.parent[node as usize]));
                let name = |node: u32| outline.entries[outline.entry[node as usize] as usize].name.clone();
                nodes.take_while(|&node| node != 0).map(name).collect::<Vec<_>>().into_iter().rev().collect()
            };
            return matches.widest.iter().map(path).collect();
        }
        // Leaves first, only the first row and what is wide enough to be drawn are known.
        let drawn = boxes.lay_out(ROOT, ROOT, self.layout.body.width, self.layout.body.height.into());
        let mut found: Vec<BoxId> =
            boxes.children(ROOT).chain(drawn.iter().skip(2).flatten().map(|placed| placed.id)).collect();
        found.retain(|&id| matches.has(boxes[id].entry));
        found.sort_by(|&a, &b| boxes[b].weights[0].total_cmp(&boxes[a].weights[0]));
        found.into_iter().map(|id| boxes.path(id)).collect()
    }
}
