//! Finds where the stack of a greenlet ends.
//!
//! Greenlets take turns on their thread's stack. Each starts on top of the one that started it, whose frames are then
//! overwritten by others. Its unwind tables lead on into those as if they were its callers.

use std::ops::Range;
use std::path::Path;

use prof_symbols::{Binary, ElfAddress};

use super::arch;
use super::rules::code_at;

/// The library's function that runs a greenlet's own, and never returns.
pub(super) struct Bootstrap {
    /// The stub or the slot of `PyObject_Call`. No other function calls that, which tells it in a stripped library.
    callee: Option<ElfAddress>,
}

impl Bootstrap {
    /// Gives `None` for any other library.
    pub(super) fn of(binary: &Binary, path: &Path) -> Option<Self> {
        path.file_name()?.as_encoded_bytes().starts_with(b"_greenlet.").then(|| {
            let callee = binary.stub_of("PyObject_Call").or_else(|| binary.slot_of("PyObject_Call"));
            Self { callee }
        })
    }

    pub(super) fn is(&self, function: &Range<u64>, binary: &Binary) -> bool {
        let code = || code_at(binary, function.start, function.end.saturating_sub(function.start));
        binary.symbol_at(ElfAddress(function.start)).is_some_and(|(name, _)| name.contains("inner_bootstrap"))
            || self.callee.is_some_and(|callee| arch::refers_to(&code(), function.start, callee.0))
    }
}
