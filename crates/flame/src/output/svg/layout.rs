//! Places boxes, in units of weight.

use prof_model::{Profile, Sample};

use super::Options;
use crate::analysis::tree::{LabelId, Labels, Naming, ROOT, Spelling, Tree, add_to};

/// A box.
pub(super) struct Cell<const N: usize> {
    pub label: LabelId,
    pub depth: usize,
    pub start: f64,
    pub width: f64,
    pub own: [f64; N],
    pub total: [f64; N],
}

pub(super) struct Layout<'a, const N: usize> {
    pub labels: Labels<'a>,
    /// Each before those that stand on it, from left to right. Empty if there is no weight at all.
    pub cells: Vec<Cell<N>>,
    /// Some boxes were too narrow to draw.
    pub pruned: bool,
    /// The order from left to right is that of time.
    pub timed: bool,
}

impl<'a, const N: usize> Layout<'a, N> {
    pub(super) fn whole(&self) -> f64 {
        self.cells.first().map_or(0.0, |root| root.width)
    }

    pub(super) fn of_profile(
        profile: &'a Profile,
        naming: &dyn Naming,
        options: &Options,
        weigh: impl Fn(&Sample) -> [f64; N],
    ) -> Self {
        if options.chart {
            return Self::in_time_order(profile, naming, options, weigh);
        }
        let mut tree = Tree::down_to(options.least_share());
        tree.add(profile, naming, options.order(), weigh);
        Self::of_tree(tree, sum, options.least_share())
    }

    /// Siblings are in the order of their names.
    pub(super) fn of_tree(tree: Tree<'a, N>, width: impl Fn([f64; N]) -> f64, least_share: f64) -> Self {
        let whole = width(tree[ROOT].total);
        let (mut cells, mut pruned, mut children) = (Vec::new(), false, Vec::new());
        let mut pending = Vec::from_iter((whole > 0.0).then_some((ROOT, 0, 0.0)));
        while let Some((id, depth, start)) = pending.pop() {
            let node = &tree[id];
            cells.push(Cell {
                label: node.label,
                depth,
                start,
                width: width(node.total),
                own: node.own,
                total: node.total,
            });
            children.extend(tree.children(id));
            children.sort_unstable_by_key(|&child| tree.label(child));
            let (first, mut start) = (pending.len(), start);
            for child in children.drain(..) {
                let width = width(tree[child].total);
                if width > 0.0 && width >= least_share * whole {
                    pending.push((child, depth + 1, start));
                } else {
                    pruned |= width > 0.0;
                }
                start += width;
            }
            pending[first..].reverse();
        }
        Self { labels: tree.labels, cells, pruned, timed: false }
    }

    /// Threads stand side by side, each in time order. Samples without a time keep the order of the input.
    fn in_time_order(
        profile: &'a Profile,
        naming: &dyn Naming,
        options: &Options,
        weigh: impl Fn(&Sample) -> [f64; N],
    ) -> Self {
        let mut labels = Labels::default();
        let root = labels.root();
        let spelling = Spelling::new(profile, naming, &mut labels);
        let mut samples: Vec<&Sample> = profile.samples.iter().filter(|sample| sum(weigh(sample)) > 0.0).collect();
        let identity = |sample: &Sample| sample.thread.map(|id| (profile[id].process, profile[id].tid));
        samples.sort_by_key(|sample| (identity(sample), sample.time));
        let least = options.least_share() * samples.iter().map(|sample| sum(weigh(sample))).sum::<f64>();

        let mut chart = Chart { cells: Vec::new(), open: Vec::new(), end: 0.0, least, pruned: false };
        let mut path = Vec::new();
        for thread in samples.chunk_by(|a, b| identity(a) == identity(b)) {
            chart.close_from(1);
            for sample in thread {
                path.clear();
                path.extend(
                    profile.frames_from_leaf(sample.stack).flat_map(|frame| spelling.frame(frame).iter().rev()),
                );
                path.extend(spelling.thread(sample.thread));
                if !options.reverse {
                    path.reverse();
                }
                path.insert(0, root);
                chart.append(&path, weigh(sample));
            }
        }
        Self { labels, pruned: chart.close_from(1), cells: chart.cells, timed: true }
    }
}

fn sum<const N: usize>(weights: [f64; N]) -> f64 {
    weights.iter().sum()
}

/// Grows to the right, one sample at a time.
struct Chart<const N: usize> {
    cells: Vec<Cell<N>>,
    /// The cells of the last sample, from the root on.
    open: Vec<usize>,
    end: f64,
    least: f64,
    pruned: bool,
}

impl<const N: usize> Chart<N> {
    fn append(&mut self, path: &[LabelId], weights: [f64; N]) {
        let shared = self.open.iter().zip(path).take_while(|&(&cell, &label)| self.cells[cell].label == label).count();
        self.close_from(shared);
        for (depth, &label) in path.iter().enumerate().skip(shared) {
            self.open.push(self.cells.len());
            self.cells.push(Cell { label, depth, start: self.end, width: 0.0, own: [0.0; N], total: [0.0; N] });
        }
        for &cell in &self.open {
            add_to(&mut self.cells[cell].total, weights);
            self.cells[cell].width += sum(weights);
        }
        if let Some(&leaf) = self.open.last() {
            add_to(&mut self.cells[leaf].own, weights);
        }
        self.end += sum(weights);
    }

    /// Ends the cells from `depth` on. Says whether any cell so far has been too narrow to keep.
    fn close_from(&mut self, depth: usize) -> bool {
        let mut closed = self.open.drain(depth.min(self.open.len())..);
        // Every later cell stands on this one, and is no wider.
        if let Some(narrow) = closed.find(|&cell| self.cells[cell].width < self.least) {
            self.cells.truncate(narrow);
            self.pruned = true;
        }
        self.pruned
    }
}
