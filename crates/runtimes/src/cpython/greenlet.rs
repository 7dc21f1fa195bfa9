//! Finds where the stack of a greenlet ends.
//!
//! Greenlets take turns on their thread's stack. Each starts on top of the one that started it, whose frames are then
//! overwritten by others. Its unwind tables lead on into those as if they were its callers.

use std::path::Path;

use prof_symbols::{Binary, ElfAddress};
use prof_unwind::{StackStarter, refers_to};

/// Tells the library's function that runs a greenlet's own, and never returns. Gives `None` for any other library.
pub(super) fn bootstrap(binary: &Binary, path: &Path) -> Option<StackStarter> {
    path.file_name()?.as_encoded_bytes().starts_with(b"_greenlet.").then_some(())?;
    // No other function calls this, which tells it in a stripped library.
    let callee = binary.stub_of("PyObject_Call").or_else(|| binary.slot_of("PyObject_Call"));
    Some(Box::new(move |binary, function| {
        binary.symbol_at(ElfAddress(function.start)).is_some_and(|(name, _)| name.contains("inner_bootstrap"))
            || callee.is_some_and(|callee| refers_to(binary, function, callee.0))
    }))
}
