//! The boxes of the graph, callers first or leaves first. A box gets its children once somebody looks at them.

use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use prof_flame::outline::{Entry, Name, Weights};

use super::Snapshot;

pub(crate) type BoxId = usize;
pub(crate) const ROOT: BoxId = 0;

pub(crate) struct GraphBox {
    pub entry: u32,
    pub parent: BoxId,
    pub depth: usize,
    /// The weight of all that lies to its left.
    start: f64,
    pub weights: Weights,
    /// Callers first, its one node. Leaves first, each leaf whose stack passes here, with the node at which it does.
    nodes: Vec<(u32, u32)>,
    /// In the order of their names, so that they keep their places while samples come and go.
    children: Option<Range<BoxId>>,
}

/// A box, and the columns that it covers.
#[derive(Clone)]
pub(crate) struct Placed {
    pub id: BoxId,
    pub columns: Range<u16>,
}

pub(crate) struct Boxes {
    snapshot: Arc<Snapshot>,
    pub is_reversed: bool,
    boxes: Vec<GraphBox>,
}

impl Boxes {
    pub(crate) fn new(snapshot: Arc<Snapshot>, is_reversed: bool) -> Self {
        let (entry, weights) = (snapshot.outline.entry[0], snapshot.outline.total[0]);
        let root = GraphBox { entry, parent: ROOT, depth: 0, start: 0.0, weights, nodes: vec![(0, 0)], children: None };
        Self { snapshot, is_reversed, boxes: vec![root] }
    }

    pub(crate) fn entry(&self, id: BoxId) -> &Entry {
        &self.snapshot.outline.entries[self[id].entry as usize]
    }

    pub(crate) fn children(&mut self, id: BoxId) -> Range<BoxId> {
        if let Some(children) = &self[id].children {
            return children.clone();
        }
        let (first, depth, mut start) = (self.boxes.len(), self[id].depth + 1, self[id].start);
        for (entry, (weights, nodes)) in self.split(id).into_iter().filter(|(_, (weights, _))| weights[0] > 0.0) {
            self.boxes.push(GraphBox { entry, parent: id, depth, start, weights, nodes, children: None });
            start += weights[0];
        }
        self.boxes[id].children = Some(first..self.boxes.len());
        first..self.boxes.len()
    }

    fn split(&mut self, id: BoxId) -> BTreeMap<u32, (Weights, Vec<(u32, u32)>)> {
        let (outline, nodes) = (&self.snapshot.outline, std::mem::take(&mut self.boxes[id].nodes));
        let mut children: BTreeMap<u32, (Weights, Vec<_>)> = BTreeMap::new();
        let mut add = |leaf: u32, node: u32, weights: Weights| {
            let child = children.entry(outline.entry[node as usize]).or_default();
            child.0 = [child.0[0] + weights[0], child.0[1] + weights[1]];
            child.1.push((leaf, node));
        };
        if !self.is_reversed {
            let nodes = nodes.iter().flat_map(|&(_, node)| outline.children(node));
            nodes.for_each(|node| add(0, node, outline.total[node as usize]));
        } else if id == ROOT {
            (0..).zip(&outline.leaves).for_each(|(leaf, &(node, weights))| add(leaf, node, weights));
        } else {
            let callers = nodes.iter().map(|&(leaf, node)| (leaf, outline.parent[node as usize]));
            callers
                .filter(|&(_, node)| node != 0)
                .for_each(|(leaf, node)| add(leaf, node, outline.leaves[leaf as usize].1));
        }
        children
    }

    pub(crate) fn widest_child(&mut self, id: BoxId) -> Option<BoxId> {
        self.children(id).rev().max_by(|&a, &b| self[a].weights[0].total_cmp(&self[b].weights[0]))
    }

    /// The weight of the stacks that go no further.
    pub(crate) fn own_weight(&mut self, id: BoxId) -> f64 {
        self.children(id).fold(self[id].weights[0], |rest, child| rest - self[child].weights[0]).max(0.0)
    }

    /// The box at the end of a path, or the last on the way that has samples.
    pub(crate) fn find(&mut self, path: &[Name]) -> BoxId {
        let mut id = ROOT;
        for name in path {
            let (entry, children) = (self.snapshot.outline.find(name), self.children(id));
            match self.boxes[children.clone()].binary_search_by_key(&entry, |child| Some(child.entry)) {
                Ok(place) => id = children.start + place,
                Err(_) => break,
            }
        }
        id
    }

    /// From this box to the root.
    pub(crate) fn ancestors(&self, id: BoxId) -> impl Iterator<Item = BoxId> {
        std::iter::successors(Some(id), |&id| (id != ROOT).then(|| self[id].parent))
    }

    pub(crate) fn path(&self, id: BoxId) -> Vec<Name> {
        let names = self.ancestors(id).filter(|&id| id != ROOT).map(|id| self.entry(id).name.clone());
        names.collect::<Vec<_>>().into_iter().rev().collect()
    }

    /// The rows from `zoomed` down to a depth, as far as they have boxes. Those on the way to `selected` are always there.
    pub(crate) fn lay_out(
        &mut self,
        zoomed: BoxId,
        selected: BoxId,
        width: u16,
        last_depth: usize,
    ) -> Vec<Vec<Placed>> {
        let (origin, scale) = (self[zoomed].start, f64::from(width) / self[zoomed].weights[0]);
        let mut way: Vec<BoxId> = self.ancestors(selected).take_while(|&id| id != zoomed).collect();
        let mut rows = vec![vec![Placed { id: zoomed, columns: 0..width }]];
        for _ in self[zoomed].depth..last_depth {
            let (mut row, on_the_way) = (Vec::new(), way.pop());
            for parent in rows.last().into_iter().flatten() {
                for id in self.children(parent.id) {
                    let edge = |weight: f64| (((self[id].start + weight - origin) * scale).round() as u16).min(width);
                    let mut columns = edge(0.0)..edge(self[id].weights[0]);
                    if columns.is_empty() && Some(id) == on_the_way {
                        columns.start = columns.start.min(parent.columns.end.saturating_sub(1));
                        columns.end = columns.start + 1;
                    }
                    row.extend((!columns.is_empty()).then_some(Placed { id, columns }));
                }
            }
            if row.is_empty() {
                break;
            }
            rows.push(row);
        }
        rows
    }
}

impl Index<BoxId> for Boxes {
    type Output = GraphBox;

    fn index(&self, id: BoxId) -> &GraphBox {
        &self.boxes[id]
    }
}
