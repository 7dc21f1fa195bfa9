//! The names under which frames merge.

use std::borrow::Cow;
use std::ops::{Index, Range};

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prof_model::{Call, Frame, FrameId, FrameKind, Profile, Thread, ThreadId};

/// Siblings with equal labels are one node.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Label<'a> {
    pub name: Cow<'a, str>,
    pub kind: FrameKind,
}

impl<'a> Label<'a> {
    pub(crate) fn plain(name: impl Into<Cow<'a, str>>) -> Self {
        Self { name: name.into(), kind: FrameKind::User }
    }
}

/// How one output spells threads and calls.
pub(crate) trait Naming {
    /// With `None`, the stacks of all threads merge.
    fn thread<'a>(&self, _profile: &'a Profile, _thread: &Thread) -> Option<Label<'a>> {
        None
    }

    fn call<'a>(&self, profile: &'a Profile, frame: &Frame, call: &Call<'a>) -> Label<'a>;
}

/// A function is its name, whichever thread ran it and wherever it was inlined.
pub(crate) struct Functions;

impl Naming for Functions {
    fn call<'a>(&self, _: &'a Profile, _: &Frame, call: &Call<'a>) -> Label<'a> {
        Label::plain(call.function)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LabelId(u32);

impl LabelId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(crate) struct Labels<'a>(IndexSet<Label<'a>, RandomState>);

impl<'a> Labels<'a> {
    pub(crate) fn add(&mut self, label: Label<'a>) -> LabelId {
        LabelId(self.0.insert_full(label).0 as u32)
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (LabelId, &Label<'a>)> {
        self.0.iter().enumerate().map(|(index, label)| (LabelId(index as u32), label))
    }

    pub(crate) fn root(&mut self) -> LabelId {
        self.add(Label { name: "all".into(), kind: FrameKind::Heading })
    }
}

impl<'a> Index<LabelId> for Labels<'a> {
    type Output = Label<'a>;

    fn index(&self, id: LabelId) -> &Label<'a> {
        &self.0[id.index()]
    }
}

/// The labels of one profile's threads and frames, each spelled once.
pub(crate) struct Spelling {
    threads: Vec<Option<LabelId>>,
    frames: Vec<Range<u32>>,
    calls: Vec<LabelId>,
}

impl Spelling {
    pub(crate) fn new<'a>(profile: &'a Profile, naming: &dyn Naming, labels: &mut Labels<'a>) -> Self {
        let threads = profile.threads().map(|(_, thread)| Some(labels.add(naming.thread(profile, thread)?))).collect();
        let mut calls = Vec::with_capacity(profile.frames().len());
        let spell = |(id, frame)| {
            let start = calls.len() as u32;
            calls.extend(profile.calls(id).map(|call| labels.add(naming.call(profile, frame, &call))));
            start..calls.len() as u32
        };
        let frames = profile.frames().map(spell).collect();
        Self { threads, frames, calls }
    }

    pub(crate) fn thread(&self, thread: Option<ThreadId>) -> Option<LabelId> {
        self.threads[thread?.index()]
    }

    /// Whether each frame has one label that no other has, as in folded text. Then no two stacks merge.
    pub(crate) fn keeps_frames_apart(&self) -> bool {
        self.calls.len() == self.frames.len() && self.calls.is_sorted_by(|earlier, later| earlier < later)
    }

    /// Outermost first.
    pub(crate) fn frame(&self, frame: FrameId) -> &[LabelId] {
        let Range { start, end } = self.frames[frame.index()];
        &self.calls[start as usize..end as usize]
    }
}
