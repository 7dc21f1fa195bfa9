//! Reads `perf script` text and folded text.
//!
//! Nearly all of such text is frames that came before. `scan` finds and numbers them on several threads, so that
//! the readers, `script` and `folded`, parse each of them once. Both fill a profile through the importers' `tables`.

mod chunks;
mod comment;
mod folded;
mod header;
mod layout;
mod scan;
mod script;
#[cfg(test)]
mod tests;

use std::io::Read;

use prof_model::Allowance;

use super::{Error, Input, Options};
use chunks::Chunks;
use layout::Layout;

/// Reads either kind of text, as its first lines show it to be. `allowance` is asked again as the input is read.
pub(super) fn read(input: impl Read, options: &Options, allowance: &dyn Fn() -> Allowance) -> Result<Input, Error> {
    let mut chunks = Chunks::new(input);
    match Layout::of(chunks.peek()?)? {
        Layout::Folded => scan::read(chunks, folded::Folded::new(options), allowance),
        Layout::Script(headers) => scan::read(chunks, script::Script::new(options, headers), allowance),
    }
}
