//! What prof reads and what it writes for other tools, end to end.

#![cfg(test)]

mod exports;
mod inputs;
mod manual;
mod profiles;
mod push;
mod released;
#[path = "../support/mod.rs"]
pub mod support;
