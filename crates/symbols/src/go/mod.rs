//! What Go's runtime knows of its own binary, and stripping therefore leaves.

mod module;
mod table;
mod version;

pub use module::GoModule;
pub use table::{GoFrame, GoTable};
pub use version::GoVersion;

use crate::extent::Extent;

fn u32_at(extent: &Extent, offset: u64) -> Option<u32> {
    Some(u32::from_le_bytes(*extent.read(offset, 4).ok()?.first_chunk()?))
}

fn word(extent: &Extent, index: u64) -> Option<u64> {
    Some(u64::from_le_bytes(*extent.read(8 * index, 8).ok()?.first_chunk()?))
}
