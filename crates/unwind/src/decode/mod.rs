//! Works out a frame's layout by following its instructions, for code that has no call frame information.
//!
//! Only x86-64 is decoded. Elsewhere, such code is walked by its frame pointers alone.

#[cfg(target_arch = "x86_64")]
mod machine;
#[cfg(target_arch = "x86_64")]
mod x86_64;

#[cfg(not(target_arch = "x86_64"))]
pub(super) use elsewhere::*;
#[cfg(target_arch = "x86_64")]
pub(super) use x86_64::*;

#[cfg(not(target_arch = "x86_64"))]
mod elsewhere {
    use std::ops::Range;

    use crate::frame::CodeAddress;
    use crate::row::Row;

    pub(crate) fn row_from_start(_: &impl Fn(u64, u64) -> Vec<u8>, _: &Range<u64>, _: CodeAddress) -> Option<Row> {
        None
    }

    pub(crate) fn row_to_return(_: &impl Fn(u64, u64) -> Vec<u8>, _: Option<u64>, _: CodeAddress) -> Option<Row> {
        None
    }

    pub(crate) fn direct_callee(_: &impl Fn(u64, u64) -> Vec<u8>, _: u64) -> Option<u64> {
        None
    }

    pub(crate) fn follows_indirect_call(_: &impl Fn(u64, u64) -> Vec<u8>, _: u64) -> bool {
        false
    }

    pub(crate) fn discards_frame_pointer(_: &[u8]) -> bool {
        false
    }

    pub(crate) fn jumps_indirectly(_: &[u8]) -> bool {
        true
    }
}
