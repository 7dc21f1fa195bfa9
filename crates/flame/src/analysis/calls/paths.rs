//! Where each stack lies in relation to one function: outside it, or on which path below it.

use foldhash::HashMap;
use prof_model::{Call, Marker, Profile, Sample, StackId, Symbol};

/// A chain of functions from the outermost call of the function on. Its callers have lower indices.
pub(super) struct Path<'a> {
    pub parent: Option<usize>,
    pub call: Call<'a>,
}

#[derive(Clone, Copy)]
pub(super) struct Inside {
    /// Equal for equal chains of callers, down to their addresses. A call has only one.
    pub site: usize,
    pub path: usize,
}

#[derive(Default)]
pub(super) struct Paths<'a> {
    pub all: Vec<Path<'a>>,
    by_stack: Vec<Option<Inside>>,
    /// By stack: whether a function that calls the function is on it.
    has_caller: Vec<bool>,
    breaks: Vec<Break>,
}

/// Where a stack lacks frames, outside the function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Break {
    Nowhere,
    /// A caller of the function follows, so the stack still shows whether it is in a call.
    AboveCaller,
    MayHideCall,
}

impl<'a> Paths<'a> {
    pub(super) fn of(profile: &'a Profile, function: &str) -> Self {
        let depth_in = |(frame, _)| profile.calls(frame).position(|call| call.function == function);
        let depths: Vec<Option<usize>> = profile.frames().map(depth_in).collect();
        let mut paths = Self::default();
        let mut known: HashMap<(Option<usize>, &str), usize> = HashMap::default();
        let (mut sites, mut callers) = (Sites::default(), foldhash::HashSet::default());
        for (_, stack) in profile.stacks() {
            let outer = stack.parent.and_then(|parent| paths.by_stack[parent.index()]);
            let (site, skipped) = match (outer, depths[stack.frame.index()]) {
                (Some(outer), _) => (outer.site, 0),
                (None, Some(depth)) => {
                    let in_parent = || profile.calls(profile[stack.parent?].frame).next_back();
                    let caller = profile.calls(stack.frame).take(depth).next_back().or_else(in_parent);
                    callers.extend(caller.map(|call| call.function));
                    (sites.of(profile, stack.parent), depth)
                }
                (None, None) => {
                    paths.by_stack.push(None);
                    continue;
                }
            };
            let calls = profile.calls(stack.frame).skip(skipped);
            let path = calls.fold(outer.map(|outer| outer.path), |parent, call| {
                Some(*known.entry((parent, call.function)).or_insert_with(|| {
                    paths.all.push(Path { parent, call });
                    paths.all.len() - 1
                }))
            });
            paths.by_stack.push(path.map(|path| Inside { site, path }));
        }
        let is_caller = |(frame, _)| profile.calls(frame).any(|call| callers.contains(call.function));
        let frames: Vec<bool> = profile.frames().map(is_caller).collect();
        let lacks_frames = |marker: Marker| marker.stands_for_frames() || marker == Marker::LostSwitches;
        let is_hole = |(frame, _)| profile.calls(frame).any(|call| call.marker.is_some_and(lacks_frames));
        let holes: Vec<bool> = profile.frames().map(is_hole).collect();
        for (id, stack) in profile.stacks() {
            let above = stack.parent.map_or(Break::Nowhere, |parent| paths.breaks[parent.index()]);
            let is_inside = paths.by_stack[id.index()].is_some();
            paths.breaks.push(match above {
                _ if holes[stack.frame.index()] && !is_inside => Break::MayHideCall,
                Break::MayHideCall if is_inside || frames[stack.frame.index()] => Break::AboveCaller,
                _ => above,
            });
            let in_parent = stack.parent.is_some_and(|parent| paths.has_caller[parent.index()]);
            paths.has_caller.push(in_parent || frames[stack.frame.index()]);
        }
        paths
    }

    pub(super) fn inside(&self, sample: &Sample) -> Option<Inside> {
        self.by_stack[sample.stack?.index()]
    }

    /// A sample's path, and those of its callers up to the function's own.
    pub(super) fn outwards(&self, sample: &Sample) -> impl Iterator<Item = usize> {
        std::iter::successors(self.inside(sample).map(|inside| inside.path), |&path| self.all[path].parent)
    }

    pub(super) fn is_broken(&self, sample: &Sample) -> bool {
        sample.stack.is_some_and(|stack| self.breaks[stack.index()] != Break::Nowhere)
    }

    /// Whether the function may be among the frames that a sample lacks.
    pub(super) fn may_hide(&self, sample: &Sample) -> bool {
        sample.stack.is_some_and(|stack| self.breaks[stack.index()] == Break::MayHideCall)
    }

    pub(super) fn is_under_caller(&self, sample: &Sample) -> bool {
        sample.stack.is_some_and(|stack| self.has_caller[stack.index()])
    }
}

/// Numbers stacks by their content, since generated code gets new frames from time to time.
#[derive(Default)]
struct Sites<'a> {
    by_stack: HashMap<StackId, usize>,
    by_content: HashMap<(usize, Option<u64>, &'a [Symbol]), usize>,
}

impl<'a> Sites<'a> {
    fn of(&mut self, profile: &'a Profile, leaf: Option<StackId>) -> usize {
        let stacks = std::iter::successors(leaf, |&stack| profile[stack].parent);
        let new: Vec<StackId> = stacks.take_while(|stack| !self.by_stack.contains_key(stack)).collect();
        for &stack in new.iter().rev() {
            let (frame, next) = (profile[stack].frame, self.by_content.len() + 1);
            let content = (self.known(profile[stack].parent), profile[frame].address, profile.symbols(frame));
            let site = *self.by_content.entry(content).or_insert(next);
            self.by_stack.insert(stack, site);
        }
        self.known(leaf)
    }

    fn known(&self, stack: Option<StackId>) -> usize {
        stack.and_then(|stack| self.by_stack.get(&stack).copied()).unwrap_or(0)
    }
}
