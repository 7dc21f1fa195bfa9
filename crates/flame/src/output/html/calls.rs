//! One tree of calls for all of a page's profiles, with inlined functions and thread names as nodes of their own.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prof_model::{Call, FrameKind, Profile, Sample, StackId};

/// The node above all stacks. It has no site.
pub(super) const ROOT: u32 = 0;

/// A line of a function, or a thread's name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Site<'a> {
    pub(super) name: &'a str,
    pub(super) kind: FrameKind,
    pub(super) module: Option<&'a str>,
    pub(super) file: Option<&'a str>,
    pub(super) line: Option<u32>,
    /// Only where time is cut into calls, which are told apart by the addresses of their callers.
    address: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) parent: u32,
    pub(super) site: u32,
}

pub(super) struct Calls<'a> {
    pub(super) sites: IndexSet<Site<'a>, RandomState>,
    /// A parent comes before its children.
    pub(super) nodes: Vec<Node>,
    node_ids: HashMap<Node, u32>,
}

impl<'a> Calls<'a> {
    pub(super) fn new() -> Self {
        Self { sites: IndexSet::default(), nodes: vec![Node::default()], node_ids: HashMap::default() }
    }

    /// Adds the stacks of all samples, and returns each sample's leaf.
    pub(super) fn add(&mut self, profile: &'a Profile) -> Vec<u32> {
        let tops: Vec<u32> = profile.samples.iter().map(|sample| self.top_of(profile, sample)).collect();
        // With one top after another, a stack needs to remember only the top that it was last seen under.
        let mut order: Vec<usize> = (0..tops.len()).collect();
        order.sort_by_key(|&sample| tops[sample]);
        let mut known: Vec<Option<(u32, u32)>> = vec![None; profile.stacks().len()];
        let mut frame_sites: Vec<Vec<u32>> = vec![Vec::new(); profile.frames().len()];
        let (mut leaves, has_calls) = (tops, profile.is_wall_clock());
        let mut unknown: Vec<StackId> = Vec::new();
        for sample in order {
            let top = leaves[sample];
            let mut node = top;
            for stack in std::iter::successors(profile.samples[sample].stack, |&stack| profile[stack].parent) {
                if let Some((_, found)) = known[stack.index()].filter(|&(under, _)| under == top) {
                    node = found;
                    break;
                }
                unknown.push(stack);
            }
            while let Some(stack) = unknown.pop() {
                let frame = profile[stack].frame;
                let sites = &mut frame_sites[frame.index()];
                if sites.is_empty() {
                    let mut own: Vec<Site<'a>> = profile.calls(frame).map(|call| Site::of(profile, call)).collect();
                    if let Some(innermost) = own.last_mut().filter(|_| has_calls) {
                        innermost.address = profile[frame].address;
                    }
                    sites.extend(own.into_iter().map(|site| self.site_id(site)));
                }
                node = sites.iter().fold(node, |parent, &site| self.child(parent, site));
                known[stack.index()] = Some((top, node));
            }
            leaves[sample] = node;
        }
        leaves
    }

    /// The node that a sample's outermost frame hangs from.
    fn top_of(&mut self, profile: &'a Profile, sample: &Sample) -> u32 {
        let Some(thread) = sample.thread else { return ROOT };
        let name = &profile[profile[thread].name];
        let site = Site { name, kind: FrameKind::Heading, module: None, file: None, line: None, address: None };
        let site = self.site_id(site);
        self.child(ROOT, site)
    }

    fn site_id(&mut self, site: Site<'a>) -> u32 {
        self.sites.insert_full(site).0 as u32
    }

    fn child(&mut self, parent: u32, site: u32) -> u32 {
        *self.node_ids.entry(Node { parent, site }).or_insert_with_key(|&node| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }
}

impl<'a> Site<'a> {
    fn of(profile: &'a Profile, call: Call<'a>) -> Self {
        let (name, kind) = (call.function, call.kind);
        let module = call.module.map(|module| &profile[profile[module].path]);
        Self { name, kind, module, file: call.file, line: call.line, address: None }
    }
}
