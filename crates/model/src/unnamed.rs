//! Functions that have no name, told apart by where they start.

use crate::{FrameId, Profile, StrId};

/// Linux has no longer name of a file.
const LONGEST_FILE_NAME: usize = 255;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Unnamed {
    pub start: u64,
    /// Shown in place of the module's label.
    pub label: Option<StrId>,
}

impl Profile {
    /// Says where the function around a frame without a name starts, in its module's file. Only the first call counts.
    pub fn set_function_start(&mut self, frame: FrameId, start: u64) {
        if self[frame].address.is_some_and(|address| start <= address) {
            self.tables_mut().unnamed.entry(frame).or_insert(Unnamed { start, label: None });
        }
    }

    pub fn function_start(&self, frame: FrameId) -> Option<u64> {
        self.tables.unnamed.get(&frame).map(|function| function.start)
    }

    /// Makes [`calls`](Self::calls) show `[libfoo.so+0x1234]` for a frame without a name whose function has a known
    /// start. Such a frame still has no symbols, and a recording does not keep the choice.
    pub fn split_unnamed(&mut self) {
        for index in 0..self.tables.unnamed.len() {
            let Some((&frame, function)) = self.tables.unnamed.get_index(index) else { break };
            let Some(module) = self[frame].module else { continue };
            let file = self[self[module].label].trim_matches(['[', ']']);
            let label = format!("[{}+{:#x}]", &file[..file.floor_char_boundary(LONGEST_FILE_NAME)], function.start);
            self.tables_mut().unnamed[index].label = Some(self.intern(&label));
        }
    }

    /// What a frame shows if it has no name.
    pub(crate) fn label_of(&self, frame: FrameId) -> Option<StrId> {
        let own = self.tables.unnamed.get(&frame).and_then(|function| function.label);
        own.or(self[frame].module.map(|module| self[module].label))
    }
}
