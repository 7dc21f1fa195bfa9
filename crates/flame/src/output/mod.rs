//! Writes a profile for people and for other tools: one module a format.

pub mod firefox;
pub mod html;
pub mod otlp;
pub mod pprof;
pub mod script;
pub(crate) mod short_name;
pub mod svg;
