//! The recording format: a header, then chunks that each add rows to the tables. See `docs/format.md`.

mod codes;
mod cost;
mod deltas;
mod framing;
mod handles;
mod limits;
mod read;
mod rows;
mod run;
mod schema;
mod write;

pub use limits::{Limit, MAX_SIZE};
pub use read::{ReadError, Recording, read, read_within};
pub use write::Writer;

/// The first bytes of every recording.
pub const MAGIC: &[u8; 8] = b"PROFDATA";

/// The version that [`Writer`] writes, and the newest that [`read()`] reads.
const VERSION: u32 = 1;
