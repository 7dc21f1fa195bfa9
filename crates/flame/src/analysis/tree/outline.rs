//! The tree as a viewer wants it: owning its names, and in preorder, so that a subtree is a range of nodes.

use std::sync::Arc;

use foldhash::HashMap;
use prof_model::{Call, Frame, FrameKind, Profile, State, Thread};

use super::{Functions, Label, Naming, Order, ROOT, Tree};
use crate::Weight;

/// A weight, and the part of it in which threads were waiting.
pub type Weights = [f64; 2];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Name {
    pub text: Arc<str>,
    /// A thread, or the root, is no function, even if one has its name.
    pub is_heading: bool,
}

/// All nodes of one name.
pub struct Entry {
    pub name: Name,
    pub kind: FrameKind,
    /// A file name.
    pub module: Option<Arc<str>>,
    pub own: f64,
    pub total: f64,
    /// The file and line on which most stacks end, and their weight.
    pub hottest_line: Option<(Box<str>, u32, f64)>,
}

/// Node 0 is the root.
#[derive(Default)]
pub struct Outline {
    /// Sorted by name.
    pub entries: Vec<Entry>,
    /// These four have a value for each node. A node's subtree is the nodes from it up to its end.
    pub entry: Vec<u32>,
    pub parent: Vec<u32>,
    pub end: Vec<u32>,
    pub total: Vec<Weights>,
    /// The nodes on which stacks end, with the weight of those.
    pub leaves: Vec<(u32, Weights)>,
}

struct ThreadsAndFunctions;

impl Naming for ThreadsAndFunctions {
    fn thread<'a>(&self, profile: &'a Profile, thread: &Thread) -> Option<Label<'a>> {
        Some(Label { name: profile[thread.name].into(), kind: FrameKind::Heading })
    }

    fn call<'a>(&self, profile: &'a Profile, frame: &Frame, call: &Call<'a>) -> Label<'a> {
        Functions.call(profile, frame, call)
    }
}

impl Outline {
    pub fn of(profile: &Profile, weight: Weight) -> Self {
        let mut tree = Tree::new();
        tree.add(profile, &ThreadsAndFunctions, Order::CallersFirst, |sample| {
            [weight.of(sample), if sample.state == State::Running { 0.0 } else { weight.of(sample) }]
        });
        let mut labels: Vec<_> = tree.labels.iter().collect();
        labels.sort_by_key(|(_, label)| (&label.name, label.kind == FrameKind::Heading));
        let (mut outline, mut places) = (Self::default(), vec![0; labels.len()]);
        for (place, (id, label)) in (0..).zip(labels) {
            places[id.index()] = place;
            let name = Name { text: label.name.as_ref().into(), is_heading: label.kind == FrameKind::Heading };
            outline.entries.push(Entry {
                name,
                kind: label.kind,
                module: None,
                own: 0.0,
                total: 0.0,
                hottest_line: None,
            });
        }
        let mut pending = vec![(ROOT, 0)];
        while let Some((node, parent)) = pending.pop() {
            let number = outline.entry.len() as u32;
            outline.entry.push(places[tree[node].label.index()]);
            outline.parent.push(parent);
            outline.total.push(tree[node].total);
            outline.leaves.extend((tree[node].own[0] > 0.0).then_some((number, tree[node].own)));
            pending.extend(tree.children(node).map(|child| (child, number)));
        }
        outline.end = (1..=outline.entry.len() as u32).collect();
        for (node, &parent) in outline.parent.iter().enumerate().rev() {
            outline.end[parent as usize] = outline.end[parent as usize].max(outline.end[node]);
        }
        outline.add_up();
        outline.describe(profile, weight);
        outline
    }

    pub fn whole(&self) -> f64 {
        self.total[0][0]
    }

    pub fn find(&self, name: &Name) -> Option<u32> {
        self.entries.binary_search_by(|entry| entry.name.cmp(name)).ok().map(|place| place as u32)
    }

    pub fn children(&self, node: u32) -> impl Iterator<Item = u32> {
        let inside = move |child: u32| (child < self.end[node as usize]).then_some(child);
        std::iter::successors(inside(node + 1), move |&child| inside(self.end[child as usize]))
    }

