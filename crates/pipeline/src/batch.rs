//! Records from all rings, on their way from the thread that drains to the thread that unwinds.

use std::convert::identity;
use std::ops::Range;

use crate::files::Mapping;
use crate::records::{Record, Stamp};

/// Every record made before some moment and after the batch before, in the order in which they were read.
#[derive(Debug, Default)]
pub struct Batch {
    records: Vec<(Stamp, Record<Range<u32>, Mapping>)>,
    bytes: Vec<u8>,
}

impl Batch {
    /// Copies only the bytes of a sample that are valid.
    pub fn push(&mut self, stamp: Stamp, record: Record<&[u8], Mapping>) {
        let keep = |part: &[u8]| {
            let start = self.bytes.len() as u32;
            self.bytes.extend_from_slice(part);
            start..self.bytes.len() as u32
        };
        self.records.push((stamp, record.map(keep, identity)));
    }

    /// About the memory in use.
    pub fn size(&self) -> usize {
        self.bytes.len() + size_of_val(self.records.as_slice())
    }

    /// Hands the records over in order of time, and leaves the batch empty, with its memory, for reuse.
    pub fn drain(&mut self, mut take: impl FnMut(Stamp, Record<&[u8], Mapping>)) {
        // Keys are far smaller than records. Each ring's are in order already, which a merge sort makes use of.
        let mut order: Vec<(u64, usize)> = self.records.iter().map(|(stamp, _)| stamp.time).zip(0..).collect();
        order.sort();
        for (_, index) in order {
            let (stamp, record) = &mut self.records[index];
            let record = std::mem::replace(record, Record::Throttled);
            take(*stamp, record.map(|part| &self.bytes[part.start as usize..part.end as usize], identity));
        }
        self.records.clear();
        self.bytes.clear();
    }
}
