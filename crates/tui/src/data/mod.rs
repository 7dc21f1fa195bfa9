//! What is shown. Nothing here knows of keys or cells.

mod boxes;
mod calls;
mod condense;
mod history;
mod search;
mod snapshot;
mod timeline;

pub(crate) use boxes::{BoxId, Boxes, Placed, ROOT};
pub(crate) use calls::{CallFigures, CallQuery};
pub(crate) use condense::condense;
pub use condense::size_of_part;
pub(crate) use history::History;
pub(crate) use search::Matches;
pub(crate) use snapshot::{ProcessKey, Query, Snapshot};
pub(crate) use timeline::Timeline;

/// Times are in nanoseconds.
pub(crate) const SECOND: u64 = 1_000_000_000;
