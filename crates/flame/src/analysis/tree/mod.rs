//! Merges equal stacks into a tree, and writes it as folded text.
//!
//! Nothing here recurses, since a stack can be deeper than our own.

mod cut;
mod folded;
mod labels;
pub(crate) mod outline;
mod sums;

use std::iter::successors;

use foldhash::HashMap;
use prof_model::{Call, Frame, FrameKind, Profile, Sample, StackId, Thread};

use cut::Cut;
pub(crate) use folded::folded_thread_name;
pub use folded::{Annotations, write_folded};
pub(crate) use labels::{Functions, Label, LabelId, Labels, Naming, Spelling};

/// A node's position in its tree. A parent comes before its children.
pub(crate) type NodeId = u32;
pub(crate) const ROOT: NodeId = 0;
/// The root is nobody's child or sibling, so in those fields its number means "none".
const NONE: NodeId = ROOT;

/// Stacks merged by their labels. A node has `N` weights: one for each side of a diff, or for each thread state.
pub(crate) struct Tree<'a, const N: usize> {
    pub labels: Labels<'a>,
    nodes: Vec<Node<N>>,
    /// Most nodes have one child, which is found without hashing. These are the others.
    later_children: HashMap<(NodeId, LabelId), NodeId>,
    /// A node with less than this share of the weight may lack its children, and own their weight.
    least_share: f64,
    /// Once it has more, it takes no further samples.
    most_nodes: usize,
}

pub(crate) struct Node<const N: usize> {
    pub label: LabelId,
    pub parent: NodeId,
    first_child: NodeId,
    next_sibling: NodeId,
    /// The weight of the stacks that end here.
    pub own: [f64; N],
    /// That, and the weight of the stacks that pass through.
    pub total: [f64; N],
}

/// Which end of a stack is next to the tree's root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Order {
    CallersFirst,
    LeavesFirst,
}

impl<'a, const N: usize> Tree<'a, N> {
    pub(crate) fn new() -> Self {
        Self::down_to(0.0)
    }

    /// A tree for one profile, of which only nodes with at least this share will be looked into.
    pub(crate) fn down_to(least_share: f64) -> Self {
        let mut labels = Labels::default();
        let nodes = vec![Node::new(labels.root(), ROOT)];
        Self { labels, nodes, later_children: HashMap::default(), least_share, most_nodes: usize::MAX }
    }

    pub(crate) fn add(
        &mut self,
        profile: &'a Profile,
        naming: &dyn Naming,
        order: Order,
        weigh: impl Fn(&Sample) -> [f64; N],
    ) {
        self.add_some(profile, profile.samples.iter().collect(), naming, order, weigh);
    }

    pub(crate) fn add_some(
        &mut self,
        profile: &'a Profile,
        mut samples: Vec<&Sample>,
        naming: &dyn Naming,
        order: Order,
        weigh: impl Fn(&Sample) -> [f64; N],
    ) {
        let spelling = Spelling::new(profile, naming, &mut self.labels);
        samples.sort_by_key(|sample| spelling.thread(sample.thread));
        let may_cut = self.least_share > 0.0 && order == Order::CallersFirst && spelling.keeps_frames_apart();
        let cut = may_cut.then(|| Cut::new(profile, self.least_share, |sample| weigh(sample).iter().sum()));
        let mut placer = Placer::new(profile, spelling);
        let mut last_thread = None;
        for sample in samples {
            let thread = placer.spelling.thread(sample.thread);
            if std::mem::replace(&mut last_thread, thread) != thread && order == Order::CallersFirst {
                placer.forget();
            }
            let node = match (order, thread, sample.stack) {
                (_, None, None) => {
                    let unknown = self.labels.add(Label::plain(Profile::UNKNOWN));
                    self.child(ROOT, unknown)
                }
                (Order::CallersFirst, ..) => {
                    let base = thread.map_or(ROOT, |thread| self.child(ROOT, thread));
                    let leaf = sample.stack.map(|leaf| cut.as_ref().map_or(leaf, |cut| cut.shorten(leaf)));
                    placer.callers_first(self, base, leaf)
                }
                (Order::LeavesFirst, ..) => {
                    let outermost = placer.leaves_first(self, sample.stack);
                    thread.map_or(outermost, |thread| self.child(outermost, thread))
                }
            };
            add_to(&mut self.nodes[node as usize].own, weigh(sample));
            if self.nodes.len() > self.most_nodes {
                break;
            }
        }
        self.sum_up();
    }

