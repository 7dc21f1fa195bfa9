//! Reads `perf script` text and folded text.
//!
//! Nearly all of such text is frames that came before. `scan` finds and numbers them on several threads, so that
//! the readers, `script` and `folded`, parse each of them once. Both fill a profile through the importers' `tables`.

pub(super) mod chunks;
mod folded;
mod layout;
mod scan;
mod script;
#[cfg(test)]
mod tests;
mod unreadable;

use std::io::{self, Read};

use prof_model::{Allowance, Profile};

use chunks::Chunks;
use layout::Layout;
pub(super) use script::module_kind;
pub use unreadable::Unreadable;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// The event to read from `perf script` text. Without one it is the first.
    pub event: Option<&'a str>,
    /// Keep every sample, in order and with its time. Without this, memory follows the distinct stacks.
    pub times: bool,
    /// Keep the address of each frame. Without this, frames of one name and module are one frame.
    pub addresses: bool,
}

#[derive(Debug)]
#[non_exhaustive]
pub struct Text {
    pub profile: Profile,
    /// The first column of two-column folded text. It has the tables of `profile`, which is the second.
    pub baseline: Option<Profile>,
    pub unreadable: Option<Unreadable>,
    /// The events whose samples were left out.
    pub other_events: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is empty")]
    Empty,
    #[error("it is {0}")]
    OtherKind(&'static str),
    #[error("it has no stacks: every count is 0")]
    NoCounts,
    #[error(
        "its samples have no stacks: run `perf record` with -g, and if `perf script` has -F, give it the fields ip and sym"
    )]
    NoStacks,
    #[error("it has no samples of the event {wanted}, only of: {}", present.join(", "))]
    NoSuchEvent { wanted: String, present: Vec<String> },
    #[error("it has a line of over 16 MiB, which is more than any stack")]
    LongLine,
    #[error("it unpacks to far more than a real profile of its size")]
    PastAllowance,
}

/// Reads one event of either kind of text, as its first lines show it to be.
pub fn read(input: impl Read, options: &Options) -> Result<Text, Error> {
    read_within(input, options, false, &Allowance::default)
}

/// `allowance` is asked again as the input is read.
pub(super) fn read_within(
    input: impl Read,
    options: &Options,
    all_events: bool,
    allowance: &dyn Fn() -> Allowance,
) -> Result<Text, Error> {
    let mut chunks = Chunks::new(input);
    match Layout::of(chunks.peek()?)? {
        Layout::Folded => scan::feed(chunks, folded::Folded::new(options), allowance)?.finish(),
        Layout::Script(headers) => {
            scan::feed(chunks, script::Script::new(options, all_events, headers), allowance)?.finish()
        }
    }
}
