//! After a loss of records, a mapping is believed only where `/proc` has since shown the same.

use foldhash::HashMap;

use crate::files::Mapping;
use crate::records::{ExistingProcess, Identity, Region};

/// What `/proc` showed soon after the loss.
pub(super) struct Confirmation {
    /// When the loss ended.
    pub until: u64,
    /// In order of address.
    mappings: HashMap<u32, Vec<Mapping>>,
}

impl Confirmation {
    pub(super) fn new(until: u64, processes: Vec<ExistingProcess<Mapping>>) -> Self {
        Self { until, mappings: processes.into_iter().map(|found| (found.pid, found.regions)).collect() }
    }

    pub(super) fn mappings_of(&self, pid: u32) -> &[Mapping] {
        self.mappings.get(&pid).map_or(&[], Vec::as_slice)
    }

    /// Those of a process that lie in `region`, and are of the same code.
    pub(super) fn confirming(&self, pid: u32, region: &Region) -> Vec<Mapping> {
        let all = self.mappings_of(pid);
        let from = all.partition_point(|seen| seen.region.addresses.end <= region.addresses.start);
        let inside = all[from..].iter().take_while(|seen| seen.region.addresses.start < region.addresses.end);
        inside.filter(|seen| agree(&seen.region, region)).cloned().collect()
    }
}

/// Layered file systems give `/proc` another device than they give a record.
pub(super) fn agree(a: &Region, b: &Region) -> bool {
    let origin = |region: &Region| match region.identity {
        Identity::Inode { inode, .. } => Some((inode, region.addresses.start.wrapping_sub(region.file_offset))),
        Identity::BuildId(_) | Identity::Unknown => None,
    };
    origin(a) == origin(b)
}
