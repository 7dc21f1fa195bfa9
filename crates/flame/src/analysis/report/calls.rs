//! Who calls whom.

use prof_model::Profile;
use serde::Serialize;

use super::tree;
use crate::Weight;
use crate::analysis::tree::{Functions, LabelId, NodeId, Order, ROOT, Tree};

/// The heaviest come first. Under recursion a stack can count for several of them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Neighbours {
    pub callers: Vec<Neighbour>,
    pub callees: Vec<Neighbour>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Neighbour {
    pub name: String,
    /// Of the stacks in which the one calls the other directly.
    pub weight: f64,
}

pub fn neighbours(profile: &Profile, weight: Weight, function: &str) -> Neighbours {
    let tree = tree(profile, weight, &Functions, Order::CallersFirst);
    let is_function = |node| node != ROOT && tree.label(node).name == function;
    let label = |node| (node != ROOT).then_some(tree[node].label);
    let list = |key: &dyn Fn(NodeId) -> Option<LabelId>| {
        let mut list: Vec<Neighbour> = (tree.totals_by(key))
            .map(|(label, [weight])| Neighbour { name: tree.labels[label].name.to_string(), weight })
            .collect();
        list.sort_by(|a, b| b.weight.total_cmp(&a.weight).then_with(|| a.name.cmp(&b.name)));
        list
    };
    Neighbours {
        callers: list(&|node| label(tree[node].parent).filter(|_| is_function(node))),
        callees: list(&|node| label(node).filter(|_| is_function(tree[node].parent))),
    }
}

/// One line of a tree. Its children follow it, one deeper, the heaviest first.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Branch {
    pub depth: usize,
    pub name: String,
    /// The weight of the stacks that end here.
    #[serde(rename = "self")]
    pub own: f64,
    pub total: f64,
}

/// From the roots to the leaves, without the branches that weigh less than `least`.
pub fn callee_tree(profile: &Profile, weight: Weight, least: f64) -> Vec<Branch> {
    branches(&tree(profile, weight, &Functions, Order::CallersFirst), least)
}

/// From the leaves to the roots, without the branches that weigh less than `least`.
pub fn caller_tree(profile: &Profile, weight: Weight, least: f64) -> Vec<Branch> {
    let mut branches = branches(&tree(profile, weight, &Functions, Order::LeavesFirst), least);
    for branch in &mut branches {
        branch.own = if branch.depth == 0 { branch.total } else { 0.0 };
    }
    branches
}

fn branches(tree: &Tree<'_, 1>, least: f64) -> Vec<Branch> {
    let total = |node: NodeId| tree[node].total[0];
    let (mut branches, mut pending) = (Vec::new(), vec![(ROOT, 0_usize)]);
    while let Some((node, level)) = pending.pop() {
        if let Some(depth) = level.checked_sub(1) {
            let name = tree.label(node).name.to_string();
            branches.push(Branch { depth, name, own: tree[node].own[0], total: total(node) });
        }
        let start = pending.len();
        let heavy = tree.children(node).filter(|&child| total(child) > 0.0 && total(child) >= least);
        pending.extend(heavy.map(|child| (child, level + 1)));
        pending[start..].sort_by(|a, b| total(a.0).total_cmp(&total(b.0)).then(tree.label(b.0).cmp(tree.label(a.0))));
    }
    branches
}
