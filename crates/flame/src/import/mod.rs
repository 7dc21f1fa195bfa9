//! Reads what other tools wrote: one module a format.

pub mod text;
