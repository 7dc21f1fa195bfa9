//! Marks the gaps in the folder of a continuous recording, each with a file under the name of its start.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::gap::Gap;
use crate::{interval_name, output};

/// Room for a mark and its next version.
const BALLAST: usize = 16 << 10;

#[derive(Default)]
pub(super) struct Marks {
    /// Those whose marks could not be written yet, and the latest, which may go on.
    gaps: Vec<Pending>,
    /// A file without a name. It makes way for a mark once something else has filled the disk.
    ballast: Option<File>,
}

struct Pending {
    gap: Gap,
    is_marked: bool,
}

impl Marks {
    pub(super) fn set_room_aside(&mut self, folder: &Path) {
        if self.ballast.is_none() {
            let file = tempfile::tempfile_in(folder);
            self.ballast = file.and_then(|mut file| file.write_all(&[0xff; BALLAST]).map(|()| file)).ok();
        }
    }

    pub(super) fn add(&mut self, gap: Gap) {
        match self.gaps.last_mut().and_then(|last| last.gap.extend(&gap).then_some(last)) {
            Some(last) => last.is_marked = false,
            None => self.gaps.push(Pending { gap, is_marked: false }),
        }
    }

    /// Writes what it can, and keeps the rest for the next call. A mark may reach into the reserve.
    pub(super) fn write(&mut self, folder: &Path) {
        for Pending { gap, is_marked } in self.gaps.iter_mut().filter(|pending| !pending.is_marked) {
            let (path, mark) = (folder.join(interval_name::starting_at(gap.start())), gap.to_profile());
            let write = || output::to_recording(&path, &mark);
            *is_marked = write().is_ok() || (self.ballast.take().map(drop).is_some() && write().is_ok());
        }
        let latest = self.gaps.pop();
        self.gaps.retain(|pending| !pending.is_marked);
        self.gaps.extend(latest);
    }

    pub(super) fn are_written(&self) -> bool {
        self.gaps.iter().all(|pending| pending.is_marked)
    }
}