    /// The nodes of the chosen entries that lie inside no other of them.
    pub fn outermost(&self, is_chosen: impl Fn(u32) -> bool) -> impl Iterator<Item = u32> {
        let mut from = 1;
        std::iter::from_fn(move || {
            let node = from + self.entry.get(from..)?.iter().position(|&entry| is_chosen(entry))?;
            from = self.end[node] as usize;
            Some(node as u32)
        })
    }

    /// The functions that call an entry and those that it calls, each with its weight, the heaviest first.
    pub fn neighbours(&self, entry: u32) -> [Vec<(u32, f64)>; 2] {
        let nodes: Vec<u32> = (1..self.entry.len() as u32).filter(|&node| self.entry[node as usize] == entry).collect();
        let mut children: Vec<u32> = nodes.iter().flat_map(|&node| self.children(node)).collect();
        children.sort_unstable();
        let callers = self.totals(nodes, |node| self.entry[self.parent[node] as usize]);
        [callers, self.totals(children, |node| self.entry[node])].map(|totals| {
            let is_function = |entry: u32| !self.entries[entry as usize].name.is_heading;
            let mut list: Vec<_> =
                (0..).zip(totals).filter(|&(entry, total)| total > 0.0 && is_function(entry)).collect();
            list.sort_by(|a, b| b.1.total_cmp(&a.1));
            list
        })
    }

    /// By key, for nodes in preorder. A stack counts once for a key, however often recursion repeats it.
    fn totals(&self, nodes: impl IntoIterator<Item = u32>, key: impl Fn(usize) -> u32) -> Vec<f64> {
        let (mut totals, mut counted_until) = (vec![0.0; self.entries.len()], vec![0; self.entries.len()]);
        for node in nodes {
            let (node, key) = (node as usize, key(node as usize) as usize);
            if node >= counted_until[key] {
                counted_until[key] = self.end[node] as usize;
                totals[key] += self.total[node][0];
            }
        }
        totals
    }

    fn add_up(&mut self) {
        let totals = self.totals(1..self.entry.len() as u32, |node| self.entry[node]);
        self.entries.iter_mut().zip(totals).for_each(|(entry, total)| entry.total = total);
        for &(node, [own, _]) in &self.leaves {
            self.entries[self.entry[node as usize] as usize].own += own;
        }
    }

    fn describe(&mut self, profile: &Profile, weight: Weight) {
        let mut on_frames = vec![0.0; profile.frames().len()];
        for sample in &profile.samples {
            sample.stack.iter().for_each(|&stack| on_frames[profile[stack].frame.index()] += weight.of(sample));
        }
        let file_name = |path: &str| Arc::from(path.rsplit('/').next().unwrap_or(path));
        let modules: Vec<Arc<str>> = profile.modules().map(|(_, module)| file_name(&profile[module.path])).collect();
        let functions = (0..).zip(&self.entries).filter(|(_, entry)| !entry.name.is_heading);
        let places: HashMap<Arc<str>, usize> =
            functions.map(|(place, entry)| (entry.name.text.clone(), place)).collect();
        let (mut is_described, mut lines) = (vec![false; self.entries.len()], HashMap::<_, f64>::default());
        for ((frame, _), on_frame) in profile.frames().zip(on_frames) {
            for call in profile.calls(frame) {
                let Some(&place) = places.get(call.function) else { continue };
                let entry = &mut self.entries[place];
                if !std::mem::replace(&mut is_described[place], true) || entry.kind == FrameKind::Inlined {
                    entry.kind = call.kind;
                    entry.module = call.module.map(|module| modules[module.index()].clone());
                }
                if let Some((file, line)) = call.file.zip(call.line).filter(|_| on_frame > 0.0) {
                    *lines.entry((place, file, line)).or_default() += on_frame;
                }
            }
        }
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        for ((place, file, line), weight) in lines {
            self.entries[place].hottest_line.get_or_insert_with(|| (file.into(), line, weight));
        }
    }
}
