//! The one spelling of a function's name, whichever reader found it.

use std::borrow::Cow;

/// Spells a demangled or JIT name as every output shows it.
pub fn tidy_name(name: &str) -> Cow<'_, str> {
    Cow::Borrowed(name.trim())
}
