//! Adds a tree up by label.

use super::{LabelId, NodeId, ROOT, Tree, add_to};

/// The weight of the stacks that end in a label, and of those that hold it.
pub(crate) struct Sum<'t, const N: usize> {
    pub name: &'t str,
    pub own: [f64; N],
    pub total: [f64; N],
}

impl<const N: usize> Tree<'_, N> {
    /// One sum for each label that has any weight.
    pub(crate) fn sums(&self) -> impl Iterator<Item = Sum<'_, N>> {
        let mut own = vec![[0.0; N]; self.labels.iter().len()];
        self.nodes.iter().for_each(|node| add_to(&mut own[node.label.index()], node.own));
        let totals = self.totals_by(|node| Some(self[node].label));
        totals.map(move |(label, total)| Sum { name: &self.labels[label].name, own: own[label.index()], total })
    }

    /// The weight of the stacks through the nodes of each key. A stack counts once, however often it has that key.
    pub(crate) fn totals_by<K>(&self, key: K) -> impl Iterator<Item = (LabelId, [f64; N])>
    where
        K: Fn(NodeId) -> Option<LabelId>,
    {
        enum Visit {
            Enter(NodeId),
            Leave(LabelId),
        }
        let mut totals = vec![[0.0; N]; self.labels.iter().len()];
        let mut on_path = vec![false; totals.len()];
        let mut pending: Vec<Visit> = self.children(ROOT).map(Visit::Enter).collect();
        while let Some(visit) = pending.pop() {
            match visit {
                Visit::Leave(label) => on_path[label.index()] = false,
                Visit::Enter(node) => {
                    if let Some(label) = key(node).filter(|label| !on_path[label.index()]) {
                        add_to(&mut totals[label.index()], self[node].total);
                        on_path[label.index()] = true;
                        pending.push(Visit::Leave(label));
                    }
                    pending.extend(self.children(node).map(Visit::Enter));
                }
            }
        }
        self.labels.iter().map(|(label, _)| label).zip(totals).filter(|(_, total)| total.iter().any(|&sum| sum > 0.0))
    }
}
