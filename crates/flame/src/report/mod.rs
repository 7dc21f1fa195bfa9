//! Hot functions, callers and source lines.
