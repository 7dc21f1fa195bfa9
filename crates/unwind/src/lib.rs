//! Walks a user-space stack: first through its dump, by CFI, then along the kernel's frame-pointer chain.
//!
//! All of prof's walks are this one. They differ in how much of the stack is copied. Those bytes and a function that
//! locates addresses go in; a file's unwind tables are read when a walk first enters it.
//!
//! It knows no language. In code that a runtime has generated, it asks that runtime's [`Stepper`].

#![forbid(unsafe_code)]

pub mod abi;
mod arch;
mod cfi;
mod chain;
pub mod copy;
mod decode;
mod dump;
mod entry;
mod fast;
mod frame;
mod generated;
mod hints;
mod instructions;
mod place;
mod roots;
mod row;
mod rule;
mod rules;
mod state;
mod through_dump;
mod undescribed;
mod walk;
mod walked;

pub use abi::REGISTER_MASK;
pub use dump::{Dump, Pieces};
pub use frame::{CodeAddress, Registers, Stuck, words};
pub use generated::{Caller, GeneratedFrame, Stepper};
pub use hints::{HintWords, Hints};
pub use instructions::refers_to;
pub use place::Place;
pub use roots::Roots;
pub use rule::Rule;
pub use rules::{Rules, StackStarter};
pub use state::UserState;
pub use walk::walk;
pub use walked::{Reached, Walked};

#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}
