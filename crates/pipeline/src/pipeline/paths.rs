//! Finds the row of a whole stack. Frame by frame, each step down a large stack table would miss the cache.

use foldhash::HashMap;
use prof_model::{FrameId, Profile, StackId};

/// Past this many frames, or 4 MiB, all are forgotten.
const MOST_FRAMES: usize = 1 << 20;

/// Those of one profile.
#[derive(Default)]
pub(super) struct Paths {
    recent: HashMap<Box<[FrameId]>, StackId>,
    frames: usize,
    /// The last stack that was new. Neighbouring samples tend to share their roots.
    last: Vec<(FrameId, StackId)>,
}

impl Paths {
    /// `path` starts at the root.
    pub(super) fn stack(&mut self, path: &[FrameId], profile: &mut Profile) -> Option<StackId> {
        if let Some(&known) = self.recent.get(path) {
            return Some(known);
        }
        let shared = self.last.iter().zip(path).take_while(|((last, _), frame)| last == *frame).count();
        self.last.truncate(shared);
        let parent = self.last.last().map(|&(_, parent)| parent);
        profile.stacks_along(parent, path[shared..].iter().copied(), |frame, stack| self.last.push((frame, stack)));
        let &(_, leaf) = self.last.last()?;
        if self.frames > MOST_FRAMES {
            (self.recent, self.frames) = Default::default();
        }
        self.recent.insert(path.into(), leaf);
        self.frames += path.len();
        Some(leaf)
    }
}
