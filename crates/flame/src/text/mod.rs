//! Reads `perf script` text and folded text.
