//! What prof reads and what it writes for other tools, end to end.

#![cfg(test)]

mod bombs;
mod events;
mod exports;
mod inputs;
mod long;
mod manual;
mod misread;
mod others;
mod otlp;
mod otlp_answers;
mod profiles;
mod push;
mod released;
#[path = "../support/mod.rs"]
pub mod support;