    fn child(&mut self, parent: NodeId, label: LabelId) -> NodeId {
        let (first, new) = (self[parent].first_child, self.nodes.len() as NodeId);
        let mut node = Node::new(label, parent);
        if first == NONE {
            self.nodes[parent as usize].first_child = new;
        } else if self[first].label == label {
            return first;
        } else {
            let found = *self.later_children.entry((parent, label)).or_insert(new);
            if found != new {
                return found;
            }
            node.next_sibling = std::mem::replace(&mut self.nodes[first as usize].next_sibling, new);
        }
        self.nodes.push(node);
        new
    }

    fn sum_up(&mut self) {
        self.nodes.iter_mut().for_each(|node| node.total = node.own);
        for index in (1..self.nodes.len()).rev() {
            let Node { parent, total, .. } = self.nodes[index];
            add_to(&mut self.nodes[parent as usize].total, total);
        }
    }

    /// In no promised order.
    pub(crate) fn children(&self, parent: NodeId) -> impl Iterator<Item = NodeId> {
        let present = |node| (node != NONE).then_some(node);
        successors(present(self[parent].first_child), move |&node| present(self[node].next_sibling))
    }

    pub(crate) fn label(&self, node: NodeId) -> &Label<'a> {
        &self.labels[self[node].label]
    }
}

impl<const N: usize> std::ops::Index<NodeId> for Tree<'_, N> {
    type Output = Node<N>;

    fn index(&self, node: NodeId) -> &Node<N> {
        &self.nodes[node as usize]
    }
}

impl<const N: usize> Node<N> {
    fn new(label: LabelId, parent: NodeId) -> Self {
        Self { label, parent, first_child: NONE, next_sibling: NONE, own: [0.0; N], total: [0.0; N] }
    }
}

pub(crate) fn add_to<const N: usize>(sums: &mut [f64; N], weights: [f64; N]) {
    sums.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
}

/// Whether a graph has at most this many nodes. It stops as soon as it has more.
pub(crate) fn has_at_most(profile: &Profile, order: Order, most_nodes: usize) -> bool {
    /// No graph tells more calls apart.
    struct NamesAndKinds;

    impl Naming for NamesAndKinds {
        fn thread<'a>(&self, profile: &'a Profile, thread: &Thread) -> Option<Label<'a>> {
            Some(Label { name: profile[thread.name].into(), kind: FrameKind::Heading })
        }

        fn call<'a>(&self, _: &'a Profile, _: &Frame, call: &Call<'a>) -> Label<'a> {
            Label { name: call.name.into(), kind: call.kind }
        }
    }

    let mut tree = Tree { most_nodes, ..Tree::new() };
    tree.add(profile, &NamesAndKinds, order, |_| []);
    tree.nodes.len() <= most_nodes
}

/// Finds the node of each stack, and remembers it, so that a stack is followed once however often it was sampled.
struct Placer<'a> {
    profile: &'a Profile,
    spelling: Spelling,
    placed: Vec<NodeId>,
    /// The stacks that have an entry in `placed`.
    filled: Vec<StackId>,
}

impl<'a> Placer<'a> {
    fn new(profile: &'a Profile, spelling: Spelling) -> Self {
        Self { profile, spelling, placed: vec![NONE; profile.stacks().len()], filled: Vec::new() }
    }

    fn forget(&mut self) {
        self.filled.drain(..).for_each(|stack| self.placed[stack.index()] = NONE);
    }

    fn callers_first<const N: usize>(&mut self, tree: &mut Tree<'_, N>, base: NodeId, leaf: Option<StackId>) -> NodeId {
        let (mut node, mut next, known) = (base, leaf, self.filled.len());
        while let Some(stack) = next {
            if self.placed[stack.index()] != NONE {
                node = self.placed[stack.index()];
                break;
            }
            self.filled.push(stack);
            next = self.profile[stack].parent;
        }
        for &stack in self.filled[known..].iter().rev() {
            let labels = self.spelling.frame(self.profile[stack].frame);
            node = labels.iter().fold(node, |node, &label| tree.child(node, label));
            self.placed[stack.index()] = node;
        }
        // Without threads nothing is ever forgotten, and the list would only grow.
        if !self.profile.has_threads() {
            self.filled.clear();
        }
        node
    }

    fn leaves_first<const N: usize>(&mut self, tree: &mut Tree<'_, N>, leaf: Option<StackId>) -> NodeId {
        let Some(stack) = leaf else { return ROOT };
        if self.placed[stack.index()] == NONE {
            let labels = self.profile.frames_from_leaf(leaf).flat_map(|frame| self.spelling.frame(frame).iter().rev());
            self.placed[stack.index()] = labels.fold(ROOT, |node, &label| tree.child(node, label));
        }
        self.placed[stack.index()]
    }
}
